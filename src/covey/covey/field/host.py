"""Runs one process's components on the clock. Drivers, in threads of their own, queue what they read."""

import os
import select
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Queue
from typing import Any

from uav_core.clock import Clock
from uav_core.component import Component, Service, Topic, to_ns
from uav_core.errors import MessageError
from uav_core.machine import Machine, Tap
from uav_core.messages import Packets
from uav_links.autopilot.port import Port

CHORE_PERIOD_NS = to_ns(1.0)
MOST_WAITING = 500  # then drivers wait, and their own queues overflow


class Host(Machine):
    def __init__(self, components: list[Component[Any]], clock: Clock) -> None:
        super().__init__(components)
        self.clock, self.stopping, self.tap = clock, False, self._tell
        self.on_output: list[Tap] = []  # of a component
        self.on_input: list[Tap] = []  # from a driver, or another process
        self.chores: list[Callable[[], None]] = []  # done once a second
        self.ports: dict[Port, Topic[Packets]] = {}  # read in the host's own thread
        self._inbox: Queue[Callable[[], object]] = Queue(MOST_WAITING)
        self._bell = os.eventfd(0, os.EFD_SEMAPHORE | os.EFD_CLOEXEC)  # counts what is in the inbox
        self._warned: dict[str, str] = {}

    def feed[M](self, topic: Topic[M], message: M) -> None:
        """From any other thread."""
        self.post(partial(self.take, topic, message))

    def take[M](self, topic: Topic[M], message: M) -> None:
        """From the host's own thread."""
        for tap in self.on_input:
            tap(topic, message)
        self.deliver(topic, message, self.clock())

    def pass_on(self, component: Component[Any]) -> None:
        """What it has published outside any handler."""
        self._collect(component)
        self._drain(self.clock())

    def post(self, work: Callable[[], object]) -> None:
        """Have the host's own thread do it."""
        self._inbox.put(work)
        os.eventfd_write(self._bell, 1)

    def do[R](self, work: Callable[[], R]) -> R:
        """Post it, and wait."""
        result = Future[R]()
        self.post(lambda: result.set_result(work()))
        return result.result()

    def serve[M, R](self, service: Service[M, R], request: M) -> R:
        return self.do(lambda: self.call(service, request, self.clock()))

    def stop_at_signals(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(self, "stopping", True))

    def run(self) -> None:
        """Until `stopping` is set."""
        chores_due_ns = 0
        while not self.stopping:
            self.tick(began_ns := self.clock())
            if began_ns >= chores_due_ns:
                chores_due_ns = began_ns - began_ns % CHORE_PERIOD_NS + CHORE_PERIOD_NS
                for chore in self.chores:
                    chore()
            due_ns = min(began_ns + (self._schedule.wait_ns(began_ns) or CHORE_PERIOD_NS), chores_due_ns)
            self._work_until(due_ns)

    def _work_until(self, due_ns: int) -> None:
        """Or until one piece is done, so that a backlog never holds up a tick."""
        watched = [self._bell, *(each for port in self.ports if (each := port.fileno()) >= 0)]
        if self._bell in select.select(watched, [], [], max(due_ns - self.clock(), 0) * 1e-9)[0]:
            os.eventfd_read(self._bell)
            self._inbox.get()()
        for port, topic in self.ports.items():
            if data := port.read():
                self.take(topic, Packets.of([data]))

    def warn_once(self, subject: str, text: str) -> None:
        """Unless it is empty, or the last thing said on that subject."""
        if text and text != self._warned.get(subject):
            print(text, file=sys.stderr, flush=True)
        self._warned[subject] = text

    def _tell(self, topic: Topic[Any], message: Any) -> None:
        for tap in self.on_output:
            tap(topic, message)

    def _handle[M](self, component: Component[Any], topic: Topic[M], message: M, now_ns: int) -> None:
        try:
            component.run_handler(topic, message, now_ns)
        except MessageError as error:
            component.debug(warning := f"dropped a message on {topic.name}: {error}")
            self.warn_once(f"{component.name} {topic.name}", f"{component.name} {warning}")
