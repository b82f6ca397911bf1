"""The comparison with the real Soroban host. docs/validation.md describes it."""
