"""Any message, in parts that fit a packet. It is read only when all parts of one version are at hand."""

import struct
import zlib
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np

from uav_core.columns import Array, field_types, flatten, unflatten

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
    try:
        checksum, count = _HEADER.unpack_from(parts[0])
        whole = b"".join(part[_HEADER.size :] for part in parts[:count])
        if zlib.crc32(whole) != checksum:
            return None
        values = msgspec.msgpack.decode(zlib.decompressobj(_BARE).decompress(whole, MAX_MESSAGE_BYTES))
        fields = zip(field_types(message_type), map(_restored, values), strict=True)  # type: ignore[arg-type]
        return unflatten(message_type, SimpleNamespace(**dict(fields)))
    except (LookupError, struct.error, zlib.error, msgspec.DecodeError, OverflowError, TypeError, ValueError):
        return None


def _plain(array: Array) -> Any:
    """Floats that are all whole tenths go as integers, in a third of the bytes."""
    if array.dtype == np.uint8:
        return array.tobytes()
    if array.dtype == np.float64 and len(array) and np.abs(array).max() < 1e12:
        tenths = np.rint(array * 10)
        if (tenths / 10 == array).all():
            return {_TENTHS: tenths.astype(np.int64).tolist()}
    return array.tolist()


def _restored(value: Any) -> Any:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return np.array(value[_TENTHS]) / 10 if isinstance(value, dict) else value
