"""A live network's settings as a network file, and a contract's entries as a snapshot."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from stellar_sdk import Network as Passphrases
from stellar_sdk import xdr

from splitlab.errors import InputError
from splitlab.files import Output
from splitlab.importers.rpc import Fetched, Server
from splitlab.importers.snapshot import TTL_SETTINGS
from splitlab.layout.scvals import from_scval, strkey, to_scval
from splitlab.layout.values import Address, Tag, Val
from splitlab.ledger.store import INSTANCE_KEY
from splitlab.protocol.network import Network

NETWORK_FILE = Output("a fetched network", r'format = 1\s+name = "live .*?source = "rpc"')
# The SDK and the CLI put base_reserve between these two fields, so their snapshots do not match.
SNAPSHOT_FILE = Output(
    "a fetched snapshot", r'\{\s*"protocol_version"[^{]*"network_id": "\w+",\s*"min_persistent_'
)
NAMES = {
    Passphrases.PUBLIC_NETWORK_PASSPHRASE: "mainnet",
    Passphrases.TESTNET_NETWORK_PASSPHRASE: "testnet",
}
# Stroops. The SDK's loader needs the field, and neither RPC method that is used reports it.
BASE_RESERVE = 5_000_000
WINDOW = "LIVE_SOROBAN_STATE_SIZE_WINDOW"
COSTS = {
    "CONTRACT_COST_PARAMS_CPU_INSTRUCTIONS": "cpu",
    "CONTRACT_COST_PARAMS_MEMORY_BYTES": "memory",
}
# For each `ConfigSettingID`, our settings and where its entry holds them.
SETTINGS = {
    "CONTRACT_MAX_SIZE_BYTES": {"contract_max_size_bytes": ""},
    "CONTRACT_DATA_KEY_SIZE_BYTES": {"contract_data_key_size_bytes": ""},
    "CONTRACT_DATA_ENTRY_SIZE_BYTES": {"contract_data_entry_size_bytes": ""},
    "CONTRACT_COMPUTE_V0": {
        "fee_per_instruction_increment": "fee_rate_per_instructions_increment",
        "tx_max_instructions": "tx_max_instructions",
        "tx_memory_limit": "tx_memory_limit",
    },
    "CONTRACT_LEDGER_COST_V0": {
        "tx_max_disk_read_entries": "tx_max_disk_read_entries",
        "tx_max_disk_read_bytes": "tx_max_disk_read_bytes",
        "tx_max_write_ledger_entries": "tx_max_write_ledger_entries",
        "tx_max_write_bytes": "tx_max_write_bytes",
        "fee_per_disk_read_entry": "fee_disk_read_ledger_entry",
        "fee_per_write_entry": "fee_write_ledger_entry",
        "fee_per_disk_read_1kb": "fee_disk_read1_kb",
        "state_target_size_bytes": "soroban_state_target_size_bytes",
        "rent_fee_1kb_state_size_low": "rent_fee1_kb_soroban_state_size_low",
        "rent_fee_1kb_state_size_high": "rent_fee1_kb_soroban_state_size_high",
        "state_size_rent_fee_growth_factor": "soroban_state_rent_fee_growth_factor",
    },
    "CONTRACT_LEDGER_COST_EXT_V0": {
        "tx_max_footprint_entries": "tx_max_footprint_entries",
        "fee_per_write_1kb": "fee_write1_kb",
    },
    "CONTRACT_HISTORICAL_DATA_V0": {"fee_per_historical_1kb": "fee_historical1_kb"},
    "CONTRACT_EVENTS_V0": {
        "tx_max_contract_events_size_bytes": "tx_max_contract_events_size_bytes",
        "fee_per_contract_event_1kb": "fee_contract_events1_kb",
    },
    "CONTRACT_BANDWIDTH_V0": {
        "fee_per_transaction_size_1kb": "fee_tx_size1_kb",
        "tx_max_size_bytes": "tx_max_size_bytes",
    },
    "STATE_ARCHIVAL": {
        "max_entry_ttl": "max_entry_ttl",
        "min_temporary_ttl": "min_temporary_ttl",
        "min_persistent_ttl": "min_persistent_ttl",
        "persistent_rent_rate_denominator": "persistent_rent_rate_denominator",
        "temporary_rent_rate_denominator": "temp_rent_rate_denominator",
    },
    "SCP_TIMING": {
        "ledger_target_close_time_milliseconds": "ledger_target_close_time_milliseconds"
    },
}


def network_file(server: Server) -> dict[str, Any]:
    """Every setting and the cost model, with nothing inherited from a built-in network."""
    names = [*SETTINGS, *COSTS, WINDOW]
    keys = [
        xdr.LedgerKey(
            xdr.LedgerEntryType.CONFIG_SETTING,
            config_setting=xdr.LedgerKeyConfigSetting(
                xdr.ConfigSettingID[f"CONFIG_SETTING_{name}"]
            ),
        )
        for name in names
    ]
    values, costs = {"protocol_version": server.protocol}, {}
    for name, entry in zip(names, server.entries(keys), strict=True):
        if not entry or not entry.data.config_setting:
            raise InputError(f"it has no setting {name}; splitlab needs protocol 23 or later")
        [held] = _item(entry)["entry"]["data"]["config_setting"].values()
        if name == WINDOW:
            values["state_size_bytes"] = sum(map(int, held)) // max(len(held), 1)
        if name in COSTS:
            costs[COSTS[name]] = [[int(t["const_term"]), int(t["linear_term"])] for t in held]
        for ours, field in SETTINGS.get(name, {}).items():
            values[ours] = int(held[field] if field else held)
    today = datetime.now(UTC).date()
    source = {"ref": f"{server.host}, ledger {server.ledger}", "as_of": today}
    return {
        "format": 1,
        "name": f"live {NAMES.get(server.passphrase, 'network')}",
        "as_of": today,
        "settings": {name: {"value": value, "source": "rpc"} for name, value in values.items()},
        "sources": {"rpc": source},
        "costs": {"source": source, **costs},
    }


def contract_snapshot(
    server: Server, network: Network, contract: Address, keys: list[Val]
) -> tuple[dict[str, Any], list[Val]]:
    """A snapshot of the instance, its code and the keys; and the keys that were not found."""
    [instance] = server.entries([_data_key(contract, INSTANCE_KEY, "PERSISTENT")])
    held = instance and instance.data.contract_data and instance.data.contract_data.val.instance
    if not held:
        raise InputError(f"it has no contract {contract}; is it on another network?")
    in_instance = {from_scval(pair.key) for pair in held.storage.sc_map} if held.storage else set()
    keys = [key for key in keys if key != INSTANCE_KEY]
    # Both tiers are asked for, so that a key in an unexpected one is found.
    wanted = [_data_key(contract, k, tier) for k in keys for tier in ("PERSISTENT", "TEMPORARY")]
    found, code = server.entries(wanted), _code(server, held.executable)
    absent = [
        key
        for index, key in enumerate(keys)
        if not any(found[2 * index : 2 * index + 2]) and key not in in_instance
    ]
    # By content, as a contract may own the reference to its own code and name it as a key too.
    entries = {entry.data.to_xdr(): entry for entry in (instance, *found, *code) if entry}
    snapshot = {
        "protocol_version": server.protocol,
        "sequence_number": server.ledger,
        "timestamp": int(datetime.now(UTC).timestamp()),
        "network_id": sha256(server.passphrase.encode()).hexdigest(),
        **{theirs: getattr(network, ours) for ours, theirs in TTL_SETTINGS.items()},
        "base_reserve": BASE_RESERVE,
        "ledger_entries": [_item(entry) for entry in entries.values()],
    }
    return snapshot, absent


def _code(server: Server, executable: xdr.ContractExecutable) -> list[Fetched | None]:
    """The code entry, after the entry that names it if the executable is shared (CAP-85)."""
    wasm_hash, reference = executable.wasm_hash, None
    if shared := executable.external_ref:
        owner = shared.executable_owner.to_xdr_bytes()
        key = _data_key(owner, (Tag.EXECUTABLE_TAG, shared.tag.sc_string), "PERSISTENT")
        [reference] = server.entries([key])
        data = reference and reference.data.contract_data
        wasm_hash = xdr.Hash(data.val.bytes.sc_bytes) if data and data.val.bytes else None
    if not wasm_hash:
        return [reference]
    code = xdr.LedgerKeyContractCode(wasm_hash)
    key = xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_CODE, contract_code=code)
    return [reference, *server.entries([key])]


def _data_key(contract: bytes, key: Val, durability: str) -> xdr.LedgerKey:
    owner = xdr.SCAddress.from_xdr_bytes(bytes(contract))
    data = xdr.LedgerKeyContractData(owner, to_scval(key), xdr.ContractDataDurability[durability])
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data)


def _item(fetched: Fetched) -> dict[str, Any]:
    if data := fetched.data.contract_data:
        _spell_any_address(data.val)
    entry = xdr.LedgerEntry(xdr.Uint32(fetched.last_modified), fetched.data, xdr.LedgerEntryExt(0))
    return {"entry": entry.to_json_dict(), "live_until": fetched.live_until}


class _AnyAddress(xdr.SCAddress):
    """stellar-sdk 17 decodes a muxed contract address (W...), but cannot write it as JSON."""

    def to_json_dict(self) -> str:
        return strkey(self.to_xdr_bytes())


def _spell_any_address(value: xdr.SCVal) -> None:
    if value.address:
        value.address = _AnyAddress.from_xdr_bytes(value.address.to_xdr_bytes())
    for item in value.vec.sc_vec if value.vec else ():
        _spell_any_address(item)
    pairs = value.instance.storage if value.instance else value.map
    for pair in pairs.sc_map if pairs else ():
        _spell_any_address(pair.key)
        _spell_any_address(pair.val)
