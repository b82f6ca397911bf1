"""Every `Access` of a run, kept by column: a tuple for each would triple the memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
        # Of every row, the entry's content before and after; None while values are not kept:
        self.contents: list[Any] | None = []
        self._entries = entries
        self._columns = Columns(self._new_numbers(), ())
        self._forgotten = 0  # how many of the first rows have no contents
        self._run_again: Callable[[], AccessLog]

    def __len__(self) -> int:
        return len(self._columns.requests) + len(self.requests)

    def __getitem__(self, row: int) -> Access:
        assert self.contents is not None
        if self._forgotten:
            self.contents[:0], self._forgotten = self._recalled(), 0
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
        self.contents = None
        yield
        self.contents, self._forgotten, self._run_again = [], len(self), run_again

    def _new_numbers(self) -> list[NDArray[Any]]:
        rows, rent = np.frombuffer(self.rows, ROW), np.zeros(len(self.requests), np.int64)
        rent[np.fromiter(self.rents, np.int64)] = np.fromiter(self.rents.values(), np.int64)
        return [*(rows[field].copy() for field in FIELDS), rent]

    def _recalled(self) -> list[Any]:
        again = self._run_again()
        own = (column[: self._forgotten] for column in self.columns().numbers)
        if not (again.contents and all(map(np.array_equal, own, again.columns().numbers))):
            raise RuntimeError("the run was played again to show its values, and went otherwise")
        return again.contents
