"""The packet on the air: a header, a MessagePack body and a signature made with the fleet's key."""

import hmac
import struct
from collections import Counter
from collections.abc import Callable
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Annotated

import msgspec

from uav_core.component import to_ns
from uav_core.identity import MAX_AIRCRAFT_ID

PROTOCOL = 3
SIGNATURE_BYTES = 8
CARRIER_BYTES = 28  # IPv4 and UDP headers, which the channel pays for too
MAX_PACKET_BYTES = 1200  # never fragmented: one lost fragment would lose the rest
LIFE_NS = to_ns(10.0)  # also the most that two clocks may differ
# A simulated fleet hears the same bytes on every aircraft, so this many of the latest readings are kept.
READ_ONCE = 512
_FLEET_BYTES = 3  # the protocol, and two that follow from the key
_STAMP = struct.Struct("<IH")  # milliseconds, in 48 bits
_HEADER_BYTES = _FLEET_BYTES + _STAMP.size

Author = Annotated[int, msgspec.Meta(ge=0, le=MAX_AIRCRAFT_ID)]
Boot = Annotated[int, msgspec.Meta(ge=0, lt=1 << 16)]
Version = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class Lane(IntEnum):
    """Each lane's records are numbered apart, so that a backlog in one never hides a gap in the other."""

    URGENT = 0
    BULK = 1


class Record(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One piece of its author's state. For each kind and key, the highest version wins."""

    author: Author
    boot: Boot
    version: Version
    obsolete: Version  # how many versions just below this one have been overwritten
    kind: int
    key: int
    payload: bytes  # empty if deleted


class Holding(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The versions of one author's lane that the sender need not hear again, as ranges (low, high]."""

    author: Author
    boot: Boot
    lane: Lane
    ranges: tuple[tuple[Version, Version], ...]
    complete: bool  # otherwise nothing is said about versions past the last range


class Digest(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """All that the sender holds from the authors `first` to `last`."""

    first: Author
    last: Author
    holdings: list[Holding]


class Packet(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    sender: Author
    boot: Boot
    newest_urgent: Version  # of the sender's own records, so that a gap shows in its next packet
    beacons: bytes
    wants: list[Holding]  # lanes in which the sender knows of a gap
    digest: Digest | None
    records: list[Record]
    copy: bytes = b""  # of the coordination variable, while the sender is in a formation


type Check = Callable[[Packet], bool]


class Drop(StrEnum):
    FOREIGN = "foreign"
    FORGED = "forged"
    EXPIRED = "expired"
    REPLAYED = "replayed"
    MALFORMED = "malformed"


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Packet).decode


def encoded_bytes(part: Record | Holding | Packet) -> int:
    return len(_encode(part))


def air_bytes(packet: Packet) -> int:
    return CARRIER_BYTES + _HEADER_BYTES + encoded_bytes(packet) + SIGNATURE_BYTES


class Seal:
    """Signs our packets, and opens each of the fleet's once."""

    def __init__(self, key: bytes, is_sound: Check | None = None) -> None:
        self.dropped: Counter[Drop] = Counter()
        self._key, self._is_sound = key, is_sound
        # Signatures by the span in which they were stamped. A packet expires before its span is forgotten.
        self._seen: dict[int, set[bytes]] = {}

    def close(self, packet: Packet, now_ns: int) -> bytes:
        high, low = divmod(now_ns // 1_000_000, 1 << 32)
        body = _fleet_mark(self._key) + _STAMP.pack(low, high) + _encode(packet)
        signature = _signature(self._key, body)
        self._seen_about(now_ns, now_ns).add(signature)
        return body + signature

    def open(self, data: bytes, now_ns: int) -> Packet | None:
        """The packet, which must not be changed, or None once the reason has been counted."""
        if isinstance(read := _read(self._key, self._is_sound, data), Drop):
            drop = read
        else:
            stamp_ns, packet, signature = read
            if abs(now_ns - stamp_ns) > LIFE_NS:
                drop = Drop.EXPIRED
            elif signature in (seen := self._seen_about(stamp_ns, now_ns)):
                drop = Drop.REPLAYED
            else:
                seen.add(signature)
                return packet
        self.dropped[drop] += 1
        return None

    def peek(self, data: bytes) -> tuple[int, Packet] | Drop:
        """A packet of the fleet's and its time, however old it is."""
        return read if isinstance(read := _read(self._key, self._is_sound, data), Drop) else read[:2]

    def _seen_about(self, stamp_ns: int, now_ns: int) -> set[bytes]:
        if (span := stamp_ns // LIFE_NS) not in self._seen:
            self._seen = {s: seen for s, seen in self._seen.items() if s >= now_ns // LIFE_NS - 1}
            self._seen[span] = set()
        return self._seen[span]


@lru_cache(READ_ONCE)
def _read(key: bytes, is_sound: Check | None, data: bytes) -> tuple[int, Packet, bytes] | Drop:
    """A packet, between its time and its signature."""
    body, signature = data[:-SIGNATURE_BYTES], data[-SIGNATURE_BYTES:]
    if len(body) < _HEADER_BYTES or not body.startswith(_fleet_mark(key)):
        return Drop.FOREIGN
    if not hmac.compare_digest(signature, _signature(key, body)):
        return Drop.FORGED
    low, high = _STAMP.unpack_from(body, _FLEET_BYTES)
    try:
        packet = _decode(body[_HEADER_BYTES:])
    except msgspec.DecodeError:
        return Drop.MALFORMED
    if is_sound and not is_sound(packet):
        return Drop.MALFORMED
    return (high << 32 | low) * 1_000_000, packet, signature


@lru_cache(1)
def _fleet_mark(key: bytes) -> bytes:
    return bytes([PROTOCOL]) + _signature(key, b"fleet")[: _FLEET_BYTES - 1]


def _signature(key: bytes, body: bytes) -> bytes:
    mac = _keyed(key).copy()
    mac.update(body)
    return mac.digest()[:SIGNATURE_BYTES]


@lru_cache(1)
def _keyed(key: bytes) -> hmac.HMAC:
    return hmac.new(key, digestmod="sha256")
