"""Named NumPy arrays of one length, which grow without being copied each time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Positions = NDArray[np.intp]


class Columns:
    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self._arrays: dict[str, Array] = {name: np.zeros(0, kind) for name, kind in types.items()}
        self._size = 0
        self._capacity = 0

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name][: self._size]

    def reserve(self, count: int) -> None:
        """Make room for `count` more. Room that is never written takes no memory."""
        if self._size + count > self._capacity:
            self._capacity = (self._size + count) * 3 // 2
            for name, old in self._arrays.items():
                self._arrays[name] = np.zeros((self._capacity, *old.shape[1:]), old.dtype)
                self._arrays[name][: self._size] = old[: self._size]

    def extend(self, count: int) -> slice:
        """Add `count` zeroed places, and return where they are."""
        self.reserve(count)
        self._size += count
        return slice(self._size - count, self._size)


def greatest(values: Array, count: int) -> Positions:
    """Where the `count` greatest values are, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def later_first(scores: Array, times: Array) -> Array:
    """`scores`, with ties broken by time in microseconds."""
    return np.asarray(scores + times * 1e-22)
