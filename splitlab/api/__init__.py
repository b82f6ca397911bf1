"""The public functions, which `splitlab` exports."""
