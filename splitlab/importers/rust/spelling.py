"""Writing the source's types as a layout spells them."""

import re
from typing import Any

from splitlab.errors import InputError
from splitlab.importers.rust.modules import Item
from splitlab.importers.rust.names import Names
from splitlab.importers.rust.syntax import field, text
from splitlab.importers.rust.values import Hole, Ty, Type, argument, known, name_of
from splitlab.layout.syntax import UNSUPPORTED, Types
from splitlab.layout.types import PRIMITIVES

STAND_IN = "i128"
MOST_LEVELS_COMPARED = 2
# The SDK's other types, as they are stored. Its older names for BLS12-381 have no prefix.
BLS = {"G1Affine": "BytesN<96>", "G2Affine": "BytesN<192>", "Fp": "BytesN<48>", "Fp2": "BytesN<96>"}
ALIASES = {
    "str": "String",
    "MuxedAddress": "Address",
    **BLS,
    **{f"Bls12381{name}": stored for name, stored in BLS.items()},
    "Bn254G1Affine": "BytesN<64>",
    "Bn254G2Affine": "BytesN<128>",
    "Bn254Fp": "BytesN<32>",
    **dict.fromkeys(("Fr", "Bls12381Fr", "Bn254Fr"), "U256"),
}
GENERICS = {"Option": 1, "Vec": 1, "Map": 2}


class Spelling:
    """Spells types, and collects the definitions that they need and any doubts about them."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._definitions: dict[str, Any] = {}
        self._mentioned: dict[str, list[str]] = {}  # the named types in each
        self._doubts: dict[str, list[str]] = {}
        self._named: dict[Item, str] = {}

    def spell(self, type_: Type, doubts: list[str], mentioned: list[str]) -> str:
        found = known(type_)
        if isinstance(found, Hole) and found.is_integer:
            doubts.append("an integer whose type was not seen is taken to be i32, Rust's default")
            return "i32"
        if isinstance(found, Hole):
            doubts.append(f"a type that could not be worked out is taken to be {STAND_IN}")
            return STAND_IN
        if found.item.declaration.has("contracterror") if found.item else found.name == "Error":
            doubts.append("an error is taken to be a u64, which has the same size")
            return "u64"
        if found.item and found.item.kind != "trait":
            mentioned.append(self.name(found.item))
            return mentioned[-1]
        if (name := found.name) in ALIASES:
            return ALIASES[name]
        is_bytes = name == "[]" and name_of(argument(found, 0)) == "u8"
        if name in ("BytesN", "Hash") or is_bytes:
            length = name_of(argument(found, int(is_bytes)))
            if not length.isdecimal():
                doubts.append("a BytesN whose length could not be worked out is taken to hold 32")
            return f"BytesN<{length if length.isdecimal() else 32}>"
        if name == "[]":
            return self.spell(Ty("Vec", found.arguments[:1]), doubts, mentioned)
        if name == "()":
            return as_tuple([self.spell(each, doubts, mentioned) for each in found.arguments])
        if name in GENERICS:
            inner = (argument(found, index) for index in range(GENERICS[name]))
            return f"{name}<{', '.join(self.spell(each, doubts, mentioned) for each in inner)}>"
        if name == "Val":
            doubts.append("a Val may hold anything, so its size is a guess")
        if name in PRIMITIVES:
            return name
        if UNSUPPORTED.get(name) in PRIMITIVES:
            doubts.append(f"Soroban cannot store {name}, which is taken to be {UNSUPPORTED[name]}")
            return UNSUPPORTED[name]
        doubts.append(f"{name[:40]} is not defined in this source, and is taken to be {STAND_IN}")
        return STAND_IN

    def name(self, item: Item) -> str:
        """The type's name, with its module's if another type has it already."""
        if item not in self._named:
            name = item.name
            while name in self._definitions or name in (*PRIMITIVES, *GENERICS, "BytesN"):
                name = f"{item.module.name}_{name}"
            self._named[item], self._definitions[name] = name, STAND_IN
            doubts, mentioned = (
                self._doubts.setdefault(name, []),
                self._mentioned.setdefault(name, []),
            )
            self._definitions[name] = self._define(item, doubts, mentioned)
            if not has_known_encoding(item, self._names):
                doubts.append(f"{name} is not a #[contracttype], but is taken to be stored as one")
            doubts[:] = (f"{doubt} ({item.place})" for doubt in doubts)
        return self._named[item]

    def as_stored(self, spelled: str, inside: tuple[str, ...] = ()) -> str:
        """With definitions in place of names. Two types that give the same are stored alike."""

        def defined(word: re.Match[str]) -> str:
            definition = self._definitions.get(word[0])
            if definition is None or word[0] in inside or len(inside) > MOST_LEVELS_COMPARED:
                return word[0]
            listed = sorted(definition.items()) if isinstance(definition, dict) else definition
            return self.as_stored(str(listed), (*inside, word[0]))

        return re.sub(r"\w+", defined, spelled)

    def doubts(self, mentioned: list[str]) -> list[str]:
        return [doubt for name in self._all(mentioned) for doubt in self._doubts[name]]

    def definitions(self, mentioned: list[str]) -> dict[str, Any]:
        return {name: self._definitions[name] for name in sorted(self._all(mentioned))}

    def _all(self, mentioned: list[str]) -> list[str]:
        found = dict.fromkeys(mentioned)
        pending = list(found)
        for name in pending:
            pending += (each for each in self._mentioned[name] if each not in found)
            found |= dict.fromkeys(self._mentioned[name])
        return list(found)

    def _define(self, item: Item, doubts: list[str], mentioned: list[str]) -> Any:
        def spelled(types: dict[str, Type]) -> dict[str, str]:
            return {name: self.spell(type_, doubts, mentioned) for name, type_ in types.items()}

        definition: Any
        if item.kind != "enum":
            fields = spelled(self._names.fields(item))
            definition = as_tuple([*fields.values()]) if "0" in fields else fields
        elif is_numbered(item, self._names):
            definition = self._names.discriminants(item)
        else:
            definition = []
            for name, variant in self._names.variants(item).items():
                payload = ", ".join(spelled(self._names.fields(variant)).values())
                definition.append(f"{name}({payload})" if payload else name)
        try:
            Types(dict.fromkeys(mentioned, STAND_IN) | {"": definition}).named("")
        except InputError as error:
            doubts.append(f"{item.name} cannot be stored ({error}), and is taken to be {STAND_IN}")
            return STAND_IN
        return definition


def has_known_encoding(item: Item, names: Names) -> bool:
    """Derived, or else the usual conversion of a C-like enum to `Val` with `as u32`."""
    conversions = (text(each.node) for each in names.members(Ty("Val"), "try_from_val"))
    casts = rf"&{re.escape(item.name)}\b[^{{]*{{\s*Ok\(\(\*\w+ as u32\)\.into\(\)\)\s*}}"
    return item.declaration.has("contracttype") or any(re.search(casts, c) for c in conversions)


def is_numbered(enum: Item, names: Names) -> bool:
    """Stored as a u32: every variant has `= n`, or the enum converts itself, as C-like ones do."""
    if enum.declaration.has("contracttype"):
        return all(field(variant.node, "value") for variant in names.variants(enum).values())
    return names.discriminants(enum) is not None


def as_tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
