"""A run as one HTML page that needs nothing but a browser."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from html import escape
from importlib.metadata import version

from plotly.offline import get_plotlyjs

from splitlab.analysis.check import findings_tally, how_to_step
from splitlab.analysis.run import Run
from splitlab.contracts import contract_for
from splitlab.protocol.network import SETTINGS
from splitlab.units import xlm
from splitlab.views import tables
from splitlab.views.headline import headline
from splitlab.views.lifecycle import lifecycle
from splitlab.views.live import HERE, banner, tag
from splitlab.views.tables import table
from splitlab.views.theme import Figure, to_json

SEVERITY_STYLES = {"error": "bad", "warning": "mixed"}
DRAW = """
for (const chart of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  layout.font = { color: getComputedStyle(chart).color, ...layout.font };
  Plotly.newPlot(chart, data, layout, { displaylogo: false, responsive: true });
}
"""


def report(run: Run) -> str:
    sections = {
        "Summary": tag("p", f"{run.origin}.") + headline(run),
        "Findings": _findings(run),
        "Growth, expiry and placement": chart(lifecycle(run)),
        "Keys": _keys(run),
        "Assumptions": f"<ul>{''.join(tag('li', line) for line in run.assumptions)}</ul>",
        f"Network: {run.network}": _network(run),
        "To reproduce": _reproduction(run),
    }
    return page(run.title, sections)


def chart(figure: Figure) -> str:
    return f'<div class="splitlab-chart" data-figure="{escape(to_json(figure))}"></div>'


def page(title: str, sections: Mapping[str, str]) -> str:
    """HTML under each heading. The page's policy runs only its own scripts, and no request."""
    body = "\n".join(f"{tag('h2', heading)}\n{html}" for heading, html in sections.items())
    policy, scripts = _scripts()
    css = "".join((HERE / name).read_text("utf-8") for name in ("widgets.css", "report.css"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{css}</style>{tables.CSS}
</head>
<body class="splitlab">
{tag("h1", title)}
{body}
{scripts}
</body>
</html>
"""


@cache
def _scripts() -> tuple[str, str]:
    sources = (get_plotlyjs(), DRAW)
    hashes = " ".join(
        f"'sha256-{b64encode(sha256(s.encode()).digest()).decode()}'" for s in sources
    )
    policy = (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:"
    )
    return policy, "".join(f"<script>{source}</script>" for source in sources)


def _findings(run: Run) -> str:
    findings, waived = run.findings, run.waived
    parts = [banner(f"{findings_tally(findings, waived).capitalize()}.", "fine" * findings.empty)]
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
    return tag("p", made) + command + tag("p", how_to_step(run.plan, {}))
