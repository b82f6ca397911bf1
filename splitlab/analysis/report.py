"""A run as a report to hand in: verdict and findings, then costs, charts, keys and assumptions."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from splitlab.analysis.assumptions import caveats
from splitlab.analysis.charts import ROWS_ON_A_PAGE
from splitlab.analysis.charts.expiry import expiry_chart
from splitlab.analysis.charts.growth import growth_chart
from splitlab.analysis.charts.placement import placement_chart
from splitlab.analysis.check import TOLERANCE, Check, simulate_call
from splitlab.analysis.findings import tally
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, run_of
from splitlab.analysis.summary import NO_TROUBLE
from splitlab.files import PAGE, output_path, write_output
from splitlab.protocol.fees import Fees
from splitlab.protocol.network import SETTINGS
from splitlab.units import counted, day_number, xlm, xlm_amount
from splitlab.views.html import banner, bullets, table, tag
from splitlab.views.page import chart, page

CHART_WIDTH = 700  # pixels: about what A4 and Letter leave, so that text prints at its own size
MOST_PAYERS = 25
BASES = {
    "known": "The source shows it, at {place}.",
    "stated": "It holds for this run's calls and settings.",
    "guessed": "It rests on a guess ({guessed}), so it is only information.",
}

FindingRow = Mapping[Any, Any]  # of `run.findings`


def report(contract: Subject, path: str | Path, /, **settings: Any) -> Path:
    """Write one HTML page that works offline and prints whole."""
    target = output_path(path, PAGE)  # refused before the run, rather than after it
    return write_output(target, PAGE, report_page(run_of(contract, settings)))


def report_page(run: Run) -> str:
    figures = growth_chart(run), expiry_chart(run, rows=ROWS_ON_A_PAGE), placement_chart(run)
    sections = {
        "Verdict": _verdict(run),
        "Findings": _findings(run),
        "Costs": _costs(run),
        "Charts": "".join(chart(figure, CHART_WIDTH) for figure in figures),
        "Keys": _keys(run),
        "Assumptions": bullets(run.assumptions),
        "To reproduce": _reproduction(run),
        f"Network settings: {run.network}": _network(run),
    }
    story = "" if run.scripted else run.plan.scenario.description
    about = " ".join(dict.fromkeys((run.layout.file.description, story)))
    lead = tag("p", f"{run.origin}.", "aside") + tag("p", about)
    return page(f"Storage report: {run.layout.title}", sections, lead)


def title_of(finding: FindingRow) -> str:
    return f"{_rule_in_words(finding['rule'])}: {finding['key']}"


def basis_of(finding: FindingRow) -> str:
    return BASES[finding["basis"]].format_map(finding)


def step_call(finding: FindingRow) -> str:
    return f"sl.step(run, at={finding['id']!r})"


def python_for(run: Run) -> str:
    """The line that makes `run` again."""
    if run.scripted:
        return "run = sl.record(model)  # the model, after the same calls"
    line, source = f"run = {simulate_call(run, {})}", run.plan.design.source
    if _has_command(run):
        return line
    if run.plan.is_compiled:  # a function or a host, which only Python can name
        return line.replace(repr(source), source.strip("<>"), 1)
    return f"{line}  # with the model= that was given"


def _has_command(run: Run) -> bool:
    plan = run.plan
    if plan.is_compiled:
        return not plan.design.source.startswith("<")
    return not run.scripted and plan.is_repeatable


def _rule_in_words(rule: str) -> str:
    return rule.replace("-", " ").capitalize().replace("Ttl", "TTL")


def _verdict(run: Run) -> str:
    check, summary = Check([run], None, TOLERANCE, "warning"), run.summary
    verdict = check.verdict
    if run.layout.file.unread:
        verdict = (
            f"No verdict, as some storage could not be read: {tally(run.findings, run.waived)}."
        )
    has_doubts = run.layout.file.unread or check.not_established or run.unexpected_failures
    mood = "error" if not check.passed else "" if has_doubts else "fine"
    size = (
        f"After {counted(summary.calls, 'call')} in {day_number(summary.days)} days it holds"
        f" {counted(summary.entries, 'entry', 'entries')} of {summary.bytes:,} B in all,"
        f" {summary.archived_entries:,} of them archived."
    )
    facts = [
        *caveats(run.guesses),
        *run.what_ifs,
        *(f"Not established: {question}." for question in check.not_established),
        *(trouble.overall for trouble in summary.troubles),
        *([] if summary.troubles else [NO_TROUBLE]),
        size,
        f"The calls pay {xlm(summary.fee)}: {summary.fees}.",
        f"This assumes {', '.join(run.main_assumptions)}; every assumption is listed below.",
    ]
    scope = "It covers storage in this one run, and any error or warning fails it."
    return banner(verdict, f"verdict {mood}") + tag("p", scope, "aside") + bullets(facts)


def _findings(run: Run) -> str:
    rows = run.findings.to_dict("records")
    serious = [row for row in rows if row["severity"] != "info"]
    parts = [_finding(number, row) for number, row in enumerate(serious, 1)]
    parts += [] if serious else [tag("p", "There is no error or warning.")]
    alike = itemgetter("rule", "fix")
    notes = sorted((row for row in rows if row["severity"] == "info"), key=alike)
    parts += [_information(list(group)) for _, group in groupby(notes, alike)]
    return "".join([*parts, *map(_waived, run.waived.to_dict("records"))])


def _finding(number: int, row: FindingRow) -> str:
    heading = f"{number}. {row['severity'].capitalize()}. {title_of(row)}"
    see = tag("code", step_call(row) if row["step"] else row["id"])
    aside = f'<p class="aside">{tag("span", basis_of(row))} {see}</p>'
    return _section(
        row["severity"], heading, tag("p", row["evidence"]), _led("Fix", row["fix"]), aside
    )


def _waived(row: FindingRow) -> str:
    reason = _led("The layout's reason", row["reason"])
    return _section("waived", f"Waived. {title_of(row)}", tag("p", row["evidence"]), reason)


def _information(rows: Sequence[FindingRow]) -> str:
    """Findings that share a rule and a fix, which is then said once."""
    heading = f"For information. {_rule_in_words(rows[0]['rule'])}: {counted(len(rows), 'key')}"
    told = (
        (row["key"], row["evidence"] + ("" if row["basis"] == "stated" else f" {basis_of(row)}"))
        for row in rows
    )
    listing = table({"Key": "name", "What happens": "words"}, told)
    return _section("info", heading, _led("Fix", rows[0]["fix"]), listing)


def _section(kind: str, heading: str, *parts: str) -> str:
    return f'<section class="finding {kind}">{tag("h3", heading)}{"".join(parts)}</section>'


def _led(lead: str, words: str) -> str:
    return f"<p>{tag('b', f'{lead}.')} {tag('span', words)}</p>"


def _costs(run: Run) -> str:
    paid = run.payers.reindex(columns=Fees._fields, fill_value=0).to_numpy().tolist()
    payers = {name: Fees(*fees) for name, fees in zip(run.payers["caller"], paid, strict=True)}
    names, whole = list(payers), run.summary.fees
    rows = [(name, payers[name]) for name in names[:MOST_PAYERS]]
    if others := names[MOST_PAYERS:]:
        rows.append((counted(len(others), "other"), Fees.sum(payers[name] for name in others)))
    heads = [f"{part.capitalize()} (XLM)" for part in (*whole.parts, "in all")]
    cells = (
        (
            name,
            *(xlm_amount(fees.parts.get(part, 0)) for part in whole.parts),
            xlm_amount(fees.total),
        )
        for name, fees in [*rows, ("Everyone", whole)]
    )
    functions = run.tables[0]
    return "".join(
        [
            tag("h3", "By entry point: the fee for one call"),
            functions.html(len(functions.frame)),
            tag("h3", "By payer: the whole run"),
            table({"Payer": "name"} | dict.fromkeys(heads, "number"), cells),
        ]
    )


def _keys(run: Run) -> str:
    families = run.placement.sort_values("bytes", ascending=False, kind="stable")
    keys, rows = run.layout.keys, []
    for name, tier, count, size, rent in families[
        ["name", "tier", "count", "bytes", "rent"]
    ].to_numpy():
        purpose = keys[name].purpose if name in keys else ""
        policy = run.layout.policy(keys[name]) if name in keys else None
        ttls = (
            [day_number(run.network.days(n)) for n in (policy.threshold, policy.extend_to)]
            if policy
            else ["", ""]
        )
        rows.append((f"{name}\n{purpose}", tier, count, size, xlm_amount(rent), *ttls))
    heads = ("Count", "Bytes", "Rent (XLM)", "Threshold (days)", "Extend to (days)")
    note = "Counts and bytes are at the end of the run, and rent is for all of it."
    columns = {"Key, and its purpose": "words titled", "Tier": ""} | dict.fromkeys(heads, "number")
    return tag("p", note, "aside") + table(columns, rows)


def _network(run: Run) -> str:
    """Many settings share a source, so the sources are numbered and given once."""
    numbers: dict[str, int] = {}
    rows = []
    for setting in SETTINGS:
        source = run.network.sources.get(setting)
        ref = source.ref if source else "Follows the size of the network's state."
        number = numbers.setdefault(ref, len(numbers) + 1)
        rows.append(
            (setting, getattr(run.network, setting), (source and source.as_of) or "", number)
        )
    columns = {"Setting": "code", "Value": "number", "As of": "brief", "Source": "number"}
    return table(columns, rows) + f"<ol>{''.join(tag('li', ref) for ref in numbers)}</ol>"


def _reproduction(run: Run) -> str:
    made = f"Made by splitlab {version('splitlab')}."
    python = tag("pre", "\n".join(["import splitlab as sl", python_for(run), "sl.step(run)"]))
    if not _has_command(run):
        return tag("p", f"{made} It was set up in Python, so no command repeats it.") + python
    command = tag("pre", f"{run.plan.command()} --html report.html")
    return tag("p", made) + command + tag("p", "In a notebook, to open a finding:") + python
