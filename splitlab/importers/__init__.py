"""Rust source, snapshots, Wasm and RPC, read into a layout or a ledger state."""
