"""What the first year costs and who pays, today and with more state on the network.

Limits are off here: whether that many users fit is the limit search's question.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from splitlab.analysis.spans import Spans
from splitlab.decisions.capacity.scale import TIME, Scale, counts_and_time
from splitlab.decisions.capacity.trend import extrapolated
from splitlab.errors import InputError
from splitlab.ledger.records import RESTORE, Call
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.protocol import fees, limits
from splitlab.protocol.fees import Fees
from splitlab.protocol.network import Network
from splitlab.protocol.upkeep import upkeep_fees
from splitlab.simulation.plan import Plan
from splitlab.units import DAY

YEAR_DAYS = 365
SAMPLES = 4  # three fix a parabola, and the fourth checks it
SAMPLE_CALLS = 10_000  # in the largest of them
TOLERANCE = 0.01  # how far the largest sample may move a fee that it confirms
STATE_SHARES = (8, 9, 10, 11, 12)  # twelfths of the target: on mainnet, 2 to 3 GB
RENTS = ["data_rent", "code_rent"]


class Year(NamedTuple):
    payers: pd.DataFrame  # by kind of caller: how many callers, and each part of their fees
    state: pd.DataFrame  # the two rents, by the size of the network's state
    upkeep: pd.DataFrame  # one row: the further rents that would keep everything live all year
    passes_a_limit: bool
    samples: tuple[int, ...] = ()  # the values that it is extrapolated from, if it was not run

    @classmethod
    def of(cls, trace: Trace) -> "Year":
        end = trace.start_ledger + trace.network.ledgers(YEAR_DAYS * DAY)
        calls = [call for call in trace.calls if call.ledger <= end and not call.simulated]
        payers, usages = _payers(calls), list({call.usage for call in calls if call.ok})
        passes_a_limit = bool((np.array(usages) > limits.allowed(trace.network)).any())
        state = _by_state_size(trace, end, payers[RENTS].sum())
        return cls(payers, state, _upkeep(trace, end), passes_a_limit)


def user_scale(plan: Plan) -> Scale:
    """The count named `users`, or else the first that adds calls in proportion."""
    given = plan.parameters.model_dump(exclude_none=True)  # not one that follows another count
    scales = [scale for scale in counts_and_time(plan) if scale.name in given.keys() - {TIME}]
    if not scales:
        raise InputError("users: this contract has no count to set; leave users out")
    named = [scale for scale in scales if scale.name == "users"]
    proportional = [
        scale
        for scale in scales
        if scale.calls(scale.value) < scale.calls(2 * scale.value) <= 2 * scale.calls(scale.value)
    ]
    return (named or proportional or scales)[0]


def value_for(scale: Scale, users: int) -> int:
    """The value that has that many users, by how many new callers one more brings."""
    first = max(min(scale.value, scale.most - 1), scale.least)
    each = 1
    if scale.name != "users":
        fewer, more = (len({c.caller for c in _trace(scale, n).calls}) for n in (first, first + 1))
        each = max(more - fewer, 1)
    return max(ceil(users / each), scale.least)


def year_at(scale: Scale, value: int, most_calls: int) -> Year | None:
    """Run if that takes at most `most_calls`, or else extrapolated. None if no curve holds."""
    if value <= scale.largest(most_calls):
        return Year.of(_trace(scale, value))
    step = scale.largest(min(SAMPLE_CALLS, most_calls)) // SAMPLES
    if step < scale.least:
        return None
    values = tuple(step * number for number in range(1, SAMPLES + 1))
    traces = [_trace(scale, each) for each in values]
    half, last = (float(trace.day(trace.calls[-1].ledger)) for trace in traces[1::2])
    if 1.25 * half < last <= YEAR_DAYS:
        return None  # users arrive in turn, and no sample shows the year's end cutting them off
    years = list(map(Year.of, traces))
    payers = _extrapolated(values, [year.payers for year in years], value)
    state = _extrapolated(values, [year.state for year in years], value)
    upkeep = _extrapolated(values, [year.upkeep for year in years], value)
    if payers is None or state is None or upkeep is None:
        return None
    return Year(payers, state, upkeep, years[-1].passes_a_limit, values)


def _trace(scale: Scale, value: int) -> Trace:
    return scale.at(value).play(limits=False).trace


def _extrapolated(
    values: tuple[int, ...], frames: list[pd.DataFrame], to: int
) -> pd.DataFrame | None:
    """Each column by the simplest curve that gives the same with and without the largest sample."""
    aligned = [frame.reindex(frames[-1].index, fill_value=0) for frame in frames]
    columns = {}
    for name in frames[-1]:
        amounts = [frame[name].to_numpy(object) for frame in aligned]
        # Code rent follows time, and the count only decides who happens to pay it.
        for points in (1, 2, 3) if name == "code_rent" else (2, 3):
            without = extrapolated(values[-points - 1 : -1], amounts[-points - 1 : -1], to)
            fitted = extrapolated(values[-points:], amounts[-points:], to)
            is_confirmed = abs(fitted - without).sum() <= TOLERANCE * fitted.sum()
            if is_confirmed and fitted.min() >= 0 and fitted.sum() < 2**60:
                columns[name] = list(map(round, fitted))
                break
        else:
            return None
    return pd.DataFrame(columns, frames[-1].index)


def _payers(calls: list[Call]) -> pd.DataFrame:
    """A kind of caller is a name without its numbers, such as "member of group"."""
    by_caller, by_kind = defaultdict(list), defaultdict(list)
    for call in calls:
        by_caller[call.caller.name].append(call.fees)
    for name, paid in by_caller.items():
        by_kind[re.sub(r"[\s_#-]*\[?\d+\]?", "", name) or name].append(Fees.sum(paid))
    rows = {kind: (len(paid), *Fees.sum(paid)) for kind, paid in sorted(by_kind.items())}
    return pd.DataFrame(rows.values(), pd.Index(rows, name="payer"), ["callers", *Fees._fields])


def _by_state_size(trace: Trace, end: int, paid: pd.Series) -> pd.DataFrame:
    """What was paid, with the rent repriced. The writes of TTL entries cost the same throughout."""
    today = trace.network
    sizes = (today.state_target_size_bytes * share // 12 for share in STATE_SHARES)
    later = (today.but(state_size_bytes=size) for size in sizes if size > today.state_size_bytes)
    networks = [today, *later]
    rents = np.array([_rent(trace, network, end)[: len(RENTS)] for network in networks])
    index = pd.MultiIndex.from_tuples(
        [(network.state_size_bytes, network.fee_per_rent_1kb) for network in networks],
        names=["state_size_bytes", "fee_per_rent_1kb"],
    )
    return pd.DataFrame(paid.to_numpy() + rents - rents[0], index, RENTS)


def _rent(trace: Trace, network: Network, end: int) -> Fees:
    total = Fees()
    paying = np.flatnonzero((trace.rent > 0) & (trace.ledger <= end))
    for own, temporary, code_rent_bytes in _by_rate(trace, paying):
        rows = paying[own]
        change = fees.RentChange.of(
            trace.old_size[rows],
            trace.size[rows],
            trace.old_live_until[rows],
            trace.live_until[rows],
            temporary=temporary,
            restored=trace.ops[rows] & RESTORE > 0,
            code_rent_bytes=code_rent_bytes,
        )
        rent = int(fees.entry_rent(network, trace.ledger[rows], change, np).sum())
        total += Fees(code_rent=rent) if code_rent_bytes else Fees(data_rent=rent)
    return total


def _upkeep(trace: Trace, end: int) -> pd.DataFrame:
    """Each entry that would be archived by the year's end is extended on its last ledger."""
    spans, total = Spans(trace), Fees()
    is_current = (spans.start <= end) & (spans.is_last | (spans.stop > end))
    short = is_current & (spans.size > 0) & ~spans.temporary & (spans.live_until < end)
    short &= ~np.isin(spans.entry, list(spans.retired_code))
    for own, _, code_rent_bytes in _by_rate(trace, spans.row[short]):
        size, until = spans.size[short][own], spans.live_until[short][own]
        each = upkeep_fees(
            trace.network, until, size, until, end, code_rent_bytes=code_rent_bytes, xp=np
        )
        total += Fees(*(int(np.sum(part)) for part in each))
    return pd.DataFrame([total])[RENTS]


def _by_rate(trace: Trace, rows: Ints) -> Iterator[tuple[Mask, bool, int]]:
    """Which of the rows pay rent alike: with whether they are temporary, and their code's size."""
    temporary = trace.of_tier("temporary")[rows]
    code = np.array([entry.code_rent_bytes for entry in trace.entries])[trace.entry[rows]]
    yield temporary, True, 0
    for size in np.unique(code).tolist():
        yield ~temporary & (code == size), False, size
