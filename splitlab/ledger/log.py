"""Every `Access` of a run, kept by column: a tuple for each would triple the memory."""

from collections import deque
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from contextlib import contextmanager
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splitlab.errors import InputError
from splitlab.ledger.records import Access, Entry, Request

# A row is packed as it is logged. Few rows pay rent, so that field is kept apart.
FIELDS = Access._fields[: Access._fields.index("rent")]
ROW = np.dtype([(field, np.int8 if field == "ops" else np.int64) for field in FIELDS])
pack_row = Struct("=" + "".join("b" if field == "ops" else "q" for field in FIELDS)).pack


class Columns(NamedTuple):
    numbers: list[NDArray[Any]]  # an array for each integer field of `Access`
    requests: tuple[tuple[Request, ...], ...]


class AccessLog:
    """It only grows. The store extends these fields itself, to save a call for each row."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        # Of the rows that are not yet in the columns:
        self.rows = bytearray()
        self.requests: list[tuple[Request, ...]] = []
        self.rents: dict[int, int] = {}  # by place among those rows, if they pay any
        # Of every row, the entry's content before and after:
        self.contents: MutableSequence[Any] = []
        self._entries = entries
        self._columns = Columns(self._new_numbers(), ())
        self._forgotten: tuple[Callable[[], AccessLog], tuple[int, list[Any]]] | None = None

    def __len__(self) -> int:
        return len(self._columns.requests) + len(self.requests)

    def __getitem__(self, row: int) -> Access:
        if self._forgotten:
            self._recall(*self._forgotten)
        columns = self.columns()
        numbers = [column.item(row) for column in columns.numbers]
        stored = map(self._entries[numbers[0]].as_stored, self.contents[2 * row : 2 * row + 2])
        return Access._make((*numbers, *stored, columns.requests[row]))

    def columns(self) -> Columns:
        if self.requests:
            old, numbers = self._columns, self._new_numbers()
            if old.requests:
                numbers = [np.append(*parts) for parts in zip(old.numbers, numbers, strict=True)]
            for column in numbers:
                column.flags.writeable = False  # every trace shares it
            self._columns = Columns(numbers, old.requests + tuple(self.requests))
            self.rows, self.requests, self.rents = bytearray(), [], {}
        return self._columns

    @contextmanager
    def without_values(self, run_again: Callable[[], "AccessLog"]) -> Iterator[None]:
        """Keep no value up to the block's end. If one is asked for, `run_again` logs them anew."""
        self.contents = deque(maxlen=0)
        yield
        self.contents, self._forgotten = [], (run_again, self._outcome())

    def _new_numbers(self) -> list[NDArray[Any]]:
        rows, rent = np.frombuffer(self.rows, ROW), np.zeros(len(self.requests), np.int64)
        rent[list(self.rents)] = list(self.rents.values())
        return [*(rows[field].copy() for field in FIELDS), rent]

    def _recall(self, run_again: Callable[[], "AccessLog"], outcome: tuple[int, list[Any]]) -> None:
        again = run_again()
        if again._outcome() != outcome:
            raise InputError(
                "a run this long is played again to show its values, and this time it went"
                " otherwise: give the scenario's random choices a seed"
            )
        self.contents[:0], self._forgotten = again.contents, None

    def _outcome(self) -> tuple[int, list[Any]]:
        return len(self), [entry.content for entry in self._entries]
