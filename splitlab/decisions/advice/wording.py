"""Advice in words: what each change is and does, and why everything else stays as it is."""

from collections.abc import Iterator

from splitlab.analysis.upgrade.migration import MigrationCost
from splitlab.decisions.advice import confirm
from splitlab.decisions.advice.edits import CODE, INSTANCE, Edit
from splitlab.decisions.advice.search import Search
from splitlab.decisions.advice.tiers import is_cache, ledgers_needed
from splitlab.layout.layout import DROPPED, Key
from splitlab.layout.schema import Policy
from splitlab.ledger.records import Call
from splitlab.protocol.network import Network
from splitlab.units import counted, days, listed, xlm
from splitlab.views.amounts import percent

WHEN = {
    ("create",): "when it is created",
    ("write",): "on every write",
    ("read",): "on every read",
    ("read", "write"): "on every read and write",
    ("call",): "on every call",
}
FAULTS = {
    "lost": "can expire while it is needed",
    "per item": "has a key for each item, so it can fill the instance",
    "grows": "keeps growing, so it can fill the instance",
}


def when(policy: Policy) -> str:
    triggers = [WHEN.get(policy.on, "on " + " and ".join(policy.on))] if policy.on else []
    return " and ".join([*triggers, *(f"in {call}" for call in policy.calls)])


def title(edit: Edit, old: Policy | None, new: Policy | None, network: Network) -> str:
    """What to do. `old` and `new` are the key's own policy before and after the edit."""
    name = "the instance" if edit.name == INSTANCE else edit.name
    if edit.moves_to == DROPPED:
        return f"Drop {name}"
    extension = f"to {days(network.days(new.extend_to))} {when(new)}" if new else ""
    if edit.moves_to:
        move = f"Move {name} to {edit.moves_to} storage"
        return f"{move}, and extend it {extension}" if new else move
    if not new:
        return f"Stop extending {name}"
    if not old:
        return f"Extend {name} {extension}"
    # The host cuts a longer extension to the maximum, so going down to that changes nothing.
    is_same = old.extend_to > new.extend_to == network.max_entry_ttl - 1 and edit.cause != "traps"
    steps = [
        _adjustment("threshold", old.threshold, new.threshold, network),
        "" if is_same else _adjustment("extend_to", old.extend_to, new.extend_to, network),
        f"extend it {when(new)}" if when(new) != when(old) else "",
    ]
    *first, last = list(filter(None, steps)) or [f"keep extending it {extension}"]
    return f"For {name}, {', '.join(first)}{' and ' if first else ''}{last}"


def _adjustment(setting: str, old: int, new: int, network: Network) -> str:
    if old == new:
        return ""
    before, after = days(network.days(old)), days(network.days(new))
    if before == after:
        before, after = f"{old:,}", f"{new:,} ledgers"
    elif after.endswith(" days"):
        before = before.removesuffix(" days")
    return f"{'raise' if new > old else 'lower'} {setting} from {before} to {after}"


def effect(search: Search, edit: Edit, saving: float) -> str:
    """One sentence: what the edit achieves, and what it saves or costs in a lifecycle."""
    key = search.original.layout.keys.get(edit.name)
    money = f"{'saves' if saving > 0 else 'costs'} {xlm(abs(round(saving)))} a lifecycle"
    match edit.cause:
        case "traps":
            gain = "Its extend_ttl no longer traps"
        case "lost" if key:
            gain = f"It can no longer expire while it is needed ({key.needed.text})"
        case "mirror":
            gain = "The cache gives way to the record that has the same key"
        case "per item" | "grows":
            gain = "It can no longer fill the instance"
        case "unextended":
            gain = "The instance is still extended once the keys that did so have left it"
        case "restored":
            gain = _fewer_restorations(search, edit.name)
            gain += "" if search.is_stated else ", on the guessed schedule"
        case _ if key and edit.moves_to and key.role == "guard":
            gain = f"It can expire, if the contract itself refuses a repeat after {key.needed.text}"
        case _ if key and edit.moves_to:
            why = "is a cache" if is_cache(key) else f"is needed for {key.needed.text}"
            gain = f"It {why} and no call requires it, so it can expire"
        case _:
            gain = "Its risk of restoration stays within the bound"
    return f"{gain}; this {money}." if round(saving) else f"{gain}."


def _fewer_restorations(search: Search, name: str) -> str:
    risks = search.before, search.after
    before, after = (risk.share("restored", name) for risk in risks)
    if after <= max(search.bound, before * 2 / 3):
        return f"It is restored in {percent(after)} of lifecycles instead of {percent(before)}"
    before, after = (risk.restorations(name) for risk in risks)
    return f"Its restorations in a lifecycle fall from {before:,.1f} to {after:,.1f}"


def stranded(costs: dict[str, MigrationCost]) -> str:
    entries = counted(sum(cost.entries for cost in costs.values()), "entry", "entries")
    return (
        f"Moving {listed(costs, 4)} strands the data of a deployed contract in the old tier."
        f" Migrating {entries} costs at least {xlm(sum(cost.fee for cost in costs.values()))}."
    )


def why_unchanged(search: Search, name: str) -> str:
    key, risk = search.original.layout.keys.get(name), search.before.share("restored", name)
    if name == CODE:
        return "It is extended with the instance, and its rent weighs in that choice."
    if name in search.tiers.faults:
        return _unfixed(search, name)
    if key and key.ttl_is_deadline:
        return "Its expiry is a deadline, so any change would alter what the contract does."
    if key and key.tier == "instance":
        return "It is a single value, which shares the instance's entry and TTL."
    if key and key.tier == "temporary":
        return _why_temporary(key)
    if name not in search.before.stored:
        return "No sampled scenario stores it."
    if risk > search.bound:
        return f"It is restored in {percent(risk)} of lifecycles. {_why_over(search, name)}"
    return f"Its risk is {percent(risk)}, and no safe change would save enough to be worth making."


