"""A ground station's end of its connection to a console, which is another process.

What the ground station publishes waits here, newest only, for a thread to send. So a slow console costs
the fleet nothing. In simulation, the ground's radio goes silent when the console dies, and when it returns
its nodes start again with no memory.
"""

import math
import secrets
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from pydantic import BaseModel

from covey.console.checks import Cell
from covey.console.picture import SHOWN, Briefing, key_of
from covey.results.stored import save
from covey.runners.operator import Call
from covey_sim.ingredients import STEP_S
from covey_sim.world import World
from uav_core import topics
from uav_core.component import Topic
from uav_core.identity import GROUND_ID

ADDRESS_FILE = "gateway.json"
NEWS_PERIOD_S, QUIET_S = 0.02, 0.5  # the least and the most between two
ABANDONED_S = 600.0  # with no console for this long, the run ends
SERVICES = {service.name: service for service in topics.SERVICES}


class Address(BaseModel):
    socket: str = ""
    key: str = ""


class Request(NamedTuple):
    number: int
    name: str  # of a service; or speed, or end
    content: Any


class News(NamedTuple):
    now_ns: int
    speed: float
    messages: list[tuple[str, Any]]  # by the name of their topic
    replies: list[tuple[int, Any]]
    checks: dict[str, Cell]  # the ground's own, before launch


class Feed:
    """The connection itself. Besides the console's requests, it says when that is `lost` and `regained`."""

    def __init__(self, briefing: Briefing, out: Path) -> None:
        self.requests: SimpleQueue[Request] = SimpleQueue()
        self.checks: dict[str, Cell] = {}
        self._briefing, self._closed = briefing, False
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._waiting: dict[tuple[str, Hashable], Any] = {}
        self._replies: list[tuple[int, Any]] = []
        self._now_ns, self.speed = 0, 1.0
        self._alone_since_s: float | None = time.monotonic()
        address = Address(socket=f"\0covey-{secrets.token_hex(8)}", key=secrets.token_hex())
        self._listener, self._file = (
            Listener(address.socket, authkey=address.key.encode()),
            out / ADDRESS_FILE,
        )
        save(self._file, address)
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def alone_s(self) -> float:
        now_s = time.monotonic()
        return now_s - (self._alone_since_s or now_s)

    def hear(self, topic: Topic[Any], message: Any) -> None:
        if topic in SHOWN:
            with self._lock:
                self._waiting[topic.name, key_of(message)] = message

    def tell(self, now_ns: int) -> None:
        self._now_ns = now_ns
        self._wake.set()

    def reply(self, request: Request, reply: Any) -> None:
        with self._lock:
            self._replies += [(request.number, reply)] * bool(request.number)
        self._wake.set()

    def close(self) -> None:
        self._file.unlink(missing_ok=True)
        self._closed = True

    def _serve(self) -> None:
        is_first = True
        while not self._closed:
            try:
                connection = self._listener.accept()
            except (AuthenticationError, EOFError, OSError):
                continue
            if not is_first:
                with self._lock:
                    self._waiting, self._replies = {}, []
                self.requests.put(Request(0, "regained", None))
            is_first, self._alone_since_s = False, None
            threading.Thread(target=self._listen, args=[connection], daemon=True).start()
            with connection, suppress(OSError):
                self._tell(connection)
            self._alone_since_s = time.monotonic()
            self.requests.put(Request(0, "lost", None))

    def _listen(self, connection: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.requests.put(connection.recv())

    def _tell(self, connection: Connection) -> None:
        connection.send(self._briefing)
        while not self._closed:
            self._wake.wait(QUIET_S)
            self._wake.clear()
            with self._lock:
                waiting, replies, self._waiting, self._replies = self._waiting, self._replies, {}, []
            messages = [(name, message) for (name, _), message in waiting.items()]
            connection.send(News(self._now_ns, self.speed, messages, replies, self.checks))
            time.sleep(NEWS_PERIOD_S)
        connection.send(None)


class Gateway(Feed):
    """Of a simulation."""

    def __init__(self, briefing: Briefing, world: World, out: Path, speed: float) -> None:
        """`speed` is the most simulated seconds to a real one. It may be 0 or infinite."""
        super().__init__(briefing, out)
        self.ended, self._world, self.speed, self._stepped_s = False, world, speed, time.monotonic()

    def attend(self, call: Call, interrupted: threading.Event) -> None:
        """After each step: carry out the console's requests, until the next step is due."""
        self.tell(self._world.now_ns)
        while not (self.ended or interrupted.is_set()):
            due_s = self._stepped_s + (STEP_S / self.speed if self.speed else math.inf)
            try:
                self._carry_out(self.requests.get(timeout=min(max(due_s - time.monotonic(), 0), 0.2)), call)
            except Empty:
                now_s = time.monotonic()
                self.ended = self.alone_s > ABANDONED_S
                if now_s >= due_s:
                    self._stepped_s = max(due_s, now_s - STEP_S)
                    return

    def _carry_out(self, request: Request, call: Call) -> None:
        reply = None
        if request.name == "lost":
            self._world.upset("radio_off", [GROUND_ID])
        elif request.name == "regained":
            self._world.upset("reboot", [GROUND_ID])
            self._world.upset("radio_on", [GROUND_ID])
        elif request.name == "speed":
            self.speed = request.content
        elif request.name == "end":
            self.ended = True
        else:
            reply = call(SERVICES[request.name], request.content)
        self.reply(request, reply)
