"""The host's ledger: each entry's XDR, beside its size and TTL on splitlab's own ledger."""

from collections import Counter
from typing import Any

from stellar_sdk import xdr as stellar_xdr

from splitlab.engine import xdr
from splitlab.engine.player import Player
from splitlab.engine.recording import Code, Operation, Recording, Slot
from splitlab.engine.spec import TOKEN_SPEC, Spec
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.layout.values import Address, Tag, Val, family_name
from splitlab.ledger.records import Kind
from splitlab.ledger.store import INSTANCE_KEY
from splitlab.ledger.token import ALLOWANCE, BALANCE, STARTING_BALANCE, TYPES
from splitlab.protocol import sizes
from splitlab.protocol.ttl import Tier

TOKEN_KEYS = {"Balance": BALANCE, "Allowance": ALLOWANCE}


class State:
    def __init__(self, player: Player, binding: Any) -> None:
        self.player, self.binding = player, binding
        self.recording, self.decoder = Recording(), xdr.Decoder()
        self.entries: dict[bytes, bytes] = {}  # each `LedgerEntry` by its `LedgerKey`
        # A cache, by contract, host function and arguments. A deployment or upgrade clears it.
        self.operations_of: dict[tuple[Any, ...], list[Operation]] = {}
        self._deployed = Counter[str]()
        self._slots: dict[bytes, Slot] = {}
        self._instance_keys: dict[tuple[Address, bytes], Slot] = {}

    def lookup(self, key: bytes) -> tuple[bytes, int | None] | None:
        """The entry and its `live_until`, expired or not. An account is funded when first used."""
        if key not in self.entries:
            if not key.startswith((xdr.ACCOUNT, xdr.TRUSTLINE)):
                return None
            self.entries[key] = xdr.funded(key, STARTING_BALANCE)
        slot = self._slots.get(key) or self.slot(key)
        if slot.kind == "classic":
            return self.entries[key], None
        entry = self.player.entry(slot)
        earliest = 0 if self.player.store.expiry else self.player.ledger
        return (self.entries[key], max(entry.live_until, earliest)) if entry.size else None

    def slot(self, key: bytes) -> Slot:
        if key not in self._slots:
            self._add(key, self._new_slot(key))
        return self._slots[key]

    def instance_key(self, owner: Address, key: bytes) -> Slot:
        if (owner, key) not in self._instance_keys:
            val = self.decoder.decode(key)
            slot = Slot("instance key", "instance", owner, val, len(key), b"", family_name(val))
            self._instance_keys[owner, key] = slot
            self.recording.slots.append(slot)
        return self._instance_keys[owner, key]

    def code_of(self, contract: Address) -> Code | None:
        deployed = self.player.store.contracts.get(contract)
        return self.recording.codes[self.player.slots[deployed.code]] if deployed else None

    def spec_of(self, contract: Address) -> Spec | None:
        if code := self.code_of(contract):
            return code.spec
        return TOKEN_SPEC if contract in self.recording.tokens else None

    def add_code(self, key: bytes, entry: bytes, label: str) -> None:
        slot = self.slot(key)
        code: Any = stellar_xdr.LedgerEntry.from_xdr_bytes(entry).data.contract_code
        slot.key = Tag.SYMBOL, f"{label}.wasm"
        slot.code_rent_bytes = self.binding.rent_size(entry)
        self.recording.codes[slot] = Code(label, slot, code.code, Spec.of(code.code))
        self.binding.cache(code.code)
        played = self.player.entry(slot)
        played.key, played.code_rent_bytes = slot.key, slot.code_rent_bytes

    def add_contract(self, address: Address, label: str) -> Slot:
        labels = self.recording.labels
        if address not in labels:  # or it was made before, by a call that was undone
            self._deployed[label] += 1
            count = self._deployed[label]
            address.name, labels[address] = f"{label}#{count}" if count > 1 else label, label
        return self._add_instance(address, "instance", "instance", "Instance")

    def add_token(self, address: Address, label: str, kept_alive_bytes: int = 0) -> Slot:
        """With `kept_alive_bytes`, its instance predates the run at that size, and stays live."""
        address.name = self.recording.tokens[address] = label
        kind: Kind = "outside" if kept_alive_bytes else "token"
        slot = self._add_instance(address, kind, "persistent", "Token.Instance")
        slot.first_size = kept_alive_bytes
        return slot

    def _add_instance(self, address: Address, kind: Kind, tier: Tier, name: str) -> Slot:
        key = xdr.instance_key(address)
        self.operations_of.clear()
        return self._add(key, Slot(kind, tier, address, INSTANCE_KEY, sizes.VOID, key, name))

    def _add(self, key: bytes, slot: Slot) -> Slot:
        self._slots[key] = slot
        self.recording.slots.append(slot)
        return slot

    def _new_slot(self, key: bytes) -> Slot:
        if key.startswith(xdr.DATA):
            return self._data_slot(key)
        if key.startswith(xdr.CODE):
            owner = Address(Address.CONTRACT_PREFIX + key[4:], key[4:8].hex())  # by its hash
            val: Val = Tag.SYMBOL, f"{owner}.wasm"
            return Slot("code", "persistent", owner, val, sizes.VOID, key, "Code")
        holder = self.decoder.address(bytes(4) + key[4:40])
        name = "Account" if key.startswith(xdr.ACCOUNT) else "Trustline"
        assets = (key[44:-36].rstrip(b"\0").decode(),) if name == "Trustline" else ()
        val = (
            Tag.VEC,
            ((Tag.SYMBOL, name), (Tag.ADDRESS, holder), *((Tag.SYMBOL, a) for a in assets)),
        )
        size = len(xdr.funded(key, 0))
        return Slot("classic", "persistent", holder, val, sizes.VOID, key, name, first_size=size)

    def _data_slot(self, key: bytes) -> Slot:
        owner = self.decoder.address_at(key, 4)
        encoded = key[4 + len(owner) : -4]
        val = self.decoder.decode(encoded)
        tier: Tier = "temporary" if key.endswith(xdr.TEMPORARY) else "persistent"
        slot = Slot("data", tier, owner, val, len(encoded), key, family_name(val))
        if val[0] == Tag.NONCE_KEY:
            slot.kind, slot.name = "nonce", "Auth.Nonce"
        elif val == INSTANCE_KEY:  # no contract has this address yet
            slot.kind, slot.name = "outside", "Missing.Instance"
        elif owner in self.recording.tokens:
            slot.kind, slot.name = "token", TOKEN_KEYS[slot.name].name
            argument = TYPES.type("Address" if slot.name == BALANCE.name else "Parties")
            slot.arguments = (argument.decode(val[1][1], LENIENT_STRUCTS_SDK),)
        return slot
