"""Loading and saving an invoice as whole entries, which the incremental design builds on."""

from typing import Any, TypeAlias

from splitlab.layout.values import Vec
from splitlab.ledger.env import Env
from splitlab.ledger.storage import TypedKey

Fields: TypeAlias = dict[str, Any]

SHARDS = 8
PACKED_RECIPIENTS = 32  # the bits of one u32
STATUSES = ("Pending", "Released", "Refunded", "Cancelled")  # in the order of their codes
CORE, EXT, EXT2 = "Invoice", "InvoiceExt", "InvoiceExt2"
HOT_KEYS = ("Storage.InvoiceHot", "Invoice.InvoiceHot")
HOT_FIELDS = ("status", "funded", "total", "recipients")


class Invoice(Fields):
    """One call's working copy, to change and then save.

    It holds the base record's fields, `total`, `released` and `refunded`; on demand, also the
    mask of recipients `paid` and each extension.
    """

    def __init__(self, id: int, core: Fields, *, archived: bool = False) -> None:
        super().__init__()
        self.id, self.core, self.archived = id, core, archived
        self.stored: Fields = {}
        self.found(core | {"total": sum(core["amounts"]), "released": 0, "refunded": 0})

    def found(self, fields: Fields) -> None:
        """Take values that were read from storage, and so need no saving."""
        self.update(fields)
        self.stored.update(fields)

    def changed(self, name: str) -> bool:
        return self.get(name) != self.stored.get(name)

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
        invoice.found({"released": released, "refunded": refunded})
        self._shards(invoice)
        invoice.found({name: self._home(invoice, name).get(id) for name in (EXT, EXT2)})
        self.keys["Invoice.InvoiceCompact"].get(id)
        invoice.found({"metadata_hash": self.keys["Invoice.MetadataHash"].get(id)})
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
        invoice.found({"paid": paid})

    def payments(self, invoice: Invoice) -> list[Fields]:
        return [payment for shard in self._shards(invoice) for payment in shard]

    def save(self, invoice: Invoice) -> None:
        self._write_records(invoice, EXT, EXT2)
        self._write_hot(invoice)
        if invoice.changed("metadata_hash"):
            self.keys["Invoice.MetadataHash"].set(invoice.id, to=invoice["metadata_hash"])
        if invoice.changed("amounts"):
            self._write_amounts(invoice)
        if invoice.changed("paid"):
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
                invoice.found(hot)
                break
        return invoice

    def _shards(self, invoice: Invoice) -> list[Vec[Fields]]:
        shards = self.keys["Invoice.PaymentShard"]
        return [shards.get(invoice.id, number, default=()) for number in range(SHARDS)]

    def _home(self, invoice: Invoice, record: str) -> TypedKey:
        return self.keys[f"{'Archive' if invoice.archived else 'Invoice'}.{record}"]

    def _hot_keys(self) -> list[TypedKey]:
        """A layout may drop either copy."""
        return [self.keys[name] for name in HOT_KEYS if name in self.keys]

    def _paid_unpacked(self, invoice: Invoice) -> int:
        paid = set(self.keys["Invoice.PaidRecipients"].get(invoice.id, default=()))
        return sum(1 << n for n, who in enumerate(invoice["recipients"]) if who in paid)

    def _write_records(self, invoice: Invoice, *extensions: str) -> None:
        id, status = invoice.id, STATUSES.index(invoice["status"])
        self._home(invoice, CORE).set(id, to={name: invoice[name] for name in invoice.core})
        for name in extensions:
            self._home(invoice, name).set(id, to=invoice[name])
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
