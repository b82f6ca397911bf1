"""A Stellar Asset Contract: the entries and events that moving money adds to a call."""

import re
from functools import lru_cache

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Key
from splitlab.layout.schema import Needed, Policy
from splitlab.layout.syntax import Types
from splitlab.layout.values import Address, Tag, account, contract
from splitlab.ledger.prices import REMEMBERED
from splitlab.ledger.records import FOREVER, READ, Entry, Extension, Transfer
from splitlab.ledger.storage import TypedKey
from splitlab.ledger.store import INSTANCE_KEY, OPAQUE, Store
from splitlab.protocol import sizes, ttl
from splitlab.protocol.arithmetic import I64_MAX

NATIVE = "XLM"
STARTING_BALANCE = 10**18  # every account can afford what it is asked for
INSTANCE_EXTENSION = Extension(threshold=103_680, extend_to=120_960)
BALANCE_POLICY = Policy(threshold=501_120, extend_to=518_400)
STRKEY_LENGTH = 56

TYPES = Types(
    {
        "Balance": {"amount": "i128", "authorized": "bool", "clawback": "bool"},
        "Allowance": {"amount": "i128", "live_until_ledger": "u32"},
        "Parties": {"from": "Address", "spender": "Address"},
        "Metadata": {"decimal": "u32", "name": "String", "symbol": "String"},
        "Issued": {"asset_code": "String", "issuer": "BytesN<32>"},
        "AssetInfo": ["Native", "AlphaNum4(Issued)", "AlphaNum12(Issued)"],
        "InstanceKey": ["Admin", "AssetInfo"],
    }
)
AMOUNT = TYPES.type("i128")
AMOUNT_SIZE = AMOUNT.size(0)
APPROVAL_SIZE = TYPES.type("(i128, u32)").size((0, 0))
BALANCE = Key(
    "Token.Balance", TYPES.shape("DataKey::Balance(Address)"), TYPES.type("Balance"), "persistent"
)
ALLOWANCE = Key(
    "Token.Allowance",
    TYPES.shape("DataKey::Allowance(Parties)"),
    TYPES.type("Allowance"),
    "temporary",
    needed=Needed.parse("one call"),  # it is meant to end
)


def asset_code(given: str) -> str:
    """Stellar's own tools call XLM "native"."""
    if not (isinstance(given, str) and re.fullmatch("[A-Za-z0-9]{1,12}", given)):
        raise InputError(f"asset: a code has 1 to 12 letters or digits, not {given!r:.60}")
    return NATIVE if given.lower() in ("native", "xlm") else given


class _Parties(dict[str, Address]):
    """An allowance's key. Each pair is made once, so its identity serves as its hash."""

    __hash__ = object.__hash__  # type: ignore[assignment]


