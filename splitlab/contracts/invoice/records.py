"""Loading and saving an invoice: as whole entries, or field by field."""

from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeAlias

from splitlab.layout.values import Vec
from splitlab.ledger.env import Env
from splitlab.ledger.storage import TypedKey

Fields: TypeAlias = dict[str, Any]

BPS = 10_000
SHARDS = 8
PACKED_RECIPIENTS = 32  # the bits of one u32
STATUSES = ("Pending", "Released", "Refunded", "Cancelled")  # in the order of their codes
CORE, EXT, EXT2 = "Invoice", "InvoiceExt", "InvoiceExt2"
HOT_KEYS = ("Storage.InvoiceHot", "Invoice.InvoiceHot")
HOT_FIELDS = ("status", "funded", "total", "recipients")
PLAIN_FIELDS = {
    "funded": "Invoice.FieldFunded",
    "released": "Invoice.FieldReleased",
    "refunded": "Invoice.FieldRefunded",
    "metadata_hash": "Invoice.FieldMetadataHash",
}
TOTALS = ("funded", "released", "refunded")
DIRTY_BITS = {
    name: 1 << bit
    for bit, name in enumerate(
        (*PLAIN_FIELDS, "status", "deadline", "released_bps", "amounts", "paid", EXT, EXT2)
    )
}


class Invoice(Fields):
    """One call's working copy, to change and then save.

    It holds the base record's fields, with `total`, `released` and `refunded`. The two extension
    records and `paid`, a bit for each recipient, are added when a call needs them.
    """

    def __init__(self, id: int, core: Fields, *, archived: bool = False) -> None:
        super().__init__()
        self.id, self.core, self.archived = id, core, archived
        self.stored: Fields = {}
        self.loaded(core | {"total": sum(core["amounts"]), "released": 0, "refunded": 0})

    def loaded(self, fields: Fields) -> None:
        """Take values that were read from storage, and so need no saving."""
        self.update(fields)
        self.stored.update(fields)

    def changes(self) -> list[str]:
        """The fields that need saving, of those that can."""
        return [name for name in DIRTY_BITS if self.get(name) != self.stored.get(name)]

    @property
    def is_packed(self) -> bool:
        return len(self["recipients"]) <= PACKED_RECIPIENTS

    @property
    def is_funded(self) -> bool:
        return bool(self["funded"] >= self["total"])


class Records:
    """Every load reads all of an invoice, and every save rewrites all of it."""

    def __init__(self, env: Env) -> None:
        self.env, self.keys = env, env.keys

    def create(self, invoice: Invoice) -> None:
        self._write_records(invoice, EXT, EXT2)
        self._write_hot(invoice)
        self.keys["Invoice.RecipientsList"].set(invoice.id, to=invoice["recipients"])
        self._write_amounts(invoice)

    def load(self, id: int) -> Invoice:
        invoice = self._load_base(id)
        released = sum(invoice["claimed"])
        refunded = invoice["funded"] - released if invoice["status"] == "Refunded" else 0
        invoice.loaded({"released": released, "refunded": refunded})
        self._shards(invoice)
        invoice.loaded({name: self._stored_extension(invoice, name) for name in (EXT, EXT2)})
        self.keys["Invoice.InvoiceCompact"].get(id)
        invoice.loaded({"metadata_hash": self.keys["Invoice.MetadataHash"].get(id)})
        return invoice

    def extension(self, invoice: Invoice, name: str) -> Fields:
        extension: Fields = invoice[name]
        return extension

    def load_shares(self, invoice: Invoice) -> None:
        """Bring `amounts` and `paid` up to date, which only payouts and edits need."""
        if invoice.is_packed:
            paid = self.keys["Invoice.PaidFlags"].get(invoice.id, default=0)
        else:
            paid = self._paid_unpacked(invoice)
        invoice.loaded({"paid": paid})

    def payments(self, invoice: Invoice) -> list[Fields]:
        return [payment for shard in self._shards(invoice) for payment in shard]

    def save(self, invoice: Invoice) -> None:
        self._write_records(invoice, EXT, EXT2)
        self._write_hot(invoice)
        changed = invoice.changes()
        if "metadata_hash" in changed:
            self.keys["Invoice.MetadataHash"].set(invoice.id, to=invoice["metadata_hash"])
        if "amounts" in changed:
            self._write_amounts(invoice)
        if "paid" in changed:
            self._write_paid(invoice)

    def archive(self, invoice: Invoice) -> None:
        for name in (CORE, EXT, EXT2):
            original = self.keys[f"Invoice.{name}"]
            record = original.get(invoice.id)
            original.remove(invoice.id)
            self.keys[f"Archive.{name}"].set(invoice.id, to=record)
        self.keys["Invoice.ArchiveMarker"].set(invoice.id, to=True)
        invoice.archived = True

    def _load_base(self, id: int) -> Invoice:
        archived = self.keys["Invoice.ArchiveMarker"].has(id)
        home = self.keys["Archive.Invoice" if archived else "Invoice.Invoice"]
        invoice = Invoice(id, home.need(id, error="InvoiceNotFound"), archived=archived)
        for key in self._hot_keys():
            if hot := key.get(id):
                invoice.loaded(hot)
                break
        return invoice

    def _shards(self, invoice: Invoice) -> list[Vec[Fields]]:
        shards = self.keys["Invoice.PaymentShard"]
        return [shards.get(invoice.id, number, default=()) for number in range(SHARDS)]

    def _stored_extension(self, invoice: Invoice, name: str) -> Any:
        return self._record_key(invoice, name).need(invoice.id, error="InvoiceNotFound")

    def _record_key(self, invoice: Invoice, record: str) -> TypedKey:
        return self.keys[f"{'Archive' if invoice.archived else 'Invoice'}.{record}"]

    def _hot_keys(self) -> list[TypedKey]:
        """`InvoiceHot` in the instance and its persistent mirror; a layout may drop either."""
        return [self.keys[name] for name in HOT_KEYS if name in self.keys]

    def _paid_unpacked(self, invoice: Invoice) -> int:
        paid = set(self.keys["Invoice.PaidRecipients"].get(invoice.id, default=()))
        return sum(1 << n for n, who in enumerate(invoice["recipients"]) if who in paid)

    def _write_records(self, invoice: Invoice, *extensions: str) -> None:
        id, status = invoice.id, STATUSES.index(invoice["status"])
        self._record_key(invoice, CORE).set(id, to={name: invoice[name] for name in invoice.core})
        for name in extensions:
            self._record_key(invoice, name).set(id, to=invoice[name])
        packed = bytes([status]) + invoice["funded"].to_bytes(16) + invoice["deadline"].to_bytes(8)
        self.keys["Invoice.InvoiceCompact"].set(id, to=packed)
        self.keys["Invoice.CompactStatus"].set(id, to=status)

    def _write_hot(self, invoice: Invoice) -> None:
        hot = {name: invoice[name] for name in HOT_FIELDS}
        for key in self._hot_keys():
            key.set(invoice.id, to=hot)

    def _write_amounts(self, invoice: Invoice) -> None:
        self.keys["Invoice.AmountsList"].set(invoice.id, to=Vec(invoice["amounts"]))

    def _write_paid(self, invoice: Invoice) -> None:
        if invoice.is_packed:
            self.keys["Invoice.PaidFlags"].set(invoice.id, to=invoice["paid"])


