"""The packet on the air: a protocol byte, a MessagePack body and a signature made with the fleet's key."""

import hmac
from typing import Annotated

import msgspec

from uav_core.identity import MAX_AIRCRAFT_ID

PROTOCOL = b"\x01"
SIGNATURE_BYTES = 8
CARRIER_BYTES = 28  # IPv4 and UDP headers, which the channel pays for too
MAX_PACKET_BYTES = 1200  # never fragmented: one lost fragment would lose the rest

Author = Annotated[int, msgspec.Meta(ge=0, le=MAX_AIRCRAFT_ID)]
Boot = Annotated[int, msgspec.Meta(ge=0, lt=1 << 16)]
Version = Annotated[int, msgspec.Meta(ge=0)]


class Record(msgspec.Struct, array_like=True, frozen=True):
    """One piece of its author's state. For each kind and key, the highest version wins."""

    author: Author
    boot: Boot
    version: Version
    obsolete: Version  # how many versions just below this one have been overwritten
    kind: int
    key: int
    payload: bytes  # empty if deleted


class Holding(msgspec.Struct, array_like=True, frozen=True):
    """The versions of one author that the sender need not hear again, as ranges (low, high]."""

    author: Author
    boot: Boot
    ranges: list[tuple[Version, Version]]
    complete: bool  # otherwise nothing is said about versions past the last range


class Digest(msgspec.Struct, array_like=True, frozen=True):
    """All that the sender holds from the authors `first` to `last`."""

    first: Author
    last: Author
    holdings: list[Holding]


class Packet(msgspec.Struct, array_like=True):
    sender: Author
    beacons: bytes
    digest: Digest | None
    records: list[Record]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Packet).decode


def encoded_bytes(part: Record | Packet) -> int:
    return len(_encode(part))


def air_bytes(packet: Packet) -> int:
    return CARRIER_BYTES + len(PROTOCOL) + encoded_bytes(packet) + SIGNATURE_BYTES


def seal(packet: Packet, key: bytes) -> bytes:
    body = PROTOCOL + _encode(packet)
    return body + _signature(body, key)


def unseal(data: bytes, key: bytes) -> Packet | None:
    """The packet, or None if it is not ours."""
    body, signature = data[:-SIGNATURE_BYTES], data[-SIGNATURE_BYTES:]
    if not body.startswith(PROTOCOL) or not hmac.compare_digest(signature, _signature(body, key)):
        return None
    try:
        return _decode(body[len(PROTOCOL) :])
    except msgspec.DecodeError:
        return None


def _signature(body: bytes, key: bytes) -> bytes:
    return hmac.digest(key, body, "sha256")[:SIGNATURE_BYTES]
