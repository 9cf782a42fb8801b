"""The radio's driver: Zenoh in peer mode, on one multicast group, with no router and no scouting.

So a packet is sent once, whoever hears it. Zenoh never revives a multicast link on which a send has failed,
so a session with no peers is closed and opened again.

Each session subscribes to a key of its own, and packets are put to all keys. In Zenoh 1.10, peers that share
a key repeat each other's subscription without end (eclipse-zenoh/zenoh pull request 2802).
"""

import fcntl
import json
import secrets
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import zenoh

JOIN_MS = 2000  # how often a session announces itself. Until it has, others ignore it.
LEASE_MS = 1_800_000  # so that peers are still known when a partition ends
LONELY_S = 3 * JOIN_MS / 1000
# Zenoh's framing of 2.5 packets a second and its announcements, with a margin.
OVERHEAD_BYTES_PER_S = 70
SIOCGIFFLAGS, IFF_UP = 0x8913, 1  # of netdevice(7)
_REQUEST = struct.Struct("16sH22x")
_UNUSABLE = "The radio cannot use {}. Bring it up, with an IPv4 address."


def _is_up(interface: str) -> bool:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as asking:  # it may be unplugged
        answer = fcntl.ioctl(asking, SIOCGIFFLAGS, _REQUEST.pack(interface.encode(), 0))
        return bool(_REQUEST.unpack(answer)[1] & IFF_UP)
    return False


class Carrier:
    def __init__(self, interface: str, group: str, port: int, hear: Callable[[bytes], None]) -> None:
        """`hear` is called from another thread."""
        self._interface, self._endpoint, self._hear = interface, f"udp/{group}:{port}#iface={interface}", hear
        self._session: Any = None
        self._patient_until_s = 0.0
        self.trouble = ""

    def keep_up(self) -> None:
        """Call this about once a second."""
        if not _is_up(self._interface):  # Zenoh does not always notice
            self.close()
            self._patient_until_s, self.trouble = 0.0, _UNUSABLE.format(self._interface)
        elif self._session and self._session.info.transports():
            self._patient_until_s = 0.0
        elif time.monotonic() >= self._patient_until_s:
            self.close()
            self._open()

    def send(self, packet: bytes) -> None:
        """It never waits. What cannot go now is lost, as on the air."""
        if self._session:
            self._session.put(
                "*",
                packet,
                congestion_control=zenoh.CongestionControl.DROP,
                express=True,
                allowed_destination=zenoh.Locality.REMOTE,
            )

    def close(self) -> None:
        if session := self._session:
            self._session = None
            session.close()

    def _open(self) -> None:
        settings = {
            "mode": "peer",
            "listen": {"endpoints": [self._endpoint]},
            "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
            "transport": {
                "multicast": {"join_interval": JOIN_MS},
                "link": {"tx": {"lease": LEASE_MS}},
                "shared_memory": {"enabled": False},
            },
        }
        try:
            self._session = zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))
        except zenoh.ZError:
            self.trouble = _UNUSABLE.format(self._interface)
            return
        self._session.declare_subscriber(
            secrets.token_hex(4), lambda sample: self._hear(sample.payload.to_bytes())
        )
        self._patient_until_s, self.trouble = time.monotonic() + LONELY_S, ""
