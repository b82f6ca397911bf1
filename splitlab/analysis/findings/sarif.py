"""Findings as SARIF 2.1.0, which a code host shows beside the lines of a pull request."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from splitlab.analysis.findings.rules import RULES
from splitlab.errors import InputError
from splitlab.files import Output
from splitlab.layout.design import Design

SARIF = Output("a SARIF file", r'\s*\{\s*"version": "2\.1\.0".{0,200}"name": "splitlab"')
LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def as_sarif(findings: pd.DataFrame, design: Design) -> str:
    """Paths start at the working folder. Information that rests on a guess is left out."""
    if not (design.crate or Path(design.source).is_file()):
        raise InputError(f"{design.source}: SARIF points into a file; check a layout or source")
    rows = findings.query("basis != 'guessed'").to_dict("records")
    rules = [_rule(name) for name in dict.fromkeys(row["rule"] for row in rows)]
    tool = {"driver": {"name": "splitlab", "version": version("splitlab"), "rules": rules}}
    run = {"tool": tool, "results": [_result(row, design) for row in rows]}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str) -> dict[str, Any]:
    return {
        "id": name,
        "shortDescription": {"text": name.replace("-", " ").capitalize()},
        "fullDescription": {"text": RULES[name].fix},
        "help": {"text": RULES[name].fix},
        "defaultConfiguration": {"level": LEVELS[RULES[name].severity]},
    }


def _result(row: Mapping[Any, Any], design: Design) -> dict[str, Any]:
    """A layout's findings point at the layout, since the source may have moved on."""
    file, _, line = row["place"].rpartition(":")
    text = f"{row['id']}: {row['evidence']}"
    if design.crate and file:
        path = design.crate / file
    else:
        path, line = Path(design.source), "1"
        text += f" (Imported from {row['place']}.)" if file else ""
    location = {
        "artifactLocation": {"uri": quote(Path(os.path.relpath(path)).as_posix())},
        "region": {"startLine": int(line)},
    }
    return {
        "ruleId": row["rule"],
        "level": LEVELS[row["severity"]],
        "message": {"text": _plain(text)},
        "locations": [{"physicalLocation": location}],
    }


def _plain(text: str) -> str:
    """In a SARIF message, brackets would make a link."""
    return text.replace("[", r"\[").replace("]", r"\]")
