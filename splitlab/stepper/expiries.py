"""Every expiry of a run, and those that will follow it unless a later call extends the entry."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from splitlab.analysis.guesses import FAILED_ON_EXPIRY, Guesses
from splitlab.analysis.spans import Spans
from splitlab.ledger.records import FOREVER, Entry, Family
from splitlab.ledger.trace import Ints, Mask

Fate = Literal["lost", "archived", "lapsed"]
FATES: tuple[Fate, ...] = get_args(Fate)  # worst first
WORDS = {"lost": "lost while still needed", "archived": "archived", "lapsed": "gone as intended"}


class Expiry(NamedTuple):
    entry: Entry
    fate: Fate
    ledger: int  # the first at which it is expired
    size: int
    words: str  # for its fate


class Expiries:
    """Arrays with an item for each expiry, by time, and at one ledger the worst first."""

    def __init__(self, spans: Spans, guesses: Guesses | None) -> None:
        self._spans, self._guesses, trace = spans, guesses, spans.trace
        self._guessed: dict[tuple[Family, bool], bool] = {}
        ending = np.flatnonzero(spans.expires | (spans.remains & (spans.live_until < FOREVER)))
        is_lost = (spans.lost | spans.lost_later)[ending]
        fate = np.select([is_lost, ~spans.temporary[ending]], [0, 1], 2)
        order = np.lexsort((fate, spans.live_until[ending]))
        ending, self.fate, self.is_lost = ending[order], fate[order], is_lost[order]
        self.ledger, self.entry = spans.live_until[ending] + 1, spans.entry[ending]
        self._size = spans.size[ending]
        self._fails_a_call = np.isin(ending, list(spans.failures.values()))
        # Every entry expires some time after the run. Only a loss is worth stopping at.
        self.is_step = self.is_lost | (self.ledger <= trace.end_ledger)

    def __getitem__(self, index: int) -> Expiry:
        trace, ledger = self._spans.trace, int(self.ledger[index])
        entry, fate = trace.entries[self.entry[index]], FATES[self.fate[index]]
        words = WORDS[fate]
        if fate == "lapsed" and ledger > trace.end_ledger:
            words = "gone"  # what is needed until some call may or may not get it in time
        elif fate == "lost" and self._is_guess(entry.family, bool(self._fails_a_call[index])):
            words += " (on a guess)"
        return Expiry(entry, fate, ledger, int(self._size[index]), words)

    def between(self, after: int, through: int, entries: Mask) -> Ints:
        """The indices of those entries' expiries after one ledger, up to and at another."""
        start, stop = np.searchsorted(self.ledger, (after, through), side="right")
        found: Ints = start + np.flatnonzero(entries[self.entry[start:stop]])
        return found

    def _is_guess(self, family: Family, fails_a_call: bool) -> bool:
        if (guesses := self._guesses) and (family, fails_a_call) not in self._guessed:
            by_need = guesses.premises_of_loss(self._spans, family)
            premises = FAILED_ON_EXPIRY if fails_a_call else by_need
            self._guessed[family, fails_a_call] = bool(guesses.among(premises, family.name))
        return self._guessed.get((family, fails_a_call), False)
