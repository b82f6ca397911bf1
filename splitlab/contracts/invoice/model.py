"""The invoice contract's entry points. `records` decides how an invoice is loaded and saved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

from splitlab.contracts.invoice.bookkeeping import ALL_EVENTS, DAILY_METRICS, Bookkeeping
from splitlab.contracts.invoice.records import (
    BPS,
    EXT,
    EXT2,
    SHARDS,
    Fields,
    IncrementalRecords,
    Invoice,
    Records,
)
from splitlab.errors import InputError, choose
from splitlab.layout.layout import Key
from splitlab.layout.syntax import Types
from splitlab.layout.values import Address, Vec, account
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.storage import TypedKey
from splitlab.protocol.ttl import Tier
from splitlab.simulation.model import Model, entry_point, require
from splitlab.units import DAY

TREASURY = account("treasury")
MAX_FEE_BPS = 1_000
MIGRATION_BATCH = 25  # entries a call: a read, a removal and a write each, well within the limits
DAYS_TO_DEADLINE = 30  # unless the creator says otherwise
MAX_MILESTONES = 32  # the bits of FieldMilestones
DISPUTE_WINDOW_LEDGERS = 48  # after full funding
DISPUTE_LIFE_LEDGERS = 72
MAX_WEBHOOKS = 20
MAX_WEBHOOKS_PER_OWNER = 5
MAX_ALERT_RULES = 20
SEVERITIES = ("Info", "Warning", "Critical")


class Invoices(Model):
    """The `whole-entry` variant: every change rewrites all of an invoice's records."""

    records_type = Records

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._records, self._books = self.records_type(env), Bookkeeping(env)
        self._former_keys: dict[str, TypedKey] = {}  # where `migrate` finds a moved key's entries

    # Settings and migration

    @entry_point
    def initialize(
        self,
        admin: Address,
        *,
        treasury: Address = TREASURY,
        fee_bps: int = 0,
        creation_fee: int = 0,
    ) -> None:
        require(not self.keys["Storage.Admin"].has(), "AlreadyInitialized")
        require(0 <= fee_bps <= MAX_FEE_BPS and creation_fee >= 0, "InvalidFee")
        for name, value in {
            "Admin": admin,
            "Admins": {"SuperAdmin": Vec([admin])},
            "Treasury": treasury,
            "UsdcToken": self.token.address,
            "CreationFee": creation_fee,
            "PlatformFeeBps": fee_bps,
            "ArchiveAfterLedgers": 100_000,
            "ContractVersion": 3,
            "Paused": False,
            "MaxCancelBps": 0,
            "RateLimit": 0,
            "RateWindow": 0,
        }.items():
            self.keys[f"Storage.{name}"].set(to=value)

    @entry_point
    def configure(self, admin: Address, name: str, *arguments: Any, to: Any) -> None:
        """Write any key. It stands for the setters, and for calls that the design only names."""
        if self.deployed_from is not None:  # called by hand; `Any` lets anything through
            _check_types(choose("key", name, self.layout.keys), arguments, to)
        self._require_admin(admin)
        self.keys[name].set(*arguments, to=to)

    @entry_point
    def migrate(self, admin: Address, name: str, entries: Sequence[tuple[Any, ...]]) -> None:
        """After `move_key`, copy these entries to the new key and remove them from the old."""
        require(name in self._former_keys, "NothingToMigrate")
        old, new = self._former_keys[name], self.keys[name]
        for arguments in entries:
            if (value := old.get(*arguments)) is not None:
                old.remove(*arguments)
                new.set(*arguments, to=value)
        self._require_admin(admin)  # last, because Admin may be the key that is moving

    def move_key(
        self,
        admin: Address,
        name: str,
        entries: Sequence[tuple[Any, ...]] = ((),),
        *,
        key: str | None = None,
        tier: Tier | None = None,
    ) -> list[Call]:
        """Upgrade to code that renames a key or keeps it in another tier, then migrate it.

        A contract cannot list its keys, so `entries` gives each one's arguments. Any left out
        stay behind, where the new code does not look.
        """
        old, layout = self.keys[name], self.layout
        if key:
            shape = Types(layout.file.types).shape(str(key))
            if len(shape.arguments) != len(old.key.shape.arguments):
                raise InputError(f"{key} must take the same arguments as {old.key.shape}")
            layout = replace(layout, keys={**layout.keys, name: replace(old.key, shape=shape)})
        self.env.upgrade(layout.moved({name: tier}) if tier else layout)
        self._former_keys[name] = old
        starts = range(0, len(entries), MIGRATION_BATCH)
        return [self.migrate(admin, name, entries[n : n + MIGRATION_BATCH]) for n in starts]

    def _require_admin(self, caller: Address) -> None:
        self.env.require_auth(caller)
        require(caller == self.keys["Storage.Admin"].need(error="NotInitialized"), "NotAdmin")

    def _require_running(self) -> None:
        keys, call = self.keys, self.env.store.call
        stopped = keys["Storage.Paused"].get() or keys["Storage.CircuitBreaker"].get()
        paused_calls = keys["Storage.PausedFns"].get(default=())
        require(not stopped and not (call and call.name in paused_calls), "Paused")

    # Creating an invoice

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
        """Invoices to release together: when all are funded, or with `Majority`, most."""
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
        self._books.note_creation(invoice)
        return invoice.id

    def _renew(self, invoice: Invoice) -> None:
        subscription = self.keys["Invoice.SubscriptionParams"]
        if terms := subscription.get(invoice.id):
            deadline = self.now + terms["interval_days"] * DAY
            self._create(terms["creator"], terms["recipients"], terms["amounts"], deadline)
            subscription.remove(invoice.id)

    # Funding, releasing and refunding

    @entry_point
    def fund(self, payer: Address, id: int, amount: int, nonce: int | None = None) -> None:
        """The payment that completes an invoice also releases it, unless something holds it back.

        Without a `nonce`, the payer's next is used, as a wallet would look it up.
        """
        self.env.require_auth(payer)
        invoice = self._undisputed(id)
        allowed = self._records.extension(invoice, EXT)["allowed_payers"]
        require(allowed is None or payer in allowed, "PayerNotAllowed")
        require(self.now <= invoice["deadline"], "DeadlinePassed")
        require(0 < amount <= invoice["total"] - invoice["funded"], "InvalidAmount")
        expected = self.keys["Compound.Nonce"].add(id, payer) - 1
        require(nonce in (None, expected), "InvalidNonce")
        self.token.transfer(payer, self.address, amount)
        payment = self.new(
            "Payment", payer=payer, amount=amount, ledger=self.env.ledger, timestamp=self.now
        )
        self.keys["Invoice.PaymentShard"].append(id, payer[-1] % SHARDS, item=payment)
        invoice["funded"] += amount
        self._books.note_payment(invoice, payer, amount)
        if invoice.is_funded and not self._is_held_back(invoice):
            self._release_up_to(invoice, BPS, payer)
        self._records.save(invoice)

    @entry_point
    def mark_milestone(self, caller: Address, id: int) -> None:
        """Pay out the next milestone, free of fees, once funding has reached it."""
        invoice = self._undisputed(id)
        extension = invoice[EXT2]
        ahead = extension["milestones"][extension["milestones_released"] :]
        require(ahead, "NoMilestoneLeft")
        require(invoice["funded"] >= invoice["total"] * ahead[0] // BPS, "MilestoneNotReached")
        unpaid, step = self._unpaid(invoice), max(ahead[0] - _paid_bps(invoice), 0)
        shares = _portions_without_dust(list(unpaid.values()), step)
        self._pay(invoice, list(unpaid), shares)
        invoice[EXT2] = extension | {"milestones_released": extension["milestones_released"] + 1}
        if ahead[0] == BPS:
            self._finish(invoice, "ms_rel", caller)
        self._records.save(invoice)

    @entry_point
    def release(self, caller: Address, id: int) -> None:
        """Pay out all of a funded invoice, or its tranches that have come due, or its group."""
        with self._locked():
            invoice = self._releasable(id)
            due = sum(t["basis_points"] for t in invoice["tranches"] if t["timestamp"] <= self.now)
            if invoice["tranches"]:
                require(due > invoice["released_bps"], "NoTrancheDue")
            for member in self._released_with(invoice):
                self._release_up_to(member, due or BPS, caller)
                self._records.save(member)

    @entry_point
    def release_to_recipient(self, creator: Address, id: int, recipient: Address) -> None:
        """Pay one recipient all that they are still owed, free of fees, ahead of the others."""
        invoice = self._releasable(id)
        self._require_creator(invoice, creator)
        require(recipient in invoice["recipients"], "NotARecipient")
        unpaid = self._unpaid(invoice)
        own = [index for index in unpaid if invoice["recipients"][index] == recipient]
        require(own, "AlreadyPaid")
        self._pay(invoice, own, _portions([unpaid[n] for n in own], BPS - _paid_bps(invoice)))
        invoice["paid"] |= sum(1 << index for index in own)
        self.keys["Invoice.PaidRecipients"].append(id, item=recipient)
        self._books.log(invoice, "rec_paid", creator)
        self._records.save(invoice)

    @entry_point
    def refund(self, caller: Address, id: int) -> None:
        """Repay the payers of an invoice that missed its deadline."""
        with self._locked():
            invoice = self._undisputed(id)
            require(self.now > invoice["deadline"], "DeadlineNotPassed")
            require(not (invoice.is_funded and self._funded_members(invoice)), "FullyFunded")
            self._refund(invoice, caller)
            self._records.save(invoice)

    @entry_point
    def cancel(self, creator: Address, id: int) -> None:
        """If the invoice holds money, the payers get it back and its status is Refunded."""
        with self._locked():
            invoice = self._undisputed(id)
            self._require_creator(invoice, creator)
            if invoice["funded"]:
                self._repay(invoice)
            else:
                invoice["status"] = "Cancelled"
            self.keys["Address.InvoiceCount"].get(creator)
            self.keys["Address.CancelCount"].add(creator)
            self._books.log(invoice, "cancel", creator)
            self._books.notify_webhooks("cancelled", id)
            self._records.save(invoice)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        guard = self.keys["Storage.ReentrancyGuard"]
        guard.set(to=True)
        yield
        guard.remove()

    def _require_creator(self, invoice: Invoice, caller: Address) -> None:
        self.env.require_auth(caller)
        require(caller == invoice["creator"], "NotCreator")

    def _undisputed(self, id: int) -> Invoice:
        invoice = self._pending(id)
        require(not self._records.extension(invoice, EXT2)["disputed"], "Disputed")
        return invoice

    def _releasable(self, id: int) -> Invoice:
        invoice = self._undisputed(id)
        require(invoice.is_funded, "NotFunded")
        if delay := self.keys["Invoice.ReleaseDelay"].get(id):
            funded_at = self.keys["Invoice.FundedAtLedger"].get(id, default=0)
            require(self.env.ledger >= funded_at + delay, "ReleaseDelayed")
        return invoice

    def _is_held_back(self, invoice: Invoice) -> bool:
        is_grouped = self.keys["Invoice.InvoiceGroup"].has(invoice.id)
        is_delayed = self.keys["Invoice.ReleaseDelay"].has(invoice.id)
        return bool(is_grouped or is_delayed or invoice["tranches"] or invoice[EXT2]["milestones"])

    def _funded_members(self, invoice: Invoice) -> list[Invoice]:
        """The funded invoices of its group, if there are enough of them to release it."""
        group_id = self.keys["Invoice.InvoiceGroup"].get(invoice.id)
        if group_id is None:
            return [invoice]
        group = self.keys["Invoice.Group"].need(group_id, error="GroupNotFound")
        ids = group["invoice_ids"]
        members = [invoice if id == invoice.id else self._records.load(id) for id in ids]
        funded = [each for each in members if each.is_funded and each["status"] != "Refunded"]
        needed = len(ids) if group["mode"] == "AllOrNothing" else len(ids) // 2 + 1
        return funded if len(funded) >= needed else []

    def _released_with(self, invoice: Invoice) -> list[Invoice]:
        members = self._funded_members(invoice)
        require(members, "GroupNotFunded")
        pending = [each for each in members if each["status"] == "Pending"]
        for member in pending:
            require(not self._records.extension(member, EXT2)["disputed"], "Disputed")
        return pending

    def _unpaid(self, invoice: Invoice) -> dict[int, int]:
        """Each recipient's full amount, by index, leaving out those already paid singly."""
        self._records.load_shares(invoice)
        paid = invoice["paid"]
        return {n: amount for n, amount in enumerate(invoice["amounts"]) if not paid >> n & 1}

    def _release_up_to(self, invoice: Invoice, bps: int, caller: Address) -> None:
        unpaid, step = self._unpaid(invoice), max(bps - _paid_bps(invoice), 0)
        shares = _portions(list(unpaid.values()), step)
        fee_bps = self.keys["Storage.PlatformFeeBps"].get(default=0)
        fees = _fees(shares, sum(unpaid.values()) * step // BPS, fee_bps)
        self._pay(invoice, list(unpaid), shares, fees)
        if invoice["tranches"]:
            invoice["released_bps"] = bps
        if bps == BPS:
            self._finish(invoice, "release", caller)

    def _pay(
        self,
        invoice: Invoice,
        indices: Sequence[int],
        shares: Sequence[int],
        fees: Sequence[int] = (),
    ) -> None:
        recipients, claimed = list(invoice["recipients"]), list(invoice["claimed"])
        for index, share, fee in zip(indices, shares, fees or [0] * len(shares), strict=True):
            claimed[index] += share
            if share:
                self.token.transfer(self.address, recipients[index], share - fee)
        if sum(fees):
            self.token.transfer(self.address, self.keys["Storage.Treasury"].get(), sum(fees))
        invoice |= {"claimed": tuple(claimed), "released": invoice["released"] + sum(shares)}
        self._books.note_payout(invoice, sum(shares))

    def _finish(self, invoice: Invoice, action: str, caller: Address) -> None:
        everyone = (1 << len(invoice["recipients"])) - 1
        invoice |= {"status": "Released", "completion_time": self.now, "paid": everyone}
        self._books.note_settlement(invoice, action, caller)
        self._renew(invoice)

    def _refund(self, invoice: Invoice, caller: Address) -> None:
        self._repay(invoice)
        invoice["completion_time"] = self.now
        self._books.note_settlement(invoice, "refund", caller)

    def _repay(self, invoice: Invoice) -> None:
        paid: Counter[Address] = Counter()
        for payment in self._records.payments(invoice):
            paid[payment["payer"]] += payment["amount"]
        left = invoice["funded"] - invoice["released"]
        for payer in sorted(paid):
            if amount := paid[payer] * left // invoice["funded"]:
                self.token.transfer(self.address, payer, amount)
                invoice["refunded"] += amount
        if paid:
            self.keys["Invoice.Refunded"].set(invoice.id, to=Vec(sorted(paid)))
        invoice["status"] = "Refunded"
        self._books.note_refund(invoice)

    # Edits and disputes

    @entry_point
    def update_metadata(self, creator: Address, id: int, metadata_hash: bytes) -> None:
        self._require_running()
        invoice = self._records.load(id)
        self._require_creator(invoice, creator)
        require(invoice["status"] not in ("Released", "Cancelled"), "NotPending")
        require(len(metadata_hash) == 32, "InvalidHash")
        invoice["metadata_hash"] = metadata_hash
        self._books.log(invoice, "meta_upd", creator)
        self._records.save(invoice)

    @entry_point
    def update_amount(self, creator: Address, id: int, index: int, amount: int) -> None:
        """Change one recipient's amount, before anyone has paid."""
        invoice = self._editable(id, creator)
        require(not invoice["funded"] and not invoice["released"], "AlreadyFunded")
        require(0 <= index < len(invoice["recipients"]), "NotARecipient")
        require(amount > 0, "InvalidAmount")
        self._records.load_shares(invoice)
        amounts = (*invoice["amounts"][:index], amount, *invoice["amounts"][index + 1 :])
        invoice |= {"amounts": amounts, "total": sum(amounts)}
        self._records.save(invoice)

    @entry_point
    def extend_deadline(self, creator: Address, id: int, deadline: int) -> None:
        invoice = self._editable(id, creator)
        require(deadline > max(invoice["deadline"], self.now), "InvalidDeadline")
        invoice["deadline"] = deadline
        self._records.save(invoice)

    @entry_point
    def allow_payers(self, creator: Address, id: int, payers: Sequence[Address]) -> None:
        """From now on, only these may pay."""
        invoice = self._editable(id, creator)
        invoice[EXT] = self._records.extension(invoice, EXT) | {"allowed_payers": Vec(payers)}
        self._records.save(invoice)

    @entry_point
    def raise_dispute(self, payer: Address, id: int, reason_hash: bytes = bytes(32)) -> None:
        self.env.require_auth(payer)
        invoice, ledger = self._undisputed(id), self.env.ledger
        require(any(p["payer"] == payer for p in self._records.payments(invoice)), "NotAPayer")
        funded_at = self.keys["Invoice.FundedAtLedger"].get(id, default=ledger)
        require(ledger <= funded_at + DISPUTE_WINDOW_LEDGERS, "DisputeWindowClosed")
        require(len(reason_hash) == 32, "InvalidHash")
        record = self.new(
            "DisputeRecord", reason_hash=reason_hash, raised_at=ledger, dispute_opened_ledger=ledger
        )
        self.keys["Invoice.DisputeRecord"].set(id, to=record)
        self.keys["Invoice.DisputeRaisedAt"].set(id, to=ledger)
        invoice[EXT2] = invoice[EXT2] | {"disputed": True}
        self._books.log(invoice, "disp_rse", payer)
        self._records.save(invoice)

    @entry_point
    def resolve_dispute(self, admin: Address, id: int, *, refund: bool) -> None:
        """Repay the payers, or let the invoice go on; if it is funded, that releases it."""
        self._require_admin(admin)
        invoice = self._end_dispute(id, "Resolved")
        self._books.log(invoice, "disp_res", admin)
        if refund:
            self._refund(invoice, admin)
        elif invoice.is_funded:
            self._release_up_to(invoice, BPS, admin)
        self._records.save(invoice)

    @entry_point
    def expire_dispute(self, caller: Address, id: int) -> None:
        """Anyone may end a dispute that the admin ignored. A funded invoice is then released."""
        invoice = self._end_dispute(id, "Expired")
        raised_at = self.keys["Invoice.DisputeRaisedAt"].get(id, default=0)
        require(self.env.ledger > raised_at + DISPUTE_LIFE_LEDGERS, "DisputeStillOpen")
        self._books.log(invoice, "disp_exp", caller)
        if invoice.is_funded:
            self._release_up_to(invoice, BPS, caller)
        self._records.save(invoice)

    def _editable(self, id: int, creator: Address) -> Invoice:
        invoice = self._pending(id)
        self._require_creator(invoice, creator)
        return invoice

    def _end_dispute(self, id: int, status: str) -> Invoice:
        invoice, disputes = self._pending(id), self.keys["Invoice.DisputeRecord"]
        require(self._records.extension(invoice, EXT2)["disputed"], "NotDisputed")
        disputes.set(id, to=disputes.need(id, error="NotDisputed") | {"status": status})
        invoice[EXT2] = invoice[EXT2] | {"disputed": False}
        return invoice

    # Archiving and views

    @entry_point
    def archive(self, caller: Address, id: int) -> None:
        """Move a finished invoice's records into the instance. This is not network archival."""
        invoice = self._records.load(id)
        require(invoice["status"] in ("Released", "Refunded"), "NotFinished")
        require(not invoice.archived, "AlreadyArchived")
        self._records.archive(invoice)
        self._books.log(invoice, "archived", caller)

    @entry_point
    def get_invoice(self, caller: Address, id: int) -> Fields:
        """The base record's fields as they now stand, with `total`, `released` and `refunded`."""
        invoice = self._records.load(id)
        self._records.load_shares(invoice)
        return {name: invoice[name] for name in (*invoice.core, "total", "released", "refunded")}

    @entry_point
    def get_extensions(self, caller: Address, id: int) -> Fields:
        invoice = self._records.load(id)
        return self._records.extension(invoice, EXT) | self._records.extension(invoice, EXT2)

    # Webhooks and alerts

    @entry_point
    def register_webhook(
        self,
        owner: Address,
        endpoint: str,
        event_mask: int = ALL_EVENTS,
        invoice_id: int | None = None,
    ) -> int:
        self.env.require_auth(owner)
        everyone, own = self.keys["Webhook.WebhookIds"], self.keys["Webhook.OwnerWebhooks"]
        require(0 < event_mask <= ALL_EVENTS, "InvalidEventMask")
        require(len(everyone.get(default=())) < MAX_WEBHOOKS, "TooManyWebhooks")
        require(len(own.get(owner, default=())) < MAX_WEBHOOKS_PER_OWNER, "TooManyOwnWebhooks")
        id = self.keys["Webhook.NextWebhookId"].add()
        webhook = self.new(
            "Webhook",
            id=id,
            owner=owner,
            endpoint=endpoint,
            event_mask=event_mask,
            invoice_id=invoice_id,
            active=True,
            created_at=self.now,
        )
        self.keys["Webhook.Webhook"].set(id, to=webhook)
        everyone.append(item=id)
        own.append(owner, item=id)
        return id

    @entry_point
    def add_alert_rule(
        self,
        admin: Address,
        metric: str,
        threshold: int,
        *,
        comparator: str = "Above",
        severity: str = "Warning",
        cooldown_secs: int = 0,
    ) -> int:
        self._require_admin(admin)
        is_known = metric in (*DAILY_METRICS, "RefundRateBps") and severity in SEVERITIES
        require(is_known and comparator in ("Above", "Below"), "InvalidAlertRule")
        rules = self.keys["Monitoring.mon_rul"]
        require(len(rules.get(default=())) < MAX_ALERT_RULES, "TooManyAlertRules")
        id = self.keys["Monitoring.mon_rid"].add()
        rule = self.new(
            "AlertRule",
            id=id,
            metric=metric,
            comparator=comparator,
            threshold=threshold,
            severity=severity,
            cooldown_secs=cooldown_secs,
            enabled=True,
        )
        rules.append(item=rule)
        return id

    @entry_point
    def evaluate_alerts(self, caller: Address) -> None:
        self._books.evaluate_alerts()


class IncrementalInvoices(Invoices):
    """The `incremental` variant: a change writes only its own field's key."""

    records_type = IncrementalRecords
    _records: IncrementalRecords

    @entry_point
    def flush(self, caller: Address, id: int, *, trust_temporary: bool = False) -> None:
        """Fold the per-field keys into the base record, and zero `DirtyFields`.

        `trust_temporary` reads `DirtyMask` and `PendingDelta` instead, which may have expired.
        """
        self._records.flush(self._records.load(id), trust_temporary=trust_temporary)

    @entry_point
    def get_totals(self, caller: Address, id: int) -> Fields:
        return self._records.totals(id)


def _check_types(key: Key, arguments: tuple[Any, ...], value: Any) -> None:
    from splitlab.layout.scvals import to_scval  # slow to import

    try:
        for val in key.shape.encode(arguments), key.type.encode(value):
            to_scval(val).to_xdr_bytes()
    except (TypeError, ValueError, AttributeError, LookupError):
        raise InputError(
            f"configure: {key.shape} holds a {key.type}; the arguments {arguments!r:.60} and the"
            f" value {value!r:.60} do not fit that"
        ) from None


def _require_shares(recipients: Sequence[Address], amounts: Sequence[int]) -> None:
    require(0 < len(recipients) == len(amounts), "InvalidRecipients")
    require(min(amounts) > 0 and sum(amounts) < 2**127, "InvalidAmount")


def _paid_bps(invoice: Invoice) -> int:
    """How far tranches or milestones, whichever is ahead, have paid the invoice out."""
    extension = invoice[EXT2]
    milestones = extension["milestones"][: extension["milestones_released"]]
    return int(max((invoice["released_bps"], *milestones)))


def _portions(amounts: Sequence[int], bps: int) -> list[int]:
    """Rounded down. The dust stays in the contract."""
    return [amount * bps // BPS for amount in amounts]


def _portions_without_dust(amounts: Sequence[int], bps: int) -> list[int]:
    """The last recipient takes what rounding would leave over."""
    others = _portions(amounts[:-1], bps)
    return [*others, sum(amounts) * bps // BPS - sum(others)] if amounts else []


def _fees(shares: Sequence[int], released: int, fee_bps: int) -> list[int]:
    """Each share's part of the fee on the whole release; together they may fall short of it."""
    fee = released * fee_bps // BPS
    return [share * fee // released if fee else 0 for share in shares]
