"""What Stellar-Save's design document asserts, each as an experiment."""

from collections.abc import Iterable

from splitlab.analysis.claims.experiment import (
    Measurement,
    env_with_keys,
    is_about,
    judged,
    lifecycle,
)
from splitlab.analysis.run import Run
from splitlab.protocol.fees import rent_for
from splitlab.protocol.network import Network
from splitlab.protocol.ttl import TIERS
from splitlab.units import DAY, KB, counted

# The document's own table of sizes: for a group, a member, a member's cycle, and a cycle.
TABLE = (250, 20, 40, 16, 16), (32, 32, 40, 120, 40, 16, 16), (60,), (16, 8, 100, 32, 8)
KEYS_A_TIER = 10


def size_formula(network: Network) -> Measurement:
    """N members over C cycles take about 280N + 60NC + 160C + 600 bytes: 11 KB for ten of each."""
    run = _ten_by_ten(network)
    fixed, member, both, cycle = map(sum, TABLE)
    assumed = [name for name, key in run.layout.keys.items() if key.assumed]
    assumed_bytes = run.entries.loc[run.entries["name"].isin(assumed), "bytes"].sum()
    assert run.estimate
    return judged(
        f"Its own table sums to {member}N + {both}NC + {cycle}C + {fixed}. True entries come to"
        f" {run.summary.bytes / KB:,.1f} KB, {run.summary.bytes / run.estimate:.1f} times the"
        f" formula; {assumed_bytes / KB:,.1f} KB of that is in keys whose use is assumed.",
        is_about(run.summary.bytes, run.estimate),
    )


def contributions_dominate(network: Network) -> Measurement:
    """At scale, contribution records are most of the storage."""
    run = lifecycle("group", network, members=20)
    records = run.entries.query("name == 'Contribution.Individual'")["bytes"]
    share = records.sum() / run.summary.bytes
    return judged(
        f"With 20 members, {len(records)} records of {records.max()} B each are {share:.0%} of all"
        " bytes.",
        share > 0.5,
    )


def minimal_entries(network: Network) -> Measurement:
    """The minimal layout makes 101 entries for 10 members."""
    run = lifecycle("group", network, variant="minimal", members=10)
    sizes = run.entries.query("kind == 'data'")["bytes"]
    return judged(
        f"{len(sizes)} entries of {sizes.sum():,} B in all, beside the instance.", len(sizes) == 101
    )


def ttl_for_ten_months(network: Network) -> Measurement:
    """Ten monthly cycles need a TTL of about 2.6 million ledgers."""
    trace = _ten_by_ten(network).trace
    life, most = trace.end_ledger - trace.start_ledger, network.max_entry_ttl
    return judged(
        f"The group lasts {life:,} ledgers, {'above' if life > most else 'within'} the network's"
        f" maximum TTL of {most:,}.",
        is_about(life, 2_600_000),
    )


def extending_on_access(network: Network) -> Measurement:
    """Extending on each access keeps every entry alive through a group's life."""
    expired = _ten_by_ten(network).expiries.query("kind == 'data' and tier == 'persistent'")
    restored = expired.query("outcome == 'restored'")["name"]
    dormant = expired.query("outcome == 'dormant'")["name"]
    return judged(
        f"{counted(len(restored), 'restoration')}, of {_listed(restored)}."
        f" {len(dormant):,} more entries, which nobody touches again, end archived:"
        f" {_listed(dormant)}.",
        expired.empty,
    )


def temporary_lifetime(network: Network) -> Measurement:
    """A temporary entry lasts one ledger."""
    env = env_with_keys(network, Guard={"type": "bool", "tier": "temporary"})
    with env.call("write"):
        env.keys["Guard"].set(to=True)
    lives = env.keys["Guard"].entry().live_until - env.ledger + 1
    env.advance(ledgers=1)
    return judged(f"It lasts {counted(lives, 'ledger')}.", not env.keys["Guard"].has())


def tier_prices(network: Network) -> Measurement:
    """Instance storage is the cheapest to read, and temporary the cheapest to write."""
    env = env_with_keys(
        network, **{t: {"key": "Key::Item(u32)", "type": "i128", "tier": t} for t in TIERS}
    )
    rent, read, write = {}, {}, {}
    for tier, key in env.keys.items():
        for number in range(KEYS_A_TIER):
            with env.call("create"):
                key.set(number, to=0)
        with env.call("read") as reading:
            key.get(0)
        with env.call("write") as writing:
            key.set(0, to=1)
        read[tier], write[tier] = reading.storage_fee, writing.storage_fee
        rent[tier] = rent_for(network, tier != "temporary", KB, network.ledgers(DAY))

    def listed(stroops: dict[str, int]) -> str:
        return " / ".join(f"{stroops[tier]:,}" for tier in TIERS)

    return judged(
        f"In stroops for {' / '.join(TIERS)}, with {KEYS_A_TIER} keys in each: a read costs"
        f" {listed(read)}; a write {listed(write)}, as the instance is rewritten whole; a day's"
        f" rent on 1 KB {listed(rent)}.",
        read["instance"] < read["persistent"],
        write["temporary"] < write["persistent"],
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(set(names))) or "no key"


def _ten_by_ten(network: Network) -> Run:
    return lifecycle("group", network, members=10, cycles=10, cycle_days=30)


CLAIMS = (
    size_formula,
    contributions_dominate,
    minimal_entries,
    ttl_for_ten_months,
    extending_on_access,
    temporary_lifetime,
    tier_prices,
)
