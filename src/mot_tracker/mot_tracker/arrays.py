"""Array types, and the checks made before an array reaches a kernel: numba does not check bounds."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def as_rows(name: str, values: ArrayLike, *row_shape: int) -> Floats:
    """A fresh float64 array (n, *row_shape)."""
    array = np.array(values, np.float64, order="C")
    if array.size == 0:
        return array.reshape(0, *row_shape)
    if array.ndim == 0 or array.shape[1:] != row_shape:
        raise ValueError(f"{name} has shape {array.shape}; give one row of shape {row_shape} per item.")
    return array


def one_each(name: str, values: ArrayLike, count: int, *row_shape: int) -> Floats:
    """A fresh float64 array (count, *row_shape), from that shape or from one row for all."""
    array = np.asarray(values, np.float64)
    rows = np.empty((count, *row_shape))
    if array.shape not in (row_shape, rows.shape) and (count or array.size):
        raise ValueError(f"{name} has shape {array.shape}; give {row_shape} or {rows.shape}.")
    if count:
        rows[:] = array
    return rows


def one_or_each(name: str, values: ArrayLike, count: int, *row_shape: int) -> Floats:
    """As `one_each`, but one row for all stays one row."""
    if type(values) is float and not row_shape:
        return np.array((values,))
    array = np.array(values, np.float64, order="C", ndmin=len(row_shape) + 1)
    if array.shape[1:] != row_shape or len(array) not in (1, count):
        raise ValueError(f"{name} has shape {np.shape(values)}; give {row_shape} or {(count, *row_shape)}.")
    return array
