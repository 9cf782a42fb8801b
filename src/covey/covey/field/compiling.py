"""Compiling every kernel in one process takes over 700 MB, which a flight computer does not have.

Each is cached as it is finished, and loading one costs little. So the program starts again whenever it has
grown, and carries on from the cache.
"""

import ctypes
import gc
import os
import re
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numba.core import event

if TYPE_CHECKING:  # some kernels are compiled as they are imported
    from covey.scenario.schema import Scenario

MADV_PAGEOUT = 21
MOST_MB = 220  # with all kernels loaded, it has about 170


class _Watcher(event.Listener):
    _has_cached = False

    def on_start(self, compiling: Any) -> None:
        gc.enable()  # compiling makes much garbage
        if self._has_cached and _own_mb() > MOST_MB:
            print("Compiling kernels, which is done once.", flush=True)
            os.execv(sys.executable, sys.orig_argv)

    def on_end(self, compiling: Any) -> None:
        self._has_cached |= bool(compiling.data["dispatcher"].stats.cache_path)


def in_little_memory() -> AbstractContextManager[None]:
    """For the start of a program that can safely begin again."""
    return event.install_listener("numba:compile", _Watcher())  # type: ignore[no-any-return]


def _own_mb() -> int:
    [size_kb] = re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text("ascii"))
    return int(size_kb) // 1000


def load_kernels(scenario: "Scenario") -> None:
    """A component loads its own as it is built."""
    from covey.runners.parameters import params_for
    from covey.wiring import AIRCRAFT_PROCESSES, components_in

    for kind in components_in(*AIRCRAFT_PROCESSES):
        kind(params_for(kind, scenario, scenario.origin, {}))


def release_compiler() -> None:
    """Loading kernels brings 68 MB of LLVM into memory, which running them does not need.

    It is only advice to Linux, which reads a page again if it is wanted.
    """
    for span in re.findall(
        r"^(\w+)-(\w+) .*libllvmlite\.so$", Path("/proc/self/maps").read_text("utf-8"), re.M
    ):
        start, end = (int(each, 16) for each in span)
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_PAGEOUT)
