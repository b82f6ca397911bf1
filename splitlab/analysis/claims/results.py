"""The experiments' results, as a frame, in words and as a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from inspect import getdoc

import pandas as pd

from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.claims.experiment import Experiment
from splitlab.protocol.network import Network
from splitlab.views import html
from splitlab.views.html import tag
from splitlab.views.live import Picture
from splitlab.views.verdicts import grid

STYLES = {"holds": "good", "partly": "mixed", "fails": "bad"}


class Claims:
    """`frame` has each claim's contract, name, wording, measurement and verdict."""

    def __init__(self, experiments: Mapping[str, Sequence[Experiment]], network: Network) -> None:
        self.network = network
        rows = [
            (
                contract,
                run.__name__.replace("_", " "),
                " ".join(str(getdoc(run)).split()),
                *run(network),
            )
            for contract, own in experiments.items()
            for run in own
        ]
        self.frame = pd.DataFrame(
            rows, columns=["contract", "name", "claim", "verdict", "measured"]
        )

    @property
    def tally(self) -> str:
        counts = Counter(self.frame["verdict"])
        listed = ", ".join(f"{verdict} {counts[verdict]}" for verdict in STYLES)
        return f"On {self.network}: {listed}."

    def __repr__(self) -> str:
        shown = self.frame[["claim", "verdict", "measured"]].to_numpy()
        paragraphs = (
            f"{claim}\n{verdict.upper()}: {measured}" for claim, verdict, measured in shown
        )
        return "\n\n".join([*paragraphs, f"{self.tally} {LEFT_OUT}"])

    def _repr_html_(self) -> str:
        columns: html.Columns = {"The document says": "", "Measured": "", "Verdict": STYLES}
        rows = self.frame[["claim", "measured", "verdict"]].to_numpy().tolist()
        return html.CSS + html.table(columns, rows) + tag("p", f"{self.tally} {LEFT_OUT}")

    def beside(self, *others: "Claims") -> Picture:
        """The verdicts on several networks, side by side."""
        columns = [self, *others]
        both = [each.frame.set_index(["contract", "name"]) for each in columns]
        verdicts = pd.concat([frame["verdict"] for frame in both], axis=1, join="inner")
        changed = [
            f"{contract}, {name}: {' / '.join(row)}"
            for (contract, name), row in zip(verdicts.index, verdicts.to_numpy(), strict=True)
            if len(set(row)) > 1
        ]
        claims = both[0].loc[verdicts.index, "claim"]
        words = pd.DataFrame(
            verdicts.to_numpy(),
            index=[": ".join(index) for index in verdicts.index],
            columns=[str(each.network) for each in columns],
        )
        lines = [
            *(each.tally for each in columns),
            "Verdicts that differ:" * bool(changed),
            *changed,
        ]
        return Picture(grid(words, STYLES, list(claims)), "\n".join(filter(None, lines)))
