"""`SCVal`s that stellar-sdk will build but the host refuses, with the host's errors."""

from itertools import chain, pairwise

from splitlab.errors import InputError, Trap
from splitlab.layout.syntax import symbol
from splitlab.layout.values import Address, Tag, Val


def storable(val: Val, *, is_key: bool) -> Val:
    tag, content = val
    match tag:
        case Tag.VEC:
            for item in content:
                storable(item, is_key=is_key)
        case Tag.MAP:
            if any(one[0] == following[0] for one, following in pairwise(content)):
                raise Trap("Object/InvalidInput", "a map holds the same key twice")
            for part in chain.from_iterable(content):
                storable(part, is_key=is_key)
        case Tag.SYMBOL:
            try:
                symbol(content)
            except InputError as error:
                raise Trap("Value/InvalidInput", f"the symbol {error}") from None
        case Tag.ADDRESS if is_key:
            if not content.startswith((Address.ACCOUNT_PREFIX, Address.CONTRACT_PREFIX)):
                raise Trap(
                    "Storage/InvalidInput", "a key can only hold a plain account or contract"
                )
        case Tag.INSTANCE_KEY | Tag.NONCE_KEY:
            raise Trap("Value/UnexpectedType", "only the host may use an instance or nonce key")
    return val
