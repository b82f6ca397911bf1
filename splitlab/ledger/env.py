"""One deployed contract on a ledger of its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from splitlab.errors import InputError, Trap, unknown
from splitlab.layout.layout import Layout
from splitlab.layout.values import Address, Tag, account, contract
from splitlab.ledger.records import LISTED, Call, Entry, Extension
from splitlab.ledger.storage import InstanceStorage, KeyedStorage, TypedKey
from splitlab.ledger.store import OPAQUE, Store, Transaction
from splitlab.ledger.token import Token
from splitlab.ledger.trace import Trace
from splitlab.protocol import sizes, ttl
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.network import Network, load_network
from splitlab.units import DAY

ASSUMED_WASM_BYTES = 40_000
ASSUMED_CODE_RENT_FACTOR = 24  # rent is also charged on the parsed module's memory
START_TIME = 1_767_225_600  # a midnight, so that a run's days are calendar days
NONCE_KEY_SIZE = 12


class Keys(dict[str, TypedKey]):
    def __missing__(self, name: str) -> TypedKey:
        raise unknown("key", name, self)


class Env:
    """The ledger as a contract sees it. The contract is uploaded and deployed at `ledger`.

    `signed` makes each authorisation a signature, with its nonce, rather than the transaction's
    source account. `expiry` and `limits` turn those rules off, to record a path for replay.
    Other keywords override network settings.
    """

    def __init__(
        self,
        network: str | Path | Network = "mainnet",
        ledger: int = 1_000,
        *,
        layout: Layout | None = None,
        wasm_bytes: int = ASSUMED_WASM_BYTES,
        code_rent_bytes: int | None = None,
        asset: str = "USDC",
        token_kept_alive: bool = True,
        signed: bool = False,
        expiry: bool = True,
        limits: bool = True,
        **overrides: int,
    ) -> None:
        self.network = load_network(network, **overrides)
        most = sizes.largest_wasm(self.network.contract_max_size_bytes)
        if not 0 < wasm_bytes <= most:
            raise InputError(f"wasm_bytes: the network takes 1 to {most:,}, not {wasm_bytes:,}")
        self.start_ledger, self.signed = self._checked(ledger), signed
        rent_bytes = code_rent_bytes or wasm_bytes * ASSUMED_CODE_RENT_FACTOR
        self.store = store = Store(self.network, ledger, expiry=expiry, limited=limits)
        self.address = contract("contract")
        store.add_contract(self.address, rent_bytes)
        self.persistent = KeyedStorage(store, "persistent")
        self.temporary = KeyedStorage(store, "temporary")
        self.instance = InstanceStorage(store, "instance")
        self.token = Token(store, asset, kept_alive=token_kept_alive)
        self.keys = Keys()
        self.layout: Layout | None = None
        self._every_call: Extension | None = None
        self._named_calls: dict[str, Extension] = {}
        if layout:
            self.upgrade(layout)
        with self._operation("upload", "deployer"):
            store.put(store.code, OPAQUE, sizes.code_entry(wasm_bytes))
            store.event_bytes = sizes.text(sizes.HASH)  # what it returns
        with self._operation("deploy", "deployer"):
            store.put(store.instance, OPAQUE, sizes.NEW_INSTANCE)
            store.read(store.code)
            store.event_bytes = sizes.CONTRACT_ADDRESS

    def __repr__(self) -> str:
        return f"<Env at ledger {self.ledger:,} of {self.network}>"

    @property
    def ledger(self) -> int:
        return self.store.ledger

    @property
    def timestamp(self) -> int:
        return START_TIME + int(self.network.seconds(self.store.ledger - self.start_ledger))

    def advance(self, *, ledgers: int = 0, days: float = 0, seconds: int = 0) -> None:
        if min(ledgers, days, seconds) < 0 or self.store.call:
            raise InputError("time only moves forward, and only between calls")
        passed = ledgers + self.network.ledgers(round(days * DAY) + seconds)
        self.store.ledger = self._checked(self.store.ledger + int(passed))

    def upgrade(self, layout: Layout) -> None:
        """Read and write by another layout from now on. Entries and their TTLs stay as they are."""
        self.layout = layout
        self.keys.clear()
        for name, key in layout.keys.items():
            self.keys[name] = TypedKey(self.store, key, layout.policy(key), layout.file.sdk)
        self._every_call, self._named_calls = None, {}
        if policy := layout.policies.get("instance"):
            request = Extension(policy.threshold, policy.extend_to)
            self._every_call = request if "call" in policy.on else None
            self._named_calls = dict.fromkeys(policy.calls, request)

    @contextmanager
    def call(self, name: str, caller: str | Address = "caller") -> Iterator[Call]:
        """One transaction. A trap or a passed limit rolls it back and raises `Trap`."""
        with Transaction(
            self.store, self.store.invoke(name, _address(caller)), raises=True
        ) as call:
            self.enter(name)
            yield call

    def token_call(
        self, name: str, caller: str | Address = "caller", *, raises: bool = True
    ) -> Transaction:
        """One transaction on the token itself, such as `approve`: the contract is not loaded."""
        call = self.store.begin(name, _address(caller))
        self.store.event_bytes = sizes.VOID
        return Transaction(self.store, call, raises)

    def enter(self, name: str) -> None:
        """What the layout has every call, or this one, do first."""
        if request := self._every_call or self._named_calls.get(name):
            self.store.extend(self.store.instance, request)
            self.store.extend(self.store.code, request)

    @contextmanager
    def simulating(self) -> Iterator[None]:
        """Calls made here are only simulated, as RPC runs a view: free, and extending nothing."""
        self.store.simulating = True
        try:
            yield
        finally:
            self.store.simulating = False

    def require_auth(self, signer: Address) -> None:
        """Free for the source account. A signature, where they are used, leaves a nonce."""
        if self.signed:
            self.sign(signer)

    def sign(self, signer: str | Address, *, live_until: int = 0) -> None:
        """Consume a signed authorisation that expires at that ledger; by default, soon."""
        store, signer = self.store, _address(signer)
        if live_until > ttl.max_live_until(self.network, store.ledger):
            raise Trap("Auth/InvalidAction", f"a signature cannot last to ledger {live_until:,}")
        if not signer.is_contract:
            store.read(self.token.account_entry(signer))
        family = store.family("Auth.Nonce", "nonce", "temporary", "cache")
        key = Tag.NONCE_KEY, len(store.entries)
        nonce = store.entry(family, signer, key, key_size=NONCE_KEY_SIZE)
        owner_excess = signer.size - sizes.CONTRACT_ADDRESS
        store.write(nonce, OPAQUE, sizes.VOID + owner_excess)
        if live_until > store.ledger:
            store.extend(nonce, Extension(live_until - store.ledger, live_until - store.ledger))

    def extend_footprint_ttl(
        self, entries: Iterable[Entry], *, extend_to: int, caller: str | Address = "keeper"
    ) -> Call:
        """`ExtendFootprintTTLOp`: anyone may extend live entries of any tier."""
        store = self.store
        with self._operation("extend_footprint_ttl", caller) as call:
            if not 0 <= extend_to <= ttl.max_live_until(self.network, 0):
                raise Trap("Malformed", f"extend_to {extend_to:,} is beyond the maximum TTL")
            for entry in self._listed(entries, restore=False):
                if entry.size and not store.is_expired(entry):
                    store.extend(entry, Extension(extend_to, extend_to))
                else:
                    entry.requests = (Extension(extend_to, extend_to),)
        return call

    def restore_footprint(
        self, entries: Iterable[Entry], *, caller: str | Address = "keeper"
    ) -> Call:
        """`RestoreFootprintOp`: live or missing entries are skipped, but pay their entry fees."""
        with self._operation("restore_footprint", caller) as call:
            for entry in self._listed(entries, restore=True):
                if entry.family.tier == "temporary":
                    raise Trap("Malformed", f"{entry} is temporary, and cannot be restored")
        return call

    def trace(self) -> Trace:
        """Everything that has happened, up to now."""
        return self.store.trace(self.layout)

    def _listed(self, entries: Iterable[Entry], *, restore: bool) -> Iterator[Entry]:
        for entry in entries:
            if entry.family.kind == "classic":
                raise Trap("Malformed", f"{entry} is not a contract's entry, so it has no TTL")
            whole = self.store.instance if entry.family.kind == "instance key" else entry
            self.store.touch(whole, restore=restore)
            whole.ops |= LISTED
            yield whole

    def _operation(self, name: str, caller: str | Address) -> Transaction:
        return Transaction(self.store, self.store.begin(name, _address(caller)), raises=True)

    def _checked(self, ledger: int) -> int:
        last = U32_MAX - self.network.max_entry_ttl
        if not 0 <= ledger <= last:
            raise InputError(f"the ledger must be from 0 to {last:,}, not {ledger:,}")
        return ledger


def _address(who: str | Address) -> Address:
    if not isinstance(who, str | Address):
        raise InputError(f"a caller is a name or an address, not {who!r:.60}")
    return account(who) if isinstance(who, str) else who
