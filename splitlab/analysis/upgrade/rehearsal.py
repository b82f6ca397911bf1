"""An upgrade carried out: old entries on the ledger, read by new code."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from splitlab.analysis.upgrade.result import check_sdk
from splitlab.errors import Trap
from splitlab.layout.layout import Layout
from splitlab.ledger.env import Env
from splitlab.ledger.records import Entry


def built_with(layout: Layout, sdk: int) -> Layout:
    check_sdk(sdk)
    return replace(layout, file=layout.file.model_copy(update={"sdk": sdk}))


def rehearse(env: Env, new: Layout, sdks: tuple[int, ...]) -> pd.DataFrame:
    """Upgrade, then have the new code `get` everything that the old code left, by family."""
    assert env.layout
    old, store = env.layout, env.store
    stored = [e for e in store.entries if e.family.name in old.keys and store.exists(e)]
    outcomes: Counter[tuple[str, int, str, str]] = Counter()
    for sdk in sdks:
        env.upgrade(built_with(new, sdk))
        for entry in stored:
            outcomes[entry.family.name, sdk, *_read(env, old, entry)] += 1
    rows = [(*outcome, count) for outcome, count in sorted(outcomes.items())]
    return pd.DataFrame(rows, columns=["key", "sdk", "outcome", "detail", "entries"])


def _read(env: Env, old: Layout, entry: Entry) -> tuple[str, str]:
    name, tier = entry.family.name, entry.family.tier
    candidates = [env.keys[name]] if name in env.keys else env.keys.values()
    readers = (k for k in candidates if k.key.tier == tier and k.key.shape.matches(entry.key))
    if not (reader := next(readers, None)):
        return "absent", "no new key reaches it"
    assert entry.stored and env.layout  # noqa: PT018
    try:
        after = reader.key.type.decode(entry.stored.val, env.layout.file.sdk)
    except Trap as trap:
        return "traps", trap.detail
    before = old.keys[name].type.decode(entry.stored.val, old.file.sdk)
    if isinstance(before, dict) and isinstance(after, dict):
        new = [f"{f} = {value}" for f, value in after.items() if before.get(f, ...) != value]
        dropped = [f"{field} is dropped" for field in before if field not in after]
        return "reads", ", ".join(new + dropped)
    return "reads", "" if before == after else f"{before} as {after}"
