"""Which of the facts behind a run were guessed, so that none of them decides a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitlab.analysis.spans import Spans
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Fact
from splitlab.ledger.records import Family

# What a conclusion can rest on. The schedule includes the counts and the lengths of values.
Premise = Fact | Literal["schedule"]
Premises = tuple[Premise, ...]
FAILED_ON_EXPIRY: Premises = ("schedule", "ttl")


@dataclass(frozen=True)
class Guesses:
    layout: Layout
    schedule: bool

    def among(self, premises: Iterable[Premise], name: str) -> list[Premise]:
        """The premises that are guessed for a family. The instance has those of its keys."""
        keys = self.layout.keys
        if name in ("Instance", "Code"):
            facts = {
                fact for key in keys.values() if key.tier == "instance" for fact in key.guessed
            }
            facts &= {"type", "ttl"}  # every call needs the instance, whatever it holds
        else:
            facts = set(keys[name].guessed if name in keys else ())
        return [
            each for each in premises if each in facts or (each == "schedule" and self.schedule)
        ]

    def premises_of_loss(self, spans: Spans, family: Family) -> Premises:
        """For an expiry while needed. A key that nothing extends is lost on any schedule."""
        key, trace = self.layout.keys.get(family.name), spans.trace
        has_policy = key is None or self.layout.policy(key) is not None
        if self.schedule and not (has_policy or family.needed.until):
            rows = np.flatnonzero(trace.family == family.id).tolist()
            if not any(trace.requests[row] for row in rows):
                return "needed", "role", "ttl"
        return "schedule", "needed", "role", "ttl"

    def keys_with(self, *facts: Fact, tier: str | None = None) -> list[str]:
        """The names of the keys for which any of these facts is guessed."""
        return [
            key.name
            for key in self.layout.keys.values()
            if tier in (None, key.tier) and not set(facts).isdisjoint(key.guessed)
        ]
