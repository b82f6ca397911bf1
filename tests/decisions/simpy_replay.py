"""A recorded trace replayed the plain way: one SimPy process a lifecycle, one access at a time.

It shares the protocol's rules with the product's replay, and nothing else.
"""

import simpy

from splitlab.ledger.records import REMOVE, WRITE
from splitlab.protocol import fees, ttl


def script(trace, moments):
    """By moment, each submitted call's accesses to entries that have a TTL, as plain tuples."""
    calls = [[] for _ in range(moments)]
    has_ttl = (~trace.of_kind("instance key", "classic", "outside")).tolist()
    for call in trace.calls:
        if call.ok and not call.simulated:
            accesses = [trace.access(row) for row in trace.rows(call) if has_ttl[row]]
            rows = [
                (
                    each.entry,
                    trace.entries[each.entry].family.tier == "temporary",
                    bool(each.ops & (WRITE | REMOVE)),
                    each.old_size,
                    each.size,
                    each.requests,
                )
                for each in accesses
                if each.size or each.old_size
            ]
            calls[call.moment].append((call, rows))
    return calls


def lifecycle(trace, calls, ledgers):
    """One timing's total fee, and whether it restored anything."""
    env = simpy.Environment(ledgers[0])
    return env.run(env.process(_play(env, trace, calls, ledgers)))


def _play(env, trace, calls, ledgers):
    [contract] = trace.contracts.values()
    network, live_until = trace.network, {}
    code, code_bytes = contract.code.id, contract.code.code_rent_bytes
    total, any_restored = 0, False
    for ledger, moment in zip(ledgers, calls, strict=True):
        yield env.timeout(ledger - env.now)
        for call, rows in moment:
            changes, restored = [], []
            for entry, temporary, written, old_size, size, requests in rows:
                until = old_until = live_until.get(entry, 0) if old_size else 0
                if until < ledger:
                    if temporary and not written:
                        continue
                    if old_size and not temporary:
                        restored.append((old_size, size, written))
                    until = ttl.min_live_until(network, ledger, temporary)
                    old_size = old_until = 0
                for threshold, extend_to in requests:
                    if ttl.is_due(ledger, until, threshold):
                        until = ttl.extended(network, ledger, until, extend_to)
                if size and (until > old_until or size > old_size):
                    live_until[entry] = until
                    if entry == code:
                        old_size, size = old_size and code_bytes, code_bytes
                    changes.append(
                        fees.RentChange(
                            not temporary, entry == code, old_size, size, old_until, until
                        )
                    )
            total += call.event_fee + (
                _fee(network, call, restored) if restored else call.storage_fee
            )
            if changes:
                total += fees.compute_rent_fee(network, ledger, changes)
            any_restored = any_restored or bool(restored)
    return total, any_restored


def _fee(network, call, restored):
    unwritten = [size for _, size, written in restored if not written]
    used = fees.Resources(
        call.usage.disk_read_entries + len(restored),
        call.usage.disk_read_bytes + sum(old_size for old_size, _, _ in restored),
        call.usage.write_entries + len(unwritten),
        call.usage.write_bytes + sum(unwritten),
    )
    return fees.storage_fee(network, used)
