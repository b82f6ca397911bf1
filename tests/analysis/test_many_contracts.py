"""A trace of two contracts gives what the two give apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import splitlab as sl
from splitlab.ledger.log import AccessLog, pack_row
from splitlab.ledger.records import Deployed, Entry
from splitlab.ledger.trace import Trace
from tests.designs import design

LAYOUT = design("""
keys.Names = { type = "Vec<u32>", tier = "instance" }
ttl.instance = { threshold = 3_000_000, extend_to = 3_000_000, calls = ["bump"] }
workload.days = 150
workload.calls.add = { every = "1 day", times = 5, appends = ["Names"] }
workload.calls.bump = { wait = "4 days", times = 0 }
workload.calls.read = { wait = "150 days", reads = ["Names"] }
""")


def merged(*traces):
    """The contracts side by side on one ledger, sharing their families."""
    families, entries, contracts, offsets = traces[0].families, [], {}, []
    for number, trace in enumerate(traces):
        offsets.append(len(entries))
        address, [(own, deployed)] = sl.contract(f"c{number}"), trace.contracts.items()
        for old in trace.entries:
            owner = address if old.owner == own else old.owner
            family = families[old.family.id]
            entries.append(Entry(len(entries), family, owner, old.key, old.arguments, old.key_size))
            entries[-1].code_rent_bytes = old.code_rent_bytes
        pair = (entries[offsets[-1] + each.id] for each in (deployed.instance, deployed.code))
        contracts[address] = Deployed(*pair)
    log, calls = AccessLog(entries), []
    every = [(c, trace, at) for trace, at in zip(traces, offsets, strict=True) for c in trace.calls]
    for call, trace, offset in sorted(every, key=lambda each: each[0].ledger):
        calls.append(replace(call, index=len(calls), first_access=len(log)))
        for access in map(trace.access, trace.rows(call)):
            log.rents[len(log)] = access.rent
            log.rows += pack_row(access.entry + offset, *access[1:6])
            log.contents += access.old_stored, access.stored
            log.requests.append(access.requests)
    same = {name: getattr(traces[0], name) for name in ("network", "start_ledger", "end_ledger")}
    return Trace(
        calls=calls, entries=entries, families=families, contracts=contracts, log=log, **same
    )


@pytest.fixture(scope="module")
def runs():
    """The first contract is archived on day 120. The second is smaller, and stays live."""
    apart = sl.simulate(LAYOUT), sl.simulate(LAYOUT, add_times=2, bump_times=1)
    return *apart, sl.Run(apart[0].plan, merged(*(run.trace for run in apart)))


def test_sizes_and_fees_add_up_and_the_ttl_is_the_lesser(runs):
    first, second, both = runs
    assert both.summary.bytes == first.summary.bytes + second.summary.bytes
    assert both.summary.fees == first.summary.fees + second.summary.fees
    one, other, together = (run.growth.set_index(["name", "ledger"]) for run in runs)
    other = other.reindex(one.index).dropna(how="all")  # it has fewer calls, so fewer samples
    one, together = one.loc[other.index], together.loc[other.index]
    sizes = ["entries", "bytes", "live_bytes"]
    pd.testing.assert_frame_equal(together[sizes], (one[sizes] + other[sizes]).astype(int))
    np.testing.assert_array_equal(together["ttl_days"], np.fmin(one["ttl_days"], other["ttl_days"]))


def test_a_finding_counts_only_the_instance_and_the_code_that_it_is_about(runs):
    first, _, both = (run.findings.set_index("id") for run in runs)
    growth = "unbounded-growth:Names"
    assert both.loc[growth, "evidence"] == first.loc[growth, "evidence"]
    restored = both.loc["restored-in-use:Instance"]
    assert "restore c0.Instance" in restored.evidence
    assert restored.cost == first.loc["never-extended:Instance", "cost"]


def test_a_step_names_each_contract_and_encodes_its_own_instance(runs):
    *apart, both = runs
    step = sl.step(both, at=-1).step
    for number, run in enumerate(apart):
        own = sl.step(run, at=-1).step.encoded("Names").ledger_entry
        assert len(step.encoded(f"c{number}.Names").ledger_entry) == len(own)
