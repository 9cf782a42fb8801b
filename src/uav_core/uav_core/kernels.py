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

from numba import config, njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_DIGESTS: dict[str, str] = {}  # of each module with kernels


class _Cache(FunctionCache):
    """numba's own readies the whole compiler before it loads anything, which imports SciPy and takes 0.4 s.

    Compiled code needs only the allocator, unless it hashes text. The compiler readies itself on a miss.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def _cached(function: Callable[..., Any]) -> Any:
    dispatcher = njit(error_model="numpy")(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk."""
    function.__qualname__ += "_" + _digest(function.__module__)
    return cast(Function, _cached(function))


def typed[Function: Callable[..., Any]](signature: str) -> Callable[[Function], Function]:
    """A kernel that is ready once imported, and converts its arguments."""

    def decorate(function: Function) -> Function:
        dispatcher: Any = kernel(function)
        if not config.DISABLE_JIT:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return decorate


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
