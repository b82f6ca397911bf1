"""Real ledger state and real code. Nothing is imported here, so that a Wasm is read quickly."""
