"""A stream's terms, and how much of its deposit the recipient has earned."""

from typing import Any, NamedTuple, TypeAlias

from splitlab.layout.values import Address

Stream: TypeAlias = dict[str, Any]


class Terms(NamedTuple):
    """What a sender asks for. Amounts are in the token's smallest unit, times in Unix seconds."""

    recipient: Address
    deposit_amount: int
    rate_per_second: int
    start_time: int
    cliff_time: int
    end_time: int
    withdraw_dust_threshold: int = 0
    memo: bytes | None = None
    kind: str = "Linear"

    def starting(self, start_time: int) -> "Terms":
        """The same terms, shifted to another start."""
        shift = start_time - self.start_time
        return self._replace(
            start_time=start_time,
            cliff_time=self.cliff_time + shift,
            end_time=self.end_time + shift,
        )


def terms_of(record: Stream) -> Terms:
    """The terms stored in a stream or an offer."""
    return Terms(**{field: record[field] for field in Terms._fields if field in record})


def accrued(stream: Stream, now: int) -> int:
    """Everything earned so far, withdrawn or not. Pausing does not stop it; cancelling does."""
    deposit: int = stream["deposit_amount"]
    if stream["status"] == "Completed":
        return deposit
    time = stream["cancelled_at"] if stream["status"] == "Cancelled" else now
    if time < stream["cliff_time"]:
        return 0
    if not is_linear(stream):
        return deposit
    flowing = max(min(time, stream["end_time"]) - stream["checkpointed_at"], 0)
    earned: int = stream["checkpointed_amount"] + stream["rate_per_second"] * flowing
    return min(earned, deposit)


def claimable(stream: Stream, now: int) -> int:
    withdrawn: int = stream["withdrawn_amount"]
    return max(accrued(stream, now) - withdrawn, 0)


def is_dust(stream: Stream, amount: int, now: int) -> bool:
    """Whether a withdrawal is too small to pay. A stream's final one never is."""
    return bool(
        amount < stream["withdraw_dust_threshold"]
        and not is_terminal(stream, now)
        and stream["withdrawn_amount"] + amount < stream["deposit_amount"]
    )


def is_linear(stream: Stream) -> bool:
    return bool(stream.get("kind", "Linear") == "Linear")


def is_live(stream: Stream) -> bool:
    return stream["status"] in ("Active", "Paused")


def is_terminal(stream: Stream, now: int) -> bool:
    return not is_live(stream) or now >= stream["end_time"]
