"""Between `Val` and stellar-sdk, which owns XDR. Slow to import, so import it where it is used."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from stellar_sdk import Address as StellarAddress
from stellar_sdk import scval, xdr

from splitlab.errors import InputError
from splitlab.layout.values import Address, Tag, Val

_SCALARS: dict[Tag, tuple[Callable[[Any], xdr.SCVal], Callable[[xdr.SCVal], Any]]] = {
    Tag.BOOL: (scval.to_bool, scval.from_bool),
    Tag.U32: (scval.to_uint32, scval.from_uint32),
    Tag.I32: (scval.to_int32, scval.from_int32),
    Tag.U64: (scval.to_uint64, scval.from_uint64),
    Tag.I64: (scval.to_int64, scval.from_int64),
    Tag.TIMEPOINT: (scval.to_timepoint, scval.from_timepoint),
    Tag.DURATION: (scval.to_duration, scval.from_duration),
    Tag.U128: (scval.to_uint128, scval.from_uint128),
    Tag.I128: (scval.to_int128, scval.from_int128),
    Tag.U256: (scval.to_uint256, scval.from_uint256),
    Tag.I256: (scval.to_int256, scval.from_int256),
    Tag.BYTES: (scval.to_bytes, scval.from_bytes),
    Tag.STRING: (scval.to_string, scval.from_string),
    Tag.SYMBOL: (scval.to_symbol, scval.from_symbol),
    Tag.EXECUTABLE_TAG: (
        lambda tag: xdr.SCVal(xdr.SCValType.SCV_EXECUTABLE_TAG, executable_tag=xdr.SCString(tag)),
        lambda value: value.executable_tag and value.executable_tag.sc_string,
    ),
}


def to_scval(val: Val) -> xdr.SCVal:
    tag, content = val
    kind = xdr.SCValType(tag)
    match tag:
        case Tag.VEC:
            return scval.to_vec([to_scval(item) for item in content])
        case Tag.MAP:
            entries = [xdr.SCMapEntry(to_scval(key), to_scval(value)) for key, value in content]
            return xdr.SCVal(kind, map=xdr.SCMap(entries))
        case Tag.ADDRESS:
            return xdr.SCVal(kind, address=xdr.SCAddress.from_xdr_bytes(bytes(content)))
        case Tag.ERROR:
            return xdr.SCVal(kind, error=xdr.SCError.from_xdr_bytes(content))
        case Tag.NONCE_KEY:
            return xdr.SCVal(kind, nonce_key=xdr.SCNonceKey(xdr.Int64(content)))
        case Tag.VOID | Tag.INSTANCE_KEY:
            return xdr.SCVal(kind)
    return _SCALARS[tag][0](content)


def from_scval(value: xdr.SCVal) -> Val:
    if not isinstance(value, xdr.SCVal):
        raise InputError(f"expected an SCVal, as stellar_sdk.scval builds them, not {value!r:.60}")
    if value.type not in Tag._value2member_map_:
        raise InputError(f"a contract cannot store an SCVal of type {value.type.name}")
    tag = Tag(value.type)
    if value.vec is not None:
        return tag, tuple(map(from_scval, value.vec.sc_vec))
    if value.map is not None:
        return tag, tuple(sorted((from_scval(e.key), from_scval(e.val)) for e in value.map.sc_map))
    if value.address is not None:
        return tag, _named(value.address.to_xdr_bytes())
    if value.error is not None:
        return tag, value.error.to_xdr_bytes()
    if value.nonce_key is not None:
        return tag, value.nonce_key.nonce.int64
    if tag in (Tag.VEC, Tag.MAP):
        raise InputError("a contract cannot store a null Vec or Map")
    return tag, _SCALARS[tag][1](value) if tag in _SCALARS else None


def address(strkey: str) -> Address:
    """A real address, such as `GA...` or `CA...`."""
    try:
        return _named(StellarAddress(strkey).to_xdr_sc_address().to_xdr_bytes())
    except ValueError:
        raise InputError(f"not a Stellar address: {strkey!r}") from None


def strkey(address: bytes) -> str:
    return StellarAddress.from_xdr_sc_address(xdr.SCAddress.from_xdr_bytes(bytes(address))).address


@lru_cache(maxsize=4096)
def _named(encoded: bytes) -> Address:
    return Address(encoded, strkey(encoded))
