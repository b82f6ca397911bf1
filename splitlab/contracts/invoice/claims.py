"""What StellarSplit's design document asserts, each as an experiment."""

from typing import Any

from splitlab.analysis.claims.experiment import (
    Measurement,
    duration,
    env_with_keys,
    is_about,
    judged,
    lifecycle,
    restores,
    succeeded,
    ttl,
)
from splitlab.analysis.findings.collisions import colliding
from splitlab.analysis.subjects import deploy, plan_for
from splitlab.contracts.invoice.records import EXT, EXT2, PACKED_RECIPIENTS
from splitlab.contracts.invoice.savings import crossing, writes
from splitlab.contracts.invoice.scenarios import ADMIN, AMOUNT, CREATOR, KEEPER, people
from splitlab.layout.layout import DROPPED, overlapping
from splitlab.layout.values import Tag, account
from splitlab.ledger.records import Call
from splitlab.protocol.network import Network
from splitlab.units import DAY, counted, xlm

RECIPIENTS = people("recipient", 8)
MOST_INVOICES = 200
READS = 10


def per_field_writes(network: Network) -> Measurement:
    """Writing field by field cuts an invoice's five changes from 13 entries and 6,180 B to 8
    entries and 400 B."""
    measured = writes(network=network)
    first = measured.query("invoice == 1").groupby("variant")[["entries", "bytes"]].sum()
    (old_entries, old_bytes), (entries, size) = first.loc[["whole-entry", "incremental"]].to_numpy()
    contract = _with_invoice(network)
    contract.fund(account("payer"), 1, AMOUNT)
    crossed = crossing(measured)
    return judged(
        f"For the first invoice, {old_entries} entries and {old_bytes:,} B become {entries} and"
        f" {size:,} B. One FieldFunded entry alone is"
        f" {contract.keys['Invoice.FieldFunded'].entry(1).size} B, and each change also rewrites"
        " the whole instance."
        + (f" From invoice {crossed}, whole entries are the smaller." if crossed else ""),
        entries <= 8,
        size <= 400,
    )


def hot_fields_in_the_instance(network: Network) -> Measurement:
    """Each invoice's most-read fields belong in instance storage, which saves a read."""
    contract = _with_invoice(network)
    instance = contract.env.store.instance
    before, _ = instance.size, _create(contract)
    added = instance.size - before
    failed = next((n for n in range(3, MOST_INVOICES + 1) if not _create(contract).ok), None)
    outside = _with_invoice(network, variant="whole-entry").get_invoice(KEEPER, 1)
    fate = f"Creation fails for good at invoice {failed}" if failed else f"{MOST_INVOICES} fit"
    return judged(
        f"An invoice with {len(RECIPIENTS)} recipients adds {added} B to the one instance entry, of"
        f" at most {network.contract_data_entry_size_bytes:,} B. {fate}, before any is paid."
        " Reading an invoice from persistent storage costs"
        f" {outside.storage_fee:,} stroops in read fees.",
        not failed,
        outside.storage_fee > 0,
    )


def extension_caches(network: Network) -> Measurement:
    """Keeping a cached copy of each extension record saves work."""
    caches = [f"Invoice.{name}Cache" for name in (EXT, EXT2)]
    cached = _with_invoice(network)
    plain = _with_invoice(network, tier=dict.fromkeys(caches, DROPPED))
    reads = []
    for contract in (cached, plain):
        contract.env.advance(ledgers=100)
        reads.append([contract.get_extensions(KEEPER, 1) for _ in range(READS)])
    with_cache, without = (sum(c.data_rent + c.storage_fee for c in calls) for calls in reads)
    copies = [cached.keys[name].entry(1) for name in caches]
    originals = [cached.keys[f"Invoice.{name}"].entry(1) for name in (EXT, EXT2)]
    return judged(
        f"The first read writes {counted(reads[0][0].usage.write_entries, 'entry', 'entries')},"
        f" adding {sum(each.size for each in copies):,} B to the"
        f" {sum(each.size for each in originals):,} B that they copy. {READS} reads cost"
        f" {xlm(with_cache)} with caches and {xlm(without)} without. A cache made 100 ledgers after"
        f" its original expires {copies[0].live_until - originals[0].live_until:,} ledgers later."
        " CPU time is not simulated, but a copy has the same type to decode.",
        with_cache < without,
    )


def packed_flags(network: Network) -> Measurement:
    """Paid flags packed into one word, for up to 32 recipients, keep the entry count low; larger
    invoices take one key each."""
    sides, counts = [], []
    for recipients in (PACKED_RECIPIENTS, PACKED_RECIPIENTS + 1):
        settings = {"scenario": "one-by-one", "invoices": 1, "days_to_pay": 0}
        entries = lifecycle("invoice", network, recipients=recipients, **settings).entries
        flags = entries[entries["name"].isin(["Invoice.PaidFlags", "Invoice.FieldRecipientPaid"])]
        counts.append(len(flags))
        sides.append(
            f"{recipients} recipients take {counted(len(flags), 'entry', 'entries')} of flags,"
            f" {flags['bytes'].sum():,} B and {xlm(flags['rent'].sum())} of rent"
        )
    return judged(f"{'; '.join(sides)}.", 0 < counts[0] < counts[1])


