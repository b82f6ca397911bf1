"""A crate's modules and items, with the crates on disk that it depends on."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from dataclasses import field as default
from pathlib import Path

from tree_sitter import Node

from splitlab.errors import InputError
from splitlab.importers.rust import macros, syntax
from splitlab.importers.rust.cargo import Package, read_package
from splitlab.importers.rust.syntax import Declaration, Place, field, parts, segments, text

MAX_FILES = 2_000
MAX_EXPANSIONS = 5_000
TYPE_ITEMS = ("struct_item", "enum_item", "type_item", "trait_item")
VALUE_ITEMS = ("function_item", "const_item", "static_item")
# The one entry that the token SDK keeps for a contract, declared as if it were source.
TOKEN_SDK = """
#[contracttype] pub struct TokenMetadata { decimal: u32, name: String, symbol: String }
pub struct TokenUtils;
impl TokenUtils {
    fn new(env: Env) -> Self { TokenUtils }
    fn metadata(&self) -> Self { TokenUtils }
    fn set_metadata(&self, value: TokenMetadata) {
        env.storage().instance().set(symbol_short!("METADATA"), value)
    }
    fn get_metadata(&self) -> TokenMetadata {
        env.storage().instance().get(symbol_short!("METADATA")).unwrap()
    }
}
pub mod metadata { pub use crate::TokenMetadata; }
"""


@dataclass(frozen=True)
class Origin:
    """Where a syntax tree came from. A macro's expansion is all on the line of its use."""

    file: str
    line: int | None = None

    def of(self, node: Node) -> Place:
        return Place(self.file, self.line or syntax.line(node))


@dataclass(eq=False)
class Module:
    name: str  # empty for a block, which also sees its parent's names
    crate: "Crate"
    origin: Origin
    parent: "Module | None" = None
    types: "dict[str, Item | Module]" = default(default_factory=dict)
    values: "dict[str, Item]" = default(default_factory=dict)
    imports: dict[str, list[list[str]]] = default(default_factory=dict)
    globs: list[list[str]] = default(default_factory=list)
    _declarations: dict[Node | None, list[Declaration]] = default(default_factory=dict)

    def declarations(self, body: Node | None) -> list[Declaration]:
        if body not in self._declarations:
            self._declarations[body] = list(syntax.declarations(body, self.has_feature))
        return self._declarations[body]

    def macro(self, name: str) -> Node | None:
        """The crate's own, or else that of the crate that it is imported from, or of any other."""
        crate = self.crate
        if name in crate.macros or name in macros.BUILT_IN:
            return crate.macros.get(name)
        names = *(path[0] for path in self.imports.get(name, ())), *crate.package.dependencies
        others = filter(None, map(crate.dependency, names))
        return next((other.macros[name] for other in others if name in other.macros), None)

    def has_feature(self, name: str, node: Node) -> bool:
        if name not in self.crate.package.features:
            self.crate.features_off.setdefault(name, self.origin.of(node))
        return name in self.crate.package.features


@dataclass(eq=False)
class Item:
    name: str
    declaration: Declaration
    module: Module
    origin: Origin
    owner: "Item | None" = None  # the impl or trait around it
    members: "dict[str, Item]" = default(default_factory=dict)

    @property
    def node(self) -> Node:
        return self.declaration.node

    @property
    def kind(self) -> str:
        return self.node.type.removesuffix("_item")

    @property
    def place(self) -> Place:
        return self.origin.of(self.node)


