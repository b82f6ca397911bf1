"""The workload of a layout that describes none."""

from typing import Any

from splitlab.layout.layout import Layout

ASSUMPTION = (
    "The layout has no [workload]. Setup writes every key that takes no argument, and each user"
    " writes every other key, then returns to read and rewrite them."
)


def assumed_workload(layout: Layout) -> dict[str, Any]:
    single = [key.name for key in layout.keys.values() if not key.shape.arguments]
    own = [key.name for key in layout.keys.values() if key.shape.arguments]
    by_users = {"each": "users", "by": "users", "over": "30 days", "every": "30 days"}
    calls: dict[str, Any] = {
        "setup": {"writes": single},
        "use": {**by_users, "open": True, "reads": single + own, "writes": own},
    }
    # Calls that the layout relies on for its extensions take place too.
    for key in layout.keys.values():
        policy = layout.policy(key)
        for name in filter(str.isidentifier, policy.calls if policy else ()):
            call = calls.setdefault(name, {"wait": "30 days", **by_users})
            call["reads"] = [*call.get("reads", ()), key.name]
    return {"days": 365, "counts": {"users": 10}, "calls": calls}
