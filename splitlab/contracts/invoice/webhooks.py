"""Webhooks: each event that one wants leaves a delivery record."""

from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import Model, entry_point, require

EVENTS = ("created", "paid", "released", "refunded", "cancelled")  # in the order of their bits
ALL_EVENTS = (1 << len(EVENTS)) - 1
MAX_WEBHOOKS = 20
MAX_WEBHOOKS_PER_OWNER = 5
MAX_LISTED_DELIVERIES = 50


class Webhooks(Model):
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

    def _notify(self, event: str, invoice_id: int) -> None:
        for id in self.keys["Webhook.WebhookIds"].get(default=()):
            webhook, bit = self.keys["Webhook.Webhook"].get(id), 1 << EVENTS.index(event)
            is_watching = webhook and webhook["invoice_id"] in (None, invoice_id)
            if is_watching and webhook["event_mask"] & bit:
                self._deliver(id, bit, invoice_id)

    def _deliver(self, webhook_id: int, event: int, invoice_id: int) -> None:
        id = self.keys["Webhook.NextDeliveryId"].add()
        delivery = self.new(
            "WebhookDelivery",
            id=id,
            webhook_id=webhook_id,
            invoice_id=invoice_id,
            event=event,
            created_ledger=self.env.ledger,
        )
        self.keys["Webhook.Delivery"].set(id, to=delivery)
        recent = self.keys["Webhook.WebhookDeliveries"]
        ids = recent.get(webhook_id, default=Vec()).appended(id)
        # Only the list is capped: the record that drops off it stays on the ledger.
        recent.set(webhook_id, to=ids.without(ids[0]) if len(ids) > MAX_LISTED_DELIVERIES else ids)