@dataclass(eq=False)
class Crate:
    package: Package
    program: "Program"
    items: list[Item] = default(default_factory=list)  # members too
    macros: dict[str, Node] = default(default_factory=dict)
    features_off: dict[str, Place] = default(default_factory=dict)  # each with its first use
    _dependencies: "dict[str, Crate | None]" = default(default_factory=dict)

    def __post_init__(self) -> None:
        self.root = Module("crate", self, Origin(""))

    def dependency(self, name: str) -> "Crate | None":
        if name not in self._dependencies:
            found = self.package.dependencies.get(name)
            if found and found.folder and (package := read_package(found.folder, found.features)):
                self._dependencies[name] = self.program.crate(package)
            else:
                is_known = name == "soroban_token_sdk"
                self._dependencies[name] = self.program.token_sdk() if is_known else None
        return self._dependencies[name]


class Program:
    """One contract's crate, and its dependencies, each read when it is first named."""

    def __init__(
        self, package: Package, parse_file: Callable[[Path], tuple[Node, list[int]]]
    ) -> None:
        """`parse_file` may be shared, so that a workspace's libraries are parsed only once."""
        self._parse_file = parse_file
        self.notes: set[tuple[Place, str]] = set()  # gaps that leave a verdict standing
        self.unread: set[tuple[Place, str]] = set()  # gaps that may hide storage
        self.crates: dict[Path, Crate] = {}
        self.nodes = 0
        self._folder = package.folder
        self._files: set[Path] = set()
        self._uses: list[tuple[Node, Module, Origin, Item | None]] = []
        self._expansions = 0
        self.main = self.crate(package)

    def note(self, place: Place, message: str) -> None:
        self.notes.add((place, message))

    def cannot_read(self, place: Place, why: str) -> None:
        self.unread.add((place, why))

    def includes(self, path: Path) -> bool:
        return path.resolve() in self._files

    def files_containing(self, word: str) -> Iterator[tuple[str, list[str]]]:
        """Each one's label and lines."""
        for path in sorted(self._files):
            root, _ = self._parse_file(path)
            if word in (source := text(root)):
                yield self.label(path), [""] * (syntax.line(root) - 1) + source.split("\n")

    def label(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self._folder.resolve())).as_posix()

    def crate(self, package: Package) -> Crate:
        root = package.root.resolve()
        if root not in self.crates:
            crate = self.crates[root] = Crate(package, self)
            outer, self._uses = self._uses, []
            self._read(package.root, crate.root, package.root.parent)
            self._expand_uses()
            self._uses = outer
        return self.crates[root]

    def token_sdk(self) -> Crate:
        name = Path("soroban-token-sdk")
        if name not in self.crates:
            crate = self.crates[name] = Crate(Package(name.name, name, name), self)
            self._fill(crate.root, syntax.parse(TOKEN_SDK), Origin(name.name), name)
        return self.crates[name]

    def block(self, items: list[Declaration], parent: Module, origin: Origin) -> Module:
        """The scope of the items declared inside a function."""
        module = Module("", parent.crate, origin, parent)
        for declaration in items:
            self._add(module, declaration, origin, self._folder)
        return module

    def expand(self, use: Node, module: Module, place: Place, around: str) -> Node | None:
        """A `macro_rules!` macro's output, parsed in place of the `{}` in `around`."""
        name = segments(field(use, "macro"))[-1]
        if not (definition := module.macro(name)):
            return None
        self._expansions += 1
        if self._expansions > MAX_EXPANSIONS:
            raise InputError(f"{place}: more than {MAX_EXPANSIONS:,} macro expansions")
        source = macros.expand(definition, parts(use)[-1])
        root = None if source is None else syntax.parse(around.replace("{}", source))
        if not root or root.has_error or syntax.too_deep(root):
            self.cannot_read(place, f"{name}! could not be expanded")
            return None
        self.nodes += root.descendant_count
        return root

    def _read(self, path: Path, module: Module, folder: Path) -> None:
        if len(self._files) >= MAX_FILES:
            raise InputError(f"{path}: the contract has more than {MAX_FILES:,} files")
        self._files.add(path.resolve())
        root, unread = self._parse_file(path.resolve())
        self.nodes += root.descendant_count
        origin = module.origin = Origin(self.label(path))
        for line in unread:
            self.cannot_read(Place(origin.file, line), "could not be parsed")
        self._fill(module, root, origin, folder)

    def _fill(self, module: Module, body: Node, origin: Origin, folder: Path) -> None:
        for declaration in module.declarations(body):
            self._add(module, declaration, origin, folder)

    def _add(
        self,
        module: Module,
        declaration: Declaration,
        origin: Origin,
        folder: Path,
        owner: Item | None = None,
    ) -> None:
        node = declaration.node
        kind, name = node.type, text(field(node, "name"))
        if kind == "expression_statement":
            self._add(module, Declaration(parts(node)[0]), origin, folder, owner)
        elif kind == "macro_invocation" and segments(field(node, "macro"))[-1] == "cfg_if":
            branch = syntax.chosen_branch(node, module.has_feature)
            if branch.has_error:
                self.cannot_read(origin.of(node), "part of cfg_if! could not be parsed")
            for each in module.declarations(branch):
                self._add(module, each, origin, folder, owner)
        elif kind == "macro_invocation":
            self._uses.append((node, module, origin, owner))
        elif kind == "macro_definition":
            module.crate.macros[name] = node
        elif kind == "use_declaration":
            _import(module, parts(node)[-1], [])
        elif kind == "mod_item":
            self._add_module(module, declaration, origin, folder)
        elif kind in (*TYPE_ITEMS, *VALUE_ITEMS, "impl_item"):
            item = Item(name, declaration, module, origin, owner)
            module.crate.items.append(item)
            if owner:
                owner.members[name] = item
            elif kind in VALUE_ITEMS:
                module.values[name] = item
            elif name:
                module.types[name] = item
            if kind in ("impl_item", "trait_item"):
                for member in module.declarations(field(node, "body")):
                    self._add(module, member, origin, folder, item)

    def _add_module(
        self, parent: Module, declaration: Declaration, origin: Origin, folder: Path
    ) -> None:
        name = text(field(declaration.node, "name"))
        module = parent.types[name] = Module(name, parent.crate, origin, parent)
        if body := field(declaration.node, "body"):
            self._fill(module, body, origin, folder / name)
            return
        choices = [(folder / file, folder / name) for file in (f"{name}.rs", f"{name}/mod.rs")]
        if given := re.fullmatch(r'"([^"\0]+)"', dict(declaration.attributes).get("path", "")):
            path = (self._folder / origin.file).parent / given[1]
            choices = [(path, path.parent)]
        for path, inner in choices:
            if path.is_file() and not self.includes(path):
                self._read(path, module, inner)
                return
        self.cannot_read(origin.of(declaration.node), f"module {name} has no file of its own here")

    def _expand_uses(self) -> None:
        """Expand macros once all files are read, since a use may come before its definition."""
        for use, module, origin, owner in self._uses:
            place, name = origin.of(use), segments(field(use, "macro"))[-1]
            if root := self.expand(use, module, place, "{}"):
                for declaration in module.declarations(root):
                    self._add(module, declaration, Origin(*place), self._folder, owner)
            elif not module.macro(name) and name not in macros.BUILT_IN:
                self.cannot_read(place, f"{name}! is defined elsewhere, and may use storage")


def _import(module: Module, node: Node, prefix: list[str]) -> None:
    match node.type:
        case "scoped_use_list":
            _import(module, parts(node)[-1], prefix + segments(field(node, "path")))
        case "use_list":
            for each in parts(node):
                _import(module, each, prefix)
        case "use_wildcard":
            module.globs.append(prefix + segments(next(iter(parts(node)), None)))
        case _:
            is_renamed = node.type == "use_as_clause"
            path = prefix + segments(field(node, "path") if is_renamed else node)
            path = path[:-1] if path[-1] == "self" and prefix else path
            name = text(field(node, "alias")) if is_renamed else path[-1]
            module.imports.setdefault(name, []).append(path)
