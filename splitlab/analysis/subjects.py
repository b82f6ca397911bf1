"""From a contract's name and settings to a plan, a run, or a deployed model to script."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from pydantic import BaseModel

from splitlab.analysis import frames
from splitlab.analysis.run import Run
from splitlab.errors import InputError, unknown
from splitlab.layout.design import Design, load_design
from splitlab.layout.layout import Layout
from splitlab.simulation.model import Model
from splitlab.simulation.models import BUILT_IN, contract_for
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import Contract

# A built-in's name, a layout file, Rust source, or something already made from one of them.
Subject: TypeAlias = str | Path | Design | Plan | Run


def design_for(source: str | Path) -> Design:
    path = Path(source)
    is_built_in = str(source).lower() in BUILT_IN
    if (
        path.suffix.lower() == ".rs"
        or path.name == "Cargo.toml"
        or (path.is_dir() and not is_built_in)
    ):
        from splitlab.importers.rust import design_from_source

        return design_from_source(path)
    return load_design(source)


def plan_for(subject: Subject, /, *, model: Contract | None = None, **settings: Any) -> Plan:
    """A mapping sets dotted names: `tier={"Stream": "temporary"}` is `tier.Stream=temporary`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        is_many = isinstance(value, Mapping)
        flat |= {f"{name}.{key}": each for key, each in value.items()} if is_many else {name: value}
    if isinstance(subject, Run):
        subject = subject.plan
    if isinstance(subject, Plan):
        return subject.but(flat) if flat else subject
    design = subject if isinstance(subject, Design) else design_for(subject)
    return Plan(design, _Given(model) if model else contract_for, flat)


def simulate(contract: Subject, /, **settings: Any) -> Run:
    """Play one scenario on an exact ledger. docs/settings.md lists the settings."""
    return Run.of(plan_for(contract, **settings))


def run_of(contract: Subject, settings: dict[str, Any]) -> Run:
    """A run that is given unchanged is not played again."""
    if isinstance(contract, Run) and not settings:
        return contract
    return Run.of(plan_for(contract, **settings))


def deploy(contract: Subject, /, **settings: Any) -> Any:
    """A freshly deployed model, to call by hand; `sl.record` or `sl.step` shows what happened."""
    plan = plan_for(contract, **settings)
    model = plan.deploy()
    model.deployed_from = plan
    return model


def record(model: Model) -> Run:
    """The run so far of a model from `sl.deploy`."""
    if not isinstance(model, Model) or model.deployed_from is None:
        raise InputError("record takes a model made by sl.deploy")
    return Run(model.deployed_from, model.env.trace(), scripted=True)


def keys(contract: Subject, /, **settings: Any) -> pd.DataFrame:
    """A layout's keys, with their tiers, types, TTL policies and purposes."""
    return frames.keys(plan_for(contract, **settings).layout)


class _Given:
    """The user's own model, whatever the layout. Unlike a lambda, it can go to another process."""

    def __init__(self, contract: Contract) -> None:
        self.contract = contract

    def __call__(self, layout: Layout) -> Contract:
        return self.contract


def replayable_plan(contract: Subject, settings: Mapping[str, Any], *own: type[BaseModel]) -> Plan:
    """`own` are the tables of names that the function has taken, to suggest for a misspelling."""
    if isinstance(contract, Run) and contract.scripted:
        raise InputError(
            "a scripted run cannot be played again; describe its calls as a scenario or a workload"
        )
    try:
        return plan_for(contract, **settings)
    except InputError as error:
        names = [name for table in own for name in table.model_fields]
        for name in settings:
            if str(error).startswith(f"unknown setting {name!r}") and get_close_matches(
                name, names, cutoff=0.8
            ):
                raise unknown("setting", name, names) from None
        raise
