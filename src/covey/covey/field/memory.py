"""What a machine remembers when it is switched off: its boot counter, its site and its clock."""

import os
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import BaseModel

from covey.results.stored import claim, load, save
from covey.wiring import namespace_of
from uav_core.clock import Clock
from uav_core.columns import flatten, unflatten
from uav_core.component import to_ns
from uav_core.errors import InputError

BOOTS = 1 << 16
# In 2024. A computer with no battery for its clock starts there, until it hears GPS.
EARLIEST_NS = to_ns(1.4e9)
KERNEL_BOOT = Path("/proc/sys/kernel/random/boot_id")
Plain = dict[str, Any]  # a message, as JSON holds it


def plain(message: Any) -> Plain:
    return {name: np.asarray(value).tolist() for name, value in flatten(message).items()}


def restored[M](message_type: type[M], fields: Plain) -> M:
    return unflatten(message_type, SimpleNamespace(**fields))


class Remembered(BaseModel):
    boot: int = 0
    site: Plain | None = None
    overridden: bool = False  # a pilot or a failsafe has the aircraft
    # From the monotonic clock to GPS time. It holds until the kernel starts again.
    offset_ns: int = 0
    offset_is_from_gps: bool = False
    kernel_boot: str = ""


def usual_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "covey"


class Memory:
    """One process at a time may be a machine, with any that it forks."""

    def __init__(self, state: Path, machine: int) -> None:
        self.folder = state.absolute() / namespace_of(machine)
        self._file = self.folder / "memory.json"
        self._claim = claim(self.folder, "that machine is running already. Stop it first.")

    def recall(self) -> Remembered:
        return load(self._file, Remembered)

    def keep(self, **changes: Any) -> Remembered:
        try:
            save(self._file, kept := self.recall().model_copy(update=changes))
        except OSError as error:
            raise InputError(f"{self._file}: {error.strerror}. Make room on its disk.") from None
        return kept

    def next_boot(self, above: int = 0) -> Remembered:
        """It is on disk before anything is sent under it."""
        last, kernel_boot = self.recall(), KERNEL_BOOT.read_text("ascii")
        offset_ns = max(Clock().offset_ns, EARLIEST_NS - time.monotonic_ns())
        clock = {"offset_ns": offset_ns, "offset_is_from_gps": False, "kernel_boot": kernel_boot}
        boot = (max(last.boot, above) + 1) % BOOTS
        return self.keep(boot=boot, **({} if last.kernel_boot == kernel_boot else clock))
