"""The rules, and what a rule reports when it fires."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")  # worst first


class Rule(NamedTuple):
    severity: Severity
    fix: str


RULES = {
    "limit-reached": Rule(
        "error",
        "Give each item that piles up a persistent entry of its own, or use pages. Split a call"
        " that does too much into batches.",
    ),
    "data-lost": Rule(
        "error",
        "Keep it in persistent storage, or extend it when written for as long as it is needed.",
    ),
    "key-collision": Rule(
        "error", "Rename one variant, or wrap each enum in a variant of one outer enum."
    ),
    "extension-traps": Rule(
        "error",
        "Keep threshold at or below extend_to, keep extend_to below the network's max_entry_ttl,"
        " and extend only entries that exist.",
    ),
    "ttl-as-deadline": Rule(
        "error", "Store the deadline in the value, and compare it with the clock on every read."
    ),
    "unbounded-growth": Rule(
        "warning",
        "Give each item a persistent entry of its own, or use a key with a page argument. If the"
        " contract caps it, waive this and name the cap.",
    ),
    "limit-near": Rule("warning", "Cap the input, or split the entry or the call before it fails."),
    "thin-margin": Rule(
        "warning", "Extend it well past the time that it is needed, or count that time in ledgers."
    ),
    "never-extended": Rule(
        "warning",
        "Extend it in the calls that use it or from outside, or accept that a caller restores it.",
    ),
    "extension-never-fires": Rule(
        "warning", "Raise threshold, and extend_to with it, above the TTL left when the call comes."
    ),
    "extension-every-call": Rule("warning", "Set threshold at least a day below extend_to."),
    "one-payer": Rule(
        "warning",
        "Have an operator extend shared entries from outside, or narrow the gap between threshold"
        " and extend_to so that callers share the rent.",
    ),
    "restored-in-use": Rule(
        "info",
        "Restoring may be the cheapest plan. Otherwise raise threshold and extend_to to cover the"
        " longest gap between calls.",
    ),
    "never-removed": Rule(
        "info",
        "Archived entries cost nothing. Temporary storage halves the rent of what is needed only"
        " for a while.",
    ),
}


class Finding(NamedTuple):
    rule: str
    key: str  # a family, or for a limit on a whole transaction, the call's name
    evidence: str
    call: int | None = None  # the one to open in the stepper
    ledger: int | None = None  # if not that call's
    cost: int | None = None  # stroops
    severity: Severity | None = None  # if not the rule's
