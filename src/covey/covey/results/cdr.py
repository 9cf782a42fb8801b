"""Messages as CDR, the bytes of a ROS 2 log.

rosbags reads them. Its writer is for any message and takes a tenth of a simulation's time; ours are flat, so
each is one `struct` call.
"""

import struct
from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

import uav_core
from uav_core.columns import Layout, field_types

MSG_FOLDER = Path(uav_core.__file__).parent / "msg"
_LITTLE_ENDIAN = b"\0\1\0\0"
_CODES = {"bool": "?", "uint8": "B", "uint16": "H", "uint32": "I", "int64": "q", "float64": "d"}


@cache
def definition(message_type: type) -> tuple[str, str]:
    """A message's ROS type name, and its `.msg` text."""
    name = message_type.__name__
    return f"uav_interfaces/msg/{name}", (MSG_FOLDER / f"{name}.msg").read_text("utf-8")


def serialised(message: Any) -> bytes:
    return _serialiser(message.__class__)(message)


@cache
def _serialiser(message_type: type) -> Callable[[Any], bytes]:
    lines = (line.partition("#")[0].split() for line in definition(message_type)[1].splitlines())
    declared = {words[1]: words[0] for words in lines if len(words) > 1}
    names: list[str] = []  # of the values; a sequence has two, for its length and its bytes
    slots: list[tuple[str, int]] = []  # each value's struct code, unless its length varies, and alignment
    whole, fixed, sequences = [], [], []
    for name, kind in field_types(message_type).items():
        if code := _CODES.get(declared[name]):
            whole += [len(names)] * (code not in "?d")
            slots.append((code, struct.calcsize(code)))
        elif isinstance(kind, Layout) and -1 not in kind.shape:
            fixed.append((len(names), dtype := np.dtype(kind.dtype)))
            slots.append((f"{dtype.itemsize * np.prod(kind.shape)}s", dtype.itemsize))
        else:
            sequences.append((len(names), None if kind is str else np.dtype(kind.dtype)))
            slots += [("I", 4), ("", 1 if kind is str else np.dtype(kind.dtype).itemsize)]
            names.append(name)
        names.append(name)
    get = attrgetter(*names, names[0])  # a tuple even of one field

    @lru_cache(1024)
    def packer(*sizes: int) -> Callable[..., bytes]:
        layout, left = "<", iter(sizes)
        for code, alignment in slots:
            code = code or f"{next(left)}s"
            layout += f"{-struct.calcsize(layout) % alignment * (code != '0s')}x{code}"
        return struct.Struct(layout).pack

    def serialise(message: Any) -> bytes:
        *values, _ = get(message)
        for at in whole:
            values[at] = int(values[at])
        for at, dtype in fixed:
            values[at] = np.asarray(values[at], dtype).tobytes()
        sizes = []
        for at, element in sequences:
            data = (
                f"{values[at]}\0".encode() if element is None else np.asarray(values[at], element).tobytes()
            )
            values[at], values[at + 1] = len(data) if element is None else len(data) // element.itemsize, data
            sizes.append(len(data))
        return _LITTLE_ENDIAN + packer(*sizes)(*values)

    return serialise
