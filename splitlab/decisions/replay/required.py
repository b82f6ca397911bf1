"""Which calls fail if a temporary entry has expired.

A trace shows that a call read an entry, but not whether it could have done without. So the
scenario is played again with the entry taken away, which works for any model.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from splitlab.decisions.replay.tape import Lookup
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import play


class _Finished(Exception):
    pass


class RequiredEntries:
    """Each lookup is tried once, at its row in `first_rows`, and only if someone asks."""

    def __init__(
        self, plan: Plan, trace: Trace, first_rows: Mapping[Lookup, int], poll: Callable[[], object]
    ) -> None:
        self._plan, self._trace, self._poll = plan, trace, poll
        self._rows = {lookup: row for lookup, row in first_rows.items() if not lookup.call_failed}
        self._answers: dict[Lookup, bool] = {}

    def is_required(self, lookup: Lookup) -> bool:
        """Whether the call fails when it does not find its entry."""
        if lookup not in self._rows or not self._any_is_required:
            return False
        if lookup not in self._answers:
            row = self._rows[lookup]
            self._answers[lookup] = self._trace.call[row] in self._failures_without([row])
        return self._answers[lookup]

    @cached_property
    def _any_is_required(self) -> bool:
        """Most contracts do without all of them, which a single run shows."""
        return bool(self._failures_without(self._rows.values()))

    def _failures_without(self, rows: Collection[int]) -> set[int]:
        """The calls that now fail, when each row's entry vanishes just before the row's moment."""
        trace = self._trace
        vanishing: dict[int, list[int]] = {}
        for row in rows:
            vanishing.setdefault(trace.calls[trace.call[row]].moment, []).append(trace.entry[row])
        model = self._plan.deploy(expiry=False, limits=False)
        store, last_moment = model.env.store, max(vanishing)

        def after_a_moment(_: int) -> None:
            self._poll()
            if store.moment >= last_moment:
                raise _Finished
            for id in vanishing.get(store.moment + 1, ()):
                for entry in store.entries[id : id + 1]:  # another path may not have made it
                    entry.stored, entry.size, entry.live_until = None, 0, 0

        crashed = set()
        try:
            story = self._plan.scenario.story(model, self._plan.parameters)
            play(model.env, story, progress=after_a_moment)
        except _Finished:
            pass
        except Exception:  # the model never expected to lack it, as with `unwrap` in Rust
            crashed = {len(store.calls)}
        self._poll()  # if that was the caller giving up, it raises again here
        pairs = zip(trace.calls, store.calls, strict=False)
        return crashed | {before.index for before, call in pairs if before.ok and not call.ok}
