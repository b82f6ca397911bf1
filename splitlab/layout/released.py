"""Layouts that an earlier `splitlab import` wrote, which marked guesses and gaps only in words."""

import re
from typing import Any

GUESSED_WORKLOAD = "The workload is a guess. What each call touches and extends was read from"
UNREAD = re.compile(
    r"(?P<place>.+?:\d+): (?P<why>.*(?:is missing|are missing|could not be read"
    r"|(?:could not be parsed|could not be worked out|not called on a tier of storage).* left out"
    r"|on \w+ storage is left out))\."
)
PLACE = re.compile(r"\.rs:\d+")
GUESSES = {
    "needed": re.compile("taken to be needed|taken for a lock"),
    "role": re.compile("taken for a guard"),
    "type": re.compile("taken to (?:be (?!needed)|hold)|is a guess|is the key could not be"),
    "ttl": re.compile("is not a constant|give way to"),
}
INITIALISER = re.compile(r"__constructor|init(ialize|ialise)?")
NO_FINDINGS = (
    "An earlier splitlab imported this layout, so it lacks the keys that each call needs and the"
    " faults that the source shows. Import the source again to get them."
)


def with_marks_as_data(document: dict[str, Any]) -> dict[str, Any]:
    """A mark that the user has deleted was corrected, and counts as stated."""
    sentences, workload, keys = (document.get(name) for name in ("assumptions", "workload", "keys"))
    if not isinstance(sentences, list) or not isinstance(keys, dict) or "unread" in document:
        return document
    gaps = {text: gap for text in map(str, sentences) if (gap := UNREAD.fullmatch(text))}
    is_guessed = any(str(text).startswith(GUESSED_WORKLOAD) for text in sentences)
    is_current = any(isinstance(table, dict) and "places" in table for table in keys.values())
    has_marks = any(
        isinstance(t, dict) and PLACE.search(str(t.get("assumed"))) for t in keys.values()
    )
    if is_current or not (gaps or is_guessed or has_marks):
        return document
    changes: dict[str, Any] = {
        "assumptions": [*(text for text in sentences if str(text) not in gaps), NO_FINDINGS],
        "unread": [gap.groupdict() for gap in gaps.values()],
        "keys": {name: _key(table, is_guessed) for name, table in keys.items()},
    }
    if is_guessed and isinstance(workload, dict):
        changes["workload"] = workload | {"guessed": True}
        if isinstance(calls := workload.get("calls"), dict):
            changes["workload"]["calls"] = {name: _call(name, calls[name]) for name in calls}
    return document | changes


def _key(table: Any, is_uncorrected: bool) -> Any:
    if not isinstance(table, dict):
        return table
    marks = str(table.get("assumed", ""))
    unstated = {"needed", "role"} - table.keys() if is_uncorrected else set()
    guessed = [fact for fact, mark in GUESSES.items() if fact in unstated or mark.search(marks)]
    return {"guessed": guessed} | table


def _call(name: str, table: Any) -> Any:
    is_initialiser = isinstance(table, dict) and INITIALISER.fullmatch(name)
    return {"initialiser": True} | table if is_initialiser else table
