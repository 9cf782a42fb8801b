"""Keeps an aircraft's processes running, and answers to systemd.

Track ids and the radio's records belong to a boot, so if the flight process or the planner stops, all start
again under the next. A detector starts again alone. A planner that keeps failing is given up, so that it
cannot keep the flight process from bringing the aircraft home.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.sharedctypes import RawValue
from typing import Protocol

from covey.runners.supervisor import die_with_parent
from covey.wiring import DETECTOR
from uav_core.errors import InputError, RunError

START_PATIENCE_S, EXIT_PATIENCE_S = 120.0, 3.0
SILENCE_S = {"flight": 10.0, "planning": 20.0, DETECTOR: 60.0}  # and then it has hung
MOST_FAILURES, FAILURE_MEMORY_S = 3, 300.0
DETECTOR_REST_S = 5.0


class Boot(Protocol):
    boot: int
    processes: list[str]

    def run(self, process: str, pulse: Callable[[], None]) -> None: ...


class Child:
    def __init__(self, boot: Boot, name: str) -> None:
        self.name, self.began_s, self._pulse_s = name, time.monotonic(), RawValue("d", 0.0)
        self.process = multiprocessing.get_context("fork").Process(target=self._run, args=[boot])
        self.process.start()

    @property
    def is_ready(self) -> bool:
        return bool(self._pulse_s.value)

    @property
    def has_hung(self) -> bool:
        due_s = (
            self._pulse_s.value + SILENCE_S[self.name] if self.is_ready else self.began_s + START_PATIENCE_S
        )
        return bool(time.monotonic() > due_s)

    def _run(self, boot: Boot) -> None:
        die_with_parent(signal.SIGKILL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.setpgrp()  # Ctrl-C is for the overseer
        with open("/proc/self/comm", "w", encoding="ascii") as name:
            name.write(f"covey-{self.name}")
        status = 1
        try:
            boot.run(self.name, lambda: setattr(self._pulse_s, "value", time.monotonic()))
            status = 0
        except InputError as error:
            _say(str(error))
            status = 2
        except Exception:
            _say(traceback.format_exc())
        finally:
            os._exit(status)  # without waiting for any driver's thread


class Overseer:
    def __init__(self, name: str, next_boot: Callable[[], Boot]) -> None:
        self._name, self._next_boot = name, next_boot
        self._stopping, self._was_ready = False, False
        self._failures_s: dict[str, list[float]] = {"flight": [], "planning": []}

    def run(self) -> int:
        """Until a signal. Returns an exit status."""
        while not self._stopping:
            boot = self._next_boot()
            gc.freeze()  # or each child's collector would touch, and so copy, all that they share
            gc.enable()
            for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(stop, lambda *_: setattr(self, "_stopping", True))
            children = {name: Child(boot, name) for name in boot.processes}
            try:
                if not self._watch(boot, children):
                    return 2
            finally:
                _stop(children.values())
            del boot
            gc.unfreeze()
            gc.collect()
        return 0

    def _watch(self, boot: Boot, children: dict[str, Child]) -> bool:
        """Until the next boot is due. False if the set-up is wrong, which a child has then said."""
        is_ready, detector_due_s = False, 0.0
        while not self._stopping:
            wait([each.process.sentinel for each in children.values()], 1.0 if is_ready else 0.05)
            _notify("WATCHDOG=1")
            for name, child in list(children.items()):
                if child.has_hung:
                    _say(f"The {name} process has hung.")
                    child.process.kill()
                    child.process.join()
                if (status := child.process.exitcode) is None:
                    continue
                del children[name]
                if status == 2 and name != DETECTOR and not self._was_ready:
                    return False
                if status:
                    _say(f"The {name} process stopped, with status {status}.")
                if name == DETECTOR:
                    detector_due_s = time.monotonic() + DETECTOR_REST_S
                elif not (status and self._keeps_failing(name)):
                    return True
                elif name == "flight":
                    raise RunError("The flight process keeps failing. The autopilot has the aircraft.")
                else:
                    _say("The planner keeps failing, and is given up. Land, and start Covey again.")
            if detector_due_s and time.monotonic() >= detector_due_s:
                children[DETECTOR], detector_due_s = Child(boot, DETECTOR), 0.0
            if not is_ready and all(each.is_ready for each in children.values() if each.name != DETECTOR):
                is_ready = self._was_ready = True
                print(f"{self._name} is ready, in boot {boot.boot}.", flush=True)
                _notify("READY=1")
        return True

    def _keeps_failing(self, name: str) -> bool:
        now_s = time.monotonic()
        self._failures_s[name] = [now_s, *(s for s in self._failures_s[name] if now_s - s < FAILURE_MEMORY_S)]
        return len(self._failures_s[name]) >= MOST_FAILURES


def _stop(children: Iterable[Child]) -> None:
    processes = [each.process for each in children]
    for each in processes:
        each.terminate()
    deadline_s = time.monotonic() + EXIT_PATIENCE_S
    for each in processes:
        each.join(max(deadline_s - time.monotonic(), 0))
        each.kill()
        each.join()


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _notify(state: str) -> None:
    """As sd_notify(3). A busy systemd must not hold up a restart."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as systemd,
            suppress(OSError),
        ):
            systemd.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
