"""What Fluxora's design document asserts, each as an experiment."""

from bisect import bisect_left
from dataclasses import replace
from random import Random
from typing import Any

from splitlab.analysis.claims.experiment import (
    Measurement,
    duration,
    is_about,
    judged,
    restores,
    succeeded,
    ttl,
)
from splitlab.analysis.subjects import deploy, plan_for
from splitlab.analysis.upgrade.rehearsal import rehearse
from splitlab.layout.syntax import Types
from splitlab.layout.types import LENIENT_STRUCTS_SDK
from splitlab.layout.values import Address, Tag, account
from splitlab.ledger.records import Call
from splitlab.protocol.network import Network
from splitlab.units import DAY, xlm

ADMIN, SENDER, RECIPIENT = map(account, ("admin", "sender", "recipient"))
SENDERS = [account(f"sender {number}") for number in range(100)]
LENGTH = 365 * DAY  # at one stroop a second, this is also the deposit
MOST_STREAMS = 6_000
SEQUENCES, STEPS, SEED = 40, 40, 1


def reordering_variants(network: Network) -> Measurement:
    """Reordering DataKey's variants, or inserting one, corrupts the stored data."""
    layout = plan_for("stream").layout
    keys, shape = layout.keys, Types({}).shape
    inserted = {"New": replace(keys["Config"], name="New", shape=shape("DataKey::New"))}
    renamed = {**keys, "Stream": replace(keys["Stream"], shape=shape("DataKey::Flow(u64)"))}
    read = []
    for changed in (inserted | dict(reversed(list(keys.items()))), renamed):
        reads = rehearse(
            _with_stream(network).env, replace(layout, keys=changed), (layout.file.sdk,)
        )
        read.append(reads.query("outcome == 'reads' and detail == ''")["entries"].sum())
    stored = reads["entries"].sum()
    return judged(
        f"With the variants reversed and a new one first, {read[0]} of {stored} keys read as"
        " before. Renaming Stream, which its table of breaking changes leaves out, orphans"
        f" {stored - read[1]}.",
        read[0] < stored,
    )


def positional_structs(network: Network) -> Measurement:
    """Structs are stored by position, so V6 reads a V5 stream with memo = None."""
    contract = _with_stream(network, variant="v5")
    is_map = contract.keys["Stream"].entry(0).stored.val[0] == Tag.MAP
    sdks = LENIENT_STRUCTS_SDK - 1, LENIENT_STRUCTS_SDK
    reads = rehearse(contract.env, plan_for("stream").layout, sdks).query("key == 'Stream'")
    outcomes = [
        f"built with SDK {sdk}, V6 {'traps' if outcome == 'traps' else f'reads it with {detail}'}"
        for sdk, outcome, detail in reads[["sdk", "outcome", "detail"]].to_numpy()
    ]
    return judged(
        f"A stream is {'a map by field name' if is_map else 'a list'}: {'; '.join(outcomes)}.",
        not is_map,
        *(reads["outcome"] == "reads"),
    )


def a_call_a_week(network: Network) -> Measurement:
    """One call in every 7 days keeps the contract alive."""

    def is_archived_after(gap: int) -> bool:
        contract = _with_stream(network)
        env, instance = contract.env, contract.env.store.instance
        _to_threshold(contract, "instance", ttl(env, instance) - 1)
        contract.get_config(ADMIN)
        env.advance(ledgers=gap)
        return restores(env, contract.get_config(ADMIN), instance)

    week = network.ledgers(7 * DAY)
    safe = bisect_left(range(1, week + 1), True, key=is_archived_after)
    return judged(
        "A call just above the threshold extends nothing. After one, the instance survives a gap of"
        f" {safe:,} ledgers ({duration(network, safe)}){' and no more' * (safe < week)}.",
        safe == week,
    )


def idle_streams(network: Network) -> Measurement:
    """A stream that nobody touches expires after about 7 days."""
    contract = _with_stream(network)
    env, stream = contract.env, contract.keys["Stream"].entry(0)
    when_new = ttl(env, stream)
    _to_threshold(contract, "persistent", when_new - 1)
    contract.get_stream_state(RECIPIENT, 0)
    at_worst = ttl(env, stream)
    return judged(
        f"A new stream lives {duration(network, when_new)}. Later it can expire"
        f" {duration(network, at_worst)} after it was last touched.",
        *(is_about(network.days(ledgers), 7) for ledgers in (when_new, at_worst)),
    )


