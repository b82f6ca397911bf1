"""From the `extend_ttl` calls that each entry point reaches to one TTL policy."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from splitlab.importers.rust.families import Family
from splitlab.importers.rust.values import Access, Number, Value
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.simulation.tuning import ASSUMED_POLICY

Table = dict[str, Any]


def key_policy(family: Family, doubts: list[str]) -> Table | None:
    extending = family.calls("extend")
    if not extending:
        unreached = family.accesses("extend")[:1]
        doubts += (f"no call was seen to reach its extension at {a.place}" for a in unreached)
        return None
    when: Table = {"calls": extending}
    if set(extending) == set(family.calls("write")):
        when = {"on": ["write"]}
    elif set(extending) >= set(family.calls("read", "write")):
        when = {"on": ["read", "write"]}
    return _commonest([a for call, a, _ in family.uses if call and a.ttl], doubts) | when


def instance_policy(
    uses: list[tuple[str, Access]], calls: Collection[str], doubts: list[str]
) -> Table | None:
    extensions = [(call, access) for call, access in uses if access.key is None]
    if not extensions:
        return None
    extending = list(dict.fromkeys(call for call, _ in extensions))
    when = {"on": ["call"]} if len(extending) == len(calls) else {"calls": extending}
    return _commonest([access for _, access in extensions], doubts) | when


def _commonest(extensions: list[Access], doubts: list[str]) -> Table:
    """The commonest threshold and extend_to. A policy has only one pair."""
    pairs = [(_pair(*access.ttl), access) for access in extensions if access.ttl]
    (threshold, extend_to), _ = Counter(pair for pair, _ in pairs).most_common(1)[0]
    is_computed = False
    for pair, access in pairs:
        if access.ttl and any(value.number is None for value in access.ttl):
            is_computed = True
            doubts.append(
                f"the TTL at {access.place} is not a constant; threshold {threshold:,} and"
                f" extend_to {extend_to:,} stand in for it"
            )
        elif pair != (threshold, extend_to):
            doubts.append(
                f"threshold {pair[0]:,} and extend_to {pair[1]:,} at {access.place} give way to"
                " the commonest pair"
            )
    return {"threshold": threshold, "extend_to": extend_to} | (
        {"adaptive": True} if is_computed else {}
    )


def _pair(threshold: Value, extend_to: Value) -> tuple[int, int]:
    low, high = _least(threshold), _least(extend_to)
    if high is None or (extend_to.number is None and high <= (low or 0)):
        high = max(low or 0, ASSUMED_POLICY.extend_to)
    return (high if low is None else low), high


def _least(value: Value) -> int | None:
    numbers = (form.value for form in value.forms if isinstance(form, Number))
    return min((number for number in numbers if 0 <= number <= U32_MAX), default=None)
