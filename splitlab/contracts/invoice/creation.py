"""The ways to make an invoice: outright, as a subscription, from a template, or in a group."""

from collections.abc import Sequence
from itertools import chain, pairwise

from splitlab.contracts.invoice.arguments import check_accounts, check_integers
from splitlab.contracts.invoice.bookkeeping import Bookkeeping
from splitlab.contracts.invoice.money import BPS
from splitlab.contracts.invoice.monitoring import Monitoring
from splitlab.contracts.invoice.records import EXT, EXT2, Invoice, Records
from splitlab.layout.values import Address, Vec
from splitlab.ledger.env import Env
from splitlab.simulation.model import entry_point, require
from splitlab.units import DAY

DAYS_TO_DEADLINE = 30  # unless the creator says otherwise
MAX_MILESTONES = 32  # the bits of FieldMilestones


class Creation(Bookkeeping, Monitoring):
    records_type = Records

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._records = self.records_type(env)

    @entry_point
    def create_invoice(
        self,
        creator: Address,
        recipients: Sequence[Address],
        amounts: Sequence[int],
        deadline: int | None = None,
        *,
        tranches: Sequence[tuple[int, int]] = (),
        milestones: Sequence[int] = (),
        release_delay: int = 0,
        metadata_hash: bytes | None = None,
    ) -> int:
        """`deadline` is a timestamp, and a tranche a timestamp with its basis points.

        `milestones` ascend to 10,000 basis points of funding. `release_delay` is in ledgers.
        """
        self._admit(creator)
        if tranches:
            times, parts = zip(*tranches, strict=True)
            is_whole = min(parts) > 0 and sum(parts) == BPS
            require(is_whole and list(times) == sorted(times), "InvalidTranches")
        if milestones:
            ascend = all(low < high for low, high in pairwise((0, *milestones)))
            fits = len(milestones) <= MAX_MILESTONES
            require(ascend and fits and milestones[-1] == BPS, "InvalidMilestones")
        id = self._create(
            creator, recipients, amounts, deadline, tranches, milestones, metadata_hash
        )
        if release_delay > 0:
            self.keys["Invoice.ReleaseDelay"].set(id, to=release_delay)
        if metadata_hash is not None:
            require(len(metadata_hash) == 32, "InvalidHash")
            self.keys["Invoice.MetadataHash"].set(id, to=metadata_hash)
        return id

    @entry_point
    def create_subscription(
        self,
        creator: Address,
        recipients: Sequence[Address],
        amounts: Sequence[int],
        interval_days: int = DAYS_TO_DEADLINE,
    ) -> int:
        """An invoice whose release creates the next one."""
        self._admit(creator)
        id = self._create(creator, recipients, amounts, self.now + interval_days * DAY)
        terms = self.new(
            "SubscriptionParams",
            creator=creator,
            recipients=Vec(recipients),
            amounts=Vec(amounts),
            tokens=Vec(self.token.address for _ in recipients),
            interval_days=interval_days,
        )
        self.keys["Invoice.SubscriptionParams"].set(id, to=terms)
        return id

    @entry_point
    def save_template(
        self, creator: Address, name: str, recipients: Sequence[Address], amounts: Sequence[int]
    ) -> int:
        self.env.require_auth(creator)
        require(name.isascii() and name.isidentifier() and len(name) <= 32, "InvalidName")
        _require_shares(recipients, amounts)
        template = self.new(
            "InvoiceTemplate",
            recipients=Vec(recipients),
            amounts=Vec(amounts),
            token=self.token.address,
        )
        version = self.keys["Compound.TemplateVersionCount"].add(creator, name)
        self.keys["Compound.Template"].set(creator, name, to=template)
        self.keys["Compound.TemplateVersion"].set(creator, name, version, to=template)
        return version

    @entry_point
    def create_from_template(
        self, creator: Address, name: str, deadline: int | None = None, version: int | None = None
    ) -> int:
        self._admit(creator)
        key = self.keys["Compound.TemplateVersion" if version else "Compound.Template"]
        template = key.need(creator, name, *filter(None, [version]), error="TemplateNotFound")
        return self._create(creator, template["recipients"], template["amounts"], deadline)

    @entry_point
    def create_group(self, caller: Address, ids: Sequence[int], mode: str = "AllOrNothing") -> int:
        """Invoices that are released together, once all are funded or, by `Majority`, most."""
        self._require_running()
        require(len(ids) >= 2 and mode in ("AllOrNothing", "Majority"), "InvalidGroup")
        for id in ids:
            require(not self._pending(id)["tranches"], "InvalidGroup")
            require(not self.keys["Invoice.InvoiceGroup"].has(id), "AlreadyGrouped")
            self.keys["Invoice.InvoiceGroup"].set(id, to=ids[0])
        self.keys["Invoice.Group"].set(ids[0], to={"invoice_ids": Vec(ids), "mode": mode})
        return ids[0]

    def _pending(self, id: int) -> Invoice:
        self._require_running()
        invoice = self._records.load(id)
        require(invoice["status"] == "Pending", "NotPending")
        return invoice

    def _admit(self, creator: Address) -> None:
        self.env.require_auth(creator)
        self._require_running()
        if fee := self.keys["Storage.CreationFee"].need(error="NotInitialized"):
            self.token.transfer(creator, self.keys["Storage.Treasury"].get(), fee)

    def _create(
        self,
        creator: Address,
        recipients: Sequence[Address],
        amounts: Sequence[int],
        deadline: int | None,
        tranches: Sequence[tuple[int, int]] = (),
        milestones: Sequence[int] = (),
        metadata_hash: bytes | None = None,
    ) -> int:
        deadline = self.now + DAYS_TO_DEADLINE * DAY if deadline is None else deadline
        _require_shares(recipients, amounts)
        check_integers(deadline, *milestones, *chain(*tranches))
        require(self.now < deadline < 2**64, "InvalidDeadline")
        self.token.decimals()
        self.token.balance(self.address)
        core = self.new(
            "InvoiceCore",
            version=1,
            creator=creator,
            recipients=Vec(recipients),
            amounts=tuple(amounts),
            tokens=Vec(self.token.address for _ in recipients),
            funding_token=self.token.address,
            deadline=deadline,
            claimed=(0,) * len(recipients),
            tranches=tuple({"timestamp": time, "basis_points": bps} for time, bps in tranches),
            metadata_hash=metadata_hash,
        )
        invoice = Invoice(self.keys["Storage.Counter"].add(), core)
        invoice[EXT] = self.new(EXT, base_amounts=tuple(amounts))
        invoice[EXT2] = self.new(EXT2, milestones=tuple(milestones), ratio_denominator=BPS)
        self._records.create(invoice)
        self._note_creation(invoice)
        return invoice.id

    def _renew(self, invoice: Invoice) -> None:
        subscription = self.keys["Invoice.SubscriptionParams"]
        if terms := subscription.get(invoice.id):
            deadline = self.now + terms["interval_days"] * DAY
            self._create(terms["creator"], terms["recipients"], terms["amounts"], deadline)
            subscription.remove(invoice.id)


def _require_shares(recipients: Sequence[Address], amounts: Sequence[int]) -> None:
    check_accounts(recipients)
    check_integers(*amounts)
    require(0 < len(recipients) == len(amounts), "InvalidRecipients")
    require(min(amounts) > 0 and sum(amounts) < 2**127, "InvalidAmount")