class IncrementalRecords(Records):
    """A load overlays the per-field keys on the base record; a save writes only what changed."""

    def create(self, invoice: Invoice) -> None:
        super().create(invoice)
        self.keys["Storage.StateVersion"].set(invoice.id, to=0)
        self.keys["Storage.DirtyFields"].set(invoice.id, to=0)

    def load(self, id: int) -> Invoice:
        keys, env, invoice = self.keys, self.env, self._load_base(id)
        overlay = {name: keys[key].get(id) for name, key in PLAIN_FIELDS.items()}
        if (code := keys["Invoice.FieldStatus"].get(id)) is not None:
            overlay["status"] = STATUSES[code]
        if (ledger := keys["Invoice.FieldDeadline"].get(id)) is not None:
            overlay["deadline"] = env.timestamp + int(env.network.seconds(ledger - env.ledger))
        for index, reached in enumerate(_cumulative_bps(invoice)):
            if keys["Invoice.FieldTrancheState"].get(id, index) == "Released":
                overlay["released_bps"] = reached
        invoice.loaded({name: value for name, value in overlay.items() if value is not None})
        return invoice

    def extension(self, invoice: Invoice, name: str) -> Fields:
        """Read from the cached copy. The first call to read an extension writes that copy."""
        if name not in invoice:
            cache = self.keys[f"Invoice.{name}Cache"]
            if (extension := cache.get(invoice.id)) is None:
                extension = self._stored_extension(invoice, name)
                cache.set(invoice.id, to=extension)
            if extension.get("milestones"):
                mask = self.keys["Invoice.FieldMilestones"].get(invoice.id, default=0)
                extension = extension | {"milestones_released": mask.bit_count()}
            invoice.loaded({name: extension})
        return super().extension(invoice, name)

    def load_shares(self, invoice: Invoice) -> None:
        super().load_shares(invoice)
        if invoice.is_packed:
            amounts = self.keys["Invoice.AmountsList"].get(invoice.id, default=invoice["amounts"])
        else:
            edits, base = self.keys["Invoice.FieldRecipientAmount"], invoice["amounts"]
            amounts = [edits.get(invoice.id, n, default=each) for n, each in enumerate(base)]
        invoice.loaded({"amounts": tuple(amounts)})

    def save(self, invoice: Invoice) -> None:
        keys, id, dirty = self.keys, invoice.id, 0
        changed = invoice.changes()
        for name in changed:
            self._write_field(invoice, name)
            dirty |= DIRTY_BITS[name]
        for mask in keys["Temp.DirtyMask"], keys["Storage.DirtyFields"]:
            mask.set(id, to=mask.get(id, default=0) | dirty)
        keys["Storage.StateVersion"].add(id)
        keys["Invoice.FieldUpdatedAt"].set(id, to=self.env.ledger)
        if "funded" in changed:
            keys["Temp.PendingDelta"].add(id, by=invoice["funded"] - invoice.stored["funded"])
        if any(invoice[name] != invoice.stored[name] for name in HOT_FIELDS):
            self._write_hot(invoice)
        if not set(TOTALS).isdisjoint(changed):
            self._discard("Temp.DerivedTotals", id)

    def flush(self, invoice: Invoice, *, trust_temporary: bool = False) -> None:
        """Bring the base record up to date, from the durable keys or from the temporary ones."""
        keys, id = self.keys, invoice.id
        dirty = keys["Temp.DirtyMask" if trust_temporary else "Storage.DirtyFields"].get(id) or 0
        if trust_temporary:
            invoice["funded"] = invoice.core["funded"] + (keys["Temp.PendingDelta"].get(id) or 0)
        if dirty & DIRTY_BITS["amounts"]:
            self.load_shares(invoice)
        if dirty & DIRTY_BITS[EXT2] and keys["Invoice.FieldMilestones"].has(id):
            self.extension(invoice, EXT2)
            self._write_extension(invoice, EXT2)
        if dirty:
            self._write_records(invoice)
        keys["Storage.DirtyFields"].set(id, to=0)
        self._discard("Temp.DirtyMask", id)
        self._discard("Temp.PendingDelta", id)

    def totals(self, id: int) -> Fields:
        cache = self.keys["Temp.DerivedTotals"]
        totals: Fields | None = cache.get(id)
        if totals is None:
            invoice = self.load(id)
            totals = {name: invoice[name] for name in TOTALS}
            cache.set(id, to=totals)
        return totals

    def archive(self, invoice: Invoice) -> None:
        self.flush(invoice)
        super().archive(invoice)
        for name in EXT, EXT2:
            self._discard(f"Invoice.{name}Cache", invoice.id)

    def _write_field(self, invoice: Invoice, name: str) -> None:
        keys, env, id, value = self.keys, self.env, invoice.id, invoice[name]
        if name in PLAIN_FIELDS:
            keys[PLAIN_FIELDS[name]].set(id, to=value)
        elif name == "status":
            keys["Invoice.FieldStatus"].set(id, to=STATUSES.index(value))
        elif name == "deadline":
            ledger = env.ledger + int(env.network.ledgers(value - env.timestamp))
            keys["Invoice.FieldDeadline"].set(id, to=ledger)
        elif name == "released_bps":
            for index, reached in enumerate(_cumulative_bps(invoice)):
                if invoice.stored[name] < reached <= value:
                    keys["Invoice.FieldTrancheState"].set(id, index, to="Released")
        elif name == "amounts":
            self._write_amounts(invoice)
        elif name == "paid":
            self._write_paid(invoice)
        elif value.get("milestones_released") != invoice.stored[name].get("milestones_released"):
            keys["Invoice.FieldMilestones"].set(id, to=(1 << value["milestones_released"]) - 1)
        else:  # no other field of an extension has a key of its own
            self._write_extension(invoice, name)

    def _write_extension(self, invoice: Invoice, name: str) -> None:
        self._record_key(invoice, name).set(invoice.id, to=invoice[name])
        self._discard(f"Invoice.{name}Cache", invoice.id)

    def _paid_unpacked(self, invoice: Invoice) -> int:
        flags = self.keys["Invoice.FieldRecipientPaid"]
        return sum(flags.has(invoice.id, n) << n for n in range(len(invoice["recipients"])))

    def _write_amounts(self, invoice: Invoice) -> None:
        if invoice.is_packed:
            super()._write_amounts(invoice)
            return
        for index, amount in enumerate(invoice["amounts"]):
            if amount != invoice.stored["amounts"][index]:
                self.keys["Invoice.FieldRecipientAmount"].set(invoice.id, index, to=amount)

    def _write_paid(self, invoice: Invoice) -> None:
        if invoice.is_packed:
            super()._write_paid(invoice)
            return
        newly_paid = invoice["paid"] & ~invoice.stored["paid"]
        for index in range(newly_paid.bit_length()):
            if newly_paid >> index & 1:
                self.keys["Invoice.FieldRecipientPaid"].set(invoice.id, index, to=True)

    def _discard(self, name: str, id: int) -> None:
        """Removing an absent key would still be charged as a write."""
        if self.keys[name].has(id):
            self.keys[name].remove(id)


def _cumulative_bps(invoice: Invoice) -> list[int]:
    return list(accumulate(map(itemgetter("basis_points"), invoice["tranches"])))
