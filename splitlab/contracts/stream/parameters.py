"""How many streams there are, between whom, and on what schedule."""

from typing import Self

from pydantic import model_validator

from splitlab.simulation.scenario import Parameters, slider
from splitlab.units import DAY

MOST = 200_000


class StreamParameters(Parameters):
    streams: int = slider(20, "Streams", most=MOST, slide_to=200)
    senders: int = slider(4, "Senders", "They take turns to fund", most=MOST, slide_to=100)
    recipients: int = slider(5, "Recipients", "They take turns too", most=MOST, slide_to=100)
    duration_days: int = slider(180, "Duration in days", most=3_650, slide_to=730)
    cliff_days: int = slider(
        0,
        "Cliff in days",
        "Until the first payment; at most the duration",
        least=0,
        most=3_650,
        slide_to=365,
    )
    withdraw_every_days: int = slider(30, "Days between withdrawals", most=3_650, slide_to=180)
    arrival_days: int = slider(
        10,
        "Days to create all",
        "The streams start at even intervals",
        least=0,
        most=3_650,
        slide_to=365,
    )

    @model_validator(mode="after")
    def _cliff_within_the_stream(self) -> Self:
        if self.cliff_days > self.duration_days:
            raise ValueError(
                f"cliff_days {self.cliff_days} is after the stream's end;"
                f" lower it to {self.duration_days} or raise duration_days"
            )
        return self

    @property
    def duration(self) -> int:
        return self.duration_days * DAY

    @property
    def cliff(self) -> int:
        return self.cliff_days * DAY

    @property
    def interval(self) -> int:
        return self.withdraw_every_days * DAY

    @property
    def paydays(self) -> range:
        """Seconds from a stream's start to each withdrawal before its last."""
        return range(max(self.cliff, self.interval), self.duration, self.interval)

    def arrival(self, number: int) -> int:
        """Seconds from the first stream's start to this one's, in whole minutes."""
        return number * self.arrival_days * DAY // self.streams // 60 * 60

    def calls(self) -> int:
        return self.streams * (len(self.paydays) + 3)
