"""`sl.Host`: the real Soroban host with a ledger of its own, and the contracts deployed on it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from splitlab.engine import POLL, binding, failures, wasm, xdr
from splitlab.engine.player import Player
from splitlab.engine.precedent import Footprint
from splitlab.engine.recording import Code, Invocation
from splitlab.engine.spec import CONSTRUCTOR, Function, as_address, from_val, to_val
from splitlab.engine.state import State
from splitlab.engine.validator import Validator
from splitlab.errors import InputError, Trap, unknown
from splitlab.files import as_path
from splitlab.importers.designs import design_for
from splitlab.layout.layout import Layout
from splitlab.layout.types import PRIMITIVES, BytesN
from splitlab.layout.values import Address, Tag, Val, account
from splitlab.ledger.ledger import Ledger, as_caller
from splitlab.ledger.records import Call
from splitlab.ledger.token import NATIVE, asset_code
from splitlab.protocol.network import Network, load_network

DEPLOYER, ISSUER = account("deployer"), account("issuer")
HASH = BytesN(32)
MAX_CALLS = 200_000


class Host:
    """The real Soroban host, with an empty ledger. Other keywords override network settings.

    With `limits=False` a call may pass the network's limits, to show how far it would go.
    """

    def __init__(
        self, network: str | Path | Network = "mainnet", *, limits: bool = True, **overrides: int
    ) -> None:
        network, protocol = load_network(network, **overrides), binding.module().PROTOCOL
        if network.protocol_version != protocol:  # one release of the host runs one protocol
            network = network.but(protocol_version=protocol)
        self.network, self.folder = network, Path()  # a scenario file's own
        self.env = Player(network, limits=limits)
        self.clock: Ledger = self.env  # which a study of other timings replaces
        self.after_a_call: Callable[[], object] = lambda: None  # for a progress bar
        self.state = State(self.env, binding.host_for(network))
        self._validator = Validator(self.state, limits=limits)
        self._accepted: set[bytes] = set()  # Wasm files
        self._deployers: dict[Address, Address] = {}
        self._tokens: dict[str, DeployedContract] = {}
        self.state.decoder.know((Tag.VEC, ((Tag.ADDRESS, DEPLOYER), (Tag.ADDRESS, ISSUER))))

    def __repr__(self) -> str:
        return f"<Host at ledger {self.ledger:,} of {self.network}>"

    @property
    def ledger(self) -> int:
        return self.env.ledger

    @property
    def timestamp(self) -> int:
        return self.env.timestamp

    def advance(self, *, ledgers: int = 0, days: float = 0, seconds: int = 0) -> None:
        self.clock.advance(ledgers=ledgers, days=days, seconds=seconds)

    def simulating(self) -> AbstractContextManager[None]:
        """Calls made here are only simulated, as RPC runs a view: free, and extending nothing."""
        return self.env.simulating()

    def token(self, code: str = "USDC") -> "DeployedContract":
        """A Stellar Asset Contract, which others keep alive. Every account holds plenty of it."""
        code = asset_code(code)
        if code not in self._tokens:
            asset = xdr.u32(0) if code == NATIVE else xdr.asset(code, ISSUER)
            function = xdr.CREATE_BARE + xdr.u32(1) + asset + xdr.STELLAR_ASSET
            # It is not the scenario's to pay for, so it is made outside the recording.
            state, submission = self.state, self._validator.submission(function, DEPLOYER)
            simulated = state.binding.simulate(submission, state.lookup, diagnose=True)
            if simulated.error:
                raise InputError(f"{code}: {failures.first_message(state, simulated.diagnostics)}")
            footprint = Footprint(simulated.read_only, simulated.read_write)
            applied = self._validator.apply(submission, footprint, [])
            address = state.decoder.decode(applied.result)[1]
            key = xdr.instance_key(address)
            state.entries[key] = next(entry for each, entry, *_ in applied.changes if each == key)
            state.add_token(address, code, kept_alive_bytes=len(state.entries[key]))
            self._tokens[code] = DeployedContract(self, address)
        return self._tokens[code]

    def upload(
        self,
        path: str | PathLike[str],
        *,
        by: Address | None = None,
        label: str | None = None,
        layout: str | Path | Layout | None = None,
    ) -> bytes:
        """Upload a Wasm file, unless it is there already, and give its hash.

        `label` names its contracts in results. `layout`, or Rust source, gives its keys' roles.
        """
        if self.env.store.simulating:
            raise InputError("code cannot be uploaded while simulating")
        file, content = self._read(path)
        digest = sha256(content).digest()
        if xdr.CODE + digest not in self.state.entries:
            function = xdr.UPLOAD + xdr.opaque(content)
            payer = self._payer(by) or DEPLOYER
            name = _label(label) or wasm.label(file)
            invocation = Invocation("upload", None, (file.name,), ("file",))
            _succeeded(
                self._validator.submit(
                    function, (), invocation, HASH, by=payer, deployer=payer, label=name
                )
            )
        if layout is not None:
            self._describe(digest, layout)
        return digest

    def deploy(
        self, code: str | PathLike[str] | bytes, /, *arguments: Any, **named: Any
    ) -> "DeployedContract":
        """Deploy a Wasm file, or the code with that hash. Arguments go to its constructor.

        It also takes `by`, `label` and `layout`, as `upload` does, unless the constructor does.
        """
        if self.env.store.simulating:
            raise InputError("a contract cannot be deployed while simulating")
        spec = self._code(code).spec if isinstance(code, bytes) else wasm.spec(*self._read(code))
        constructor = spec.functions.get(CONSTRUCTOR, Function(CONSTRUCTOR, {}))
        own = {
            name: _take(name, constructor, arguments, named) for name in ("by", "label", "layout")
        }
        vals, label = constructor.bind(arguments, named), _label(own["label"])
        digest = code if isinstance(code, bytes) else self.upload(code, **own)
        if isinstance(code, bytes) and own["layout"] is not None:
            self._describe(digest, own["layout"])
        deployer = self._payer(own["by"]) or DEPLOYER
        salt = len(self.env.store.calls).to_bytes(32)
        preimage = xdr.u32(0) + deployer + salt
        function = xdr.CREATE + preimage + xdr.WASM + digest + xdr.array(self._encoded(vals))
        call = self._validator.submit(
            function,
            (),
            _invocation("deploy", None, constructor, vals),
            PRIMITIVES["Address"],
            by=deployer,
            deployer=deployer,
            label=label or self._code(digest).label,
        )
        self._deployers[_succeeded(call).result] = deployer
        return DeployedContract(self, call.result)

    def at(self, address: Any) -> "DeployedContract":
        """The contract at an address, such as one that another contract has deployed."""
        address = as_address(address, "at")
        if xdr.instance_key(address) not in self.state.entries:
            raise InputError(f"this host has no contract at {address}")
        return DeployedContract(self, self.state.decoder.address(address))

    def expect(self, *errors: str) -> None:
        """Name the errors with which calls fail on purpose, so that they are no findings."""
        for error in errors:
            if not isinstance(error, str):
                raise InputError(f'expect takes names, such as "TooLittle", not {error!r:.60}')
        self.state.recording.expected_errors += errors

    def _find(self, given: str | PathLike[str]) -> Path:
        """Beside the scenario's file, or else from the working folder."""
        path = as_path(given)
        return self.folder / path if (self.folder / path).exists() else path

    def _read(self, given: str | PathLike[str]) -> tuple[Path, bytes]:
        file = self._find(given)
        content = wasm.read(file, self.network)
        if content not in self._accepted:
            upload = self._validator.submission(xdr.UPLOAD + xdr.opaque(content), DEPLOYER)
            wasm.check(file, content, self.state, upload)
            self._accepted.add(content)
        return file, content

    def _describe(self, digest: bytes, layout: str | Path | Layout) -> None:
        if not isinstance(layout, Layout):
            layout = design_for(self._find(layout)).layout()
        self._code(digest).layout = layout

    def _call(self, contract: Address, name: str, /, *arguments: Any, **named: Any) -> Call:
        function = self._functions(contract).get(name)
        if not function:
            raise unknown(f"function of {contract}", name, self._functions(contract))
        if len(self.env.store.calls) >= MAX_CALLS:
            raise InputError(f"a host takes up to {MAX_CALLS:,} calls")
        by = self._payer(_take("by", function, arguments, named))
        vals = function.bind(arguments, named)
        encoded = self._encoded(vals)
        call = self._validator.submit(
            xdr.INVOKE + contract + xdr.opaque(name.encode()) + xdr.array(encoded),
            encoded,
            _invocation(name, contract, function, vals),
            function.output,
            by=by,
            deployer=self._deployers.get(contract, DEPLOYER),
        )
        self.after_a_call()
        POLL.get()()
        return call

    def _functions(self, contract: Address) -> dict[str, Function]:
        """Those of the code that it runs now, which an upgrade replaces."""
        spec = self.state.spec_of(contract)
        assert spec
        return spec.functions

    def _code(self, digest: bytes) -> Code:
        key = xdr.CODE + to_val(HASH, digest, "the code's hash")[1]
        if key not in self.state.entries:
            raise InputError(f"no code with the hash {digest.hex()} has been uploaded")
        return self.state.recording.codes[self.state.slot(key)]

    def _payer(self, by: Any) -> Address | None:
        if by is None:
            return None
        payer = as_caller(getattr(by, "address", by))
        if payer.is_contract:
            raise InputError(f"by: only an account can pay for a transaction, and {payer} is not")
        self.state.decoder.know((Tag.ADDRESS, payer))
        return payer

    def _encoded(self, vals: list[Val]) -> list[bytes]:
        for val in vals:
            self.state.decoder.know(val)
        return [xdr.encode(val) for val in vals]


