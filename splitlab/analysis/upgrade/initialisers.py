"""Keys that new code expects from its constructor or initialiser, which an upgrade never runs."""

from collections.abc import Iterator
from typing import NamedTuple

from splitlab.layout.layout import Key, Layout
from splitlab.simulation.workload.uses import Use, Workload
from splitlab.units import listed

# A call that is made once under one of these names is an initialiser, unless it says otherwise.
USUAL_NAMES = ("constructor", "init", "initialise", "initialize", "setup")


class Requirement(NamedTuple):
    """A key that an initialiser writes, and without which some calls fail."""

    key: Key
    initialiser: str
    needed_by: list[str]
    setters: list[str]  # other calls that can create it

    def __str__(self) -> str:
        calls = f"{listed(self.needed_by)} {'requires' if len(self.needed_by) == 1 else 'require'}"
        if self.setters:
            return (
                f"{calls} it, and an upgrade does not run {self.initialiser}, so it is absent until"
                f" {listed(self.setters)} writes it"
            )
        return f"{calls} it, but only {self.initialiser} writes it, which an upgrade does not run"


class Calls:
    """Which of a layout's calls write each key, and which require it. Empty with no workload."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.are_known = layout, layout.file.workload is not None
        workload = Workload(layout) if self.are_known else None
        self.are_imported = bool(workload and workload.table.guessed)
        uses = list(workload.uses.values()) if workload else []
        self.initialisers = [_name(use) for use in uses if _is_initialiser(use)]
        self._calls: dict[tuple[str, str], dict[str, None]] = {}
        for use in uses:
            for step in use.steps:
                verb = "writes" if step.verb == "appends" else step.verb
                self._calls.setdefault((verb, step.key.name), {})[_name(use)] = None

    def initialiser_of(self, key: str) -> str | None:
        return next((call for call in self._that("writes", key) if call in self.initialisers), None)

    def writing(self, key: str) -> list[str]:
        return self._that("writes", key)

    def needing(self, key: str) -> list[str]:
        return [call for call in self._that("needs", key) if call not in self.initialisers]

    def _that(self, verb: str, key: str) -> list[str]:
        return list(self._calls.get((verb, key), ()))


def unmet_requirements(old: Calls, new: Calls, added: set[str]) -> Iterator[Requirement]:
    """Those that a contract deployed with the old code need not meet. `added` keys are new."""
    for name, key in new.layout.keys.items():
        initialiser, needed_by = new.initialiser_of(name), new.needing(name)
        if not initialiser or not needed_by:
            continue
        if name not in added:
            if name not in old.layout.keys or not old.are_known or old.initialiser_of(name):
                continue
            # A call that required it before is no worse off now.
            needed_by = [call for call in needed_by if call not in old.needing(name)]
        cannot_create = {*new.initialisers, *new.needing(name)}
        setters = [call for call in new.writing(name) if call not in cannot_create]
        # Like balances, where the constructor mints the first: absence is an ordinary state.
        is_made_on_demand = key.shape.arguments and (setters or old.writing(name))
        if needed_by and not is_made_on_demand:
            yield Requirement(key, initialiser, needed_by, setters)


def _name(use: Use) -> str:
    return use.table.name or use.name


def _is_initialiser(use: Use) -> bool:
    call = use.table
    if "initialiser" in call.model_fields_set:
        return call.initialiser
    is_made_once = not (call.each or call.every or call.per_day) and call.times in (None, 1)
    return is_made_once and _name(use).strip("_").lower() in USUAL_NAMES
