"""Keys that new code counts on, and that a contract deployed with the old code does not have."""

from collections.abc import Iterator

from splitlab.layout.compare import KeyChange, on_any_sdk
from splitlab.layout.layout import Key, Layout
from splitlab.simulation.workload.uses import Use, Workload
from splitlab.units import listed

# A call that is made once under one of these names is an initialiser, unless it says otherwise.
USUAL_NAMES = ("constructor", "init", "initialise", "initialize", "setup")
CONSTRUCTOR = "__constructor"  # the host runs it at deployment, and lets nobody call it
WRITES, LOOKS_AT = ("writes", "appends"), ("needs", "forbids", "reads")


class Calls:
    """What each of a layout's calls does to each key. Empty with no workload."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.are_known = layout, layout.file.workload is not None
        workload = Workload(layout) if self.are_known else None
        self.are_imported = bool(workload and workload.table.guessed)
        uses = list(workload.uses.values()) if workload else []
        self.names = set(map(_name, uses))
        self.initialisers = [_name(use) for use in uses if _is_initialiser(use)]
        self._by_key: dict[str, list[tuple[str, str]]] = {name: [] for name in layout.keys}
        for use in uses:
            for step in use.steps:
                self._by_key[step.key.name].append((_name(use), step.verb))

    def that(self, verbs: tuple[str, ...], key: str) -> list[str]:
        """The calls that do any of those to the key."""
        accesses = self._by_key.get(key, ())
        return list(dict.fromkeys(call for call, verb in accesses if verb in verbs))

    def keys_of(self, call: str, verbs: tuple[str, ...]) -> list[str]:
        return [key for key in self._by_key if call in self.that(verbs, key)]

    def initialiser_of(self, key: str) -> str | None:
        return next((call for call in self.that(WRITES, key) if call in self.initialisers), None)

    def needing(self, key: str) -> list[str]:
        return [call for call in self.that(("needs",), key) if call not in self.initialisers]

    def creating(self, key: str) -> list[str]:
        """The calls that can still create the key after an upgrade."""
        cannot = {*self.initialisers, *self.needing(key)}
        return [call for call in self.that(WRITES, key) if call not in cannot]


def added_keys(changes: list[KeyChange]) -> list[str]:
    return [each.name for each in changes if each.new and not each.old]


def harm_of_absence(old: Calls, new: Calls, added: list[str]) -> Iterator[KeyChange]:
    """A change for each key whose absence fails a call, or lets an initialiser run again."""
    for name, key in new.layout.keys.items():
        if name in added:
            failing = _failing_without_added(key, old, new)
        else:
            failing = _failing_without_optional(key, old, new)
        if failing:
            yield KeyChange(None, key, on_any_sdk("key", "trapping", _why(key, failing, new)))
        elif name in added and (sentence := _unguarded(name, new, added)):
            yield KeyChange(None, key, on_any_sdk("key", "silent", sentence))


def _failing_without_added(key: Key, old: Calls, new: Calls) -> list[str]:
    needing, creating = new.needing(key.name), new.creating(key.name)
    if new.initialiser_of(key.name) and not (key.shape.arguments and creating):
        return needing
    # A call that is new may require what it likes, and an old one may wait for a new first step,
    # such as a request. But what old calls made before the upgrade will never have the key.
    comes_and_goes = key.tier == "temporary" or new.that(("removes",), key.name)
    is_new_step = creating and old.names.isdisjoint(creating)
    if is_new_step and (key.shape.arguments or comes_and_goes):
        return []
    return [call for call in needing if call in old.names]


def _failing_without_optional(key: Key, old: Calls, new: Calls) -> list[str]:
    """For a key that the old code had too, but need never have written."""
    name = key.name
    if name not in old.layout.keys or not old.are_known or old.initialiser_of(name):
        return []
    if key.shape.arguments and (new.creating(name) or old.that(WRITES, name)):
        return []  # like a balance, whose absence is an ordinary state
    newly = [call for call in new.needing(name) if call not in old.needing(name)]
    if new.initialiser_of(name):
        return newly
    return [] if old.needing(name) else [call for call in newly if call in old.names]


def _why(key: Key, failing: list[str], new: Calls) -> str:
    initialiser, creating = new.initialiser_of(key.name), listed(new.creating(key.name))
    calls = f"{listed(failing)} {'requires' if len(failing) == 1 else 'require'} it"
    if not creating and initialiser:
        return f"{calls}, but only {initialiser} writes it, which an upgrade does not run"
    if not creating:
        return f"{calls}, but no call creates it"
    if key.shape.arguments:
        return f"{calls}, but {creating} did not write it before the upgrade"
    not_run = f"an upgrade does not run {initialiser}, so " if initialiser else ""
    return f"{calls}, and {not_run}it is absent until {creating} writes it"


def _unguarded(name: str, new: Calls, added: list[str]) -> str | None:
    """An initialiser that looks only at added keys takes a deployed contract for a fresh one."""
    for call in new.that(LOOKS_AT, name):
        if call == CONSTRUCTOR or call not in new.initialisers:
            continue
        overwritten = [key for key in new.keys_of(call, WRITES) if key not in added]
        if overwritten and set(new.keys_of(call, LOOKS_AT)) <= set(added):
            return (
                f"{call} runs only while it is absent, which it is after an upgrade. So {call} can"
                f" run on the deployed contract, and overwrite {listed(overwritten)}"
            )
    return None


def _name(use: Use) -> str:
    return use.table.name or use.name


def _is_initialiser(use: Use) -> bool:
    call = use.table
    if "initialiser" in call.model_fields_set:
        return call.initialiser
    is_made_once = not (call.each or call.every or call.per_day) and call.times in (None, 1)
    return is_made_once and _name(use).strip("_").lower() in USUAL_NAMES
