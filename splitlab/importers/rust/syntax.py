"""Parsing Rust files, refusing broken ones, and leaving out what a Wasm build leaves out."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from splitlab.errors import InputError
from splitlab.files import read_text

MAX_FILE_BYTES = 2_000_000
MAX_NESTING = 200  # levels of the syntax tree
RUST = Language(tree_sitter_rust.language())
COMMENTS = ("line_comment", "block_comment")
WASM_BUILD = {'target_arch="wasm32"', 'target_family="wasm"', 'target_pointer_width="32"'}

HasFeature = Callable[[str, Node], bool]  # given its name, and where that is written


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Declaration(NamedTuple):
    """An item, field, variant or statement, with what stands above it."""

    node: Node
    attributes: tuple[tuple[str, str], ...] = ()  # each one's name, and what follows it
    doc: str = ""

    def has(self, attribute: str) -> bool:
        """As an attribute's name, or among its arguments."""
        written = (name + rest for name, rest in self.attributes if name != "doc")
        return any(attribute in re.findall(r"\w+", each) for each in written)


def parse(source: str) -> Node:
    return Parser(RUST).parse(source.encode()).root_node


def parse_file(path: Path) -> tuple[Node, list[int]]:
    """The tree, and the lines inside whole functions that the grammar could not read."""
    root = parse(read_text(path, max_bytes=MAX_FILE_BYTES))
    if deep := too_deep(root):
        raise InputError(f"{path}:{line(deep)}: nested deeper than {MAX_NESTING} levels")
    unread = []
    dangling = [node for node in parts(root)[-1:] if node.type == "attribute_item"]
    for error in (*_errors(root), *dangling):
        if not _in_whole_function(error):
            raise InputError(
                f"{path}:{line(error)}: not valid Rust; is the file cut short, or another kind?"
            )
        unread.append(line(error))
    return root, unread


def too_deep(root: Node) -> Node | None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_NESTING:
            return node
        if node.descendant_count + depth > MAX_NESTING:
            pending += ((child, depth + 1) for child in node.named_children)
    return None


def _errors(node: Node) -> Iterator[Node]:
    if node.is_error or node.is_missing:
        yield node
    elif node.has_error:
        for child in node.children:
            yield from _errors(child)


def _in_whole_function(error: Node) -> bool:
    """The grammar lags behind the language, so such an error need not be the file's fault."""
    node = error.parent
    while node and not (node.type == "block" and node.parent.type == "function_item"):  # type: ignore[union-attr]
        node = node.parent
    return bool(node and not error.is_missing and not node.children[-1].is_missing)


def text(node: Node | None) -> str:
    return (node.text or b"").decode().removeprefix("r#") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def segments(node: Node | None) -> list[str]:
    """The names in a path such as `a::B::<u32>::c`. `<T as Trait>::f` is `T::f`."""
    if node is None:
        return []
    match node.type:
        case "scoped_identifier" | "scoped_type_identifier":
            return [*segments(field(node, "path")), text(field(node, "name"))]
        case "generic_type" | "generic_type_with_turbofish" | "generic_function":
            return segments(parts(node)[0])
        case "bracketed_type" | "qualified_type":
            return segments(parts(node)[0])
    return [text(node)]


def declarations(body: Node | None, has_feature: HasFeature) -> Iterator[Declaration]:
    """The children of a file or block that a release build compiles."""
    attributes: list[tuple[str, str]] = []
    doc, compiled = "", True
    for node in body.named_children if body else ():
        kind = node.type
        if kind == "inner_attribute_item":
            if not _is_compiled(node, has_feature):
                return
        elif kind == "attribute_item":
            name, *rest = parts(parts(node)[0])
            attributes.append((text(name), "".join(map(text, rest))))
            compiled = compiled and _is_compiled(node, has_feature)
        elif kind in COMMENTS:
            doc += text(field(node, "doc")) if field(node, "outer") else ""
        else:
            if compiled:
                yield Declaration(node, tuple(attributes), doc)
            attributes, doc, compiled = [], "", True


def chosen_branch(cfg_if: Node, has_feature: HasFeature) -> Node:
    """The items that a `cfg_if!` keeps, parsed on their own lines."""
    holds = True
    for tree in (each for each in parts(parts(cfg_if)[-1]) if each.type == "token_tree"):
        if text(tree).startswith("["):
            holds = all(all(_conditions(each, has_feature)) for each in parts(tree)[1:])
        elif holds:
            return parse("\n" * tree.start_point[0] + text(tree)[1:-1])
        else:
            holds = True
    return parse("")


def _is_compiled(attribute_item: Node, has_feature: HasFeature) -> bool:
    name, *arguments = parts(parts(attribute_item)[0])
    if text(name) == "cfg" and arguments:
        return all(_conditions(arguments[0], has_feature))
    return segments(name)[-1] not in ("test", "bench")


def _conditions(tree: Node, has_feature: HasFeature) -> Iterator[bool]:
    for first, *rest in split(tree.children[1:-1], ","):
        if rest and rest[0].type == "token_tree":
            inner = list(_conditions(rest[0], has_feature))
            yield {"all": all(inner), "any": any(inner)}.get(text(first), not any(inner))
        elif text(first) == "feature" and rest:
            yield has_feature(text(rest[-1]).strip('"'), first)
        else:
            yield "".join(map(text, (first, *rest))) in WASM_BUILD


def split(tokens: list[Node], separator: str) -> list[list[Node]]:
    groups: list[list[Node]] = [[]]
    for token in tokens:
        if token.type == separator:
            groups.append([])
        elif token.type not in COMMENTS:
            groups[-1].append(token)
    return [group for group in groups if group]
