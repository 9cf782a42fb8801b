"""Any message, in parts that fit a packet. It is read only when all parts of one version are at hand."""

import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, cast

import msgspec
import numpy as np

from uav_core.columns import Array, field_types, flatten, unflatten
from uav_links.packet import READ_ONCE

PART_BYTES = 160  # with a beacon and headers, fits the least budget
MAX_MESSAGE_BYTES = 1 << 20  # once decompressed
_HEADER = struct.Struct("<IH")  # checksum of the whole, number of parts
_BARE = -zlib.MAX_WBITS  # deflate, without a header or checksum of its own
_TENTHS = "t"


def split_message(message: Any) -> list[bytes]:
    packed = msgspec.msgpack.encode(list(flatten(message).values()), enc_hook=_plain)
    whole = zlib.compress(packed, 9, _BARE)
    starts = range(0, len(whole), PART_BYTES)
    header = _HEADER.pack(zlib.crc32(whole), len(starts))
    return [header + whole[start : start + PART_BYTES] for start in starts]


def join_message[M](message_type: type[M], parts: Sequence[bytes]) -> M | None:
    """The message that the first part belongs to, or None while parts are missing, stale or unreadable."""
    if not parts or len(parts) < int.from_bytes(parts[0][4 : _HEADER.size], "little"):
        return None
    return cast("M | None", _joined(cast(type, message_type), tuple(parts)))


@lru_cache(READ_ONCE // 2)
def _joined(message_type: Any, parts: tuple[bytes, ...]) -> Any:
    try:
        checksum, count = _HEADER.unpack_from(parts[0])
        whole = b"".join(part[_HEADER.size :] for part in parts[:count])
        if zlib.crc32(whole) != checksum:
            return None
        values = msgspec.msgpack.decode(zlib.decompressobj(_BARE).decompress(whole, MAX_MESSAGE_BYTES))
        fields = zip(field_types(message_type), map(_restored, values), strict=True)
        return unflatten(message_type, SimpleNamespace(**dict(fields)))
    except (LookupError, struct.error, zlib.error, msgspec.DecodeError, OverflowError, TypeError, ValueError):
        return None


def _plain(array: Array) -> Any:
    """Floats that are all whole tenths go as integers, in a third of the bytes."""
    if array.dtype == np.uint8:
        return array.tobytes()
    values = array.tolist()
    if (
        array.dtype == np.float64
        and values
        and all(abs(v) < 1e12 and round(v * 10) / 10 == v for v in values)
    ):
        return {_TENTHS: [round(v * 10) for v in values]}
    return values


def _restored(value: Any) -> Any:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return [v / 10 for v in value[_TENTHS]] if isinstance(value, dict) else value
