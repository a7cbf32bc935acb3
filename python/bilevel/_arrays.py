"""Between NumPy arrays and the library's doubles."""

import ctypes
import math
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, ...]


def view(address: int, shape: Shape) -> Array:
    """See the library's memory as an array, which users must never get to hold."""
    return np.ndarray(shape, buffer=(ctypes.c_double * math.prod(shape)).from_address(address))


class Copier:
    """Makes copies that users may hold on to, in the memory of the last one if they have not.

    Large arrays go back to the system when they are released, and mapping them anew costs several
    times the copy.
    """

    SMALL = 4096

    def __init__(self) -> None:
        self._memory = bytearray()
        self._last: Callable[[], Array | None] = lambda: None

    def copy(self, array: Array) -> Array:
        if array.size < self.SMALL:
            return array.copy()
        if self._last() is not None or len(self._memory) != array.nbytes:
            self._memory = bytearray(array.nbytes)
        copy: Array = np.ndarray(array.shape, buffer=self._memory)  # its views keep it alive
        copy[...] = array
        self._last = weakref.ref(copy)
        return copy


def address_of(array: NDArray[Any] | None) -> int | None:
    """Give the start of a contiguous array, which the caller keeps alive."""
    return None if array is None else array.ctypes.data


def shaped(value: Any, shape: Shape, what: str) -> Array:
    """Give the value as contiguous doubles. It must have the shape, axes of length 1 aside."""
    if value is None:
        raise TypeError(f"{what} is None, where numbers of shape {shape} are needed")
    array = np.asarray(value, dtype=np.float64, order="C")
    if array.shape == shape:
        return array
    if array.squeeze().shape != tuple(n for n in shape if n != 1):
        raise ValueError(f"{what} has the shape {array.shape}, where {shape} is needed")
    return array.reshape(shape)
