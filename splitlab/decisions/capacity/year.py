"""What the first year costs and who pays, today and with more state on the network."""

import re
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from splitlab.analysis import frames
from splitlab.analysis.spans import Spans
from splitlab.decisions.capacity.scale import Scale, counts
from splitlab.errors import InputError
from splitlab.ledger.records import RESTORE
from splitlab.ledger.trace import Trace
from splitlab.protocol import fees
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan
from splitlab.units import DAY

YEAR_DAYS = 365
MAX_USERS = 10**9
SAMPLE_CALLS = 6_000  # the larger of the two runs that an extrapolation rests on
STATE_SHARES = (8, 9, 10, 11, 12)  # twelfths of the target: on mainnet, 2 to 3 GB
FEES = ["data_rent", "code_rent", "storage_fee", "event_fee", "fee"]


class Year(NamedTuple):
    payers: pd.DataFrame
    state: pd.DataFrame
    upkeep: pd.DataFrame  # the further rent that would keep everything live to the year's end
    basis: str
    setting: tuple[str, int] | None = None  # the count that stood for the users


def year(plan: Plan, users: int | None, most_calls: int) -> Year:
    """Limits are off: whether that many fit is the limit search's question."""
    if users is None:
        return _year(plan.play(limits=False).trace, "as set")
    if not 1 <= users <= MAX_USERS:
        raise InputError(f"users: choose from 1 to {MAX_USERS:,}, not {users:,}")
    scale = Scale(plan, _user_count(plan))
    value = max(ceil(users / _users_each(scale)), scale.least)
    basis = f"at {users:,} users, taken as {scale.name}={value:,}"
    if value <= scale.largest(most_calls):
        return _year(scale.trace(value), basis)._replace(setting=(scale.name, value))
    high = max(scale.largest(min(SAMPLE_CALLS, most_calls)), scale.least + 1)
    low = max(high // 2, scale.least)
    small, large = (_year(scale.trace(each), "") for each in (low, high))
    factor = (value - low) / (high - low)
    payers, state, upkeep = (
        (one.reindex_like(other).fillna(0) * (1 - factor) + other * factor).round().astype(np.int64)
        for one, other in zip(small[:3], large[:3], strict=True)
    )
    basis += f" and extrapolated from {low:,} and {high:,}"
    return Year(payers, state, upkeep, basis, (scale.name, value))


def _user_count(plan: Plan) -> str:
    """The count named `users`, or else the first that adds calls in proportion."""
    names = counts(plan)
    if not names:
        raise InputError("users: this contract has no count to set; leave users out")
    for name in ["users"] if "users" in names else names:
        scale = Scale(plan, name)
        if scale.calls(scale.value) < scale.calls(2 * scale.value) <= 2 * scale.calls(scale.value):
            return name
    return "users" if "users" in names else names[0]


def _users_each(scale: Scale) -> int:
    """How many new callers one more brings, and at least 1."""
    if scale.name == "users":
        return 1
    first = max(min(scale.value, scale.most - 1), scale.least)
    fewer, more = (len({call.caller for call in scale.trace(n).calls}) for n in (first, first + 1))
    return max(more - fewer, 1)


def _year(trace: Trace, basis: str) -> Year:
    network = trace.network
    end = trace.start_ledger + network.ledgers(YEAR_DAYS * DAY)
    calls = frames.calls(trace).query("ledger <= @end and not simulated")
    roles = {name: re.sub(r"[\s_#-]*\d+", "", name) or name for name in calls["caller"].unique()}
    by_role = calls.groupby(calls["caller"].map(roles).rename("payer"))
    payers = pd.concat([by_role["caller"].nunique().rename("callers"), by_role[FEES].sum()], axis=1)
    paid, priced = payers[["data_rent", "code_rent"]].sum(), _rent(trace, network, end)
    target = network.state_target_size_bytes
    later = (network.but(state_size_bytes=target * share // 12) for share in STATE_SHARES)
    networks = [
        network,
        *(each for each in later if each.state_size_bytes > network.state_size_bytes),
    ]
    state = pd.DataFrame(
        [paid + _rent(trace, each, end) - priced for each in networks],
        index=pd.MultiIndex.from_tuples(
            [(each.state_size_bytes, each.fee_per_rent_1kb) for each in networks],
            names=["state_size_bytes", "fee_per_rent_1kb"],
        ),
    )
    return Year(payers, state, _upkeep(trace, end), basis)


def _rent(trace: Trace, network: Network, end: int) -> pd.Series:
    """The rent proper at that network's rate; the fees for TTL entries do not depend on it."""
    paying, was_live = (trace.rent > 0) & (trace.ledger <= end), trace.ops & RESTORE == 0
    is_code, temporary = trace.of_kind("code"), trace.of_tier("temporary")
    size = np.where(is_code, trace.code_rent_bytes, trace.size)
    old_size = np.where(is_code, size * (trace.old_size > 0), trace.old_size) * was_live
    columns = (old_size, size, trace.old_live_until * was_live, trace.live_until)

    def total(rows: np.ndarray, is_persistent: bool, is_code: bool) -> int:
        change = fees.RentChange(is_persistent, is_code, *(column[rows] for column in columns))
        return int(fees.entry_rent(network, trace.ledger[rows], change, np).sum())

    data = total(paying & temporary, False, False) + total(
        paying & ~temporary & ~is_code, True, False
    )
    return pd.Series({"data_rent": data, "code_rent": total(paying & is_code, True, True)})


def _upkeep(trace: Trace, end: int) -> pd.DataFrame:
    spans, network = Spans(trace), trace.network
    is_current = (spans.start <= end) & (spans.is_last | (spans.stop > end))
    short = is_current & (spans.size > 0) & ~spans.temporary & (spans.live_until < end)
    is_code = spans.entry == trace.code.id

    def total(rows: np.ndarray, is_code: bool) -> int:
        size, until = trace.code_rent_bytes if is_code else spans.size[rows], spans.live_until[rows]
        change = fees.RentChange(True, is_code, size, size, until, end)
        return int(fees.entry_rent(network, until, change, np).sum())

    rent = {"data_rent": total(short & ~is_code, False), "code_rent": total(short & is_code, True)}
    return pd.DataFrame([rent])
