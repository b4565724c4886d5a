"""A long sequence that lies in columns. As objects, a million writes would take 250 MB."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
_AT_ONCE = 10_000


class Rows(Sequence[T]):
    """`make` turns the values of one row into an item, each time that it is asked for."""

    def __init__(self, columns: NDArray[Any], make: Callable[..., T]) -> None:
        self.columns, self._make = columns, make

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[T]:
        for first in range(0, len(self), _AT_ONCE):
            yield from self[first : first + _AT_ONCE]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"{self[:3]}{' and more' * (len(self) > 3)}"

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        found = [self._make(*row) for row in np.atleast_1d(self.columns[index]).tolist()]
        return found if isinstance(index, slice) else found[0]


def or_none(number: int) -> int | None:
    """In a column, -1 stands for none."""
    return None if number == -1 else number
