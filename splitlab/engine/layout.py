"""The layout that a recording shows: each family's name, tier, type and extensions."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from splitlab.engine.bare_keys import BareKeys
from splitlab.engine.player import Names, Player
from splitlab.engine.recording import Code, Recording, Slot
from splitlab.layout import types
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.layout import RESERVED, Key, Layout
from splitlab.layout.schema import KeyTable, LayoutFile, Policy, Trigger, Waiver
from splitlab.layout.shapes import Argument, Part, Shape
from splitlab.layout.types import LENIENT_STRUCTS_SDK, PRIMITIVES, VAL, Type
from splitlab.layout.values import Address, Tag, Val, describe
from splitlab.ledger.records import CREATE, REMOVE, WRITE, Extension, Request
from splitlab.protocol.ttl import TIERS
from splitlab.units import listed

STRICT_SDK = LENIENT_STRUCTS_SDK - 1  # under which a struct fits only if it has the same fields
SCALARS = {each.tag: each for each in PRIMITIVES.values() if isinstance(each, types.Scalar)}
TAKEN = {*RESERVED, *TIERS}  # by the ledger's own families, and by the tiers' policies


class Use(NamedTuple):
    """What one call did to one entry that exists."""

    call: str
    trigger: Trigger
    is_extended: bool


class OwnShape(Shape):
    """The shape of one contract's keys, which another contract's can never collide with."""

    def __init__(self, label: str, text: str, root: Part, arguments: tuple[Argument, ...]) -> None:
        super().__init__(text, root, arguments)
        self.label = label

    def overlaps(self, other: Shape) -> bool:
        return self.label == getattr(other, "label", self.label) and super().overlaps(other)


class Observed:
    """What the host's run shows of one family."""

    def __init__(self) -> None:
        self.uses: set[Use] = set()
        self.requests: Counter[Request] = Counter()
        self.largest = 0
        self.growing_rows: list[int] = []  # of the trace, each with a larger value than before
        self.samples: list[Val] = []  # its largest value, and its first

    def policy(self) -> Policy | None:
        """Its most common extension, on the accesses that always bring one, or else in calls."""
        if not self.requests:
            return None
        [(request, _)] = self.requests.most_common(1)
        if not isinstance(request, Extension):
            request = Extension(
                max(request.extend_to - request.min_extension, 0), request.extend_to
            )
        seen = {use.trigger for use in self.uses}
        skipped = {use.trigger for use in self.uses if not use.is_extended}
        always = seen - skipped
        if "create" in skipped:
            always.discard("write")
        calls = {use.call for use in self.uses if use.is_extended and use.trigger not in always}
        if "write" in always:  # which includes creating
            always.discard("create")
        return Policy(
            threshold=request.threshold,
            extend_to=request.extend_to,
            on=tuple(sorted(always)),
            calls=tuple(sorted(calls)),
        )


def names_of(recording: Recording, played: Player, description: str = "") -> Names:
    """With several kinds of contract, each family and call starts with its contract's label."""
    labels = recording.labels
    is_system = len(set(labels.values())) > 1
    prefixes: dict[Any, str] = {each: f"{label}." * is_system for each, label in labels.items()}
    prefixes |= {token: f"{label}." for token, label in recording.tokens.items()}
    codes = _codes_by_contract(recording)
    bare_keys = BareKeys(recording, codes)
    families, stated = _families(recording, codes, bare_keys, prefixes, is_system)
    observed = _observe(played, families, prefixes, recording)

    keys: dict[str, Key] = {}
    policies, instance_ttls = _instance_policies(recording, families, observed)
    for slot, family in families.items():
        if slot.kind in ("data", "instance key") and family not in keys:
            known = [type_ for code in codes[slot.owner] for type_ in code.spec.types.values()]
            shape = _own_shape(slot, known, labels[slot.owner], bare_keys)
            key = _key(family, slot, shape, observed[family], known)
            keys[family] = _with_stated(
                key, stated.get(family), labels[slot.owner], prefixes[slot.owner]
            )
            if slot.tier == "instance":
                keys[family] = replace(keys[family], ttl=instance_ttls[slot.owner])
            elif policy := observed[family].policy():
                policies[family], keys[family] = policy, replace(keys[family], ttl=family)

    file = LayoutFile(
        format=1,
        name=listed(list(dict.fromkeys(labels.values())), 3),
        description=description,
        ttl=policies,
        keys={family: _table(key) for family, key in keys.items()},
        waivers=_waivers(codes, prefixes, keys),
    )
    return Names(families, prefixes, Layout(file, "default", keys, {}, policies))


