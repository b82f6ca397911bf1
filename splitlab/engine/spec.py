"""A contract's interface, and plain Python values converted by it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

from stellar_sdk import xdr
from stellar_sdk.sep.contract_spec import ContractSpec

from splitlab.errors import InputError, Trap, unknown
from splitlab.layout import types
from splitlab.layout.integers import INTEGERS, fits
from splitlab.layout.scvals import address, from_scval
from splitlab.layout.syntax import symbol
from splitlab.layout.types import LENIENT_STRUCTS_SDK, PRIMITIVES, Type
from splitlab.layout.values import Address, Tag, Val, Vec

CONSTRUCTOR = "__constructor"
MAX_NESTING = 32  # lists, dicts and tuples in one another, well within what the host decodes


class Untyped(types.AnyVal):
    """Rust's `Val`, or a type that the spec leaves out. It is read by its stored shape alone."""

    def decode(self, val: Val, sdk: int) -> Any:
        tag, content = val
        if tag == Tag.VEC:
            return Vec(self.decode(item, sdk) for item in content)
        if tag == Tag.MAP:
            return types.Record((self.decode(k, sdk), self.decode(v, sdk)) for k, v in content)
        return content.decode(errors="surrogateescape") if tag == Tag.STRING else content


UNTYPED = Untyped()
SCALARS = {name.upper(): type_ for name, type_ in PRIMITIVES.items() if name != "Val"} | {
    "VOID": PRIMITIVES["()"],
    "MUXED_ADDRESS": PRIMITIVES["Address"],
}


class Function(NamedTuple):
    name: str
    inputs: dict[str, Type]
    output: Type = PRIMITIVES["()"]

    def __str__(self) -> str:
        return (
            f"{self.name}({', '.join(f'{name}: {type_}' for name, type_ in self.inputs.items())})"
        )

    def bind(self, by_place: tuple[Any, ...], by_name: Mapping[str, Any]) -> list[Val]:
        given = dict(zip(self.inputs, by_place, strict=False))
        for name in by_name:
            if name not in self.inputs:
                raise InputError(f"{self}: {unknown('argument', name, self.inputs)}")
            if name in given:
                raise InputError(f"{self}: {name} is given twice")
        given |= by_name
        if len(by_place) > len(self.inputs):
            raise InputError(f"{self} takes {len(self.inputs)} arguments, not {len(by_place)}")
        if len(given) < len(self.inputs):
            missing = ", ".join(name for name in self.inputs if name not in given)
            raise InputError(f"{self}: no value was given for {missing}")
        for name, value in given.items():
            if _is_deeper(value, MAX_NESTING):
                raise InputError(f"{self.name}: {name} is nested more than {MAX_NESTING} deep")
        return [to_val(t, given[name], f"{self.name}: {name}") for name, t in self.inputs.items()]


class Spec(NamedTuple):
    functions: dict[str, Function]
    errors: dict[int, str]
    types: dict[str, Type]

    @classmethod
    def of(cls, wasm: bytes) -> "Spec":
        spec = ContractSpec.from_wasm(wasm)
        names, functions = _Names(spec), {}
        for each in spec.functions:
            name = each.name.sc_symbol.decode()
            inputs = {given.name.decode(): names.type(given.type) for given in each.inputs}
            functions[name] = Function(name, inputs, *map(names.type, each.outputs[:1]))
        errors: dict[int, dict[str, None]] = {}
        for case in (case for enum in spec.error_enums for case in enum.cases):
            errors.setdefault(case.value.uint32, {})[case.name.decode()] = None
        named_errors = {code: " or ".join(names) for code, names in errors.items()}
        return cls(functions, named_errors, {name: names.named(name) for name in names.defined})


