"""One variant of a layout, resolved: its keys with their shapes, types, tiers and policies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, NamedTuple

from splitlab.errors import InputError, choose, unknown
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.schema import Fact, KeyTable, LayoutFile, Needed, Policy, Role
from splitlab.layout.shapes import Shape
from splitlab.layout.syntax import Types
from splitlab.layout.types import Struct, Type, VecOf, collection_at
from splitlab.protocol import sizes
from splitlab.protocol.ttl import TIERS, Tier
from splitlab.units import listed

MOST_FINDINGS = 12
NEVER = "never"
DROPPED = "dropped"  # in place of a tier: a cache that the contract does without
# The ledger's own families.
RESERVED = ("Instance", "Code", "Auth.Nonce", "Token.Balance", "Token.Allowance")


@dataclass(frozen=True)
class Key:
    """A family of keys, such as every `Stream(id)`."""

    name: str
    shape: Shape
    type: Type
    tier: Tier
    purpose: str = ""
    role: Role = "record"
    needed: Needed = Needed()  # noqa: RUF009
    ttl: str | None = None  # a policy's name, or NEVER; by default, the tier's policy
    ttl_is_deadline: bool = False
    assumed: str = ""
    guessed: tuple[Fact, ...] = ()  # a guess may give an estimate, but never decides a verdict
    places: tuple[str, ...] = ()

    @property
    def empty_size(self) -> int:
        """The bytes of one key and its value, with text and collections empty."""
        arguments = tuple(argument.type.default for argument in self.shape.arguments)
        return self.shape.size(arguments) + self.type.size(self.type.default)


class Room(NamedTuple):
    """How many items of a size fit in an entry."""

    item_bytes: int
    items: int


@dataclass(frozen=True)
class Layout:
    file: LayoutFile  # as written; `keys` and `policies` have any changes made since
    variant: str
    keys: Mapping[str, Key]
    types: Mapping[str, Type]
    policies: Mapping[str, Policy]
    dropped: tuple[str, ...] = ()

    @classmethod
    def resolve(cls, file: LayoutFile, variant: str) -> "Layout":
        names, types, keys, policies = Types(file.types), {}, {}, dict(file.ttl)
        for name in file.types:
            with _at(f"types.{name}"):
                types[name] = names.named(name)
        for name, table in file.keys.items():
            with _at(f"keys.{name}"):
                keys[name] = _key(name, table, names, file.ttl)
            if isinstance(table.ttl, Policy):
                policies[name] = table.ttl
        for name, policy in policies.items():
            if "call" in policy.on and name != "instance":
                raise InputError(f'ttl.{name}: only [ttl.instance] can extend on every "call"')
        return cls(file, variant, keys, types, policies)

    def __repr__(self) -> str:
        return f"<Layout {self.name} ({self.variant}), {len(self.keys)} keys>"

    def __hash__(self) -> int:  # its fields hold dicts, and its workload is cached by layout
        return hash((self.name, self.variant))

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def title(self) -> str:
        return self.file.title or self.name

    def require_fully_read(self) -> None:
        """Refuse a verdict on a contract that has storage which this layout does not describe."""
        if not self.file.unread:
            return
        places = defaultdict(list)
        for gap in self.file.unread:
            places[gap.why].append(gap.place)
        lines = [f"{self.name}: some storage could not be read, so there is no verdict:"]
        lines += (f"  {listed(places[why], 3)}: {why}" for why in places)
        if seen := [each for each in self.file.findings if each.severity != "info"]:
            lines.append("What was read suggests these faults, unless that code prevents them:")
            lines += (f"  {each.place}: {each.rule}:{each.key}" for each in seen[:MOST_FINDINGS])
            if more := len(seen[MOST_FINDINGS:]):
                lines.append(f"  and {more:,} more")
        lines.append(
            "Write the layout with `splitlab import`, add the keys that the unread code uses,"
        )
        lines.append("and delete the [[unread]] tables.")
        raise InputError("\n".join(lines))

    def policy(self, key: Key) -> Policy | None:
        """The policy that extends a key, if any does."""
        policy = self.policies.get(key.ttl or key.tier)
        return policy if policy and policy.extends else None

    def struct(self, name: str) -> Struct:
        type_ = self.types.get(name) or choose("type", name, self.types)
        if not isinstance(type_, Struct):
            raise InputError(f"the model needs {name} to be a struct")
        return type_

    def room(self, name: str, path: tuple[str, ...] | None, entry_bytes: int) -> Room | None:
        """For the Vec or Map that `path` leads to, with text and all other collections empty.

        With no path, the items are the key's own entries in the instance.
        """
        key = self.keys[name]
        if "type" in key.guessed:
            return None
        if path is None and key.tier == "instance":
            item = key.empty_size
        elif path is not None and (held := collection_at(key.type, path)):
            parts = [held.item] if isinstance(held, VecOf) else [held.key, held.value]
            item = sum(part.size(part.default) for part in parts)
        else:
            return None
        used = sizes.DATA_ENTRY + key.empty_size
        if key.tier == "instance":
            in_instance = (each for each in self.keys.values() if each.tier == "instance")
            others = [each for each in in_instance if each is not key and not each.shape.arguments]
            own = 0 if path is None else key.empty_size
            used = sizes.EMPTY_INSTANCE + own + sum(each.empty_size for each in others)
        return Room(item, (entry_bytes - used) // item)

    def checksum(self, name: str) -> str:
        """Changes when a key's shape, type, tier or TTL policy does. `Instance` has a policy."""
        key = self.keys.get(name)
        policy = self.policy(key) if key else self.policies.get(name.lower())
        facts = (key.shape.text, key.type.name, key.tier) if key else ()
        when = policy and (policy.threshold, policy.extend_to, policy.on, policy.calls)
        return sha256(repr((facts, when)).encode()).hexdigest()[:8]

    def moved(self, tiers: Mapping[str, Any]) -> "Layout":
        """With keys in other tiers. A key without a policy of its own takes its new tier's."""
        keys = dict(self.keys)
        for name, tier in tiers.items():
            if not (key := keys.get(name)):
                raise unknown("key", name, keys)
            if tier in TIERS:
                keys[name] = replace(key, tier=tier)
            elif tier != DROPPED:
                raise unknown("tier", tier, [*TIERS, DROPPED])
            elif keys.pop(name).role != "cache":
                raise InputError(f"{name} is a {key.role}, and only a cache can be dropped")
        for key, other in overlapping((keys[n] for n in tiers if n in keys), keys.values()):
            if key.tier == other.tier and self.keys[key.name].tier != self.keys[other.name].tier:
                caches = [each.name for each in (key, other) if each.role == "cache"]
                hints = [f'. Drop {name} instead: its tier can be "{DROPPED}"' for name in caches]
                raise InputError(
                    f"{key.name} cannot move to {key.tier} storage: it would become the same"
                    f" entry as {other.name}{''.join(hints[:1])}"
                )
        return replace(self, keys=keys, dropped=(*self.dropped, *sorted(self.keys.keys() - keys)))

    def with_ttls(self, policies: Mapping[str, str]) -> "Layout":
        """With keys given the named policies."""
        changed = {name: replace(self.keys[name], ttl=policy) for name, policy in policies.items()}
        return replace(self, keys={**self.keys, **changed})

    def with_policies(self, policies: Mapping[str, Policy]) -> "Layout":
        """With policies added or replaced. One named after a key becomes that key's own."""
        own = {name: replace(self.keys[name], ttl=name) for name in policies.keys() & self.keys}
        return replace(self, keys={**self.keys, **own}, policies={**self.policies, **policies})


def overlapping(ones: Iterable[Key], others: Iterable[Key]) -> list[tuple[Key, Key]]:
    """Pairs that can encode alike, in any tier."""
    index = KeyIndex(others)
    return [(one, other) for one in ones for other in index.overlapping(one)]


def _key(name: str, table: KeyTable, names: Types, policies: Mapping[str, Policy]) -> Key:
    if name in RESERVED:
        raise InputError(f'the name is taken; rename it, and keep key = "DataKey::{name}"')
    if isinstance(table.ttl, str) and table.ttl not in (NEVER, *policies):
        raise unknown("TTL policy", table.ttl, [NEVER, *policies])
    return Key(
        name=name,
        shape=names.shape(table.key or f"DataKey::{name.rpartition('.')[2]}"),
        type=names.type(table.type),
        tier=table.tier,
        purpose=table.purpose,
        role=table.role,
        needed=table.needed,
        ttl=name if isinstance(table.ttl, Policy) else table.ttl,
        ttl_is_deadline=table.ttl_is_deadline,
        assumed=table.assumed,
        guessed=table.guessed,
        places=table.places,
    )


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