class Token:
    def __init__(self, store: Store, asset: str, *, kept_alive: bool) -> None:
        asset = asset_code(asset)
        self.asset, self.address, self.issuer = asset, contract("token"), account("issuer")
        self._store = store
        self._minter = None if asset == NATIVE else self.issuer  # who has no trustline
        self._name_length = len("native") if asset == NATIVE else len(asset) + 1 + STRKEY_LENGTH
        self._trustline_size = sizes.trustline_entry(asset)
        self._event_sizes = {  # the topics start with the event's name and end with the asset's
            name: sizes.EVENT + sizes.text(len(name)) + sizes.text(self._name_length)
            for name in ("transfer", "mint", "burn", "approve")
        }
        self._balances = TypedKey(store, BALANCE, BALANCE_POLICY, 0, self.address, "token")
        self._allowances = TypedKey(store, ALLOWANCE, None, 0, self.address, "token")
        self._parties: dict[tuple[Address, Address], _Parties] = {}
        # A run keeps every call's transfers, so equal ones share one tuple.
        self._transfer = lru_cache(REMEMBERED)(lambda *payment: (Transfer(*payment),))
        self._classic: dict[tuple[str, Address], Entry] = {}
        family = store.family("Token.Instance", "outside" if kept_alive else "token", "persistent")
        self.instance = store.entry(family, self.address, INSTANCE_KEY)
        self.instance.stored, self.instance.size = OPAQUE, self._instance_size()
        self.instance.live_until = (
            FOREVER if kept_alive else ttl.min_live_until(store.network, store.ledger, False)
        )

    def balance(self, holder: Address) -> int:
        self._enter()
        if holder.is_contract:
            return int(self._balances.get(holder, default=BALANCE.type.default)["amount"])
        if holder == self._minter:
            return I64_MAX
        entry = self._holding(holder)
        self._store.read(entry)
        return int(entry.content)

    def decimals(self) -> int:
        self._store.read(self.instance)
        return 7

    def transfer(self, sender: Address, recipient: Address, amount: int) -> None:
        self._enter(amount)
        self._move(sender, recipient, amount)

    def approve(self, owner: Address, spender: Address, amount: int, live_until: int) -> None:
        store, parties = self._store, self._between(owner, spender)
        self._enter(amount)
        if live_until > ttl.max_live_until(store.network, store.ledger) or (
            amount and live_until < store.ledger
        ):
            raise Trap("Token/AllowanceError", f"an allowance cannot end at ledger {live_until:,}")
        old = self._allowances.get(parties)
        if old or amount:
            self._allowances.set(parties, to={"amount": amount, "live_until_ledger": live_until})
        # The token goes by the deadline that it stored, even if an approval of 0 set it.
        if amount and live_until > (old["live_until_ledger"] if old else 0):
            lifetime = live_until - store.ledger
            self._allowances.extend_ttl(parties, threshold=lifetime, extend_to=lifetime)
        self._emit("approve", owner.size + spender.size + APPROVAL_SIZE)

    def transfer_from(
        self, spender: Address, sender: Address, recipient: Address, amount: int
    ) -> None:
        self._enter(amount)
        parties = self._between(sender, spender)
        allowance = self._allowances.get(parties, default=ALLOWANCE.type.default)
        allowed = allowance["amount"] if allowance["live_until_ledger"] >= self._store.ledger else 0
        if allowed < amount:
            raise Trap("Token/AllowanceError", f"{sender} allows {allowed:,}, not {amount:,}")
        if amount:
            self._allowances.set(parties, to=allowance | {"amount": allowed - amount})
        self._move(sender, recipient, amount)

    def account_entry(self, holder: Address) -> Entry:
        return self._classic_entry("Account", holder, sizes.ACCOUNT_ENTRY)

    def _enter(self, amount: int = 0) -> None:
        if amount < 0:
            raise Trap("Token/NegativeAmountError", f"the amount is {amount:,}")
        if self._store.touch(self.instance, READ) and self._store.call:
            self._store.extend(self.instance, INSTANCE_EXTENSION)

    def _move(self, sender: Address, recipient: Address, amount: int) -> None:
        self._change(sender, -amount, creates=False)
        self._change(recipient, amount, creates=True)
        if sender == self._minter != recipient:
            self._emit("mint", recipient.size + AMOUNT_SIZE)
        elif recipient == self._minter != sender:
            self._emit("burn", sender.size + AMOUNT_SIZE)
        else:
            self._emit("transfer", sender.size + recipient.size + AMOUNT_SIZE)
        assert self._store.call
        self._store.call.transfers += self._transfer(sender, recipient, amount)

    def _change(self, holder: Address, amount: int, *, creates: bool) -> None:
        if holder.is_contract:
            self._change_balance(holder, amount, creates)
        elif holder != self._minter:
            entry = self._holding(holder)
            self._store.put(entry, _after(holder, entry.content, amount), entry.size)

    def _change_balance(self, holder: Address, amount: int, creates: bool) -> None:
        balance = self._balances.get(holder)
        if balance is None:
            if self.asset != NATIVE:  # its flags decide whether the holder is authorised
                self._store.read(self.account_entry(self.issuer))
            if not (creates or amount):
                return
            balance = {"amount": 0, "authorized": True, "clawback": False}
        held = _after(holder, balance["amount"], amount)
        self._balances.set(holder, to=balance | {"amount": held})

    def _holding(self, holder: Address) -> Entry:
        if self.asset == NATIVE:
            return self.account_entry(holder)
        return self._classic_entry("Trustline", holder, self._trustline_size)

    def _classic_entry(self, name: str, holder: Address, size: int) -> Entry:
        if not (entry := self._classic.get((name, holder))):
            family = self._store.family(name, "classic", "persistent")
            key = Tag.VEC, ((Tag.SYMBOL, name), (Tag.ADDRESS, holder))
            entry = self._classic[name, holder] = self._store.entry(family, holder, key)
            entry.type, entry.content, entry.size = AMOUNT, STARTING_BALANCE, size
            entry.live_until = FOREVER
        return entry

    def _between(self, owner: Address, spender: Address) -> _Parties:
        if not (parties := self._parties.get((owner, spender))):
            parties = self._parties[owner, spender] = _Parties({"from": owner, "spender": spender})
        return parties

    def _emit(self, name: str, addresses_and_data: int) -> None:
        self._store.event_bytes += self._event_sizes[name] + addresses_and_data

    def _instance_size(self) -> int:
        key, native = TYPES.type("InstanceKey"), self.asset == NATIVE
        metadata = {"name": " " * self._name_length, "symbol": "native" if native else self.asset}
        width = 4 if len(self.asset) <= 4 else 12
        info = "Native" if native else (f"AlphaNum{width}", {"asset_code": " " * width})
        stored = sizes.text(len("METADATA")) + TYPES.type("Metadata").size(metadata)
        stored += key.size("AssetInfo") + TYPES.type("AssetInfo").size(info)
        stored += 0 if native else key.size("Admin") + self.issuer.size
        return sizes.EMPTY_INSTANCE - sizes.HASH + stored


def _after(holder: Address, held: int, change: int) -> int:
    if held + change < 0:
        raise Trap("Token/BalanceError", f"{holder} holds {held:,}, not {-change:,}")
    return held + change