class _Names:
    """A spec's own types, each resolved when it is first used."""

    def __init__(self, spec: ContractSpec) -> None:
        definitions: list[Any] = [*spec.structs, *spec.unions, *spec.enums]
        self.defined = {each.name.decode(): each for each in definitions}
        self._resolved: dict[str, Type] = {}

    def named(self, name: str) -> Type:
        if name not in self._resolved:
            self._resolved[name] = types.Recursive(name, self.named)  # until it is defined
            self._resolved[name] = self._define(name, self.defined.get(name))
        return self._resolved[name]

    def type(self, spec: Any) -> Type:
        match kind := spec.type.name.removeprefix("SC_SPEC_TYPE_"):
            case "OPTION":
                return types.Option(self.type(spec.option.value_type))
            case "RESULT":  # an error fails the call
                return self.type(spec.result.ok_type)
            case "VEC":
                return types.VecOf(self.type(spec.vec.element_type))
            case "MAP":
                return types.MapOf(self.type(spec.map.key_type), self.type(spec.map.value_type))
            case "TUPLE" if spec.tuple.value_types:
                return types.Tuple(tuple(map(self.type, spec.tuple.value_types)))
            case "TUPLE":
                return PRIMITIVES["()"]
            case "BYTES_N":
                return types.BytesN(spec.bytes_n.n.uint32)
            case "UDT":
                return self.named(spec.udt.name.decode())
        return SCALARS.get(kind, UNTYPED)

    def _define(self, name: str, definition: Any) -> Type:
        match definition:
            case xdr.SCSpecUDTStructV0(fields=fields):
                typed = {field.name.decode(): self.type(field.type) for field in fields}
                if "0" in typed:
                    return types.Tuple(tuple(typed.values()))
                return types.Struct(name, typed)
            case xdr.SCSpecUDTUnionV0(cases=cases) if cases:
                return types.Enum(name, dict(map(self._variant, cases)))
            case xdr.SCSpecUDTEnumV0(cases=cases) if cases:
                return types.IntEnum(
                    name, {each.name.decode(): each.value.uint32 for each in cases}
                )
        return UNTYPED

    def _variant(self, case: Any) -> tuple[str, tuple[Type, ...]]:
        if case.void_case:
            return case.void_case.name.decode(), ()
        return case.tuple_case.name.decode(), tuple(map(self.type, case.tuple_case.type))


def _token_function(name: str, output: str = "()", **inputs: str) -> tuple[str, Function]:
    typed = {each.rstrip("_"): PRIMITIVES[type_] for each, type_ in inputs.items()}
    return name, Function(name, typed, PRIMITIVES[output])


# The Stellar Asset Contract is part of the host, so it has no Wasm to hold a spec.
TOKEN_SPEC = Spec(
    dict(
        [
            _token_function("admin", "Address"),
            _token_function("allowance", "i128", from_="Address", spender="Address"),
            _token_function(
                "approve",
                from_="Address",
                spender="Address",
                amount="i128",
                live_until_ledger="u32",
            ),
            _token_function("authorized", "bool", id="Address"),
            _token_function("balance", "i128", id="Address"),
            _token_function("burn", from_="Address", amount="i128"),
            _token_function("burn_from", spender="Address", from_="Address", amount="i128"),
            _token_function("clawback", from_="Address", amount="i128"),
            _token_function("decimals", "u32"),
            _token_function("mint", to="Address", amount="i128"),
            _token_function("name", "String"),
            _token_function("set_admin", new_admin="Address"),
            _token_function("set_authorized", id="Address", authorize="bool"),
            _token_function("symbol", "String"),
            _token_function("transfer", from_="Address", to="Address", amount="i128"),
            _token_function(
                "transfer_from", spender="Address", from_="Address", to="Address", amount="i128"
            ),
        ]
    ),
    {
        2: "Token/OperationNotSupportedError",
        4: "Token/UnauthorizedError",
        8: "Token/NegativeAmountError",
        9: "Token/AllowanceError",
        10: "Token/BalanceError",
        11: "Token/BalanceDeauthorizedError",
        12: "Token/OverflowError",
    },
    {},
)


def from_val(type_: Type, val: Val) -> Any:
    """A contract need not keep to its own spec, so a value that does not fit is read by shape."""
    try:
        return type_.decode(val, LENIENT_STRUCTS_SDK)
    except Trap:
        return UNTYPED.decode(val, LENIENT_STRUCTS_SDK)


def to_val(type_: Type, value: Any, place: str) -> Val:
    """`place` says where the value stands, for a message. An `SCVal` is passed as it is."""
    if isinstance(value, xdr.SCVal):
        return from_scval(value)
    match type_:
        case types.Scalar():
            return type_.tag, _scalar(type_, value, place)
        case types.Recursive():
            return to_val(type_.target, value, place)
        case types.Option():
            return (Tag.VOID, None) if value is None else to_val(type_.some, value, place)
        case types.VecOf() if _is_list(value):
            items = list(value)
            return Tag.VEC, _items([type_.item] * len(items), items, place)
        case types.Tuple() if _is_list(value) and len(items := list(value)) == len(type_.items):
            return Tag.VEC, _items(type_.items, items, place)
        case types.MapOf() if isinstance(value, Mapping):
            pairs = (
                (to_val(type_.key, k, f"{place}, a key"), to_val(type_.value, v, f"{place}[{k!r}]"))
                for k, v in value.items()
            )
            return Tag.MAP, tuple(sorted(pairs))
        case types.Struct() if isinstance(value, Mapping):
            return Tag.MAP, _fields(type_, value, place)
        case types.Enum() if isinstance(value, str | tuple | list) and value:
            return Tag.VEC, _variant(type_, (value,) if isinstance(value, str) else value, place)
        case types.IntEnum() if isinstance(value, str | int):
            if value not in type_.numbers and value not in type_.numbers.values():
                raise InputError(f"{place}: {unknown(type_.name, value, type_.numbers)}")
            return Tag.U32, type_.numbers.get(str(value), value)
        case types.AnyVal():
            return _untyped(value, place)
    raise _expected(type_, value, place)