class DeployedContract:
    """Its attributes are the contract's functions, each of which makes a call and gives the `Call`.

    It can be passed wherever an `Address` is wanted. `contract["name"]` reaches any function.
    """

    def __init__(self, host: Host, address: Address) -> None:
        self._host, self.address = host, address

    def __repr__(self) -> str:
        return self.address.name

    def __eq__(self, other: object) -> bool:
        return self.address == getattr(other, "address", other)

    def __hash__(self) -> int:
        return hash(self.address)

    def __getitem__(self, name: str) -> "partial[Call]":
        return partial(self._host._call, self.address, name)

    def __getattr__(self, name: str) -> "partial[Call]":
        if name.startswith("_"):  # Python and Jupyter probe for these
            raise AttributeError(name)
        return self[name]

    def __dir__(self) -> list[str]:
        return ["address", *self._host._functions(self.address)]

    __iter__ = None  # or `__getitem__` would make it look like a list


def _take(name: str, function: Function, by_place: tuple[Any, ...], by_name: dict[str, Any]) -> Any:
    """One of splitlab's own keywords, unless the contract has an argument of that name to fill."""
    return None if name in list(function.inputs)[len(by_place) :] else by_name.pop(name, None)


def _label(given: object) -> str | None:
    if given is None or (isinstance(given, str) and given.isidentifier()):
        return given
    raise InputError(f"label: use letters, digits and underscores, not {given!r:.60}")


def _invocation(
    name: str, contract: Address | None, function: Function, vals: list[Val]
) -> Invocation:
    arguments = tuple(map(from_val, function.inputs.values(), vals))
    return Invocation(name, contract, arguments, tuple(function.inputs))


def _succeeded(call: Call) -> Call:
    """For an upload or a deployment, which has nothing to give if it fails."""
    if call.error:
        assert call.on_host
        raise Trap(call.error, "\n".join([call.detail, *call.on_host.diagnostics]))
    return call