def notes(search: Search) -> Iterator[str]:
    """What is still wrong with the advised design, and why."""
    layout = search.plan.layout
    unfixed = {name: None for name in search.tiers.faults if name not in search.edited}
    if same_key := [name for name in unfixed if _obstacle(search, name) == "same key"]:
        yield (
            f"Unsafe until the code changes: {listed(same_key)}. In persistent storage each would"
            " be the same entry as another key, so stop writing it or give it a key of its own."
        )
    yield from (_unfixed(search, name) for name in unfixed if _obstacle(search, name) != "same key")
    if growing := [edit.name for edit in search.edits if edit.cause == "grows"]:
        yield (
            f"Still growing: {listed(growing)}. An entry of its own has the instance's size limit,"
            " so give each item an entry, or use pages; `capacity` says when it is full."
        )
    if call := search.unexpected_failure:
        yield f"With or without any change, {call.name} fails: {call.detail or call.error}."
    temporary = [key for key in layout.keys.values() if key.tier == "temporary"]
    if kept := [key.name for key in temporary if "needed" in key.guessed]:
        yield (
            f"Left to expire, as that may be the point: {listed(kept)}. State `needed` in the"
            " layout to have this checked."
        )
    for key in temporary:
        is_covered = not (key.name in unfixed or "needed" in key.guessed or key.ttl_is_deadline)
        lost = search.after.share("lost", key.name)
        if is_covered and lost and ledgers_needed(key, search.plan.network):
            yield (
                f"{key.name} outlasts its need of {key.needed.text}, but in"
                f" {percent(lost)} of lifecycles a call comes later still, and fails."
                ' If such calls must succeed, write needed = "forever".'
            )
    yield from _over_the_bound(search)


def _over_the_bound(search: Search) -> Iterator[str]:
    families = search.after.families
    is_own = families["kind"].isin(("data", "instance", "token"))
    may_be_over = is_own & (families["restored_high"] > search.bound)
    is_over = may_be_over & (families["restored_low"] > search.bound)
    over, near = families[is_over], families[may_be_over & ~is_over]
    by_reason: dict[str, list[str]] = {}
    for name, kind, risk in zip(over["name"], over["kind"], over["restored"], strict=True):
        why = "The token sets that TTL." if kind == "token" else _why_over(search, name)
        by_reason.setdefault(why, []).append(f"{name} ({percent(risk)})")
    for why, names in by_reason.items():
        yield f"Still above the bound: {listed(names, 4)}. {why}"
    if len(near):
        unsure = listed(near["name"] + " (" + near["restored"].map(percent) + ")", 3)
        yield f"Too near the bound to be sure: {unsure}. More samples would tell."


def _why_over(search: Search, name: str) -> str:
    if harm := search.withdrawn.get((name, None)):
        return f"If it were extended, {_harm(harm)}."
    if name != INSTANCE and name not in search.original.layout.keys:
        return "With several contracts, their instances' policies are not tried."
    if not search.is_stated and name not in search.edited:
        return "That rests on the guessed schedule, which is no reason to change a policy."
    if name not in search.policies.trials.triggers and (
        name not in search.policies.free or name in search.policies.moves
    ):
        return "Its TTL is a deadline, or could not be read, or must first stop trapping."
    if search.policies.trials.least_risk(name) <= search.bound:
        return "It is near the bound, and more samples may find a policy that meets it."
    if search.choices:
        return "None of the policies that were given meets it."
    return (
        "Calls come too far apart for any policy to meet it: use a keeper, or accept the"
        " restorations."
    )


def _why_temporary(key: Key) -> str:
    if "needed" in key.guessed:
        return "How long it is needed is not stated, and its expiry may be the point."
    return "It is a cache, which may expire." if is_cache(key) else "It outlasts its need."


def _obstacle(search: Search, name: str) -> str:
    return search.tiers.obstacles[name].kind if name in search.tiers.obstacles else ""


def _unfixed(search: Search, name: str) -> str:
    fault = f"{name} {FAULTS[search.tiers.faults[name]]}"
    match _obstacle(search, name):
        case "guessed growth":
            return f"{fault}, on the guessed schedule. Unless it has a cap, make it persistent."
        case "long key":
            limit = search.plan.network.contract_data_key_size_bytes
            return (
                f"{fault}. Its key has no fixed length, and outside the instance a key is limited"
                f" to {limit:,} B: use a hash as the key, and then make it persistent."
            )
        case "same key":
            others = listed(search.tiers.obstacles[name].others)
            return f"{fault}. It has the same key as {others}, so it cannot simply move."
    harms = (search.withdrawn.get((name, tier)) for tier in (DROPPED, "persistent", None))
    if not (harm := next(filter(None, harms), None)):
        return f"{fault}, and no change of tier or TTL that was tried puts that right."
    return f"{fault}, but is left as it is: if that were put right, {_harm(harm)}."


def _harm(harm: confirm.Harm) -> str:
    victim = harm.victim
    if isinstance(victim, Call):
        return f"{victim.name} would fail {harm.case.name} ({victim.detail or victim.error})"
    return f"{victim} would be lost {harm.case.name}"
