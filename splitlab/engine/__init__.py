"""A compiled contract on the real Soroban host. docs/host.md says how a call becomes a trace."""