def _scalar(type_: types.Scalar, value: Any, place: str) -> Any:
    tag = type_.tag
    if tag == Tag.ADDRESS:
        return as_address(value, place)
    if tag in INTEGERS:
        is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
        if is_whole and not isinstance(value, bool) and fits(tag, int(value)):
            return int(value)
    elif tag == Tag.SYMBOL and isinstance(value, str):
        try:
            return symbol(value)
        except InputError as error:
            raise InputError(f"{place}: the symbol {error}") from None
    elif tag == Tag.STRING and isinstance(value, str):
        with suppress(UnicodeEncodeError):
            return type_.encode(value)[1]
    elif tag == Tag.BYTES and type(value) in (bytes, bytearray):
        if not isinstance(type_, types.BytesN) or len(value) == type_.length:
            return bytes(value)
    elif tag in (Tag.BOOL, Tag.VOID) and type(value) is type(type_.default):
        return value
    raise _expected(type_, value, place)


def as_address(value: Any, place: str) -> Address:
    """From an address, a contract or token on a host, or a strkey."""
    value = getattr(value, "address", value)
    if isinstance(value, Address):
        return value
    try:
        return address(str(value))
    except InputError:
        raise InputError(
            f'{place}: expected an Address, such as sl.account("alice") or a contract,'
            f" not {value!r:.60}"
        ) from None


def _items(item_types: Iterable[Type], items: Iterable[Any], place: str) -> tuple[Val, ...]:
    typed = enumerate(zip(item_types, items, strict=True))
    return tuple(to_val(type_, item, f"{place}[{index}]") for index, (type_, item) in typed)


def _fields(struct: types.Struct, value: Mapping[str, Any], place: str) -> tuple[Any, ...]:
    for name in value.keys() - struct.fields.keys():
        raise InputError(f"{place}: {unknown(f'field of {struct.name}', name, struct.fields)}")
    if missing := [name for name in struct.fields if name not in value]:
        raise InputError(f"{place}: {struct.name} also needs {', '.join(missing)}")
    return tuple(
        ((Tag.SYMBOL, name), to_val(struct.fields[name], value[name], f"{place}.{name}"))
        for name in sorted(struct.fields)
    )


def _variant(enum: types.Enum, value: Any, place: str) -> tuple[Val, ...]:
    name, *payload = value
    if not isinstance(name, str) or name not in enum.variants:
        raise InputError(f"{place}: {unknown(f'variant of {enum.name}', name, enum.variants)}")
    if len(payload) != len(enum.variants[name]):
        spelled = ", ".join([repr(name), *map(str, enum.variants[name])])
        raise InputError(f"{place}: write this variant as ({spelled}), not {value!r:.60}")
    return (Tag.SYMBOL, name), *_items(enum.variants[name], payload, f"{place}.{name}")


def _untyped(value: Any, place: str) -> Val:
    """Only what has one meaning: a number or a text could be any of several types."""
    if value is None or isinstance(value, bool):
        return Tag.VOID if value is None else Tag.BOOL, value
    if isinstance(getattr(value, "address", value), Address):
        return Tag.ADDRESS, as_address(value, place)
    if isinstance(value, bytes):
        return Tag.BYTES, value
    if _is_list(value):
        return to_val(types.VecOf(UNTYPED), value, place)
    raise InputError(
        f"{place}: the contract's spec gives this no type, so pass an SCVal, such as"
        f" stellar_sdk.scval.to_uint32(5), not {value!r:.60}"
    )


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, list | tuple | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(item, levels - 1) for item in items)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _expected(type_: Type, value: Any, place: str) -> InputError:
    hint = ", as a dict of its fields" if isinstance(type_, types.Struct) else ""
    return InputError(f"{place}: expected {type_}{hint}, not {value!r:.60}")
