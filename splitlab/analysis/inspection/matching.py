"""Which of a layout's families a stored key belongs to, and where the two disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from splitlab.errors import Trap
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.layout import Key, Layout
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.layout.values import Tag, Val, describe, family_name
from splitlab.ledger.state import State, StoredEntry
from splitlab.protocol.ttl import Tier

STRICT_SDK = LENIENT_STRUCTS_SDK - 1


class Disagreement(NamedTuple):
    file: str
    name: str
    problem: str
    key: str
    detail: str


class Matcher:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._index = KeyIndex(layout.keys.values())

    def family(self, key: Val, tier: Tier) -> Key | None:
        """If several fit, one in the same tier wins, and then the one with fewer arguments."""
        fitting = self._index.matching(key)
        return min(fitting, key=lambda f: (f.tier != tier, len(f.shape.arguments)), default=None)


class LayoutMatch:
    """A snapshot compared with a layout. Only the contracts with most matching families count."""

    def __init__(self, state: State, matcher: Matcher) -> None:
        self.state, self._layout = state, matcher.layout
        stored: dict[str, list[tuple[StoredEntry, Key | None]]] = defaultdict(list)
        for entry in stored_keys(state):
            stored[entry.contract].append((entry, matcher.family(entry.key, entry.tier)))
        fit = Counter({c: len({key.name for _, key in own if key}) for c, own in stored.items()})
        best = max(fit.values(), default=0)
        self.contracts = [contract for contract, matched in fit.items() if matched == best]
        self._stored = [pair for contract in self.contracts for pair in stored[contract]]
        self.names = {(e.contract, e.tier, e.key): key.name for e, key in self._stored if key}

    def disagreements(self) -> Iterator[Disagreement]:
        for entry, key in self._stored:
            name = key.name if key else printable(family_name(entry.key))
            for problem, detail in self._problems(entry, key):
                shown = printable(describe(entry.key))
                yield Disagreement(self.state.name, name, problem, shown, detail)

    def _problems(self, entry: StoredEntry, key: Key | None) -> Iterator[tuple[str, str]]:
        if not key:
            yield "unknown key", f"stored in {entry.tier} storage, but no key of the layout fits"
            return
        if key.tier != entry.tier:
            yield "wrong tier", f"stored in {entry.tier} storage; the layout says {key.tier}"
        try:
            key.type.decode(entry.value, STRICT_SDK)
        except Trap as trap:
            is_read = key.type.accepts(entry.value, self._layout.file.sdk)
            detail = trap.detail.removeprefix(f"under SDK {STRICT_SDK}, ")
            if is_read:
                yield "other fields", detail.replace("cannot be read as", "is stored for")
            else:
                yield "wrong type", detail
        least = self._least_ttl(key) if key.tier == entry.tier != "instance" else 0
        if least and entry.live_until and entry.live_until < entry.last_modified + least:
            yield "not extended", f"each write should leave a TTL of at least {least:,}"

    def _least_ttl(self, key: Key) -> int:
        policy = self._layout.policy(key)
        if not policy or "write" not in policy.on:
            return 0
        longest = self.state.ttl_settings.get("max_entry_ttl", policy.threshold + 1) - 1
        return min(policy.threshold, policy.extend_to, longest)


def stored_keys(state: State) -> Iterator[StoredEntry]:
    """What a layout could describe, with each key of an instance as if it were an entry."""
    for entry in state.entries:
        if entry.kind == "data" and entry.key[0] != Tag.EXECUTABLE_TAG:
            yield entry
        elif entry.kind == "instance":
            for key, value in entry.value[1]:
                yield entry._replace(kind="instance key", key=key, value=value)


def printable(text: str) -> str:
    """Anyone can store a key, and its control characters must not reach a terminal."""
    return text if text.isprintable() else text.encode("unicode_escape").decode()
