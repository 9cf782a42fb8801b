"""All that a link holds, as the bytes that a driver keeps across a restart."""

import zlib

import msgspec

from uav_core.errors import MessageError
from uav_links.packet import PROTOCOL, Holding, Record

FORMAT = 1
_MARK = b"covey records" + bytes([FORMAT, PROTOCOL])
_CHECKSUM_BYTES = 4


class Keepsake(msgspec.Struct, array_like=True):
    mission: int  # the id of the one that the machine held
    stamp_ns: int
    holdings: list[Holding]  # with all of their ranges
    records: list[Record]
    beacons: bytes  # the last heard from each aircraft


def packed(keepsake: Keepsake) -> bytes:
    body = msgspec.msgpack.encode(keepsake)
    return _MARK + body + _checksum(body)


def unpacked(data: bytes) -> Keepsake:
    body = data[len(_MARK) : -_CHECKSUM_BYTES]
    if not data.startswith(_MARK) or data[-_CHECKSUM_BYTES:] != _checksum(body):
        raise MessageError("it is damaged, or another version of Covey wrote it")
    try:
        return msgspec.msgpack.decode(body, type=Keepsake)
    except msgspec.DecodeError as error:
        raise MessageError(str(error)) from None


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")