def _instance_policies(
    recording: Recording, families: Mapping[Slot, str], observed: Mapping[str, Observed]
) -> tuple[dict[str, Policy], dict[Address, str | None]]:
    """The most used is "instance". Also the `ttl` of each contract's keys, if it has another."""
    instances = {slot.owner: families[slot] for slot in recording.slots if slot.kind == "instance"}
    own = {family: observed[family].policy() for family in instances.values()}
    used = {family: policy for family, policy in own.items() if policy}
    if not used:
        return {}, dict.fromkeys(instances)
    main = used[max(used, key=lambda family: observed[family].requests.total())]
    policies, never = {"instance": main}, main.model_copy(update={"on": (), "calls": ()})
    for family, policy in own.items():
        if not policy or (policy.threshold, policy.extend_to) != (main.threshold, main.extend_to):
            policies[family] = policy or never
    return policies, {
        owner: name if name in policies else None for owner, name in instances.items()
    }


def _codes_by_contract(recording: Recording) -> dict[Address, list[Code]]:
    codes = defaultdict(list)
    for contract, slot in recording.links:
        codes[contract].append(recording.codes[slot])
    return codes


def _families(
    recording: Recording,
    codes: Mapping[Address, list[Code]],
    bare_keys: BareKeys,
    prefixes: Mapping[Any, str],
    is_system: bool,
) -> tuple[dict[Slot, str], dict[str, Key]]:
    """Each slot's family, and for those that a layout describes, that layout's key."""
    main_code = recording.links[0][1] if recording.links and not is_system else None
    families, stated, tiers = {}, {}, dict[str, str]()
    described = {c: KeyIndex(c.layout.keys.values()) for c in recording.codes.values() if c.layout}
    for slot in recording.slots:
        family = slot.name
        if slot.kind == "instance":
            family = prefixes[slot.owner] + family
        elif slot.kind == "code" and slot is not main_code:
            family = f"{code.label if (code := recording.codes.get(slot)) else 'Missing'}.Code"
        elif slot.kind in ("data", "instance key"):
            key = _stated_key(slot, [described[c] for c in codes[slot.owner] if c in described])
            own = key.name if key else _own_name(slot, codes[slot.owner], bare_keys)
            family = prefixes[slot.owner] + own
            if own in TAKEN or tiers.setdefault(family, slot.tier) != slot.tier:
                family += f".{slot.tier}"
            if key:
                stated[family] = key
        families[slot] = family
    return families, stated


def _stated_key(slot: Slot, layouts: list[KeyIndex[Key]]) -> Key | None:
    matching = [key for layout in reversed(layouts) for key in layout.matching(slot.key)]
    return min(matching, key=lambda key: key.tier != slot.tier, default=None)


def _own_name(slot: Slot, codes: list[Code], bare_keys: BareKeys) -> str:
    """The Symbols that lead a key, the constant that it is, or else its type."""
    if slot.key[0] == Tag.VEC:
        return slot.name
    for name, type_ in (each for code in codes for each in code.spec.types.items()):
        if isinstance(type_, types.Struct) and type_.accepts(slot.key, STRICT_SDK):
            return name
    return bare_keys.constant_name(slot) or slot.key[0].name.capitalize()


def _observe(
    played: Player, families: Mapping[Slot, str], prefixes: Mapping[Any, str], recording: Recording
) -> dict[str, Observed]:
    """By family."""
    trace, observed = played.trace(), defaultdict[str, Observed](Observed)
    by_entry = [
        observed[families[played.slots[entry]]]
        if entry.family.kind in ("data", "instance key", "instance")
        else None
        for entry in trace.entries
    ]
    calls = [
        prefixes.get(each.invocation.contract, "") + each.invocation.name
        for each in recording.transactions
    ]
    columns = (trace.entry, trace.call, trace.ops, trace.size)
    for row, (entry, call, ops, size) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        if not (family := by_entry[entry]):
            continue
        requests = trace.requests[row]
        if ops & WRITE and size > family.largest:
            family.largest = size
            family.growing_rows.append(row)
        if size and (requests or trace.calls[call].ok):
            for request in requests:
                family.requests[request] += 1
            is_instance = trace.entries[entry].family.kind == "instance"
            if requests or not (is_instance and ops & CREATE):
                trigger = "call" if is_instance else _trigger(ops)
                family.uses.add(Use(calls[call], trigger, bool(requests)))
    for family in observed.values():
        rows = family.growing_rows[-1:] + family.growing_rows[:1]
        family.samples = [stored.val for row in rows if (stored := trace.access(row).stored)]
    return observed


