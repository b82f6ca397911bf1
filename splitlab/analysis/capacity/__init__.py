"""How far a design goes: the first limit that growth meets, and what a year of it costs."""
