"""Decorators for numba kernels that call kernels in other files.

numba's cache notices edits to a kernel's own file only, and would go on running an old callee after an
upgrade. So a kernel's name here carries a digest of every file that it takes kernels from.
"""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from numba import njit

_DIGESTS: dict[str, str] = {}  # of each module with kernels


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk."""
    function.__qualname__ += "_" + _digest(function.__module__)
    return cast(Function, njit(cache=True, error_model="numpy")(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A small kernel that is compiled into its callers, so that its tuples stay in registers."""
    _digest(function.__module__)
    return cast(Function, njit(error_model="numpy", forceinline=True)(function))


def _digest(name: str) -> str:
    if name not in _DIGESTS:
        module = sys.modules[name]
        sources = {
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
            for value in vars(module).values()
        }
        used = "".join(_DIGESTS.get(source, "") for source in sorted(sources))
        text = Path(str(module.__file__)).read_bytes() + used.encode()
        _DIGESTS[name] = hashlib.sha256(text).hexdigest()[:8]
    return _DIGESTS[name]
