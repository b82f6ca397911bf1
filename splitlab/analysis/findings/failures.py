"""Which finding accounts for each failed call, and the rule for those that no other covers."""

from collections.abc import Iterator

from splitlab.analysis.findings import extensions, size
from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import Finding
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.analysis.troubles import failure_sentence
from splitlab.ledger.records import Call


def causes(run: Evidence) -> dict[int, tuple[str, str]]:
    """For each call that fails unexpectedly, the rule and key of the finding that reports it."""
    found = {}
    for call in (call for call in run.trace.calls if call.error):
        if call.error in LIMIT_ERRORS:
            found[call.index] = "limit-reached", size.at_fault(run, call, call.error)
        elif call.index in run.spans.failures:
            span = run.spans.failures[call.index]
            found[call.index] = "data-lost", run.entry_of(span).family.name
        elif family := extensions.trapping_family(run, call):
            found[call.index] = "extension-traps", family
        elif call.error not in run.expected_errors:
            found[call.index] = "call-fails", call.name
    return found


def unexplained_failures(run: Evidence) -> Iterator[Finding]:
    failed: dict[str, list[Call]] = {}
    for index, (rule, name) in causes(run).items():
        if rule == "call-fails":
            failed.setdefault(name, []).append(run.trace.calls[index])
    for name, calls in failed.items():
        in_all = f" {len(calls):,} calls of it fail in all." if calls[1:] else ""
        evidence = failure_sentence(run.trace, calls[0]) + in_all
        yield Finding("call-fails", name, evidence, calls[0].index)
