"""Keeps a machine's copy of the fleet's records on its disk, so that a mission outlives every restart."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from covey.field.host import Host
from covey.results.stored import settle
from uav_core.errors import MessageError
from uav_links.link import Link

RECORDS_FILE = "records.bin"
MOST_BYTES_PER_S = 100_000  # a large file is written less often, to spare a memory card


class Keeping:
    """The disk is waited for in a thread of its own. One that fails must not stop a flight."""

    def __init__(self, host: Host, folder: Path) -> None:
        self._host, self._file = host, folder / RECORDS_FILE
        self._link = next(each for each in host.components if isinstance(each, Link))
        self._writer, self._due_s = ThreadPoolExecutor(1), 0.0
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        try:
            self._link.recall(self._file.read_bytes() if self._file.exists() else b"")
        except (OSError, MessageError) as error:
            self._warn("is left out", error)
        self._host.chores.append(self.keep)
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.submit(self._write, self._link.keepsake())
        self._writer.shutdown()

    def keep(self) -> None:
        if time.monotonic() >= self._due_s and (self._writing is None or self._writing.done()):
            data = self._link.keepsake()
            self._due_s = time.monotonic() + len(data) / MOST_BYTES_PER_S
            self._writing = self._writer.submit(self._write, data)

    def _write(self, data: bytes) -> None:
        try:
            if data:
                (written := self._file.with_suffix(".new")).write_bytes(data)
                settle(written, self._file)
        except OSError as error:
            self._warn("cannot be written", error)

    def _warn(self, outcome: str, error: Exception) -> None:
        reason = error.strerror if isinstance(error, OSError) else error
        self._host.warn_once(
            "records", f"{self._file} {outcome}: {reason}. The mission must come from the fleet at a restart."
        )
