"""A picture of an upgrade's changes under each SDK."""

from splitlab.analysis.upgrade.result import Diff
from splitlab.views.live import Picture
from splitlab.views.verdicts import grid

EFFECT_STYLES = {"safe": "good", "orphaning": "mixed", "silent": "mixed", "trapping": "bad"}


MOST_ROWS = 40


def effects(upgrade: Diff) -> Picture:
    """What each change does under the two ways of decoding, the worst first."""
    every = upgrade.by_sdk
    shown = every.head(MOST_ROWS)
    lines = [
        f"{column}: " + ", ".join(f"{n:,} {effect}" for effect, n in words.value_counts().items())
        for column, words in every.drop(columns="change").items()
    ]
    cut = [f"The first {MOST_ROWS} changes are drawn."] * (len(every) > MOST_ROWS)
    figure = grid(shown.drop(columns="change"), EFFECT_STYLES, list(shown["change"]))
    return Picture(figure, "\n".join(lines + cut) if len(every) else "Nothing changes.")
