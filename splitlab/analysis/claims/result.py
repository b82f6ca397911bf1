"""A verdict for each claim, with what was measured."""

from collections import Counter
from collections.abc import Mapping, Sequence
from inspect import getdoc
from typing import Any

import pandas as pd

from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.claims.experiment import Experiment
from splitlab.errors import InputError
from splitlab.protocol.network import Network
from splitlab.views import html
from splitlab.views.html import tag
from splitlab.views.live import Picture
from splitlab.views.result import Result
from splitlab.views.verdicts import grid

STYLES = {"holds": "good", "partly": "mixed", "fails": "bad"}


class Claims(Result):
    """`frame` has each claim's contract, name, wording, measurement and verdict."""

    def __init__(self, experiments: Mapping[str, Sequence[Experiment]], network: Network) -> None:
        self.network, self.contracts = network, list(experiments)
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
    def title(self) -> str:
        return f"Claims of the design documents: {', '.join(self.contracts)}"

    @property
    def headline(self) -> str:
        counts = Counter(self.frame["verdict"])
        listed = ", ".join(f"{verdict} {counts[verdict]}" for verdict in STYLES)
        return f"On {self.network}: {listed}."

    @property
    def details(self) -> list[str]:
        shown = self.frame[["claim", "verdict", "measured"]].to_numpy()
        return [f"{claim}\n{verdict.upper()}: {measured}" for claim, verdict, measured in shown]

    @property
    def assumptions(self) -> list[str]:
        return [LEFT_OUT]

    @property
    def data(self) -> dict[str, Any]:
        return {"claims": self.frame}

    def __repr__(self) -> str:
        return "\n\n".join([self.headline, *self.details, LEFT_OUT])

    def _repr_html_(self) -> str:
        columns: html.Columns = {"The document says": "", "Measured": "", "Verdict": STYLES}
        rows = self.frame[["claim", "measured", "verdict"]].to_numpy().tolist()
        return html.CSS + tag("p", self.headline) + html.table(columns, rows) + tag("p", LEFT_OUT)

    def beside(self, *others: "Claims") -> Picture:
        """The verdicts on several networks, side by side."""
        columns = [self, *others]
        if not all(isinstance(each, Claims) for each in others):
            raise InputError('beside takes other claims, such as sl.claims(network="testnet")')
        frames = [each.frame.set_index(["contract", "name"]) for each in columns]
        verdicts = pd.concat([frame["verdict"] for frame in frames], axis=1, join="inner")
        if verdicts.empty:
            raise InputError("these claims are of different contracts, so none can be compared")
        changed = [
            f"{contract}, {name}: {' / '.join(row)}"
            for (contract, name), row in zip(verdicts.index, verdicts.to_numpy(), strict=True)
            if len(set(row)) > 1
        ]
        claims = frames[0].loc[verdicts.index, "claim"]
        words = pd.DataFrame(
            verdicts.to_numpy(),
            index=[": ".join(index) for index in verdicts.index],
            columns=[str(each.network) for each in columns],
        )
        lines = [
            *(each.headline for each in columns),
            "Verdicts that differ:" * bool(changed),
            *changed,
        ]
        return Picture(grid(words, STYLES, list(claims)), "\n".join(filter(None, lines)))
