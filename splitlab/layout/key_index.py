"""Finding the families that can make a key, without trying every family of a wide layout."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Generic, Protocol, TypeVar

from splitlab.layout.shapes import VEC, Part, Shape
from splitlab.layout.types import Type
from splitlab.layout.values import Val

Place = tuple[int, ...]  # the positions that lead to a part, through the Vecs around it
ARGUMENT = None


class HasShape(Protocol):
    @property
    def shape(self) -> Shape: ...


Key = TypeVar("Key", bound=HasShape)


class KeyIndex(Generic[Key]):
    """Its answers keep the order in which the families were given, and disregard tiers."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._keys = list(keys)
        self._having: dict[tuple[Place, Hashable], list[int]] = defaultdict(list)
        for number, key in enumerate(self._keys):
            for part in _parts(key.shape.root):
                self._having[part].append(number)

    def matching(self, stored: Val) -> list[Key]:
        return [key for key in self._candidates(stored) if key.shape.matches(stored)]

    def overlapping(self, one: Key) -> list[Key]:
        return [key for key in self._candidates(one.shape.root) if one.shape.overlaps(key.shape)]

    def _candidates(self, root: Part) -> list[Key]:
        """A few families, among which are all that can make such a key.

        For each of the key's constants, a family must have the same one in that place, or else an
        argument there or further out. The constant that leaves the fewest families is used.
        """
        having = self._having.get
        choices = (
            [
                having((place, constant), ()),
                *(having((place[:depth], ARGUMENT), ()) for depth in range(len(place) + 1)),
            ]
            for place, constant in _parts(root)
            if constant is not ARGUMENT
        )
        fewest = min(choices, key=lambda lists: sum(map(len, lists)), default=None)
        return self._keys if fewest is None else [self._keys[n] for n in sorted(chain(*fewest))]


def _parts(part: Part, place: Place = ()) -> Iterator[tuple[Place, Hashable]]:
    """What stands in each place: an argument, a constant, or a Vec, given by its length."""
    if isinstance(part, tuple) and part[0] == VEC:
        part = list(part[1])
    if isinstance(part, list):
        yield place, len(part)
        for position, inner in enumerate(part):
            yield from _parts(inner, (*place, position))
    else:
        yield place, ARGUMENT if isinstance(part, Type) else part
