"""Figures made from frames, and the dashboards and reports made of them."""
