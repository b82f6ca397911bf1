"""`Env`: a clock, three tiers, atomic calls, a token, and the trace that they leave."""