def expiry_is_final(network: Network) -> Measurement:
    """An expired entry is lost for good."""
    contract = _with_stream(network)
    env, stream = contract.env, contract.keys["Stream"].entry(0)
    before = stream.stored.value
    env.advance(ledgers=ttl(env, stream) + 1)
    call = contract.get_stream_state(RECIPIENT, 0)
    is_back = restores(env, call, stream) and call.result == before
    return judged(
        f"The next read {'restores the stream unchanged' if is_back else 'finds nothing'}. That"
        f" call pays {xlm(call.data_rent)} of data rent and {xlm(call.code_rent)} of code rent, for"
        " all that has expired by then.",
        not is_back,
    )


def monitoring_queries(network: Network) -> Measurement:
    """Monitoring queries keep the entries that they read fresh."""
    contract = _with_stream(network)
    env, stream = contract.env, contract.keys["Stream"].entry(0)
    _to_threshold(contract, "persistent", ttl(env, stream))
    before = ttl(env, stream)
    with env.simulating():
        contract.get_stream_state(ADMIN, 0)
    queried = ttl(env, stream)
    contract.get_stream_state(ADMIN, 0)
    return judged(
        f"A query is only simulated: a TTL of {before:,} ledgers is {queried:,} after it. Submitted"
        f" and paid for, the same call makes it {ttl(env, stream):,}.",
        queried > before,
    )


def recipient_index(network: Network) -> Measurement:
    """A recipient's list of streams grows without trouble."""
    contract = _started(network)
    index = contract.keys["RecipientStreams"].entry(RECIPIENT)
    made = _fill(contract, MOST_STREAMS)
    each = contract.keys["RecipientStreams"].key.type.item.fixed_size
    measured = f"For k streams it takes {index.size - each * made} + {each}k B. "
    if made == MOST_STREAMS:
        return judged(f"{measured}{made:,} fit.", True)
    in_pages = _fill(_started(network, variant="paged"), made + 1) > made
    return judged(
        f"{measured}Stream {made + 1:,} for one recipient fails; with pages it"
        f" {'succeeds' if in_pages else 'fails too'}.",
        False,
    )


def id_reservations(network: Network) -> Measurement:
    """A second reservation leaks ids but never hands one out twice, and rewinding is safe."""
    random, twice, leaked, rewinds = Random(SEED), 0, 0, 0
    for _ in range(SEQUENCES):
        contract, ids, dropped = _started(network), [], set[int]()
        for _ in range(STEPS):
            holder = random.choice(SENDERS[:3])
            match random.choice(("create", "create", "reserve", "release", "reclaim")):
                case "create":
                    ids.append(_create(contract, holder).result)
                case "reserve":
                    if held := contract.keys["IdReservation"].get(holder):
                        first = held["start_id"]
                        dropped.update(range(first + held["consumed"], first + held["count"]))
                    contract.reserve_stream_ids(holder, random.randint(1, 4), contract.now)
                case "release":
                    rewinds += bool(contract.release_id_reservation(holder).result)
                case "reclaim":
                    rewinds += bool(contract.reclaim_expired_id_reservation(ADMIN, holder).result)
        leaked += len(dropped - set(ids))
        twice += len(ids) - len(set(ids))
    return judged(
        f"In {SEQUENCES} random sequences of {STEPS} calls, with {rewinds} rewinds, {leaked} ids"
        f" leak and {twice} are handed out twice.",
        leaked and rewinds and not twice,
    )


def _started(network: Network, **settings: Any) -> Any:
    contract = deploy("stream", network=network, **settings)
    contract.init(ADMIN)
    return contract


def _with_stream(network: Network, **settings: Any) -> Any:
    contract = _started(network, **settings)
    succeeded(_create(contract, SENDER))
    return contract


def _create(contract: Any, sender: Address, *, approved: bool = False) -> Call:
    if not approved:
        contract.approve(sender, LENGTH * MOST_STREAMS, ledgers=1)
    now = contract.now
    call: Call = contract.create_stream(sender, RECIPIENT, LENGTH, 1, now, now, now + LENGTH)
    return call


def _fill(contract: Any, most: int) -> int:
    """How many streams can be made for one recipient, up to `most`."""
    for made in range(most):
        if not _create(contract, SENDERS[made % len(SENDERS)], approved=made >= len(SENDERS)).ok:
            return made
    return most


def _to_threshold(contract: Any, policy: str, left: int) -> None:
    """Advance until a TTL that is now `left` has fallen to the policy's threshold."""
    contract.env.advance(ledgers=max(left - contract.layout.policies[policy].threshold, 0))


CLAIMS = (
    reordering_variants,
    positional_structs,
    a_call_a_week,
    idle_streams,
    expiry_is_final,
    monitoring_queries,
    recipient_index,
    id_reservations,
)
