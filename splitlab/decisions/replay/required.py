"""Which calls fail if a temporary entry has expired.

A trace shows that a call read an entry, but not whether it could have done without. So the
scenario is played again, and each such call is first simulated with the entry taken away.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from splitlab.decisions.replay.tape import Lookup
from splitlab.errors import InputError
from splitlab.ledger.records import Call, Entry
from splitlab.ledger.store import Store
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import play


class _Finished(Exception):
    pass


class RequiredEntries:
    """Each lookup is tried once, at its row in `first_rows`, and none until someone asks."""

    def __init__(
        self,
        plan: Plan,
        limits: bool,
        trace: Trace,
        first_rows: Mapping[Lookup, int],
        poll: Callable[[], object],
    ) -> None:
        self._plan, self._limits, self._trace, self._poll = plan, limits, trace, poll
        self._rows = {lookup: row for lookup, row in first_rows.items() if not lookup.call_failed}
        self._answers: dict[int, bool] = {}  # by row
        # A user's own model may keep state outside the ledger, which no simulation would undo.
        self._may_simulate = plan.is_repeatable or plan.is_compiled

    def is_required(self, lookup: Lookup) -> bool:
        """Whether the call fails when it does not find its entry."""
        if (row := self._rows.get(lookup)) is None:
            return False
        if row not in self._answers:
            self._play(row)
        return self._answers[row]

    def _play(self, asked: int) -> None:
        """Answer for the asked row, and for every other whose call can be simulated beforehand.

        If the asked row's cannot be, the real call loses its entry, and the play ends there.
        """
        trace, answers = self._trace, self._answers
        untried: dict[int, list[int]] = defaultdict(list)  # by call
        for row in self._rows.values():
            if row not in answers:
                untried[int(trace.call[row])].append(row)
        model = self._plan.deploy(expiry=False, limits=self._limits)
        store, asked_call, last_call = model.env.store, int(trace.call[asked]), max(untried)

        def simulate(call: Callable[[], Call]) -> None:
            for row in untried.pop(len(store.calls), ()):
                answers[row] = _fails_without(store, self._entry(store, row), call)

        def before_call() -> None:
            is_unanswered = asked not in answers
            if len(store.calls) > (asked_call if is_unanswered else last_call):
                raise _Finished
            if is_unanswered and len(store.calls) == asked_call:
                entry = self._entry(store, asked)
                entry.content, entry.size = None, 0

        store.before_call = before_call
        store.before_entry_point = simulate if self._may_simulate else None
        try:
            story = self._plan.scenario.story(model, self._plan.parameters)
            play(model.env, story, progress=lambda _: self._poll())
        except Exception:  # it has finished, or the model crashed for lack of the entry
            self._poll()  # or else the caller gave up, and it raises again here
        store.before_entry_point = store.before_call = None
        if not self._may_simulate:
            _require_same_path(trace, store.trace(), asked_call)
        answers.setdefault(asked, len(store.calls) <= asked_call or not store.calls[asked_call].ok)

    def _entry(self, store: Store, row: int) -> Entry:
        """Simulated calls shift the entries' ids, and a user's scenario may make up other keys."""
        recorded: Entry = self._trace.entries[self._trace.entry[row]]
        if self._may_simulate:
            return store.entry(recorded.family, recorded.owner, recorded.key)
        return store.entries[recorded.id]


def _require_same_path(recorded: Trace, again: Trace, call: int) -> None:
    """Before that call, both runs must have touched the same entries in the same order."""
    if not np.array_equal(recorded.entry[recorded.call < call], again.entry[again.call < call]):
        raise InputError(
            "the scenario is played again to learn which calls need a temporary entry, and this"
            " time it made other calls: give its random choices a seed"
        )


def _fails_without(store: Store, entry: Entry, call: Callable[[], Call]) -> bool:
    """Simulate the call with the entry gone, and leave the store as it was."""
    value, calls = (entry.content, entry.size), len(store.calls)
    modes = store.simulating, store.before_entry_point, store.before_call
    entry.content, entry.size = None, 0
    store.simulating, store.before_entry_point, store.before_call = True, None, None
    try:
        return not call().ok
    except Exception:  # the model never expected to lack it, as with `unwrap` in Rust
        return True
    finally:
        entry.content, entry.size = value
        store.simulating, store.before_entry_point, store.before_call = modes
        del store.calls[calls:]
