"""Ledger entries in XDR's JSON form, as every generation of the SDK and the CLI writes it.

Values are read directly: building stellar-sdk's objects and encoding them is several times slower.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from stellar_sdk import Address as StellarAddress
from stellar_sdk import StrKey, xdr

from splitlab.errors import InputError
from splitlab.importers.wasm import HEADER
from splitlab.layout.values import Address, Tag, Val, val_size
from splitlab.ledger.records import Kind
from splitlab.ledger.state import StoredEntry
from splitlab.ledger.store import INSTANCE_KEY
from splitlab.protocol import sizes
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.ttl import Tier
from splitlab.protocol.upkeep import COST_INPUTS, wasm_module_memory_cost

MAX_NESTING = 100  # the host's own limit
VOID: Val = (Tag.VOID, None)
CODE_KEY: Val = (Tag.SYMBOL, "Code")
DURABILITIES: dict[str, Tier] = {"persistent": "persistent", "temporary": "temporary"}
WORDS = {"void": VOID, "ledger_key_contract_instance": INSTANCE_KEY}


def read_entry(entry: dict[str, Any], live_until: int | None) -> StoredEntry | None:
    """A contract's data or code; `None` for any other kind of entry."""
    [(kind, body)] = entry["data"].items()
    if kind not in ("contract_data", "contract_code"):
        return None
    # The CLI's snapshots give every entry the largest TTL, because it does not know them.
    until = None if live_until in (None, U32_MAX) else _u32(live_until)
    modified, extension = _u32(entry["last_modified_ledger_seq"]), entry["ext"]
    extra = 0 if extension == "v0" else _size(xdr.LedgerEntryExt, extension) - 4
    if kind == "contract_code":
        size, rent_size = _code_sizes(body, extra)
        return StoredEntry(
            body["hash"], "code", "persistent", CODE_KEY, VOID, size, rent_size, until, modified
        )
    owner, key = _address(body["contract"]), read_value(body["key"])
    size = sizes.DATA_ENTRY + owner.size - sizes.CONTRACT_ADDRESS + extra + val_size(key)
    if key != INSTANCE_KEY:
        value, tier = read_value(body["val"]), DURABILITIES[body["durability"]]
        size += val_size(value)
        what: Kind = "nonce" if key[0] == Tag.NONCE_KEY else "data"
        return StoredEntry(owner.name, what, tier, key, value, size, size, until, modified)
    instance = body["val"]["contract_instance"]
    executable, pairs = instance["executable"], instance["storage"]
    value = read_value({"map": pairs or []})
    # A null storage lacks only the Map's length.
    size += _size(xdr.ContractExecutable, executable) + val_size(value) - 4 * (pairs is None)
    if executable == "stellar_asset":
        return StoredEntry(owner.name, "token", "instance", key, value, size, size, until, modified)
    stored = StoredEntry(
        owner.name, "instance", "instance", key, value, size, size, until, modified
    )
    if shared := executable.get("external_ref"):
        tag = Tag.EXECUTABLE_TAG, _text(shared["tag"])
        return stored._replace(executable_ref=(_address(shared["executable_owner"]).name, tag))
    return stored._replace(wasm_hash=executable["wasm"])


def read_value(value: Any, depth: int = 0) -> Val:
    if type(value) is str:
        return WORDS[value]
    [(name, content)] = value.items()
    if name not in ("vec", "map"):
        tag, read = SCALARS[name]
        return tag, read(content)
    if (depth := depth + 1) > MAX_NESTING:
        raise InputError(f"a value is nested deeper than {MAX_NESTING} levels")
    if name == "vec":
        return Tag.VEC, tuple([read_value(item, depth) for item in content])
    return Tag.MAP, tuple(
        [(read_value(pair["key"], depth), read_value(pair["val"], depth)) for pair in content]
    )


def _code_sizes(body: dict[str, Any], extra: int) -> tuple[int, int | None]:
    code = xdr.ContractCodeEntry.from_json_dict(body)
    size = 12 + len(code.to_xdr_bytes()) + extra  # with its ledger, type and extension
    if not code.code.startswith(HEADER):
        return size, None
    counts = {"wasm_bytes": len(code.code)}
    if code.ext.v1:
        counts = {name: getattr(code.ext.v1.cost_inputs, name).uint32 for name in COST_INPUTS}
    return size, size + wasm_module_memory_cost(counts)


def _size(type_: Any, value: Any) -> int:
    return len(type_.from_json_dict(value).to_xdr_bytes())


def _u32(number: Any) -> int:
    if type(number) is not int or not 0 <= number <= U32_MAX:
        raise InputError(f"{number!r:.40} is not a u32")
    return number


def _integer(number: Any) -> int:
    """A number or a decimal string; up to SDK 22, a wide one comes in 64-bit parts."""
    if type(number) is not dict:
        return int(number)
    parts = ("hi", "lo") if "hi" in number else ("hi_hi", "hi_lo", "lo_hi", "lo_lo")
    return sum(int(number[part]) << 64 * place for place, part in enumerate(reversed(parts)))


def _text(escaped: str) -> bytes:
    return xdr.SCString.from_json_dict(escaped).sc_string if "\\" in escaped else escaped.encode()


@lru_cache(maxsize=4096)
def _address(strkey: str) -> Address:
    try:
        if not strkey.startswith("G"):
            return Address(StellarAddress(strkey).to_xdr_sc_address().to_xdr_bytes(), strkey)
        return Address(Address.ACCOUNT_PREFIX + StrKey.decode_ed25519_public_key(strkey), strkey)
    except ValueError:
        raise InputError(f"{strkey!r:.80} is not a Stellar address") from None


_INTEGERS = ("u32", "i32", "u64", "i64", "timepoint", "duration", "u128", "i128", "u256", "i256")
SCALARS: dict[str, tuple[Tag, Callable[[Any], Any]]] = {
    **{name: (Tag[name.upper()], _integer) for name in _INTEGERS},
    "bool": (Tag.BOOL, bool),
    "bytes": (Tag.BYTES, bytes.fromhex),
    "string": (Tag.STRING, _text),
    "symbol": (Tag.SYMBOL, lambda escaped: _text(escaped).decode("latin-1")),
    "address": (Tag.ADDRESS, _address),
    "error": (Tag.ERROR, lambda error: xdr.SCError.from_json_dict(error).to_xdr_bytes()),
    "ledger_key_nonce": (Tag.NONCE_KEY, lambda key: int(key["nonce"])),
    "executable_tag": (Tag.EXECUTABLE_TAG, _text),
}
