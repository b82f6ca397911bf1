"""Every `Access` of a run, kept by column: a tuple for each would triple the memory."""

from collections.abc import Sequence
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitlab.ledger.records import Access, Entry, Request

NUMBERS = Access._fields.index("rent")  # the fields before it, which every row has
OBJECTS = 3  # the entry's content before and after, and the requests
pack_numbers = Struct(f"{NUMBERS}q").pack


class AccessLog:
    """It only grows. The store extends these fields itself, to save a call for each row."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.numbers = bytearray()  # of the rows that are not yet in the columns
        self.rents: dict[int, int] = {}  # by row, of those among them that pay any
        self.objects: list[Any] = []
        self._entries = entries
        self._columns = np.empty((NUMBERS + 1, 0), np.int64)

    def __len__(self) -> int:
        return len(self.objects) // OBJECTS

    def __getitem__(self, row: int) -> Access:
        numbers = self.columns()[:, row].tolist()
        old, new, requests = self.objects[row * OBJECTS : (row + 1) * OBJECTS]
        entry = self._entries[numbers[0]]
        return Access._make((*numbers, entry.as_stored(old), entry.as_stored(new), requests))

    def columns(self) -> NDArray[np.int64]:
        """The integer fields, one array each."""
        if self.numbers:
            columns, known = np.zeros((NUMBERS + 1, len(self)), np.int64), self._columns.shape[1]
            columns[:, :known] = self._columns
            columns[:NUMBERS, known:] = np.frombuffer(self.numbers, np.int64).reshape(-1, NUMBERS).T
            columns[NUMBERS, list(self.rents)] = list(self.rents.values())
            columns.flags.writeable = False  # every trace shares it
            self._columns, self.numbers, self.rents = columns, bytearray(), {}
        return self._columns

    def requests(self, rows: int) -> list[tuple[Request, ...]]:
        return self.objects[OBJECTS - 1 : rows * OBJECTS : OBJECTS]
