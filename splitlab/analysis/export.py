"""Frames as CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from splitlab.files import Output, make_folder, output_path, write_text

# Also after a semicolon, a tab or a line break, where some spreadsheets start a new cell.
FORMULA_START = re.compile(r"(^|[;\t\n])([ \"]*[=+\-@])")
KNOWN_COLUMNS = 4
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read UTF-8


def csv_text(frame: pd.DataFrame) -> str:
    """Text that would be a formula gets an apostrophe first. Numbers stay numbers."""
    texts = {
        str(name): column.map({text: _as_text(text) for text in column.dropna().unique()})
        for name, column in frame.select_dtypes(["str", "object"]).items()
    }
    return frame.assign(**texts).to_csv(index=False, lineterminator="\n")


def write_csvs(frames: Mapping[str, pd.DataFrame], folder: str | Path) -> list[Path]:
    """If any of the names is taken by another kind of file, nothing is written."""
    made = make_folder(folder)
    paths = [output_path(made / f"{name}.csv", _kind(frame)) for name, frame in frames.items()]
    for path, frame in zip(paths, frames.values(), strict=True):
        write_text(path, BYTE_ORDER_MARK + csv_text(frame))
    return paths


def _kind(frame: pd.DataFrame) -> Output:
    """A table is known by its first columns. A release may add others after them."""
    return Output("that table", re.escape(",".join(frame.columns[:KNOWN_COLUMNS])) + "[,\n]")


def _as_text(cell: object) -> object:
    return FORMULA_START.sub(r"\1'\2", cell.replace("\r", " ")) if isinstance(cell, str) else cell
