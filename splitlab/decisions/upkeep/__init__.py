"""What it costs to keep entries alive."""

from typing import Any

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.upkeep.result import KeepAlive, Upkeep
from splitlab.simulation.plan import Plan
from splitlab.simulation.settings import IN_LEDGERS, as_number, take


def keep_alive(
    contract: Subject,
    /,
    *,
    keep_days: float = 365,
    use_every_days: float = 30,
    keeper_every_days: float = 90,
    margin_days: float = 7,
    threshold: int | None = None,
    extend_to: int | None = None,
    **settings: Any,
) -> KeepAlive:
    """Price extending on access, a keeper, and restoring on demand, for what a run leaves.

    Entries are kept for `keep_days`, and a use or a visit may be `margin_days` late. `threshold`
    and `extend_to` apply to extending on access, and to the run if its design extends at all. The
    other keywords are a run's settings.
    """
    plan = replayable_plan(contract, settings, keep_alive)
    ttls = {name: plan.settings.get(name) for name in IN_LEDGERS}
    for name, given in zip(IN_LEDGERS, (threshold, extend_to), strict=True):
        if given is not None:
            ttls[name] = as_number(name, given, plan.network.ledger_seconds)
    periods = {
        "keep_days": keep_days,
        "use_every_days": use_every_days,
        "keeper_every_days": keeper_every_days,
        "margin_days": margin_days,
    }
    upkeep = take(Upkeep, periods | ttls)
    tuned = Plan(plan.design, plan.contract_for, plan.settings | ttls, inherited=IN_LEDGERS)
    return KeepAlive(tuned, upkeep)
