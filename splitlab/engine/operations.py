"""From the host functions that a call used, and the entries that it changed, to operations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from splitlab.engine import xdr
from splitlab.engine.recording import Operation, Slot, Verb
from splitlab.engine.state import State
from splitlab.errors import InputError
from splitlab.layout.types import VAL
from splitlab.layout.values import Address
from splitlab.ledger.records import Extension, LimitedExtension, Stored
from splitlab.ledger.store import OPAQUE
from splitlab.ledger.token import ALLOWANCE, AMOUNT, BALANCE
from splitlab.protocol import sizes

KEYED = {
    "has_contract_data": Verb.READ,
    "get_contract_data": Verb.READ,
    "put_contract_data": Verb.WRITE,
    "del_contract_data": Verb.REMOVE,
    "extend_contract_data_ttl": Verb.EXTEND,
    "extend_contract_data_ttl_v2": Verb.EXTEND,
}
EXTEND_OWN = "extend_current_contract_instance_and_code_ttl"
# Which of a contract's own entries each function extends. The last one takes that as an argument.
EXTENDING = {
    EXTEND_OWN: "InstanceAndCode",
    "extend_contract_instance_and_code_ttl": "InstanceAndCode",
    "extend_contract_instance_ttl": "Instance",
    "extend_contract_code_ttl": "Code",
    "extend_contract_instance_and_code_ttl_v2": None,
}
UPGRADE = "update_current_contract_wasm"
AUTHORISING = ("require_auth", "require_auth_for_args")
SHARING_CODE = ("create_executable_tag", "create_external_ref_contract")
OBSERVED = (*KEYED, *EXTENDING, UPGRADE, *AUTHORISING, *SHARING_CODE)
CHANGING_NO_VALUE = {
    *EXTENDING,
    *(name for name in KEYED if KEYED[name] in (Verb.READ, Verb.EXTEND)),
}

DURABILITIES = {"Temporary": xdr.TEMPORARY, "Persistent": xdr.PERSISTENT}
TOKEN_TYPES = {BALANCE.name: BALANCE.type, ALLOWANCE.name: ALLOWANCE.type}
CHANGING = (Verb.WRITE, Verb.REMOVE, Verb.PUT, Verb.RESERVE)


class Frame(NamedTuple):
    contract: Address
    first_operation: int


class Operations:
    """One call's, in order. `label` names a contract or code that the user's own call creates."""

    def __init__(self, state: State, report: Any, label: str = "") -> None:
        self.list: list[Operation] = []
        self.written: set[Slot] = set()  # the ledger entries that it is seen to write
        self.asked: list[Address] = []  # for their authorisation
        self.failures: list[tuple[Address, str]] = []  # of each contract that failed, in order
        self._state, self._frames = state, list[Frame]()
        self._linked: dict[Address, Slot] = {}
        self._undone: int | None = None
        self._already_extended: set[tuple[Any, ...]] = set()
        changes = [change for change in report.changes if change[1] is not None]
        for key, entry, _, _ in sorted(changes, key=lambda each: not each[0].startswith(xdr.CODE)):
            if key not in state.entries:
                self._create(key, entry, label)
        for name, arguments in report.operations:
            self._observe(name, arguments)
        for key, entry, _, _ in changes:
            slot = state.slot(key)
            is_opaque = slot.kind in ("classic", "nonce", "code") or slot.name == "Token.Instance"
            if is_opaque and entry != state.entries.get(key) and slot not in self.written:
                is_classic = slot.kind == "classic"
                stored = Stored(AMOUNT, xdr.balance(key, entry)) if is_classic else OPAQUE
                self._add(Verb.PUT, slot, (stored, len(entry)))

    def complete(self, read_only: Sequence[bytes], reserved: Sequence[bytes]) -> None:
        """Add what else is in the footprint, which the host reads or reserves unobserved."""
        used = {slot for _, slot, _ in self.list}
        self.list += [
            (Verb.LOAD, slot, None) for slot in map(self._state.slot, read_only) if slot not in used
        ]
        for slot in map(self._state.slot, reserved):
            if slot not in self.written:
                self.list.append((Verb.RESERVE, slot, None))

    def _add(self, verb: Verb, slot: Slot, argument: Any = None) -> None:
        self.list.append((verb, slot, argument))
        if verb in CHANGING:
            self.written.add(self._holder(slot))

    def _holder(self, slot: Slot) -> Slot:
        return self._instance(slot.owner) if slot.kind == "instance key" else slot

    def _instance(self, contract: Address) -> Slot:
        return self._state.slot(xdr.instance_key(contract))

    def _code(self, contract: Address) -> Slot | None:
        if contract in self._linked:
            return self._linked[contract]
        code = self._state.code_of(contract)
        return code.slot if code else None

    def _create(self, key: bytes, entry: bytes, label: str) -> None:
        """Code and instances come first, since a constructor's operations need them."""
        state = self._state
        if key.startswith(xdr.CODE):
            state.add_code(key, entry, label or key[4:8].hex())
            self._add(Verb.PUT, state.slot(key), (OPAQUE, len(entry)))
        elif key == xdr.instance_key(key[4:40]):
            address, executable = state.decoder.address(key[4:40]), entry[xdr.EXECUTABLE_AT :]
            if executable.startswith(xdr.STELLAR_ASSET):
                self._add(Verb.PUT, state.add_token(address, "token"), (OPAQUE, len(entry)))
            elif executable.startswith(xdr.WASM):
                code = state.slot(xdr.CODE + executable[4:36])
                is_users_own = label and not self._linked
                name = label if is_users_own else state.recording.codes[code].label
                instance = state.add_contract(address, name)
                self._link(instance, code)
                self._add(Verb.PUT, instance, (OPAQUE, sizes.NEW_INSTANCE))

    def _link(self, instance: Slot, code: Slot) -> None:
        self._linked[instance.owner] = code
        self._state.operations_of.clear()
        self._already_extended.clear()
        self._state.recording.links.append((instance.owner, code))
        self._add(Verb.LINK, instance, code)

    def _observe(self, name: str, arguments: list[Any]) -> None:
        if self._undone is not None and not (name == "leave" and arguments):
            self._undo(self._undone)
        if name in CHANGING_NO_VALUE:
            self._repeatable(name, arguments)
        elif name in KEYED:
            self._keyed(name, arguments)
        elif name == "enter":
            contract = self._address(arguments[0])
            self._frames.append(Frame(contract, len(self.list)))
            self._add(Verb.LOAD, self._instance(contract))
            if code := self._code(contract):
                self._add(Verb.LOAD, code)
        elif name == "leave":
            frame = self._frames.pop()
            if arguments:
                self.failures.append((frame.contract, arguments[0]))
                self._undone = frame.first_operation
        elif name in SHARING_CODE:
            raise InputError("splitlab cannot yet follow contracts that share code by a tag")
        elif isinstance(arguments[0], str):  # malformed, so the host fails the call
            return
        elif name == UPGRADE:
            self._upgrade(self._state.slot(xdr.CODE + arguments[0][8:]))
        else:
            self.asked.append(self._address(arguments[0]))

    def _repeatable(self, name: str, arguments: list[Any]) -> None:
        """Most of a call is reads and extensions that earlier calls made too."""
        known, operations = self._state.operations_of, self.list
        signature = self._frames[-1].contract, name, *arguments
        if signature in self._already_extended:
            return
        if name == EXTEND_OWN:  # asking twice changes nothing, and some contracts ask at every read
            self._already_extended.add(signature)
        if self._linked or (same := known.get(signature)) is None:
            start = len(operations)
            (self._keyed if name in KEYED else self._extend_contract)(name, arguments)
            same = operations[start:]
            del operations[start:]
            if not self._linked:
                known[signature] = same
        if operations[-len(same) :] != same:  # the SDK's `get` is `has` and then `get`
            operations += same

    def _undo(self, first: int) -> None:
        """A caller caught a failure: the callee's changes are lost, but its keys stay loaded."""
        undone, self._undone = self.list[first:], None
        self._already_extended.clear()
        self.list[first:] = [
            (Verb.READ if slot.kind in ("data", "instance key") else Verb.LOAD, slot, None)
            for _, slot, _ in undone
        ]
        self.written = {self._holder(slot) for verb, slot, _ in self.list if verb in CHANGING}
        self._linked = {slot.owner: code for verb, slot, code in self.list if verb is Verb.LINK}

    def _keyed(self, name: str, arguments: list[Any]) -> None:
        verb, contract = KEYED[name], self._frames[-1].contract
        key, tier = _encoded(arguments[0]), arguments[2 if verb is Verb.WRITE else 1]
        is_own = self._code(contract) is not None
        if key and tier in DURABILITIES and (is_own or contract in self._state.recording.tokens):
            slot = self._state.slot(xdr.data_key(contract, key, DURABILITIES[tier]))
        elif key and tier == "Instance" and is_own and verb is not Verb.EXTEND:
            slot = self._state.instance_key(contract, key)
        else:  # a token's own instance is followed whole; anything else, the host refuses
            return
        if verb is Verb.EXTEND:
            if request := _request(arguments[2:]):
                self._add(verb, slot, request)
        elif verb is not Verb.WRITE:
            self._add(verb, slot)
        elif value := _encoded(arguments[1]):
            stored = xdr.Encoded(TOKEN_TYPES.get(slot.name, VAL), (self._state.decoder, value))
            self._add(verb, slot, (stored, len(value)))

    def _extend_contract(self, name: str, arguments: list[Any]) -> None:
        contract = self._frames[-1].contract
        if isinstance(arguments[0], bytes):
            contract, arguments = self._address(arguments[0]), arguments[1:]
        scope = EXTENDING[name] or arguments.pop(0)
        if not (request := _request(arguments)):
            return
        if scope != "Code":
            self._add(Verb.EXTEND, self._instance(contract), request)
        if scope != "Instance" and (code := self._code(contract)):
            self._add(Verb.EXTEND, code, request)

    def _upgrade(self, code: Slot) -> None:
        instance = self._instance(self._frames[-1].contract)
        self._add(Verb.LOAD, code)
        if code in self._state.recording.codes and instance.kind == "instance":
            self._link(instance, code)
            self._add(Verb.RESERVE, instance)

    def _address(self, scval: bytes) -> Address:
        return self._state.decoder.address(scval[4:])


def _encoded(argument: bytes | str) -> bytes | None:
    return xdr.from_debug_text(argument) if isinstance(argument, str) else argument


def _request(arguments: list[str]) -> Extension | LimitedExtension | None:
    amounts = [int(each[4:-1]) for each in arguments if each.startswith("U32(")]
    if len(amounts) != len(arguments):
        return None
    return Extension(*amounts) if len(amounts) == 2 else LimitedExtension(*amounts)