def instance_lifetime(network: Network) -> Measurement:
    """An upgrade wipes instance storage, which otherwise lives forever."""
    contract = _with_invoice(network)
    env, instance = contract.env, contract.env.store.instance
    env.upgrade(contract.layout)
    is_wiped, left = contract.keys["Storage.Admin"].get() != ADMIN, ttl(env, instance)
    env.advance(ledgers=left + 1)
    expired = restores(env, contract.get_invoice(KEEPER, 1), instance)
    return judged(
        f"After an upgrade the admin is {'gone' if is_wiped else 'still there'}. The instance has"
        f" one TTL, of {duration(network, left)}; a call after that"
        f" {'has to restore it' if expired else 'finds it live'}.",
        is_wiped,
        not expired,
    )


def archival_age(network: Network) -> Measurement:
    """Persistent entries are archived after about 100,000 ledgers."""
    contract = _with_invoice(network)
    lives = ttl(contract.env, contract.keys["Invoice.RecipientsList"].entry(1)) + 1
    return judged(
        f"Only the TTL decides. An entry that is never extended lives {lives:,} ledgers, or"
        f" {duration(network, lives)}.",
        is_about(lives, 100_000),
    )


def separate_enums(network: Network) -> Measurement:
    """Keys of separate enums cannot collide."""
    env = env_with_keys(
        network, One=_key("InvoiceKey::Group(u64)"), Other=_key("WebhookKey::Group(u64)")
    )
    with env.call("write"):
        env.keys["One"].set(1, to=0)
    are_one, layout = env.keys["Other"].has(1), plan_for("invoice").layout
    keys, collisions = layout.keys.values(), colliding(layout)
    alike = sorted(a.name for a, b in overlapping(keys, keys) if a.tier == "instance" != b.tier)
    return judged(
        f"An entry written as InvoiceKey::Group(1) is {'' if are_one else 'not '}found as another"
        f" enum's Group(1). This contract's own {len(keys)} keys have"
        f" {counted(len(collisions), 'collision')}: {', '.join(alike)} are each spelled like"
        " another key, but kept in another tier.",
        not are_one,
    )


def key_encoding(network: Network) -> Measurement:
    """A key is packed bytes: an 8 B prefix, a 4 B discriminant, then its payload."""
    real = plan_for("invoice").layout.keys["Invoice.FieldFunded"].shape
    env = env_with_keys(network, Real=_key(real.text), Packed=_key("BytesN<20>"))
    costs = []
    for name, argument in (("Real", 1), ("Packed", bytes(20))):
        with env.call("write") as call:
            env.keys[name].set(argument, to=0)
        entry = env.keys[name].entry(argument)
        costs.append(f"{entry.key_size} B, in an entry of {entry.size} B for {xlm(call.rent)}")
    stored = real.encode((1,))
    form = "a Vec led by its variant's name" if stored[0] == Tag.VEC else stored[0].name.lower()
    return judged(
        f"FieldFunded(1) is stored as {form}: {costs[0]}. Packed it would be {costs[1]}.",
        stored[0] == Tag.BYTES,
    )


def temporary_keys(network: Network) -> Measurement:
    """Temporary keys are never the source of truth."""
    recorded = []
    for trusts in (False, True):
        contract = deploy("invoice", network=network)
        contract.initialize(ADMIN)
        gap = network.min_temporary_ttl
        _create(contract, deadline=contract.now + network.seconds(gap) + DAY)
        contract.fund(account("early"), 1, AMOUNT)
        contract.env.advance(ledgers=gap)
        contract.fund(account("late"), 1, AMOUNT)
        contract.flush(KEEPER, 1, trust_temporary=trusts)
        recorded.append(contract.keys["Invoice.Invoice"].get(1)["funded"] / (2 * AMOUNT))
    return judged(
        f"They expire between two payments. A flush that goes by the per-field keys then records"
        f" {recorded[0]:.0%} of the money; one that adds up PendingDelta, as its purpose suggests,"
        f" records {recorded[1]:.0%}.",
        *(share == 1 for share in recorded),
    )


def _with_invoice(network: Network, **settings: Any) -> Any:
    contract = deploy("invoice", network=network, **settings)
    contract.initialize(ADMIN)
    succeeded(_create(contract))
    return contract


def _create(contract: Any, deadline: int | None = None) -> Call:
    call: Call = contract.create_invoice(CREATOR, RECIPIENTS, [AMOUNT] * len(RECIPIENTS), deadline)
    return call


def _key(shape: str) -> dict[str, str]:
    return {"key": shape, "type": "i128", "tier": "persistent"}


CLAIMS = (
    per_field_writes,
    hot_fields_in_the_instance,
    extension_caches,
    packed_flags,
    instance_lifetime,
    archival_age,
    separate_enums,
    key_encoding,
    temporary_keys,
)
