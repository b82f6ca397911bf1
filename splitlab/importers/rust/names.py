"""What a path or a type means in the module where it is written."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from splitlab.importers.rust.modules import Crate, Item, Module, Program
from splitlab.importers.rust.syntax import field, parts, segments, text
from splitlab.importers.rust.values import UNIT, Hole, Ty, Type, item_of, known, name_of

Generics: TypeAlias = Mapping[str, Type]


class Variant(NamedTuple):
    enum: Item
    name: str
    node: Node
    doc: str
    position: int


class Outside(NamedTuple):
    """A name from a crate whose source is not here."""

    path: tuple[str, ...]


Meaning: TypeAlias = Item | Module | Variant | Outside


class Names:
    def __init__(self, program: Program, number: Callable[[Node, Module], int | None]) -> None:
        """`number` works out a constant expression."""
        self.program, self.number = program, number
        self._found: dict[tuple[Module, str, bool], Meaning | None] = {}
        self._searching: set[tuple[Module, str, bool]] = set()
        self._variants: dict[Item, dict[str, Variant]] = {}
        self._fields: dict[Item, dict[str, Node]] = {}
        self._impls: dict[Crate, _Impls] = {}
        self._aliases: set[Item] = set()
        self._glob_sources: dict[Module, list[Module | Item]] = {}

    def resolve(self, path: list[str], module: Module, *, is_value: bool = False) -> Meaning | None:
        first, *rest = path
        found = self._first(first, module, is_value and not rest)
        for index, name in enumerate(rest, 1):
            found = self._inside(found, name, is_value and index == len(rest))
        return found

    def type(self, node: Node | None, module: Module, generics: Generics) -> Type:
        if node is None:
            return UNIT
        match node.type:
            case "reference_type":
                return self.type(field(node, "type"), module, generics)
            case "unit_type" | "tuple_type":
                return Ty("()", tuple(self.type(each, module, generics) for each in parts(node)))
            case "array_type":
                element = self.type(field(node, "element"), module, generics)
                length = field(node, "length")
                return Ty("[]", (element, self._length(length, module) if length else Hole()))
            case "integer_literal" | "block":
                return self._length(node, module)
            case "primitive_type" | "never_type":
                return Ty(text(node))
            case "abstract_type" | "dynamic_type" | "bounded_type" | "function_type":
                return Hole()
        return self._named_type(node, module, generics)

    def type_of(self, found: Meaning | None, name: str, arguments: tuple[Type, ...] = ()) -> Type:
        if not isinstance(found, Item):
            name = found.path[-1] if isinstance(found, Outside) else name
            holes = {"Vec": 1, "Option": 1, "BytesN": 1, "Map": 2}.get(name, 0)
            return Ty(name, arguments or tuple(Hole() for _ in range(holes)))
        if found.kind == "const":
            return self._length(field(found.node, "value"), found.module)
        if found.kind != "type":
            return Ty(found.name, arguments, found)
        if found in self._aliases:
            return Hole()
        self._aliases.add(found)
        generics = dict(zip(type_parameters(found), arguments, strict=False))
        aliased = self.type(field(found.node, "type"), found.module, generics)
        self._aliases.remove(found)
        return aliased

    def variants(self, enum: Item) -> dict[str, Variant]:
        if enum not in self._variants:
            variants = self._variants[enum] = {}
            for position, each in enumerate(enum.module.declarations(field(enum.node, "body"))):
                name = text(field(each.node, "name"))
                variants[name] = Variant(enum, name, each.node, each.doc, position)
        return self._variants[enum]

    def discriminants(self, enum: Item) -> dict[str, int] | None:
        numbers, following = {}, 0
        for name, variant in self.variants(enum).items():
            given = field(variant.node, "value")
            number = self.number(given, enum.module) if given else following
            if number is None or field(variant.node, "body"):
                return None
            numbers[name], following = number, number + 1
        return numbers

    def fields(self, holder: Item | Variant) -> dict[str, Type]:
        """Of a struct or a variant. Unnamed ones are numbered."""
        item = holder.enum if isinstance(holder, Variant) else holder
        generics = {name: Hole() for name in type_parameters(item)}
        nodes = self._field_nodes(holder.node, item.module)
        return {name: self.type(node, item.module, generics) for name, node in nodes.items()}

    def field(self, type_: Type, name: str) -> Type:
        found = known(type_)
        if isinstance(found, Ty) and (item := found.item) and item.kind == "struct":
            if item not in self._fields:
                self._fields[item] = self._field_nodes(item.node, item.module)
            if node := self._fields[item].get(name):
                return self.type(node, item.module, {n: Hole() for n in type_parameters(item)})
        return Hole()

    def members(self, type_: Type, name: str) -> list[Item]:
        """A type's methods or constants of one name: its own, then its traits' defaults."""
        found = known(type_)
        if isinstance(found, Hole):
            return []
        impls = [i for each in self._all_impls() for i in each.by_type.get(_identity(found), ())]
        impls.sort(key=lambda impl: field(impl.node, "trait") is not None)
        owners = [*impls, *filter(None, map(self.trait, impls))]
        return [owner.members[name] for owner in owners if name in owner.members]

    def members_named(self, name: str) -> list[Item]:
        return [member for each in self._all_impls() for member in each.by_member.get(name, ())]

    def trait(self, impl: Item) -> Item | None:
        path = segments(field(impl.node, "trait"))
        found = self.resolve(path, impl.module) if path else None
        return found if isinstance(found, Item) else None

    def self_type(self, owner: Item) -> Type:
        if owner.kind == "trait":
            return Hole()
        generics = {name: Hole() for name in type_parameters(owner)}
        return self.type(field(owner.node, "type"), owner.module, generics)

    def _all_impls(self) -> Iterator["_Impls"]:
        for crate in list(self.program.crates.values()):
            if crate not in self._impls:
                self._impls[crate] = _Impls(crate, self)
            yield self._impls[crate]

    def _field_nodes(self, holder: Node, module: Module) -> dict[str, Node]:
        body = field(holder, "body")
        if body and body.type == "ordered_field_declaration_list":
            return {str(n): node for n, node in enumerate(body.children_by_field_name("type"))}
        listed = (each.node for each in module.declarations(body))
        return {text(field(node, "name")): parts(node)[-1] for node in listed}

    def _length(self, node: Node | None, module: Module) -> Type:
        number = self.number(node, module) if node else None
        return Hole() if number is None else Ty(str(number))

    def _named_type(self, node: Node, module: Module, generics: Generics) -> Type:
        path = segments(node)
        if path[0] in generics and path[1:]:
            associated = self.members(generics[path[0]], path[1])
            return self.type_of(associated[0], path[1]) if associated else Hole()
        if path[0] in generics or path == ["_"]:
            return generics.get(path[0]) or Hole()
        given = type_arguments(node)
        arguments = tuple(self.type(each, module, generics) for each in given)
        return self.type_of(self.resolve(path, module), path[-1], arguments)

    def _first(self, name: str, module: Module, is_value: bool) -> Meaning | None:
        if name == "crate":
            return module.crate.root
        while not module.name and module.parent:
            if found := self._member(module, name, is_value):
                return found
            module = module.parent
        if name in ("self", "super"):
            return module if name == "self" else module.parent
        if found := self._member(module, name, is_value):
            return found
        crate = None if is_value else module.crate.dependency(name)
        return crate.root if crate else Outside((name,))

    def _inside(self, outer: Meaning | None, name: str, is_value: bool) -> Meaning | None:
        if isinstance(outer, Item) and outer.kind == "type":
            outer = item_of(self.type_of(outer, outer.name))
        match outer:
            case Module():
                return outer.parent if name == "super" else self._member(outer, name, is_value)
            case Outside(path):
                return Outside((*path, name))
            case Item(kind="enum"):
                return self.variants(outer).get(name)
        return None

    def _member(self, module: Module, name: str, is_value: bool) -> Meaning | None:
        query = module, name, is_value
        if query in self._found or query in self._searching:  # imports may form a cycle
            return self._found.get(query)
        self._searching.add(query)
        found = self._search(module, name, is_value)
        self._searching.remove(query)
        if found or not self._searching:
            self._found[query] = found
        return found

    def _search(self, module: Module, name: str, is_value: bool) -> Meaning | None:
        if own := (module.values if is_value else module.types).get(name):
            return own
        for path in module.imports.get(name, ()):
            if found := self.resolve(path, module, is_value=is_value):
                return found
        for source in self._globbed(module):
            if isinstance(source, Item):
                found = self._inside(source, name, is_value)
            elif name in source.imports or name in (source.values if is_value else source.types):
                found = self._member(source, name, is_value)
            else:
                continue
            if found:
                return found
        return None

    def _globbed(self, module: Module) -> list[Module | Item]:
        """The modules and enums whose names arrive by `*`, however indirectly."""
        sources: list[Module | Item] = [module]
        seen = set(sources)
        for source in sources:
            for found in self._globs(source) if isinstance(source, Module) else ():
                if found not in seen:
                    seen.add(found)
                    sources.append(found)
        return sources[1:]

    def _globs(self, module: Module) -> list[Module | Item]:
        if module not in self._glob_sources:
            sources = self._glob_sources[module] = []
            for path in filter(None, module.globs):
                if isinstance(found := self.resolve(path, module), Module | Item):
                    sources.append(found)
        return self._glob_sources[module]


class _Impls:
    def __init__(self, crate: Crate, names: Names) -> None:
        self._impls = [item for item in crate.items if item.kind == "impl"]
        self._names = names

    @cached_property
    def by_type(self) -> dict[Item | str, list[Item]]:
        index: dict[Item | str, list[Item]] = {}
        self.__dict__["by_type"] = index  # a type's own definition may ask for its members
        for impl in self._impls:
            index.setdefault(_identity(known(self._names.self_type(impl))), []).append(impl)
        return index

    @cached_property
    def by_member(self) -> dict[str, list[Item]]:
        index: dict[str, list[Item]] = {}
        for impl in self._impls:
            for name, member in impl.members.items():
                index.setdefault(name, []).append(member)
        return index


def _identity(type_: Type) -> Item | str:
    return item_of(type_) or name_of(type_)


def type_parameters(item: Item) -> list[str]:
    listed = parts(field(item.node, "type_parameters"))
    return [text(field(each, "name")) for each in listed if each.type != "lifetime_parameter"]


def type_arguments(node: Node) -> list[Node]:
    return [each for each in parts(field(node, "type_arguments")) if each.type != "lifetime"]
