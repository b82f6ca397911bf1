"""Rules about `extend_ttl`: when it traps, never acts, always acts, or lands on one caller."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median_low

import numpy as np

from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import NEEDS, Finding
from splitlab.errors import Trap
from splitlab.ledger.records import CREATE, RESTORE, Call, Extension, Request
from splitlab.protocol import fees, ttl
from splitlab.protocol.network import Network
from splitlab.units import DAY, XLM, counted, xlm

EXTENSION_TRAPS = ("Storage/", "Context/InternalError")
LEAST_REPEATS = 10
NEARLY_ALL = 0.9
HEAVY_RENT = 1 * XLM
HEAVY_MULTIPLE = 10  # of what the same call usually costs


def arguments_of(request: Request) -> str:
    return ", ".join(f"{name} {ledgers:,}" for name, ledgers in request._asdict().items())


def why_it_traps(network: Network, ledger: int, tier: str, request: Request) -> str | None:
    threshold = request.threshold if isinstance(request, Extension) else 0
    try:
        ttl.check_extension(network, ledger, tier == "temporary", threshold, request.extend_to)
    except Trap as trap:
        return trap.detail
    return None


def extension_traps(run: Evidence) -> Iterator[Finding]:
    trace, layout = run.trace, run.layout
    failures: dict[str, list[Call]] = {}
    for call in trace.calls:
        if call.error and (name := trapping_family(run, call)):
            failures.setdefault(name, []).append(call)
    for name, calls in failures.items():
        first = calls[0]
        yield Finding(
            "extension-traps",
            name,
            f"On {run.day(first.ledger)} {first.name} fails: {first.detail}."
            f" It stops {counted(len(calls), 'call')} in all.",
            first.index,
        )
    # A policy can be wrong where this run never goes.
    policies = [("Instance", "instance", layout.policies.get("instance"))]
    policies += [(key.name, key.tier, layout.policy(key)) for key in layout.keys.values()]
    for name, tier, policy in policies:
        name = "Instance" if tier == "instance" else name
        if policy and policy.extends:
            request = Extension(policy.threshold, policy.extend_to)
            if why := why_it_traps(run.network, trace.start_ledger, tier, request):
                evidence = f"Any call that extends it fails: {why}."
                yield Finding("extension-traps", name, evidence, rests_on=("ttl",))


def trapping_family(run: Evidence, call: Call) -> str | None:
    """The family whose extension made a call fail, if one did."""
    trace = run.trace
    if not (call.error or "").startswith(EXTENSION_TRAPS):
        return None
    for row in trace.rows(call):
        family = trace.families[trace.family[row]]
        for request in trace.requests[row]:
            if not trace.size[row] or why_it_traps(run.network, call.ledger, family.tier, request):
                return str(family.name)
    return None


def extension_never_fires(run: Evidence) -> Iterator[Finding]:
    """A fault only if the entry then expires, or if no later call asks to extend it."""
    spans = run.spans
    for family, own in run.families("data", "instance"):
        asked = own[run.requested[own]]
        if not len(asked) or run.extended[own].any():
            continue
        key = run.layout.keys.get(family.name)
        policy = run.layout.policy(key) if key else None
        only_when_new = policy and policy.on == ("create",) and not policy.calls
        restored, lost = run.restored(own), run.lost(own)
        if not (only_when_new or len(restored) or len(lost)):
            continue
        left = spans.live_until[asked] - spans.start[asked]
        nearest = asked[left.argmin()]
        request = run.trace.requests[spans.row[nearest]][0]
        cost, harm = None, "The entry is lost." if len(lost) else "It runs only on new entries."
        if len(restored):
            cost, bill = run.restoration_bill(family, restored)
            day = run.day(run.call_of(run.earliest(restored)).ledger)
            harm = f"The entry runs out between calls, and is restored on {day}. {bill}"
        yield Finding(
            "extension-never-fires",
            family.name,
            f"extend_ttl({arguments_of(request)}) runs {counted(len(asked), 'time')} and never"
            f" acts: it always finds a TTL of {int(left.min()):,} or more. {harm}",
            run.call_of(nearest).index,
            cost=cost,
            rests_on=None if only_when_new or len(restored) else NEEDS,
        )


def extension_every_call(run: Evidence) -> Iterator[Finding]:
    """Calls less than a day apart, each paying to add a little to the TTL."""
    spans, network = run.spans, run.network
    day = network.ledgers(DAY)
    for family, own in run.families("data", "instance"):
        asked = own[run.requested[own]]
        gaps = np.diff(spans.start[asked])
        repeats = (np.diff(spans.entry[asked]) == 0) & (gaps > 0)
        asked, gaps = asked[1:][repeats], gaps[repeats]
        requests = [run.trace.requests[row][0] for row in spans.row[asked].tolist()]
        idle = {request: _idle_ledgers(network, request) for request in set(requests)}
        wasteful = (gaps >= [idle[request] for request in requests]) & (gaps < day)
        if wasteful.sum() < max(LEAST_REPEATS, NEARLY_ALL * len(asked)):
            continue
        acted = asked[wasteful & run.extended[asked]]
        span = run.earliest(acted if len(acted) else asked[wasteful])
        a_day, size = day / gaps[wasteful].mean(), int(spans.size[span])
        one_day = size, size, 1, 1 + day
        days_rent = [fees.RentChange.of(*one_day, temporary=family.tier == "temporary")]
        if is_instance := family.kind == "instance":
            code_rent_bytes = run.code_of(span).code_rent_bytes
            days_rent.append(fees.RentChange.of(*one_day, code_rent_bytes=code_rent_bytes))
        once = fees.compute_rent_fee(network, 1, days_rent)
        ttl_write = fees.ttl_write_fee(network, len(days_rent))
        times = (once + (a_day - 1) * ttl_write) / max(once, 1)
        yield Finding(
            "extension-every-call",
            family.name,
            f"Once its prepaid time is used up, each of about {a_day:,.0f} calls a day extends"
            f" {run.name_of(span)}{' and the code' * is_instance}, and pays {ttl_write:,} stroops"
            f" for TTL writes. A day costs {times:,.{0 if times >= 10 else 2}f} times the"
            f" {once:,} stroops of one extension a day.",
            run.call_of(span).index,
            cost=len(acted) * ttl_write or None,
        )


def _idle_ledgers(network: Network, request: Request) -> int:
    """For how many ledgers after it acts a request does nothing."""
    if isinstance(request, Extension):
        return min(request.extend_to, network.max_entry_ttl - 1) - request.threshold
    return request.min_extension


def one_payer(run: Evidence) -> Iterator[Finding]:
    """Rent for entries that others use too, landing on one ordinary call among many."""
    calls = run.trace.calls
    renews = run.extended & (run.ops & CREATE == 0) | (run.ops & RESTORE > 0)
    renewals = np.flatnonzero(renews)
    if not len(renewals):
        return
    ids = {caller: id for id, caller in enumerate({call.caller for call in calls})}
    caller = np.array([ids[call.caller] for call in calls], np.int32)[run.call]
    changes_hands = ~run.spans.is_last & (caller != np.roll(caller, -1))
    is_shared = np.zeros(len(run.trace.entries), np.bool_)
    is_shared[run.spans.entry[changes_hands]] = True
    renewals = renewals[is_shared[run.spans.entry[renewals]]]
    paid = np.zeros(len(calls), np.int64)
    np.add.at(paid, run.call[renewals], run.rent(renewals))
    by_name = defaultdict(list)
    for call in calls:
        if call.ok and not call.simulated:
            by_name[call.name].append(call)
    for name, alike in by_name.items():
        payer = max(alike, key=lambda call: paid[call.index])
        rent, usual = int(paid[payer.index]), median_low(call.fee for call in alike)
        if rent < max(HEAVY_RENT, HEAVY_MULTIPLE * usual) or len({c.caller for c in alike}) < 2:
            continue
        own = renewals[run.call[renewals] == payer.index]
        dearest = run.entry_of(own[run.rent(own).argmax()]).family.name
        yield Finding(
            "one-payer",
            dearest,
            f"On {run.day(payer.ledger)} {payer.caller}'s {name} pays {xlm(payer.code_rent)} of"
            f" code rent and {xlm(rent - payer.code_rent)} of data rent for entries that others use"
            f" too. That call usually costs {xlm(usual)}.",
            payer.index,
            cost=rent,
        )
