"""Upgrading a deployed contract: what breaks, what migrating costs, and a rehearsal."""
