"""A mission in parts that fit a packet. It is read only when all parts of one mission are at hand."""

import struct
import zlib
from collections.abc import Sequence
from types import SimpleNamespace

import msgspec
import numpy as np

from uav_core.columns import flatten, unflatten
from uav_core.messages import Mission

PART_BYTES = 160  # with a beacon and headers, fits the least budget
_HEADER = struct.Struct("<IH")  # checksum of the whole, number of parts


def split_mission(mission: Mission) -> list[bytes]:
    whole = zlib.compress(msgspec.msgpack.encode(flatten(mission), enc_hook=np.ndarray.tolist))
    starts = range(0, len(whole), PART_BYTES)
    header = _HEADER.pack(zlib.crc32(whole), len(starts))
    return [header + whole[start : start + PART_BYTES] for start in starts]


def join_mission(parts: Sequence[bytes]) -> Mission | None:
    """The mission that the first part belongs to, or None while parts are missing, stale or unreadable."""
    try:
        checksum, count = _HEADER.unpack_from(parts[0])
        whole = b"".join(part[_HEADER.size :] for part in parts[:count])
        if zlib.crc32(whole) != checksum:
            return None
        return unflatten(Mission, SimpleNamespace(**msgspec.msgpack.decode(zlib.decompress(whole))))
    except (IndexError, struct.error, zlib.error, AttributeError, TypeError, ValueError):
        return None
