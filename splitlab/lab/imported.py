"""The notebook that `splitlab import` writes beside a contract's layout."""

import json
from typing import Any

from splitlab.lab.stills import run_button

# Markdown, then the code that follows it.
CELLS = [
    (
        "# {name}: what will its storage cost, and what breaks first?\n\n"
        "The layout beside this notebook was read from the contract's source. Its workload is a"
        " sketch, so the costs are estimates until you say who calls and how often.",
        "import splitlab as sl\n\nlayout = {layout}\nsl.explore(layout)",
    ),
    ("## What is wrong", "sl.check(layout)"),
    (
        "## The keys",
        'sl.keys(layout)[["name", "tier", "type", "extend_on", "threshold", "extend_to"]]',
    ),
    ("## What is assumed", 'run = sl.simulate(layout)\nprint("\\n".join(run.assumptions))'),
    ("## Which tier and TTL each key should have", "sl.advise(layout)"),
    ("## Follow it call by call", "sl.step(run)"),
    (
        "## How to go on\n\n"
        "Edit the layout and run the cells again. Start with `[workload]` and each key's `needed`,"
        " and delete `guessed` wherever you have stated the truth. For numbers to quote, run the"
        " compiled contract.\n\n"
        "`splitlab lab DIR` puts the manual in `DIR/manual`: see `workloads.md` and `host.md`.",
        "",
    ),
]


def notebook_for(name: str) -> str:
    """It depends on the name alone, so `splitlab lab` can trust it without reading the file."""
    cells: list[dict[str, Any]] = []
    layout = json.dumps(f"{name}.toml", ensure_ascii=False)
    for markdown, code in CELLS:
        cells.append({"cell_type": "markdown", "source": markdown.replace("{name}", name)})
        if source := code.replace("{layout}", layout):
            unrun: dict[str, Any] = {"execution_count": None, "outputs": []}
            cells.append({"cell_type": "code", "source": source, **unrun})
    cells[1]["outputs"] = [run_button("It takes a few seconds.")]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [cell | {"id": f"cell-{n}", "metadata": {}} for n, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1) + "\n"
