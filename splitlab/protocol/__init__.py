"""Network settings, and Soroban's size, TTL, fee and limit rules as integer functions."""
