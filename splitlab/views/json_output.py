"""A result as one JSON object, which leaves nothing out."""

import json
from typing import Any

import pandas as pd

from splitlab.views.result import Result


def as_json(result: Result) -> str:
    """Each frame is a list of its rows. `summary` is the headline, unless the data has its own."""
    fields = {"summary": repr(result), "assumptions": result.assumptions, **result.data}
    return json.dumps(fields, default=_plain, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return value.item()  # a NumPy scalar
