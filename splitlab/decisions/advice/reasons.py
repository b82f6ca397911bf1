"""Why a key is advised as it is, in words."""

from splitlab.decisions.advice import safety
from splitlab.decisions.advice.search import Search
from splitlab.decisions.advice.trials import KEEP, Option
from splitlab.decisions.replay.chance import percent, with_interval
from splitlab.layout.layout import DROPPED, Key
from splitlab.units import listed


def reason(search: Search, name: str, tier: str, option: Option | None, bound: float) -> str:
    """`option` is none for a key that no sampled scenario stores."""
    if name == "Code":
        return "It is extended with the instance, and its rent weighs in that choice."
    key, danger = search.original.keys.get(name), search.dangers.get(name)
    if tier == DROPPED:
        return danger or ""
    if not option:
        return f"{danger or ''} No sampled scenario stores it, so it is not priced.".strip()
    why_tier = danger or (_why_tier(search, key, tier) if key else "")
    follows_instance = key and tier == "instance" and search.meets(option, bound)
    why_policy = "" if follows_instance else _why_policy(search, name, option, bound)
    return f"{why_tier} {why_policy}".strip()


def _why_tier(search: Search, key: Key, tier: str) -> str:
    if key.ttl_is_deadline:
        return "Its expiry serves as a deadline, so a change would alter what the contract does."
    if not search.is_free(key):
        twins = listed(twin.name for twin in search.twins[key.name])
        return f"It keeps its tier, as it has the same key as {twins}."
    if tier == "instance":
        return "It is bounded, and does best sharing the instance's entry and TTL."
    if tier == "temporary":
        what = "a cache" if key.role == "cache" else f"only needed {safety.for_how_long(key)}"
        return f"It is {what}, so it can lapse, at the temporary rate of rent."
    if key.name in search.movable:
        return "It does better in an entry of its own than in the instance, which is written whole."
    shared = f"Not in the instance, as {safety.unbounded(key)}"
    if safety.cover(key, search.network) is None:
        return f"{shared}; not temporary, as it is needed {safety.for_how_long(key)}."
    return f"{shared}; and no temporary policy is both safe and cheaper."


def _why_policy(search: Search, name: str, option: Option, bound: float) -> str:
    samples = search.sampling.samples
    if not search.meets(option, bound):
        least = option.hits if option.tier == "instance" else search.least_hits(name)
        if least <= bound * samples:
            return (
                f"At best it risks {with_interval(least, samples)}, which takes more samples to"
                " show as within the bound."
            )
        return (
            f"No policy meets the bound: about {percent(least / samples)} of lifecycles restore it"
            " at best, as the calls that could extend it come too far apart. Use a keeper, or let"
            " it be restored."
        )
    if option.tier == "temporary":
        is_changed = option.extend_on not in (KEEP, "never")
        return "This is the cheapest policy that keeps it while needed." if is_changed else ""
    layout, extend_on = search.plan.layout, option.extend_on
    if extend_on == KEEP and name in layout.keys and not layout.policy(layout.keys[name]):
        extend_on = "never"
    choice = {KEEP: "The layout's policy", "never": "Never extending"}.get(extend_on, "This")
    chance, kept = percent(option.hits / samples), search.kept(name)
    chosen = f"{choice} is the cheapest within the bound, at a risk of {chance}."
    if kept and not search.meets(kept, bound):
        return f"The layout's policy risks {with_interval(kept.hits, samples)}. {chosen}"
    return chosen
