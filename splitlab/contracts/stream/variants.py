"""The stream contract with a paged index, and as its source has it."""

from functools import partial
from itertools import chain
from typing import Any
from weakref import proxy

from splitlab.contracts.stream.accrual import Stream
from splitlab.contracts.stream.model import NO_IDS, Fluxora
from splitlab.layout.values import Address, Vec
from splitlab.ledger.env import Env
from splitlab.simulation.model import require

PAGE_SIZE = 100

# The source's own constants, in ledgers, which it takes to last five seconds.
SECONDS_PER_LEDGER = 5
TTL_MARGIN = 17_280
LONGEST_TTL = 3_110_400
COOLDOWNS = {
    "withdraw": (1, "WithdrawalTooFrequent"),
    "pause_toggle": (17, "PauseCooldownActive"),
    "rate_change": (17, "RateCooldownActive"),
}


class Paged(Fluxora):
    """A recipient's ids fill one page after another, so no entry outgrows the limit."""

    def _index(self, recipient: Address, id: int) -> None:
        pages, counts = self.keys["RecipientStreamPage"], self.keys["RecipientStreamPageCount"]
        count = counts.get(recipient, default=0)
        if not count or len(self._page(recipient, count - 1)) == PAGE_SIZE:
            count = counts.add(recipient)
        pages.append(recipient, count - 1, item=id)

    def _unindex(self, recipient: Address, id: int) -> None:
        """Search from the last page back, and fill the hole with the very last id."""
        pages, counts = self.keys["RecipientStreamPage"], self.keys["RecipientStreamPageCount"]
        last = counts.get(recipient, default=0) - 1
        found = next((n for n in range(last, -1, -1) if id in self._page(recipient, n)), None)
        if found is None or not (tail := self._page(recipient, last)):
            return
        filled = (tail[-1] if each == id else each for each in self._page(recipient, found))
        pages.set(recipient, found, to=Vec(filled))
        if kept := self._page(recipient, last)[:-1]:
            pages.set(recipient, last, to=kept)
        else:
            pages.remove(recipient, last)
            counts.set(recipient, to=last)

    def _indexed(self, recipient: Address) -> Vec[int]:
        count = self.keys["RecipientStreamPageCount"].get(recipient, default=0)
        return Vec(sorted(chain.from_iterable(self._page(recipient, n) for n in range(count))))

    def _page(self, recipient: Address, number: int) -> Vec[int]:
        page: Vec[int] = self.keys["RecipientStreamPage"].get(recipient, number, default=NO_IDS)
        return page


class AsBuilt(Fluxora):
    """Where the source departs from the design. Its layout holds the other differences."""

    MAX_MEMO = 256
    NONCES = ("DelegatedWithdrawNonce",)
    COUNTERS = (*Fluxora.COUNTERS, "PausedStreamCount")

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        # A proxy, so that a finished run is freed without the cycle collector.
        self.keys["Stream"].extend_to = partial(_until_past_the_end, proxy(env))

    def _after_cooldown(self, stream: Stream, action: str) -> Stream:
        field, (ledgers, error) = f"last_{action}_ledger", COOLDOWNS[action]
        require(self.env.ledger - stream[field] >= ledgers, error)
        return stream | {field: self.env.ledger}

    def _before_reserving(self, holder: Address) -> None:
        require(not self.keys["IdReservation"].has(holder), "ReservationAlreadyActive")

    def _unlock(self) -> None:
        self.keys["ReentrancyLock"].set(to=False)

    def _set_flag(self, name: str, paused: bool) -> None:
        self.keys[name].set(to=paused)

    def _record_pause(self, kind: str, actor: Address, reason: str) -> None:
        if (call := self.env.store.call) and call.name == "pause_stream_as_admin":
            super()._record_pause(kind, actor, reason)

    def _proposal(self, id: int, recipient: Address) -> Any:
        return self.new("PendingRecipientUpdate", stream_id=id, proposed_recipient=recipient)

    def _proposed(self, proposal: Any) -> Any:
        return proposal["proposed_recipient"]


def _until_past_the_end(env: Env, stream: Stream) -> int:
    remaining: int = max(stream["end_time"] - env.timestamp, 0)
    return min(remaining // SECONDS_PER_LEDGER + TTL_MARGIN, LONGEST_TTL)
