"""XDR sizes in bytes. An entry's size is that of its whole `LedgerEntry`."""

DATA_ENTRY = 56  # plus key and value
DATA_KEY = 44  # the `LedgerKey`; plus key
NEW_INSTANCE = 104  # until the first write, storage is null
EMPTY_INSTANCE = 108  # plus every key and value
TTL_ENTRY = 48
ACCOUNT_ENTRY = 92  # without extensions or signers
EVENT = 52  # plus topics and data
HASH = 32

VOID = 4
COLLECTION = 12  # a Vec or Map; plus items
ACCOUNT_ADDRESS = 44
CONTRACT_ADDRESS = 40


def padded(length: int) -> int:
    return (length + 3) & ~3


def text(length: int) -> int:
    """A Symbol, String or Bytes."""
    return 8 + padded(length)


def code_entry(wasm_bytes: int) -> int:
    return 100 + padded(wasm_bytes)


def largest_wasm(contract_max_size_bytes: int) -> int:
    """The limit is on the whole code entry, not on the file."""
    return (contract_max_size_bytes - code_entry(0)) & ~3


def trustline_entry(asset_code: str) -> int:
    return 116 if len(asset_code) <= 4 else 124
