"""Every `Access` of a run, kept by column: a tuple for each would triple the memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitlab.ledger.records import Access, Request

NUMBERS = Access._fields.index("old_stored")  # the fields before it are integers
OBJECTS = len(Access._fields) - NUMBERS
PACK_FROM = 100_000 * NUMBERS


class AccessLog:
    """It only grows. The store extends `numbers` and `objects` itself, to save a call a row."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.objects: list[Any] = []
        self._packed: list[NDArray[np.int64]] = []

    def __len__(self) -> int:
        return len(self.objects) // OBJECTS

    def __getitem__(self, row: int) -> Access:
        objects = self.objects[row * OBJECTS : (row + 1) * OBJECTS]
        return Access(*self.columns()[:, row].tolist(), *objects)

    def columns(self) -> NDArray[np.int64]:
        """The integer fields, one array each."""
        if self.numbers:
            self.pack()
        if len(self._packed) > 1:
            self._packed = [np.concatenate(self._packed, axis=1)]
        self._packed[0].flags.writeable = False  # every trace shares it
        return self._packed[0]

    def requests(self, rows: int) -> list[tuple[Request, ...]]:
        return self.objects[OBJECTS - 1 : rows * OBJECTS : OBJECTS]

    def pack(self) -> None:
        flat = np.fromiter(self.numbers, np.int64, len(self.numbers))
        self._packed.append(np.ascontiguousarray(flat.reshape(-1, NUMBERS).T))
        self.numbers.clear()
