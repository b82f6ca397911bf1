"""What to choose: risk, advice, upkeep, capacity, comparisons and sweeps."""
