"""Faults in a design, each with the call that shows it. docs/findings.md lists the rules."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import Any

import pandas as pd

from splitlab.analysis.findings import collisions, expiry, extensions, failures, size, source
from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import RULES, SEVERITIES, Finding
from splitlab.errors import InputError, choose, unknown
from splitlab.layout.design import Design
from splitlab.layout.layout import RESERVED, Layout
from splitlab.units import counted

# Every source of findings is listed here. Each takes the `Evidence`, and yields `Finding`s.
CHECKS = (
    source.shown_by_source,
    size.limits,
    size.unbounded_growth,
    expiry.data_lost,
    expiry.path_changed,
    failures.unexplained_failures,
    expiry.ttl_as_deadline,
    expiry.archival,
    expiry.never_removed,
    extensions.extension_traps,
    extensions.extension_never_fires,
    extensions.extension_every_call,
    extensions.one_payer,
    collisions.key_collisions,
)
COLUMNS = {
    **dict.fromkeys(("id", "severity", "rule", "key"), "str"),
    "call": "Int64",
    "day": "float64",
    "cost": "Int64",
    **dict.fromkeys(("evidence", "fix", "step", "basis", "guessed", "place", "reason"), "str"),
}
# Each of these already says why one caller gets the whole bill for the code.
CAUSES_OF_CODE_RENT = [
    f"{rule}:Instance"
    for rule in ("never-extended", "extension-never-fires", "restored-in-use", "ttl-too-long")
]

Waivers = Mapping[tuple[str, str | None], str]


def findings(run: Evidence, design: Design) -> pd.DataFrame:
    """Worst first, one for each rule and key. `reason` is the layout's, if it waives one."""
    waivers, order = _waivers(run.layout, design), list(RULES)
    found = [finding for check in CHECKS for finding in check(run)]
    # Of several with one id and severity, the one kept has a place, or else the highest cost.
    found.sort(key=lambda finding: (not finding.place, -(finding.cost or 0)))
    rows = [_row(run, finding, waivers) for finding in found]
    ranks = {row["id"]: row["rank"] for row in rows if row["rank"]}
    rows.sort(key=lambda r: (order.index(r["rule"]), ranks.get(r["id"], (inf,)), r["key"]))
    rows.sort(key=lambda r: SEVERITIES.index(r["severity"]))
    frame = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    if frame["id"].isin(CAUSES_OF_CODE_RENT).any():
        frame = frame[frame["id"] != "one-payer:Code"]
    return frame.drop_duplicates("id", ignore_index=True)


def tally(findings: pd.DataFrame, waived: pd.DataFrame) -> str:
    """Such as "1 error, 2 warnings, 3 for information, 1 waived"."""
    parts = [
        f"{count:,} for information" if severity == "info" else counted(count, severity)
        for severity, count in Counter(findings["severity"]).items()
    ]
    also = [f"{len(waived):,} waived"] if len(waived) else []
    return ", ".join((parts or ["no findings"]) + also)


def _row(run: Evidence, finding: Finding, waivers: Waivers) -> dict[str, Any]:
    rule, call = RULES[finding.rule], finding.call
    ledger = finding.ledger or (None if call is None else run.trace.calls[call].ledger)
    premises = rule.rests_on if finding.rests_on is None else finding.rests_on
    guessed = [] if finding.place else run.guesses.among(premises, finding.key)
    return finding._asdict() | {
        "id": f"{finding.rule}:{finding.key}",
        "severity": "info" if guessed else finding.severity or rule.severity,
        "day": None if ledger is None else float(run.trace.day(ledger)),
        "fix": finding.fix or rule.fix,
        "step": "" if call is None else f"sl.step(run, at={call})",
        "basis": "guessed" if guessed else "known" if finding.place else "stated",
        "guessed": ", ".join(guessed),
        "reason": waivers.get((finding.rule, finding.key)) or waivers.get((finding.rule, None), ""),
    }


def _waivers(layout: Layout, design: Design) -> Waivers:
    """A misspelt waiver is refused, since it would look as if it were in force."""
    try:
        for waiver in layout.file.waivers:
            choose("rule", waiver.rule, RULES)
            may_name_a_call = waiver.rule in ("limit-reached", "limit-near", "call-fails")
            if not may_name_a_call and waiver.key not in (None, *RESERVED, *layout.keys):
                known = [name for each in design.variants for name in design.layout(each).keys]
                if waiver.key not in known:
                    raise unknown("key", waiver.key, [*known, "Instance", "Code"])
            if not waiver.reason.strip():
                raise InputError(f"{waiver.rule} needs a reason")
    except InputError as error:
        raise InputError(f"{design.source}: waivers: {error}") from None
    return {(waiver.rule, waiver.key): waiver.reason for waiver in layout.file.waivers}
