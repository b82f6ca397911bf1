"""How a contract is modelled and played out: entry points, scenarios, and a run's settings."""
