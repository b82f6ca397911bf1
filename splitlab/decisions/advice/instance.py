"""What a set of keys would add to the instance's cost.

They share one entry: each pays rent for as long as any does, and writing one rewrites them all.
Its TTL does not depend on them, so one replay for each policy prices every set.
"""

from collections.abc import Sequence

import numpy as np

from splitlab.decisions.advice.trials import Floats, Sampling
from splitlab.decisions.replay.recording import Recording, write_fee
from splitlab.decisions.replay.walk import Walk
from splitlab.ledger.records import REMOVE, WRITE, Extension
from splitlab.ledger.trace import Mask
from splitlab.protocol import fees, sizes
from splitlab.simulation.plan import Plan

CELLS_AT_ONCE = 2_000_000
MANY_LEDGERS = 10**9  # to read the rate off `rent_for` without its rounding


class SharedEntry:
    """For a plan that has `names` in persistent storage, and a blank policy on the instance."""

    def __init__(
        self, plan: Plan, names: Sequence[str], policies: Sequence[Extension], sampling: Sampling
    ) -> None:
        self._network = plan.network
        self._parts = [
            (
                _paths(recording, names),
                _profile(recording, policies, count, seed) / sampling.samples,
            )
            for recording, count, seed in sampling.parts(plan, {"Instance"})
        ]
        self._empty = self._cost(np.zeros((1, len(names)), np.bool_))

    def added(self, sets: Mask) -> Floats:
        """By set and policy. A set is a row of flags; one that would not fit costs infinitely."""
        calls = max(profile.shape[1] for _, profile in self._parts)
        pieces = np.array_split(sets, len(sets) * calls // CELLS_AT_ONCE + 1)
        return np.concatenate([self._cost(piece) for piece in pieces]) - self._empty

    def _cost(self, sets: Mask) -> Floats:
        network, total = self._network, np.zeros((len(sets), 1))
        rate = fees.rent_for(network, True, 1, MANY_LEDGERS) / MANY_LEDGERS
        chosen = np.hstack([np.ones((len(sets), 1)), sets])  # what is there anyway comes first
        for (size_paths, write_paths), (bought, prepaid, restored, share) in self._parts:
            written = chosen @ write_paths > 0
            size = chosen @ size_paths
            has_map = np.maximum.accumulate(written, axis=1)
            size += has_map * np.maximum(sizes.EMPTY_INSTANCE - size_paths[0], 0)
            before = np.hstack([size[:, :1], size[:, :-1]])
            writing = write_fee(network, size)
            restoring = before * network.fee_per_disk_read_1kb / 1024 + writing * ~written
            rent = rate * (size @ bought + np.maximum(size - before, 0) @ prepaid)
            total = total + rent + restoring @ restored + (writing * written) @ share
            most = max(network.contract_data_entry_size_bytes, size_paths[0].max())
            total[size.max(axis=1) > most] = np.inf
        return total


def _paths(recording: Recording, names: Sequence[str]) -> tuple[Floats, Floats]:
    """By call after deployment: the instance's size, then each key's in it; and who is written."""
    trace = recording.trace
    place = {name: row for row, name in enumerate(("Instance", *names))}
    row = np.array([place.get(family.name, -1) for family in trace.families])[trace.family]
    kept = (row >= 0) & trace.applied
    overhead = np.where(row > 0, sizes.DATA_ENTRY, 0)
    change = np.maximum(trace.size - overhead, 0) - np.maximum(trace.old_size - overhead, 0)
    size, written = np.zeros((2, len(place), len(trace.calls)))
    cells = row[kept], trace.call[kept]
    np.add.at(size, cells, change[kept])
    np.add.at(written, cells, trace.ops[kept] & (WRITE | REMOVE) > 0)
    return size.cumsum(axis=1)[:, 2:], written[:, 2:]


def _profile(
    recording: Recording, policies: Sequence[Extension], count: int, seed: Sequence[int]
) -> Floats:
    """Sums over samples, by call after deployment and by policy, of: the ledgers that it buys,
    those already paid for, whether it restores, and 1."""
    tape = recording.tape
    bought, prepaid, restored, left = np.zeros((4, len(recording.trace.calls), len(policies)))
    touching = np.zeros(len(bought), np.bool_)
    for policy, ledgers, figures in recording.trials(policies, count, seed):
        walk = Walk(tape, ledgers, figures)
        starts = np.flatnonzero(np.diff(policy, prepend=-1))
        for moment, _ in walk:
            paid_from = ledgers[moment] - 1
            for call, (touch,) in tape.frames[moment].calls:
                after = walk.live_until[touch.step] - paid_from
                source = touch.step.source
                before = np.maximum(walk.live_until[source] - paid_from, 0) if source else after
                amounts = (after - before, before, before == 0, after)
                for table, amount in zip((bought, prepaid, restored, left), amounts, strict=True):
                    table[call.index, policy[starts]] += np.add.reduceat(
                        amount, starts, dtype=float
                    )
                touching[call.index] = True
    # A call that the tape leaves out finds the TTL as an earlier one in its moment left it.
    earlier = np.maximum.accumulate(np.where(touching, np.arange(len(touching)), 0))
    prepaid[~touching] = left[earlier[~touching]]
    return np.stack([bought, prepaid, restored, np.full_like(bought, count)])[:, 2:]
