"""Rust source, snapshots, Wasm and RPC, read into a layout or a ledger state."""

from pathlib import Path

from splitlab.errors import InputError


def as_path(given: object) -> Path:
    if not isinstance(given, str | Path) or not given or "\0" in str(given):
        raise InputError(f"give a file's path, not {given!r:.60}")
    try:
        Path(given).exists()
    except OSError as error:
        raise InputError(f"{given!s:.100}: {error.strerror}") from None
    return Path(given)
