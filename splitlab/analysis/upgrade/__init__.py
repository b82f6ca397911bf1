"""Upgrading a deployed contract: what breaks, what migrating costs, and a rehearsal."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from splitlab.analysis.subjects import Subject, layout_for, replayable_plan
from splitlab.analysis.upgrade import rehearsal
from splitlab.analysis.upgrade.result import Upgrade
from splitlab.errors import InputError
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Table
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.protocol.network import Network, load_network
from splitlab.simulation.model import Model
from splitlab.simulation.settings import take

ENTRIES = 1_000  # of each key, to price a migration


class _Arguments(Table):
    sdk: Annotated[int, Field(ge=20, le=1_000)] | None = None
    entries: Annotated[int, Field(ge=0, le=10**9)] = ENTRIES
    house_rules: bool = False


def diff(
    old: Subject,
    new: Subject,
    /,
    *,
    sdk: int | None = None,
    entries: int = ENTRIES,
    old_variant: str | None = None,
    new_variant: str | None = None,
    network: str | Path | Network = "mainnet",
    house_rules: bool = False,
) -> Upgrade:
    """What new code does with the old code's entries, and the cost of migrating that many.

    `sdk` is the major version of soroban-sdk that builds the new code. With `house_rules`, a
    broken house rule also gives a failing `exit_code`.
    """
    given = take(_Arguments, {"sdk": sdk, "entries": entries, "house_rules": house_rules})
    return Upgrade(
        _fully_read(old, old_variant),
        _fully_read(new, new_variant),
        load_network(network),
        sdk=given.sdk,
        entries=given.entries,
        enforce_house_rules=given.house_rules,
    )


def rehearse(
    old: Subject,
    new: Subject,
    /,
    *,
    sdk: int | None = None,
    old_variant: str | None = None,
    new_variant: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Play the old contract's scenario, and decode every entry that it left as the new code would.

    A deployed model is taken as it stands. With no `sdk`, both ways of decoding are tried.
    """
    sdk = take(_Arguments, {"sdk": sdk}).sdk
    layout = _fully_read(new, new_variant)
    settings |= {"variant": old_variant} if old_variant else {}
    if isinstance(old, Model) and not settings:
        model = old
    else:
        model = replayable_plan(old, settings, rehearse).play().model
    model.layout.require_fully_read()
    sdks = (sdk,) if sdk else (LENIENT_STRUCTS_SDK - 1, LENIENT_STRUCTS_SDK)
    return rehearsal.rehearse(model.env, layout, sdks)


def upgrade(
    model: Model, new: Subject, /, *, variant: str | None = None, sdk: int | None = None
) -> None:
    """Make a model from `sl.deploy` use another layout from now on. Its entries stay."""
    if not isinstance(model, Model):
        raise InputError(f"upgrade takes a model made by sl.deploy first, not {model!r:.60}")
    sdk, layout = take(_Arguments, {"sdk": sdk}).sdk, layout_for(new, variant)
    model.env.upgrade(rehearsal.built_with(layout, sdk) if sdk else layout)


def _fully_read(subject: Subject, variant: str | None) -> Layout:
    layout = layout_for(subject, variant)
    layout.require_fully_read()
    return layout
