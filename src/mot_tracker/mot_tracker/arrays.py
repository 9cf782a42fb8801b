"""Array types, and the checks made before an array reaches a kernel: numba does not check bounds."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk.

    The cache notices edits to a kernel's own file only: after changing a kernel that
    other files call, delete this package's `__pycache__`.
    """
    return cast(_Function, njit(cache=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """A small kernel that is compiled into its callers, so that its tuples stay in registers."""
    return cast(_Function, njit(error_model="numpy", forceinline=True)(function))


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
