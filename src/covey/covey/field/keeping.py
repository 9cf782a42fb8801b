"""Keeps each component's keepsake on the machine's disk, so that a mission outlives every restart."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from covey.field.host import Host
from covey.results.stored import settle
from uav_core.errors import MessageError

MOST_BYTES_PER_S = 100_000  # a large file is written less often, to spare a memory card


class Keeping:
    """The disk is waited for in a thread of its own. One that fails must not stop a flight."""

    def __init__(self, host: Host, folder: Path) -> None:
        self._host, self._files = host, {each: folder / f"{each.name}.kept" for each in host.components}
        self._on_disk: dict[Path, bytes] = {}
        self._writer, self._due_s = ThreadPoolExecutor(1), 0.0
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        for component, file in self._files.items():
            try:
                if file.exists():
                    self._on_disk[file] = file.read_bytes()
                    component.recall(self._on_disk[file])
            except (OSError, MessageError) as error:
                self._warn(file, "is left out", error, "The machine starts without what it held.")
        self._host.chores.append(self.keep)
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.submit(self._write, self._keepsakes())
        self._writer.shutdown()

    def keep(self) -> None:
        if time.monotonic() >= self._due_s and (self._writing is None or self._writing.done()):
            keepsakes = self._keepsakes()
            self._due_s = time.monotonic() + sum(map(len, keepsakes.values())) / MOST_BYTES_PER_S
            self._writing = self._writer.submit(self._write, keepsakes)

    def _keepsakes(self) -> dict[Path, bytes]:
        return {file: component.keepsake() for component, file in self._files.items()}

    def _write(self, keepsakes: dict[Path, bytes]) -> None:
        for file, data in keepsakes.items():
            try:
                if data != self._on_disk.get(file, b""):
                    (written := file.with_suffix(".new")).write_bytes(data)
                    settle(written, file)
                    self._on_disk[file] = data
            except OSError as error:
                self._warn(file, "cannot be written", error, "What it holds is lost at a restart.")

    def _warn(self, file: Path, outcome: str, error: Exception, loss: str) -> None:
        reason = error.strerror if isinstance(error, OSError) else error
        self._host.warn_once(file.name, f"{file} {outcome}: {reason}. {loss}")
