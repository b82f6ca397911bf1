"""Simulate a Soroban contract's storage: size, rent, expiry and limits."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts quickly.
_EXPORTS = {
    "analysis.run": ["Run"],
    "analysis.subjects": ["simulate", "deploy", "record", "keys"],
    "dashboard": ["explore", "show"],
    "stepper": ["step"],
    "decisions.risk": ["risk"],
    "decisions.advice": ["advise"],
    "decisions.upkeep": ["keep_alive"],
    "decisions.capacity": ["capacity"],
    "decisions.compare": ["compare", "sweep", "show_sweep"],
    "analysis.check": ["check"],
    "analysis.report": ["report"],
    "analysis.upgrade": ["diff", "rehearse", "upgrade"],
    "api.claims": ["claims"],
    "api.source": ["import_source"],
    "api.state": ["inspect", "read_wasm", "fetch_network", "fetch_contract"],
    "errors": ["InputError", "Trap"],
    "layout.values": ["Address", "Vec", "account", "contract"],
    "layout.scvals": ["address"],
    "ledger.env": ["Env"],
    "protocol.network": ["Network", "load_network"],
    "simulation.model": ["Model", "entry_point", "require"],
    "simulation.scenario": ["Contract", "Parameters", "Scenario", "Wait", "slider"],
    "units": ["DAY", "HOUR", "XLM", "xlm"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
