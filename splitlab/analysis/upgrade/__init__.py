"""Upgrading a deployed contract: what breaks, what migrating costs, and a rehearsal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from splitlab.analysis.subjects import Subject, design_for, plan_for
from splitlab.analysis.upgrade import rehearsal
from splitlab.analysis.upgrade.result import ENTRIES, Diff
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
        from splitlab.analysis.upgrade.charts import effects

        return effects(self)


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


def _layout(subject: Subject | Layout, variant: str | None) -> Layout:
    if isinstance(subject, Layout):
        return subject
    if isinstance(subject, str | Path):
        subject = design_for(subject)
    if isinstance(subject, Design):
        return subject.layout(variant)
    return plan_for(subject, variant=variant).layout if variant else subject.layout
