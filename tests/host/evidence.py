"""What makes agreement mean something: the edges that scripts reach, and faults that they catch."""

from collections import Counter
from unittest.mock import patch

from splitlab.protocol import fees, sizes, ttl
from tests.host.replay import PANIC, TOKEN_ERRORS, first_disagreement

_min_live_until, _max_live_until, _entry_rent = (
    ttl.min_live_until,
    ttl.max_live_until,
    fees.entry_rent,
)

TRAP_NAMES = {PANIC: "the contract panics"} | {host: ours for ours, host in TOKEN_ERRORS.items()}

# Each puts one small mistake into a rule.
FAULTS = {
    "extends only below the threshold": (ttl, "is_due", lambda now, until, at: until - now < at),
    "extends just above the threshold": (
        ttl,
        "is_due",
        lambda now, until, at: until - now <= at + 1,
    ),
    "minimum TTL one ledger long": (ttl, "min_live_until", lambda *a: _min_live_until(*a) + 1),
    "maximum TTL one ledger long": (ttl, "max_live_until", lambda *a: _max_live_until(*a) + 1),
    "u32::MAX traps instead of clamping": (ttl, "OVERFLOW_CLAMPED_FROM", 1_000),
    "an entry's rent one stroop high": (fees, "entry_rent", lambda *a: _entry_rent(*a) + 1),
    "code rent rounded down": (fees, "CODE_RENT_ROUNDS_UP_FROM", 1_000),
    "entries 4 bytes small": (sizes, "DATA_ENTRY", sizes.DATA_ENTRY - 4),
    "an emptied instance 4 bytes small": (sizes, "EMPTY_INSTANCE", sizes.NEW_INSTANCE),
}


def is_caught(fault, scripts):
    with patch.object(*FAULTS[fault]):
        return any(map(first_disagreement, scripts))


def edges(steps):
    """How many steps of a script reach each edge, by the host's reports alone."""
    counts, state = Counter(), {}
    longest = steps[0][0]["settings"]["max_entry_ttl"] - 1
    for step, report in steps[:-1]:
        if "error" in report:
            counts[f"trap: {TRAP_NAMES.get(report['error'], report['error'])}"] += 1
        elif "costs" in report:
            counts.update(set(_edges_of(step, report, state, longest)))
        for op in step.get("ops", ()) if "costs" in report else ():
            state.pop(" ".join(op.get("remove", ())), None)
        state |= {name: (size, until) for name, size, until in report.get("entries", ())}
    return counts


def _edges_of(step, report, state, longest):
    ledger, remaining = step["ledger"], {name for name, _, _ in report["entries"]}
    if step["step"] != "call":
        yield "outside extension or restoration"
    if report["costs"]["restored"]:
        yield "restoration"
    for name, size, until in report["entries"]:
        old_size, old_until = state.get(name, (size, None))
        if name == "nonce":
            yield "signed authorisation"
            continue
        found = {
            "growth": size > old_size,
            "shrinkage": size < old_size,
            "touched at TTL 0": old_until == ledger,
            "touched one ledger after expiry": old_until == ledger - 1,
            "extended to the maximum TTL": until == ledger + longest != old_until,
        }
        yield from (edge for edge, is_reached in found.items() if is_reached)
    for op in step.get("ops", ()):
        [(kind, arguments)] = op.items()
        if kind == "extend_ttl" and (old := state.get(" ".join(arguments[:2]))):
            above = old[1] - ledger - arguments[2]
            if above in (0, 1):
                yield "TTL one above the threshold" if above else "TTL exactly at the threshold"
        elif kind == "remove" and " ".join(arguments) in remaining:
            yield "removed and re-created"
        elif kind.endswith("with_limits"):
            yield "extension with limits"
        elif kind in ("transfer", "approve", "transfer_from"):
            yield f"token {kind}"
