"""A run as one HTML page that needs nothing but a browser."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from splitlab.analysis.assumptions import caveats
from splitlab.analysis.charts import lifecycle
from splitlab.analysis.check import how_to_step
from splitlab.analysis.findings import tally
from splitlab.analysis.headline import headline
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, run_of
from splitlab.files import PAGE, output_path, write_output
from splitlab.protocol.network import SETTINGS
from splitlab.simulation.models import contract_for
from splitlab.units import xlm
from splitlab.views.html import banner, bullets, table, tag
from splitlab.views.page import chart, page

SEVERITY_STYLES = {"error": "bad", "warning": "mixed"}


def report(contract: Subject, path: str | Path, /, **settings: Any) -> Path:
    """Write one HTML page that works offline."""
    target = output_path(path, PAGE)  # refused before the run, rather than after it
    return write_output(target, PAGE, report_page(run_of(contract, settings)))


def report_page(run: Run) -> str:
    sections = {
        "Summary": tag("p", f"{run.origin}.") + headline(run),
        "The fee for one call": run.tables[0].html(),
        "Findings": _findings(run),
        "Growth, expiry and placement": chart(lifecycle(run)),
        "Keys": _keys(run),
        "Assumptions": bullets(run.assumptions),
        f"Network: {run.network}": _network(run),
        "To reproduce": _reproduction(run),
    }
    return page(run.name, sections)


def _findings(run: Run) -> str:
    findings, waived = run.findings, run.waived
    doubts = caveats(run.guesses)
    mood = "fine" if findings.empty and not doubts else ""
    parts = [banner(" ".join([f"{tally(findings, waived).capitalize()}.", *doubts]), mood)]
    findings = findings.assign(evidence=[_with_basis(row) for row in findings.to_dict("records")])
    columns = {"Finding": "name", "Evidence": "", "Fix": "", "In the stepper": "code"}
    for is_aside, some in findings.groupby(findings["severity"] == "info"):
        shown = some[["severity", "id", "evidence", "fix", "step"]].to_numpy()
        html = table({"Severity": SEVERITY_STYLES, **columns}, shown.tolist())
        fold = "<details><summary>For information</summary>{}</details>"
        parts.append(fold.format(html) if is_aside else html)
    if len(waived):
        shown = waived[["id", "evidence", "reason"]].to_numpy()
        parts.append(table({"Waived": "name", "Evidence": "", "Reason": ""}, shown.tolist()))
    return "".join(parts)


def _with_basis(finding: Mapping[Any, Any]) -> str:
    place = f"{finding['place']}: " if finding["place"] else ""
    guessed = f" Guessed: {finding['guessed']}." if finding["guessed"] else ""
    return f"{place}{finding['evidence']}{guessed}"


def _keys(run: Run) -> str:
    families = run.placement.sort_values("bytes", ascending=False, kind="stable")
    keys = run.layout.keys
    rows = (
        (name, tier, count, size, xlm(rent), keys[name].purpose if name in keys else "")
        for name, tier, count, size, rent in families[
            ["name", "tier", "count", "bytes", "rent"]
        ].to_numpy()
    )
    numbers = dict.fromkeys(("Count", "Bytes", "Rent"), "number")
    return table({"Key": "name", "Tier": "", **numbers, "Purpose": ""}, rows)


def _network(run: Run) -> str:
    rows = []
    for setting in SETTINGS:
        source = run.network.sources.get(setting)
        origin = (source.as_of or "", source.ref) if source else ("", "follows the state size")
        rows.append((setting, getattr(run.network, setting), *origin))
    return table({"Setting": "code", "Value": "number", "As of": "code", "Source": ""}, rows)


def _reproduction(run: Run) -> str:
    made = f"Made by splitlab {version('splitlab')}."
    if run.scripted:
        return tag("p", f"{made} Its calls were scripted in Python, so no command repeats them.")
    command = tag("pre", f"{run.plan.command()} --html report.html")
    if run.plan.contract_for is not contract_for:
        made += (
            " Its model was given in Python: pass it to sl.report, with this command's settings."
        )
    return tag("p", made) + command + tag("p", how_to_step(run, {}))
