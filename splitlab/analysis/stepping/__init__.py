"""A run, one call at a time."""
