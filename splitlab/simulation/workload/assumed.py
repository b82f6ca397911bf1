"""The workload of a layout that describes none."""

from collections.abc import Iterator
from typing import Any

from splitlab.layout.layout import Layout

ASSUMPTION = (
    "The layout has no [workload]. Setup writes every key that takes no argument, and each user"
    " writes every other key, then returns to read and rewrite them."
)
KEYS_PER_CALL = 50


def assumed_workload(layout: Layout) -> dict[str, Any]:
    single = [key.name for key in layout.keys.values() if not key.shape.arguments]
    own = [key.name for key in layout.keys.values() if key.shape.arguments]
    by_users = {"each": "users", "by": "users", "over": "30 days", "every": "30 days"}
    calls: dict[str, Any] = {
        name: {"name": "setup", "writes": k} for name, k in _parts("setup", single)
    }
    for name, keys in _parts("use", single + own):
        writes = [key for key in keys if layout.keys[key].shape.arguments]
        calls[name] = {**by_users, "name": "use", "open": True, "reads": keys, "writes": writes}
    # Calls that the layout relies on for its extensions take place too.
    for key in layout.keys.values():
        policy = layout.policy(key)
        for name in filter(str.isidentifier, policy.calls if policy else ()):
            call = calls.setdefault(name, {"wait": "30 days", **by_users})
            call["reads"] = [*call.get("reads", ()), key.name]
    return {"days": 365, "counts": {"users": 10}, "calls": calls}


def _parts(call: str, keys: list[str]) -> Iterator[tuple[str, list[str]]]:
    """A wide layout takes several transactions, so that no limit is passed by our own doing."""
    for number, start in enumerate(range(0, len(keys) or 1, KEYS_PER_CALL), 1):
        yield f"{call}_{number}" if start else call, keys[start : start + KEYS_PER_CALL]
