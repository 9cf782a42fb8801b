"""A real machine's log. A thread writes it, so a slow, full or failing disk holds nothing up."""

import shutil
import sys
import threading
from collections import deque
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from covey.results.flight_log import Log
from uav_core import topics
from uav_core.clock import Clock
from uav_core.component import Topic, to_ns
from uav_core.textfile import MEGABYTE

WRITE_PERIOD_S = 0.5
MOST_WAITING = 2000
SPARE_BYTES = 100 * MEGABYTE  # nothing is logged with less free
ROOMY_BYTES = 600 * MEGABYTE  # old logs go until this much is free, which passes the check before launch
PIECES, PIECE_NS = 20, to_ns(600.0)  # a file ends at this share of the allowance, or at this age


class Recorder:
    """One file. It is a tap of a host."""

    def __init__(self, path: Path, namespace: str, metadata: dict[str, str], clock: Clock) -> None:
        self._path, self._namespace, self._metadata, self._clock = path, namespace, metadata, clock
        self._waiting: deque[tuple[Topic[Any], Any, int]] = deque(maxlen=MOST_WAITING)
        self._latched: dict[Topic[Any], Any] = {}
        self._log: Log | None = None
        self._is_on, self._is_failing, self._closing = True, False, threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def __call__(self, topic: Topic[Any], message: Any) -> None:
        if topic is topics.LOGGING:
            self._is_on = message.on
        if topic.logged and (self._is_on or topic is topics.LOGGING):
            self._waiting.append((topic, message, self._clock()))

    def _keep_writing(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(WRITE_PERIOD_S)
            try:
                self.write()
                self._is_failing = False
            except OSError as error:
                if not self._is_failing:
                    print(f"{self._path.parent}: not logging: {error}.", file=sys.stderr, flush=True)
                self._is_failing = True
        self._end_file()

    def write(self) -> None:
        """All that is waiting."""
        if shutil.disk_usage(self._path.parent).free < SPARE_BYTES:
            raise OSError(f"under {SPARE_BYTES // MEGABYTE} MB are free")
        while self._waiting:
            topic, message, now_ns = self._waiting.popleft()
            if self._log is None:
                self._log = Log(self._path, self._metadata)
                for earlier in self._latched.items():  # so that each file stands alone
                    self._log.write(self._namespace, *earlier, now_ns)
            if topic.latched:
                self._latched[topic] = message
            self._log.write(self._namespace, topic, message, now_ns)

    def _end_file(self) -> None:
        if log := self._log:
            self._log = None
            with suppress(OSError):
                log.close()


class RollingRecorder(Recorder):
    """Numbered files in a folder that other processes may share. The oldest are deleted to make room."""

    def __init__(
        self, stem: Path, namespace: str, metadata: dict[str, str], clock: Clock, most_bytes: int
    ) -> None:
        self._paths = (stem.with_name(f"{stem.name}-{number:03}.mcap") for number in count(1))
        super().__init__(next(self._paths), namespace, metadata, clock)
        self._most_bytes, self._began_ns = most_bytes, clock()

    def write(self) -> None:
        piece_bytes = self._most_bytes // PIECES
        is_done = self._log and (self._log.size > piece_bytes or self._clock() - self._began_ns > PIECE_NS)
        if is_done or (self._log and self._is_failing):
            self._end_file()
            self._path, self._began_ns = next(self._paths), self._clock()
        if self._log is None:
            self._make_room(self._most_bytes - 3 * piece_bytes)
        super().write()

    def _make_room(self, allowed_bytes: int) -> None:
        """By boot and then by number, as the wall clock may have jumped. Those being written come last."""
        (folder := self._path.parent).mkdir(parents=True, exist_ok=True)
        logs = sorted(folder.glob("*-*-*.mcap"), key=lambda path: path.stem.split("-")[::2])
        # The newest of each process stay: it may be writing one.
        spared = {path.stem.split("-")[1]: path for path in logs}.values()
        with suppress(FileNotFoundError):  # another process is at the same work
            total_bytes = sum(path.stat().st_size for path in logs)
            for path in logs:
                if total_bytes <= allowed_bytes and shutil.disk_usage(folder).free >= ROOMY_BYTES:
                    return
                if path not in spared:
                    total_bytes -= path.stat().st_size
                    path.unlink()
