"""The XDR that every call needs, written out here because stellar-sdk takes longer than the call.

The tests compare each function with stellar-sdk.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from struct import pack, unpack_from
from typing import Any

from stellar_sdk.xdr import SCErrorCode, SCErrorType

from splitlab.layout.integers import INTEGERS
from splitlab.layout.scvals import strkey
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.layout.values import Address, Tag, Val
from splitlab.ledger.records import Stored
from splitlab.protocol.arithmetic import I64_MAX
from splitlab.protocol.sizes import padded

TAGS = {tag.value: tag for tag in Tag}
ADDRESS_BYTES = (40, 36, 44, 40, 36)  # by `SCAddressType`


def u32(number: int) -> bytes:
    return number.to_bytes(4)


# `LedgerEntryType`s, with which a key starts.
ACCOUNT, TRUSTLINE, DATA, CODE = map(u32, (0, 1, 6, 7))
# `HostFunctionType`s. The first way to create a contract takes no arguments for a constructor.
INVOKE, CREATE_BARE, UPLOAD, CREATE = map(u32, range(4))
TEMPORARY, PERSISTENT = map(u32, range(2))
WASM, STELLAR_ASSET = map(u32, range(2))
SOURCE_CREDENTIALS = u32(0)
EXECUTABLE_AT = 60  # in an instance's `LedgerEntry`: its type, and then a Wasm's hash

# An envelope with time bounds, no memo and one signature, less its function, authorisations and
# footprint keys.
ENVELOPE_BYTES = 204
SIGNATURE_BYTES = 172  # that one key's signature adds to an authorisation


def opaque(content: bytes) -> bytes:
    return u32(len(content)) + content.ljust(padded(len(content)), b"\0")


def array(items: Sequence[bytes]) -> bytes:
    return u32(len(items)) + b"".join(items)


def encode(val: Val) -> bytes:
    tag, content = val
    if tag in INTEGERS:
        width, signed = INTEGERS[tag]
        body = content.to_bytes(width, signed=signed)
    elif tag in (Tag.ADDRESS, Tag.ERROR):
        body = content
    elif tag == Tag.VEC:
        body = u32(True) + array([encode(item) for item in content])
    elif tag == Tag.MAP:
        body = u32(True) + array([encode(key) + encode(value) for key, value in content])
    elif tag == Tag.BOOL:
        body = u32(content)
    elif tag == Tag.NONCE_KEY:
        body = content.to_bytes(8, signed=True)
    elif content is None:
        body = b""
    else:
        body = opaque(content.encode() if tag == Tag.SYMBOL else content)
    return bytes(u32(tag) + body)


class Decoder:
    """Reads `SCVal`s. An address gets the name that it was given, or else its strkey."""

    def __init__(self) -> None:
        self.addresses: dict[bytes, Address] = {}

    def address(self, xdr: bytes) -> Address:
        if xdr not in self.addresses:
            self.addresses[xdr] = Address(xdr, strkey(xdr))
        return self.addresses[xdr]

    def know(self, val: Val) -> None:
        """Remember what the user calls the addresses in a value."""
        tag, content = val
        if tag == Tag.ADDRESS:
            known = self.addresses.setdefault(content, content)
            if known.name != content.name and known.name == strkey(known):
                self.addresses[content] = content
        elif tag in (Tag.VEC, Tag.MAP):
            for item in content if tag == Tag.VEC else (part for pair in content for part in pair):
                self.know(item)

    def address_at(self, xdr: bytes, at: int) -> Address:
        return self.address(xdr[at : at + ADDRESS_BYTES[xdr[at + 3]]])

    def decode(self, xdr: bytes) -> Val:
        return self.read(xdr, 0)[0]

    def read(self, xdr: bytes, at: int) -> tuple[Val, int]:
        """The value that starts there, and where it ends."""
        tag, at = TAGS[xdr[at + 3]], at + 4
        if tag in INTEGERS or tag == Tag.NONCE_KEY:
            width, signed = INTEGERS.get(tag, (8, True))
            return (tag, int.from_bytes(xdr[at : at + width], signed=signed)), at + width
        if tag == Tag.ADDRESS:
            address = self.address_at(xdr, at)
            return (tag, address), at + len(address)
        if tag == Tag.VEC:
            items, at = self.read_many(xdr, at + 4)
            return (tag, tuple(items)), at
        if tag == Tag.MAP:
            items, at = self.read_many(xdr, at + 4, each=2)
            return (tag, tuple(zip(items[::2], items[1::2], strict=True))), at
        if tag == Tag.BOOL:
            return (tag, bool(xdr[at + 3])), at + 4
        if tag == Tag.ERROR:
            return (tag, xdr[at : at + 8]), at + 8
        if tag in (Tag.VOID, Tag.INSTANCE_KEY):
            return (tag, None), at
        length = int.from_bytes(xdr[at : at + 4])
        content = xdr[at + 4 : at + 4 + length]
        text = content.decode(errors="backslashreplace") if tag == Tag.SYMBOL else content
        return (tag, text), at + 4 + padded(length)

    def read_many(self, xdr: bytes, at: int, each: int = 1) -> tuple[list[Val], int]:
        items, count, at = [], int.from_bytes(xdr[at : at + 4]), at + 4
        for _ in range(count * each):
            item, at = self.read(xdr, at)
            items.append(item)
        return items, at


class Encoded(Stored):
    """A stored value that stays XDR until someone looks. Make it from a type and (decoder, XDR)."""

    __slots__ = ()

    @property
    def tag(self) -> Tag:
        return TAGS[self[1][1][3]]

    @property
    def value(self) -> Any:
        decoder, xdr = self[1]
        return self.type.decode(decoder.decode(xdr), LENIENT_STRUCTS_SDK)


@lru_cache(maxsize=4096)
def from_debug_text(text: str) -> bytes | None:
    """A small value as the host prints it, such as `U32(7)`, `Symbol(Admin)` or `True`."""
    if text in ("True", "False", "Void"):
        return encode((Tag.VOID, None) if text == "Void" else (Tag.BOOL, text == "True"))
    if error := re.fullmatch(r"Error\((\w+), #?(\w+)\)", text):
        code = int(error[2]) if error[2].isdecimal() else _member(SCErrorCode, error[2])
        return encode((Tag.ERROR, u32(_member(SCErrorType, error[1])) + u32(code)))
    if small := re.fullmatch(r"(\w+)\((-?\w*)\)", text):
        tag = Tag[small[1].upper()]
        return encode((tag, small[2] if tag == Tag.SYMBOL else int(small[2])))
    return None


def _member(enum: Iterable[Any], name: str) -> int:
    """By the name that Rust gives it: `MissingValue` is `SCEC_MISSING_VALUE`."""
    return next(
        int(each) for each in enum if each.name.split("_", 1)[1].replace("_", "") == name.upper()
    )


def data_key(owner: bytes, key: bytes, durability: bytes) -> bytes:
    return DATA + owner + key + durability


def instance_key(owner: bytes) -> bytes:
    return data_key(owner, u32(Tag.INSTANCE_KEY), PERSISTENT)


def account_id(account: Address) -> bytes:
    return account[4:]


def asset(code: str, issuer: Address) -> bytes:
    is_short = len(code) <= 4
    name = code.encode().ljust(4 if is_short else 12, b"\0")
    return u32(1 if is_short else 2) + name + account_id(issuer)


def funded(key: bytes, balance: int) -> bytes:
    """The bare account, or the authorised trustline, that has this `LedgerKey`."""
    if key.startswith(ACCOUNT):
        # No sequence, subentries, inflation, flags or domain; one master key; no signers.
        rest = pack(">q24x4B8x", balance, 1, 0, 0, 0)
    else:
        rest = pack(">qqI4x", balance, I64_MAX, 1)
    return bytes(4) + key + rest + bytes(4)


def balance(key: bytes, entry: bytes) -> int:
    """Of an account or a trustline."""
    return int.from_bytes(entry[len(key) + 4 : len(key) + 12])


def resources(read_only: Sequence[bytes], read_write: Sequence[bytes]) -> bytes:
    """`SorobanResources` with a footprint alone: validators, not the host, check the amounts."""
    return array(read_only) + array(read_write) + bytes(12)


def diagnostic_event(decoder: Decoder, event: bytes) -> tuple[list[Val], Val]:
    """Its topics and data."""
    [has_contract] = unpack_from(">I", event, 8)
    topics, at = decoder.read_many(event, 20 + 32 * has_contract)
    return topics, decoder.read(event, at)[0]
