"""A result as one JSON object, which leaves nothing out."""

import json
from typing import Any

import numpy as np

from splitlab.views.result import Result


def as_json(result: Result) -> str:
    """Each frame is a list of its rows. `summary` is the headline, unless the data has its own."""
    fields = {"summary": repr(result), "assumptions": result.assumptions, **result.data}
    return json.dumps(fields, default=_plain, allow_nan=False)


def _plain(value: Any) -> Any:
    """A NumPy scalar, or a frame."""
    if isinstance(value, np.generic):
        return value.item()
    return value.astype(object).where(value.notna(), None).to_dict("records")