def _trigger(ops: int) -> Trigger:
    return "create" if ops & CREATE else "write" if ops & (WRITE | REMOVE) else "read"


def _own_shape(slot: Slot, known: list[Type], label: str, bare_keys: BareKeys) -> Shape:
    arguments: list[Argument] = []
    if bare_keys.constant_name(slot):
        text = f'"{slot.name}"' if slot.key[0] == Tag.SYMBOL else describe(slot.key)
        return OwnShape(label, text, slot.key, ())
    root, text = (_shape if slot.key[0] == Tag.VEC else _argument)(slot.key, known, arguments)
    return OwnShape(label, text, root, tuple(arguments))


def _key(name: str, slot: Slot, shape: Shape, observed: Observed, known: list[Type]) -> Key:
    samples = observed.samples
    type_ = _type_of(samples[0], known) if samples else VAL
    fits = all(type_.accepts(sample, STRICT_SDK) for sample in samples)
    return Key(name, shape, type_ if fits else VAL, slot.tier, guessed=("needed", "role"))


def _with_stated(key: Key, stated: Key | None, label: str, prefix: str) -> Key:
    """The layout says what a key is for. Where it is, and when it is extended, the host showed."""
    if not stated:
        return key
    needed = stated.needed
    if needed.until:
        needed = needed._replace(until=prefix + needed.until)
    has_type = "type" not in stated.guessed
    shape = OwnShape(label, stated.shape.text, stated.shape.root, stated.shape.arguments)
    return replace(
        key,
        shape=shape,
        type=stated.type if has_type else key.type,
        purpose=stated.purpose,
        role=stated.role,
        needed=needed,
        ttl_is_deadline=stated.ttl_is_deadline,
        guessed=tuple(fact for fact in stated.guessed if fact in key.guessed),
    )


def _table(key: Key) -> KeyTable:
    is_stated = "needed" not in key.guessed and key.needed.text != "forever"
    needs: dict[str, Any] = {"needed": key.needed.text} if is_stated else {}
    return KeyTable(key=key.shape.text, type=key.type.name, tier=key.tier, role=key.role, **needs)


def _waivers(
    codes: Mapping[Address, list[Code]], prefixes: Mapping[Any, str], keys: Mapping[str, Key]
) -> tuple[Waiver, ...]:
    """Those of the given layouts, less any for a key that this run never used."""
    waivers = {}
    for contract, history in codes.items():
        for layout in filter(None, (code.layout for code in history)):
            for waiver in layout.file.waivers:
                key = waiver.key and prefixes[contract] + waiver.key
                if waiver.key not in layout.keys or key in keys:
                    waivers[waiver.rule, key] = waiver.model_copy(update={"key": key})
    return tuple(waivers.values())


def _shape(val: Val, known: list[Type], arguments: list[Argument]) -> tuple[Part, str]:
    """The Symbols that lead a key are its constants, and all else is an argument."""
    tag, content = val
    if tag != Tag.VEC or not content or content[0][0] != Tag.SYMBOL:
        return _argument(val, known, arguments)
    is_nested_enum = len(content) == 2 and content[1][0] == Tag.VEC
    rest = [(_shape if is_nested_enum else _argument)(v, known, arguments) for v in content[1:]]
    payload = f"({', '.join(text for _, text in rest)})" if rest else ""
    return [content[0], *(part for part, _ in rest)], f"Key::{content[0][1]}{payload}"


def _argument(val: Val, known: list[Type], arguments: list[Argument]) -> tuple[Part, str]:
    arguments.append(Argument("", type_ := _type_of(val, known)))
    return type_, type_.name


def _type_of(val: Val, known: list[Type]) -> Type:
    """One of the spec's own types if it fits, and otherwise what the value's shape shows."""
    tag, content = val
    if tag not in (Tag.VEC, Tag.MAP):
        return SCALARS.get(tag, VAL)
    for type_ in known:
        if isinstance(type_, types.Struct | types.Enum) and type_.accepts(val, STRICT_SDK):
            return type_
    if tag == Tag.VEC:
        return types.VecOf(_common_type(content, known))
    keys, values = zip(*content, strict=True) if content else ((), ())
    return types.MapOf(_common_type(keys, known), _common_type(values, known))


def _common_type(items: tuple[Val, ...], known: list[Type]) -> Type:
    type_ = _type_of(items[0], known) if items else VAL
    return type_ if all(type_.accepts(item, STRICT_SDK) for item in items) else VAL
