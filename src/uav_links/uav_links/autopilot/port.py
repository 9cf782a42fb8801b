"""The driver: bytes to and from an autopilot, over serial, UDP or TCP. Nothing here ever blocks."""

import errno
import os
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import serial

from uav_core.errors import InputError

RECONNECT_S = 1.0
CHUNK_BYTES, MOST_CHUNKS = 65_536, 256  # of one read
FORMS = "serial:/dev/ttyS0:921600, udp:0.0.0.0:14550, udpout:HOST:14550 or tcp:HOST:5760"
BUSY = "is in use. Stop the program that has it, such as another covey, MAVProxy, ModemManager or a getty."
FIXES = {
    errno.ENOENT: "does not exist. Check the cable, and look for its name in /dev/serial/by-id.",
    errno.EACCES: "may not be opened by this user. Add the user to the group dialout, and log in again.",
    errno.EBUSY: BUSY,
    errno.EAGAIN: BUSY,
    errno.EADDRINUSE: BUSY,
    errno.EADDRNOTAVAIL: "is not an address of this computer. Use udpout: to send to another.",
}


class Port:
    """A link that is opened again whenever it fails. What cannot be sent at once is dropped as stale."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._link: Any = connect()
        self._retry_s = 0.0

    def read(self) -> bytes:
        """All that has arrived."""
        chunks: list[bytes] = []
        try:
            if self._link is None and time.monotonic() >= self._retry_s:
                self._link = self._connect()
            while self._link and len(chunks) < MOST_CHUNKS and select.select([self._link], [], [], 0)[0]:
                chunks.append(self._receive())
        except BlockingIOError:
            pass
        except OSError:
            self._drop()
        return b"".join(chunks)

    def write(self, data: bytes) -> None:
        try:
            if self._link:
                self._send(data)
        except BlockingIOError:
            pass
        except OSError:
            self._drop()

    def fileno(self) -> int:
        """-1 while it is disconnected. It may change when `read` reconnects."""
        return int(self._link.fileno()) if self._link else -1

    def close(self) -> None:
        self._drop()
        self._retry_s = float("inf")

    def _receive(self) -> bytes:
        if data := os.read(self.fileno(), CHUNK_BYTES):
            return data
        raise ConnectionResetError

    def _send(self, data: bytes) -> None:
        os.write(self.fileno(), data)

    def _drop(self) -> None:
        if self._link:
            with suppress(OSError):
                self._link.close()
        self._link, self._retry_s = None, time.monotonic() + RECONNECT_S


class _Datagrams(Port):
    """With no `peer`, it answers the first that speaks, and another only once that one has gone quiet."""

    def __init__(self, connect: Callable[[], Any], peer: Any) -> None:
        super().__init__(connect)
        self._peer, self._listens, self._heard_s = peer, peer is None, float("-inf")

    def _receive(self) -> bytes:
        data, sender = self._link.recvfrom(CHUNK_BYTES)
        if self._listens and (sender == self._peer or time.monotonic() - self._heard_s > 3 * RECONNECT_S):
            self._peer, self._heard_s = sender, time.monotonic()
        return bytes(data)

    def _send(self, data: bytes) -> None:
        if self._peer:
            self._link.sendto(data, self._peer)


def open_port(url: str) -> Port:
    scheme, _, rest = url.partition(":")
    where, _, number = rest.rpartition(":")
    most = 12_000_000 if scheme == "serial" else 65_535
    if scheme not in ("serial", "udp", "udpout", "tcp") or not (
        where and number.isdecimal() and 0 < int(number) <= most
    ):
        raise InputError(f"{url} is not an autopilot's port. Write it like {FORMS}.")
    try:
        if scheme == "serial":
            return Port(partial(serial.Serial, where, int(number), timeout=0, exclusive=True))
        # The name is looked up once, since that can block.
        family, *_, address = socket.getaddrinfo(where, int(number), socket.AF_INET)[0]
        if scheme == "tcp":
            return Port(partial(_stream, family, address))
        listens = scheme == "udp"
        return _Datagrams(
            partial(_datagrams, family, address if listens else None), None if listens else address
        )
    except (OSError, ValueError) as error:
        fix = FIXES.get(getattr(error, "errno", 0), f"cannot be opened ({error}). Check its name and number.")
        raise InputError(f"The autopilot's port {url} {fix}") from None


def _stream(family: int, address: Any) -> socket.socket:
    """A refusal shows at the first read, and is tried again."""
    link = socket.socket(family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A peer that has lost power sends no reset, and old commands must not reach it later.
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 3000)
    link.connect_ex(address)
    return link


def _datagrams(family: int, address: Any) -> socket.socket:
    link = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    try:
        if address:
            link.bind(address)
    except OSError:
        link.close()
        raise
    return link
