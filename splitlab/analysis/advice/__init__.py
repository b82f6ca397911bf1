"""The cheapest tier and TTL policy for each key that meets a bound on its risk.

`safety` rules places out, `trials` prices the rest, `instance` prices sets of keys sharing the
instance, `search` chooses, and `advice` confirms and explains the choice.
"""
