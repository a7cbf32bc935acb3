"""Between NumPy arrays and the library's doubles."""

import ctypes
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, ...]


def view(address: int, shape: Shape) -> Array:
    """See the library's memory as an array, which users must never get to hold."""
    return np.ndarray(shape, buffer=(ctypes.c_double * math.prod(shape)).from_address(address))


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
