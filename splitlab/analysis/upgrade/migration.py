"""The cost of migrating one key's entries, found by doing it on a scratch ledger."""

from typing import Literal, NamedTuple

from splitlab.layout.layout import Key
from splitlab.layout.values import Tag, account
from splitlab.ledger.env import Env
from splitlab.ledger.records import Entry, Kind
from splitlab.ledger.store import OPAQUE, Store
from splitlab.protocol import sizes
from splitlab.protocol.network import Network
from splitlab.protocol.ttl import Tier

Action = Literal["rewrite", "move", "remove", "write"]
STEPS: dict[Action, str] = {
    "rewrite": "Keep the old type to read each entry, and write it back in the new one",
    "move": "Read each entry at its old key, write it at the new one, and remove the old",
    "remove": "Nothing reads these entries: remove them, or leave them to expire",
    "write": "Write it as part of the upgrade, or let the new code do without it",
}
ASSUMED = (
    "Migration costs are rent and writes, for entries that are live with a new entry's TTL and as"
    " small as their types allow (empty collections, absent options), with account addresses."
    " Each key is priced alone, in transactions as full as the write limits allow."
)
CONTRACT_ENTRIES = 2  # the instance and the code are in every footprint


class MigrationCost(NamedTuple):
    entries: int
    transactions: int
    fee: int


class KeySizes(NamedTuple):
    """All that a key's price depends on, which many of a wide layout's keys have in common."""

    tier: Tier
    key_size: int
    value_size: int
    is_single: bool  # it takes no argument

    @classmethod
    def of(cls, key: Key) -> "KeySizes":
        arguments = tuple(argument.type.default for argument in key.shape.arguments)
        value_size = key.type.size(key.type.default)
        return cls(key.tier, key.shape.size(arguments), value_size, not arguments)

    @property
    def size(self) -> int:
        return self.key_size + self.value_size


def migration_cost(
    network: Network, action: Action, old: KeySizes, new: KeySizes | None, entries: int
) -> MigrationCost:
    """For that many entries, unless the key has no arguments or the instance holds fewer.

    To `write` a key that has no old entries, give it as both `old` and `new`.
    """
    keys = [old, new] if new else [old]
    entries = min(entries, 1) if old.is_single else entries
    room = network.contract_data_entry_size_bytes - sizes.EMPTY_INSTANCE
    in_instance = [key.size for key in keys if key.tier == "instance"]
    entries = min([entries, *(room // size for size in in_instance)])
    batch = _batch(network, action, old, new) or max(entries, 1)

    def fee(count: int) -> int:
        return _fee(network, action, old, new, count, batch) if count else 0

    full, rest = divmod(entries, batch)
    # The instance's size changes as entries come and go, so its transactions are not alike.
    total = fee(entries) if in_instance or not full else full * fee(batch) + fee(rest)
    return MigrationCost(entries, full + bool(rest), total)


def _batch(network: Network, action: Action, old: KeySizes, new: KeySizes | None) -> int | None:
    """How many entries one transaction can migrate; `None` if all lie within the instance."""
    written = [old, new] if new and action == "move" else [new or old]
    own = sum(key.tier != "instance" for key in written)
    if not own:
        return None
    rewrites_instance = own < len(written)
    most = min(
        (network.tx_max_write_ledger_entries - rewrites_instance) // own,
        (network.tx_max_footprint_entries - CONTRACT_ENTRIES) // own,
    )
    if new and new.tier != "instance":
        instance = rewrites_instance * network.contract_data_entry_size_bytes
        size = sizes.DATA_ENTRY + new.size
        most = min(most, (network.tx_max_write_bytes - instance) // size)
    return max(most, 1)


def _fee(
    network: Network, action: Action, old: KeySizes, new: KeySizes | None, count: int, batch: int
) -> int:
    env = Env(network, limits=False)
    store = env.store
    sources = _entries(store, "old", old, count)
    targets = _entries(store, "new", new, count) if new and action == "move" else sources
    with env.call("before"):
        for entry in () if action == "write" else sources:
            store.write(entry, OPAQUE, old.value_size)
    total = 0
    for first in range(0, count, batch):
        with env.call("migrate", account("admin")) as call:
            for index in range(first, min(first + batch, count)):
                if action in ("move", "remove"):
                    store.remove(sources[index])
                if action != "remove":
                    store.write(targets[index], OPAQUE, (new or old).value_size)
        total += call.rent + call.storage_fee
    return total


def _entries(store: Store, name: str, key: KeySizes, count: int) -> list[Entry]:
    """Entries whose keys are made up, but have the real key's size."""
    kind: Kind = "instance key" if key.tier == "instance" else "data"
    family = store.family(name, kind, key.tier)
    return [
        store.entry(family, store.address, (Tag.SYMBOL, f"{name}{index}"), key_size=key.key_size)
        for index in range(count)
    ]
