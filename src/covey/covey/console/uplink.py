"""The console's end of its connection to the ground station's nodes."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from covey.console.checks import Cell
from covey.console.picture import Picture
from covey.results.stored import load
from covey.runners.gateway import ADDRESS_FILE, Address, News, Request
from uav_core.component import Service
from uav_core.errors import InputError

PATIENCE_S = 20.0
SILENT = "The ground station's nodes did not answer. It may still be carried out: watch for the result."


class Uplink:
    def __init__(self, run: Path) -> None:
        """Raises OSError if no fleet is running there."""
        address = load(run / ADDRESS_FILE, Address)
        self._connection = Client(address.socket or "\0", authkey=address.key.encode())
        self.picture, self.speed, self.heard_s = Picture(self._connection.recv()), 1.0, time.monotonic()
        self.closed, self.checks = threading.Event(), dict[str, Cell]()
        self._numbers, self._sending = count(1), threading.Lock()
        self._awaited: dict[int, Future[Any]] = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def call[M, R](self, service: Service[M, R], request: M) -> R:
        """By its return, the picture has all that the call published."""
        number, reply = next(self._numbers), Future[R]()
        self._awaited[number] = reply
        try:
            self.send(service.name, request, number)
            if (answer := reply.result(PATIENCE_S)) is None:
                raise InputError(SILENT)
            return answer
        except TimeoutError:
            raise InputError(SILENT) from None
        finally:
            del self._awaited[number]

    def send(self, name: str, content: Any = None, number: int = 0) -> None:
        try:
            with self._sending:
                self._connection.send(Request(number, name, content))
        except OSError:
            raise InputError("The run has ended.") from None

    def _listen(self) -> None:
        with self._connection, suppress(EOFError, OSError):
            news: News | None
            while news := self._connection.recv():
                if news.now_ns != self.picture.now_ns or not news.speed:
                    self.heard_s = time.monotonic()
                self.picture.take(news.messages, news.now_ns)
                self.speed, self.checks = news.speed, news.checks
                for number, reply in news.replies:
                    self._awaited.get(number, Future()).set_result(reply)
        self.closed.set()
