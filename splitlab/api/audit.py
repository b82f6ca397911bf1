"""Checking a design, checking an upgrade, and writing a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from splitlab.analysis.baseline import Baseline
from splitlab.analysis.check import TOLERANCE, Check
from splitlab.analysis.run import Run
from splitlab.analysis.upgrade import rehearsal
from splitlab.analysis.upgrade.diff import ENTRIES, Diff
from splitlab.api.runs import Subject, design_for, plan_for, run_of
from splitlab.errors import InputError
from splitlab.files import writable, write_text
from splitlab.layout.design import Design
from splitlab.layout.layout import Layout
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.protocol.network import Network, load_network
from splitlab.simulation.model import Model

if TYPE_CHECKING:
    from splitlab.views.live import Picture


class Upgrade(Diff):
    def picture(self) -> "Picture":
        """Each change's effect, under each SDK."""
        from splitlab.views.verdicts import effects

        return effects(self)


def check(
    contract: Subject,
    /,
    *,
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    tolerance: float = TOLERANCE,
    fail_on: str = "warning",
    all_scenarios: bool = False,
    **settings: Any,
) -> Check:
    """A design's findings, or what has moved since a baseline, within a percentage."""
    if update_baseline and not baseline:
        raise InputError("name the file to update, with --baseline FILE")
    recorded = Baseline.read(Path(baseline)) if baseline and not update_baseline else None
    if all_scenarios:
        plan = plan_for(contract, **settings)
        runs = [Run.of(plan.but({"scenario": name})) for name in plan.scenarios]
    else:
        runs = [run_of(contract, settings)]
    if not (baseline and update_baseline):
        return Check(runs, recorded, tolerance, fail_on)
    checked = Check(runs, Baseline.of(runs), tolerance, fail_on)
    checked.now.write(writable(baseline))
    return checked


def diff(
    old: Subject | Layout,
    new: Subject | Layout,
    /,
    *,
    sdk: int | None = None,
    entries: int = ENTRIES,
    old_variant: str | None = None,
    new_variant: str | None = None,
    network: str | Path | Network = "mainnet",
) -> Upgrade:
    """What new code makes of the old code's entries, and the cost of migrating that many."""
    layouts = _layout(old, old_variant), _layout(new, new_variant)
    return Upgrade(*layouts, load_network(network), sdk=sdk, entries=entries)


def rehearse(
    old: Subject,
    new: Subject | Layout,
    /,
    *,
    sdk: int | None = None,
    old_variant: str | None = None,
    new_variant: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Play the old contract's scenario, upgrade, and read what it left with the new code."""
    if old_variant:
        settings["variant"] = old_variant
    env = plan_for(old, **settings).play().model.env
    sdks = (LENIENT_STRUCTS_SDK - 1, LENIENT_STRUCTS_SDK) if sdk is None else (sdk,)
    return rehearsal.rehearse(env, _layout(new, new_variant), sdks)


def upgrade(
    model: Model, new: Subject | Layout, /, *, variant: str | None = None, sdk: int | None = None
) -> None:
    """Have a model from `sl.deploy` read and write by another layout. Its entries stay."""
    layout = _layout(new, variant)
    model.env.upgrade(layout if sdk is None else rehearsal.built_with(layout, sdk))


def report(contract: Subject, path: str | Path, /, **settings: Any) -> Path:
    """Write one HTML page that works offline."""
    from splitlab.views.report import report as page  # charts are slow to import

    target = writable(path)
    write_text(target, page(run_of(contract, settings)))
    return target


def _layout(subject: Subject | Layout, variant: str | None) -> Layout:
    if isinstance(subject, Layout):
        return subject
    if isinstance(subject, str | Path):
        subject = design_for(subject)
    if isinstance(subject, Design):
        return subject.layout(variant)
    return plan_for(subject, variant=variant).layout if variant else subject.layout
