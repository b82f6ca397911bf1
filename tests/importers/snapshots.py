"""Snapshots for tests and benchmarks, built with stellar-sdk."""

import json
import tomllib
from hashlib import sha256
from pathlib import Path

from stellar_sdk import Address, StrKey, scval, xdr

from splitlab.layout.design import Design

EXAMPLE = Path(__file__).parents[2] / "notebooks" / "example"
CONTRACT = StrKey.encode_contract(bytes([7]) * 32)
LEDGER = 1_000
INSTANCE_KEY = xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE)


def account(number):
    return StrKey.encode_ed25519_public_key(number.to_bytes(32))


def key(variant, *payload):
    return scval.to_vec([scval.to_symbol(variant), *payload])


def data_entry(key, value, tier="persistent", contract=CONTRACT):
    owner = Address(contract).to_xdr_sc_address()
    durability = xdr.ContractDataDurability[tier.upper()]
    data = xdr.ContractDataEntry(xdr.ExtensionPoint(0), owner, key, durability, value)
    body = xdr.LedgerEntryData(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data)
    return xdr.LedgerEntry(xdr.Uint32(LEDGER), body, xdr.LedgerEntryExt(0))


def instance_entry(storage, executable=None, contract=CONTRACT):
    pairs = None if storage is None else [xdr.SCMapEntry(*pair) for pair in storage]
    instance = xdr.SCContractInstance(
        xdr.ContractExecutable.from_json_dict(executable or {"wasm": "ab" * 32}),
        None if pairs is None else xdr.SCMap(pairs),
    )
    value = xdr.SCVal(xdr.SCValType.SCV_CONTRACT_INSTANCE, instance=instance)
    return data_entry(INSTANCE_KEY, value, contract=contract)


def code_entry(wasm):
    fields = {"ext": "v0", "hash": sha256(wasm).hexdigest(), "code": wasm.hex()}
    body = xdr.LedgerEntryData.from_json_dict({"contract_code": fields})
    return xdr.LedgerEntry(xdr.Uint32(LEDGER), body, xdr.LedgerEntryExt(0))


def shared_executable(owner, wasm_hash):
    """An instance that runs what `owner` tags "v1", and the owner's entry for that tag."""
    instance = instance_entry([], {"external_ref": {"executable_owner": owner, "tag": "v1"}})
    tag = xdr.SCVal.from_json_dict({"executable_tag": "v1"})
    return instance, data_entry(tag, scval.to_bytes(wasm_hash), contract=owner)


def layout(text):
    return Design({"format": 1, "name": "test", **tomllib.loads(text)}, "test.toml")


def ledger(*entries):
    """The newest format, from pairs of an entry and its `live_until`."""
    return {
        "protocol_version": 25,
        "sequence_number": LEDGER,
        "timestamp": 0,
        "ledger_entries": [{"entry": e.to_json_dict(), "live_until": t} for e, t in entries],
    }


def write(path, document):
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path


def sdk_entries(document):
    """A snapshot's contract data and code as stellar-sdk parses them, with each `live_until`."""
    for item in document.get("ledger", document)["ledger_entries"]:
        entry, live_until = (item["entry"], item["live_until"]) if "entry" in item else item[1]
        if entry["data"].keys() & {"contract_data", "contract_code"}:
            yield xdr.LedgerEntry.from_json_dict(entry), live_until
