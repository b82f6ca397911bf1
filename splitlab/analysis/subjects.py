"""What every public function takes: from any subject to its layout, its plan or its run."""

import sys
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from inspect import isfunction, signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, Union

import pandas as pd

from splitlab.analysis import frames
from splitlab.analysis.run import Run
from splitlab.analysis.saved import read_saved
from splitlab.errors import InputError, UnknownName, unknown
from splitlab.importers.designs import design_for as design_for
from splitlab.layout.design import Design
from splitlab.layout.layout import Layout
from splitlab.simulation.model import Model
from splitlab.simulation.models import BUILT_IN, contract_for
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import Contract
from splitlab.simulation.settings import flattened

if TYPE_CHECKING:
    from splitlab.engine.host import Host

# A built-in's name; the path of a layout, a saved design, Rust source or a scenario file; a
# scenario function; or what was made from one of those.
Subject: TypeAlias = Union[str, Path, Callable[..., Any], Design, Layout, Plan, Run, Model, "Host"]

DEPLOYMENT_CALLS = 2  # the upload and the deployment


def simulate(contract: Subject, /, **settings: Any) -> Run:
    """Play one scenario on an exact ledger. docs/settings.md lists the settings."""
    return Run.of(plan_for(contract, **settings))


def deploy(contract: Subject, /, **settings: Any) -> Any:
    """A freshly deployed model, to call by hand; `sl.record` or `sl.step` shows what happened."""
    plan = plan_for(contract, **settings)
    if plan.is_compiled:
        raise InputError("to call a compiled contract by hand, use sl.Host().deploy(...)")
    model = plan.deploy()
    model.deployed_from = plan
    return model


def record(model: "Model | Host") -> Run:
    """The run so far of a model from `sl.deploy`, or of an `sl.Host`."""
    if _is_host(model):
        return Run.of(plan_for(model))
    return Run(_deployed_plan(model), model.env.trace(), scripted=True)


def keys(contract: Subject, /, **settings: Any) -> pd.DataFrame:
    """A layout's keys, with their tiers, types, TTL policies and purposes."""
    return frames.keys(plan_for(contract, **settings).layout)


def layout_for(subject: Subject, variant: str | None = None) -> Layout:
    """A subject's layout, in another variant if one is named. It needs no workload."""
    if isinstance(subject, str | PathLike) and not (_is_script(subject) or read_saved(subject)):
        subject = design_for(subject)
    if isinstance(subject, Design):
        return subject.layout(variant)
    if isinstance(subject, Layout | Model) and not variant:
        return subject if isinstance(subject, Layout) else subject.layout
    plan = plan_for(subject, **({"variant": variant} if variant else {}))
    if plan.is_compiled:
        raise InputError(
            "a compiled contract's run shows only the keys that it used, so give its layout or"
            " Rust source here. To rehearse an upgrade, make it in the scenario"
        )
    return subject.layout if isinstance(subject, Run) and not variant else plan.layout


def plan_for(subject: Subject, /, **settings: Any) -> Plan:
    """The subject's own plan, with these settings changed. `model` replaces what runs on it."""
    model, changes = settings.pop("model", None), flattened(settings)
    if model is not None and not isinstance(model, Contract):
        raise InputError(f"model: give an sl.Contract, which only Python can, not {model!r:.60}")
    chooser = partial(_given, model) if model else contract_for
    match subject:
        case Plan() if model:
            return Plan(subject.design, chooser, subject.settings | changes)
        case Plan():
            return subject.but(changes) if changes else subject
        case Run():
            return plan_for(subject.plan, model=model, **changes)
        case Model():
            return plan_for(_deployed_plan(subject), model=model, **changes)
        case Layout():
            return Plan(Design.of(subject), chooser, changes)
        case Design():
            return Plan(subject, chooser, changes)
        case str() | PathLike() if not _is_script(subject):
            source, saved = read_saved(subject) or (subject, {})
            inherited = saved.keys() - changes.keys()
            return Plan(design_for(source), chooser, saved | changes, inherited)
    if isinstance(subject, str | PathLike) or isfunction(subject) or _is_host(subject):
        return _compiled_plan(subject, model, changes)
    raise InputError(
        f"a contract is one of {', '.join(BUILT_IN)}, a path, a scenario function, a layout, a"
        f" plan, a run, a host or a deployed model, not {subject!r:.60}"
    )


def _compiled_plan(subject: Any, model: Contract | None, settings: dict[str, Any]) -> Plan:
    from splitlab.engine.script import ByHand, Script, load_script  # slow to import

    if model:
        raise InputError("model: a compiled contract runs its own code")
    if _is_host(subject):
        return ByHand(subject).plan({"network": subject.network} | settings)
    script = Script(subject) if isfunction(subject) else load_script(subject)
    return script.plan(settings)


def _is_script(source: str | PathLike[str]) -> bool:
    suffix = Path(source).suffix.lower()
    if suffix == ".wasm":
        raise InputError(
            f"{source}: Wasm needs calls to run. Give a .py file with a function"
            " `lifecycle(host)` that deploys and calls it; docs/host.md shows one"
        )
    return suffix == ".py"


def _is_host(subject: object) -> TypeGuard["Host"]:
    """Whoever has a host has imported its module, so nobody else pays for that import."""
    module = sys.modules.get("splitlab.engine.host")
    return module is not None and isinstance(subject, module.Host)


def run_of(subject: Subject, settings: Mapping[str, Any], *, keep_values: bool = False) -> Run:
    """The calls that were already made, or else a new run. A run is not played again unchanged.

    With `keep_values`, a new run need not be played a second time to show its values.
    """
    if isinstance(subject, Run | Model) and not settings:
        return subject if isinstance(subject, Run) else record(subject)
    plan = replayable_plan(subject, settings)
    return Run(plan, plan.play(keep_values=True).trace) if keep_values else Run.of(plan)


def replayable_plan(
    subject: Subject, settings: Mapping[str, Any], *askers: Callable[..., Any]
) -> Plan:
    """For work that plays the calls again, which cannot be done with calls made by hand.

    A misspelt setting is also compared with the parameters of the functions that ask.
    """
    was_called = isinstance(subject, Model) and len(subject.env.store.calls) > DEPLOYMENT_CALLS
    if was_called or (isinstance(subject, Run) and subject.scripted):
        raise InputError(
            "a scripted run cannot be played again; describe its calls as a scenario or a workload"
        )
    try:
        return plan_for(subject, **settings)
    except UnknownName as error:
        own = [name for asker in askers for name in signature(asker).parameters]
        if error.what == "setting" and get_close_matches(str(error.name), own, cutoff=0.8):
            raise unknown("setting", error.name, own) from None
        raise


def _deployed_plan(model: object) -> Plan:
    if not (isinstance(model, Model) and isinstance(model.deployed_from, Plan)):
        raise InputError(f"expected a model made by sl.deploy, not {model!r:.60}")
    return model.deployed_from


def _given(contract: Contract, layout: Layout) -> Contract:
    """The user's own model, whatever the layout. Unlike a lambda, it can go to another process."""
    return contract
