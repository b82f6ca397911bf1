"""The pictures of the tour and of the patterns notebook. Each is a small run on the real ledger."""

from splitlab.lessons.entries import entry_bytes, three_tiers
from splitlab.lessons.expiry import archived_or_lost, ttl_over_time
from splitlab.lessons.patterns import pattern
from splitlab.lessons.rent import a_year_of_rent, choose_a_tier, who_pays

__all__ = [
    "a_year_of_rent",
    "archived_or_lost",
    "choose_a_tier",
    "entry_bytes",
    "pattern",
    "three_tiers",
    "ttl_over_time",
    "who_pays",
]
