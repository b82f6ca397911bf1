"""One deployed contract on a ledger of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from splitlab.errors import InputError, Trap, unknown
from splitlab.layout.layout import Layout
from splitlab.layout.values import Address, Tag, contract
from splitlab.ledger.ledger import START_LEDGER, Ledger, as_caller
from splitlab.ledger.records import Call, Extension
from splitlab.ledger.storage import InstanceStorage, KeyedStorage, TypedKey
from splitlab.ledger.store import OPAQUE, Transaction
from splitlab.ledger.token import Token
from splitlab.protocol import sizes, ttl
from splitlab.protocol.network import Network, load_network

ASSUMED_WASM_BYTES = 40_000
ASSUMED_CODE_RENT_FACTOR = 24  # rent is also charged on the parsed module's memory
NONCE_KEY_SIZE = 12


class Keys(dict[str, TypedKey]):
    def __missing__(self, name: str) -> TypedKey:
        raise unknown("key", name, self)


class Env(Ledger):
    """The ledger as a contract sees it. The contract is uploaded and deployed at `ledger`.

    `signed` makes each authorisation a signature, with its nonce, rather than the transaction's
    source account. `expiry` and `limits` turn those rules off, to record a path for replay.
    Other keywords override network settings.
    """

    def __init__(
        self,
        network: str | Path | Network = "mainnet",
        ledger: int = START_LEDGER,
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
        super().__init__(load_network(network, **overrides), ledger, expiry=expiry, limits=limits)
        most = sizes.largest_wasm(self.network.contract_max_size_bytes)
        if not 0 < wasm_bytes <= most:
            raise InputError(f"wasm_bytes: the network takes 1 to {most:,}, not {wasm_bytes:,}")
        self.signed, store = signed, self.store
        rent_bytes = code_rent_bytes or wasm_bytes * ASSUMED_CODE_RENT_FACTOR
        self.address = contract("contract")
        store.add_contract(self.address, rent_bytes)
        self.persistent = KeyedStorage(store, "persistent")
        self.temporary = KeyedStorage(store, "temporary")
        self.instance = InstanceStorage(store, "instance")
        self.token = Token(store, asset, kept_alive=token_kept_alive)
        self.keys = Keys()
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
            self.store, self.store.invoke(name, as_caller(caller)), raises=True
        ) as call:
            self.enter(name)
            yield call

    def token_call(
        self, name: str, caller: str | Address = "caller", *, raises: bool = True
    ) -> Transaction:
        """One transaction on the token itself, such as `approve`: the contract is not loaded."""
        call = self.store.begin(name, as_caller(caller))
        self.store.event_bytes = sizes.VOID
        return Transaction(self.store, call, raises)

    def enter(self, name: str) -> None:
        """What the layout has every call, or this one, do first."""
        if request := self._every_call or self._named_calls.get(name):
            self.store.extend_contract(request)

    def require_auth(self, signer: Address) -> None:
        """Free for the source account. A signature, where they are used, leaves a nonce."""
        if self.signed:
            self.sign(signer)

    def sign(self, signer: str | Address, *, live_until: int = 0) -> None:
        """Consume a signed authorisation that expires at that ledger; by default, soon."""
        store, signer = self.store, as_caller(signer)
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
