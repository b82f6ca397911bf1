"""The rules, and what a rule reports when it fires."""

from typing import Literal, NamedTuple

from splitlab.analysis.guesses import Premises

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")  # worst first

SIZES: Premises = ("schedule", "type")
TIMING: Premises = ("schedule", "ttl")
NEEDS: Premises = ("schedule", "ttl", "needed", "role")


class Rule(NamedTuple):
    severity: Severity
    rests_on: Premises  # if one of these is guessed, the finding is only information
    fix: str


RULES = {
    "limit-reached": Rule(
        "error",
        SIZES,
        "Give each item that piles up a persistent entry of its own, or use pages. Split a call"
        " that does too much into batches.",
    ),
    "data-lost": Rule(
        "error",
        NEEDS,
        "Keep it in persistent storage, or extend it when written for as long as it is needed.",
    ),
    "call-fails": Rule(
        "error",
        ("schedule",),
        "Correct the calls or their order. If this one is meant to fail, waive it, or list its"
        " error in the scenario's expected_errors, or in host.expect for a compiled contract.",
    ),
    "key-collision": Rule(
        "error",
        ("type",),
        "Give each value a variant of its own, with a name that no other key enum uses.",
    ),
    "extension-traps": Rule(
        "error",
        TIMING,
        "Keep threshold at or below extend_to, keep extend_to below the network's max_entry_ttl,"
        " and extend only entries that exist.",
    ),
    "wrong-tier": Rule(
        "error", (), "Read, write, extend and remove a key in one and the same tier."
    ),
    "never-written": Rule(
        "error", (), "Write it in the constructor or a setter, or read it with a default."
    ),
    "key-traps": Rule("error", (), "Put `muxed.address()` in the key, and the id only in events."),
    "ttl-as-deadline": Rule(
        "error", (), "Store the deadline in the value, and compare it with the clock on every read."
    ),
    "unbounded-growth": Rule(
        "warning",
        SIZES,
        "Give each item a persistent entry of its own, or use a key with a page argument. If the"
        " contract caps it, waive this and name the cap.",
    ),
    "unbounded-loop": Rule(
        "warning", (), "Take a start and a limit, let each user claim their own, or cap the items."
    ),
    "guard-expires": Rule(
        "warning",
        (),
        "Keep it in persistent storage, or extend it past a deadline after which the call is"
        " refused anyway.",
    ),
    "ttl-too-long": Rule(
        "warning", (), "Count in ledgers, 17,280 a day, and extend again before the maximum is up."
    ),
    "partly-extended": Rule("warning", (), "Extend it before the call branches or returns early."),
    "path-changed": Rule(
        "warning",
        (),
        "If the entry must last, keep it in persistent storage. If it is meant to expire, say how"
        " long it is needed in a layout, and give that to host.deploy.",
    ),
    "limit-near": Rule(
        "warning", SIZES, "Cap the input, or split the entry or the call before it fails."
    ),
    "thin-margin": Rule(
        "warning",
        NEEDS,
        "Extend it well past the time that it is needed, or count that time in ledgers.",
    ),
    "never-extended": Rule(
        "warning",
        TIMING,
        "Extend it in the calls that use it or from outside, or accept that a caller restores it.",
    ),
    "extension-never-fires": Rule(
        "warning",
        TIMING,
        "Raise threshold, and extend_to with it, above the TTL left when the call comes.",
    ),
    "extension-every-call": Rule(
        "warning", TIMING, "Set threshold at least a day below extend_to."
    ),
    "one-payer": Rule(
        "warning",
        TIMING,
        "Have an operator extend shared entries from outside, or narrow the gap between threshold"
        " and extend_to so that callers share the rent.",
    ),
    "restored-in-use": Rule(
        "info",
        TIMING,
        "Restoring may be the cheapest plan. Otherwise raise threshold and extend_to to cover the"
        " longest gap between calls.",
    ),
    "left-behind": Rule(
        "info", (), "Remove it too, or make sure that its id is never used for something new."
    ),
    "never-removed": Rule(
        "info",
        NEEDS,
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
    rests_on: Premises | None = None  # if not the rule's
    fix: str = ""  # if not the rule's
    place: str = ""  # file:line, if the source itself shows it; it then rests on no guess
    rank: tuple[float, ...] = ()  # among its rule's findings, the lowest is listed first
