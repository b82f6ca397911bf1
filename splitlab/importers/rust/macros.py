"""Expanding `macro_rules!` macros as text. Procedural macros are programs, and are never run."""

import re
from typing import TypeAlias

from tree_sitter import Node

from splitlab.importers.rust.syntax import COMMENTS, field, parts, text

MAX_EXPANSION_CHARACTERS = 200_000
# The language's and the SDK's. None of them uses storage.
BUILT_IN = {
    *("contractmeta", "contractimport", "contractfile", "compile_error", "symbol_short", "log"),
    *("vec", "map", "bytes", "bytesn", "matches", "panic", "panic_with_error", "unreachable"),
    *("assert", "assert_eq", "assert_ne", "assert_with_error", "debug_assert", "todo"),
}
ONE_TOKEN = ("ident", "tt", "literal", "lifetime", "block")
PASTED = re.compile(r"\[\s*<([^\[\]<>]*)>\s*\]")

# A fragment's text or, under a repetition, one set of bindings for each round.
Bindings: TypeAlias = "dict[str, str | list[Bindings]]"


def expand(definition: Node, arguments: Node) -> str | None:
    """The output of the first rule that matches."""
    tokens = _tokens(arguments)
    for rule in parts(definition):
        left, right = field(rule, "left"), field(rule, "right")
        bindings: Bindings = {}
        if left and right and _match(_tokens(left), tokens, 0, bindings) == len(tokens):
            source = PASTED.sub(_paste, _write(right, bindings, inside=True))
            return source if len(source) <= MAX_EXPANSION_CHARACTERS else None
    return None


def _tokens(tree: Node) -> list[Node]:
    return [token for token in tree.children[1:-1] if token.type not in COMMENTS]


def _repetition(node: Node) -> tuple[list[Node], str]:
    """The inside of `$( ... ),*` and its separator, which the grammar gives no node."""
    closing = max(i for i, token in enumerate(node.children) if token.type == ")")
    return node.children[2:closing], text(node).rpartition(")")[2][:-1].strip()


def _match(
    patterns: list[Node], tokens: list[Node], at: int, bindings: Bindings, stop: str = ""
) -> int | None:
    """The position after the tokens that the patterns take, or None if they do not fit."""
    for index, pattern in enumerate(patterns):
        following = text(patterns[index + 1]) if index + 1 < len(patterns) else stop
        if pattern.type == "token_repetition_pattern":
            at = _match_rounds(pattern, tokens, at, bindings, following)
        elif pattern.type == "token_binding_pattern":
            end = _fragment_end(text(field(pattern, "type")), tokens, at, following)
            if end is None:
                return None
            bindings[text(field(pattern, "name"))] = _fragment(pattern, tokens[at:end])
            at = end
        elif at < len(tokens) and _fits(pattern, tokens[at], bindings):
            at += 1
        else:
            return None
    return at


def _fits(pattern: Node, token: Node, bindings: Bindings) -> bool:
    if pattern.type != "token_tree_pattern" or token.type != "token_tree":
        return text(pattern) == text(token)
    return _match(_tokens(pattern), _tokens(token), 0, bindings) == len(_tokens(token))


def _match_rounds(
    pattern: Node, tokens: list[Node], at: int, bindings: Bindings, following: str
) -> int:
    inner, separator = _repetition(pattern)
    rounds: list[Bindings] = []
    while at < len(tokens):
        start = at + bool(rounds and separator)
        if start > at and text(tokens[at]) != separator:
            break
        found: Bindings = {}
        end = _match(inner, tokens, start, found, separator or following)
        if end is None or end == start:
            break
        rounds.append(found)
        at = end
    bindings |= dict.fromkeys(re.findall(r"\$\w+", text(pattern)), rounds)
    return at


def _fragment_end(kind: str, tokens: list[Node], at: int, following: str) -> int | None:
    if kind == "vis":
        is_public = at < len(tokens) and text(tokens[at]) == "pub"
        restricted = is_public and "".join(map(text, tokens[at + 1 : at + 2])).startswith("(")
        return at + is_public + restricted
    if at >= len(tokens) or (kind == "ident" and not text(tokens[at]).isidentifier()):
        return None
    if kind in ONE_TOKEN:
        return at + 1
    end, angles = at, 0
    while end < len(tokens) and (angles or text(tokens[end]) not in (following, ",", ";", "=>")):
        if kind in ("ty", "path"):
            angles += {"<": 1, ">": -1, ">>": -2}.get(text(tokens[end]), 0)
        end += 1
    return end if end > at else None


def _fragment(pattern: Node, tokens: list[Node]) -> str:
    source = " ".join(map(text, tokens))
    return f"({source})" if text(field(pattern, "type")) == "expr" and tokens[1:] else source


def _write(node: Node, bindings: Bindings, *, inside: bool = False) -> str:
    if node.type == "token_repetition":
        inner, separator = _repetition(node)
        used = (bindings.get(name) for name in re.findall(r"\$\w+", text(node)))
        repeated = [rounds for rounds in used if isinstance(rounds, list)]
        return f"{separator} ".join(
            _write_all(inner, bindings | {n: v for one in found for n, v in one.items()})
            for found in zip(*repeated, strict=False)
        )
    if node.type == "token_tree":
        return _write_all(_tokens(node) if inside else node.children, bindings)
    if node.type == "metavariable":
        return str(bindings.get(text(node), text(node)[1:]))  # `$crate` is `crate`
    return "" if node.type in COMMENTS else text(node)


def _write_all(tokens: list[Node], bindings: Bindings) -> str:
    """With a block that the `paste` crate rewrites replaced by its contents."""
    written: list[str] = []
    for token in tokens:
        is_pasted = written[-2:] == ["paste", "!"]
        if is_pasted:
            del written[-4 if written[-4:-2] == ["paste", "::"] else -2 :]
        written.append(_write(token, bindings, inside=is_pasted))
    return " ".join(written)


def _paste(pieces: re.Match[str]) -> str:
    """`[<get_ Name:snake>]` is `get_name`."""
    name = ""
    for word, case in re.findall(r"(\w+)(?:\s*:\s*(\w+))?", pieces[1]):
        snake = re.sub(r"(?<=[^_])(?=[A-Z])", "_", word).lower()
        camel = snake.title().replace("_", "")
        cases = {"snake": snake, "camel": camel, "lower": word.lower(), "upper": word.upper()}
        name += cases.get(case, word)
    return name
