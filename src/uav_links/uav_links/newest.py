"""State that is of no use late, and so is never repaired: only each aircraft's newest row is kept."""

from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import typed
from uav_links.payloads import unwrapped_ns

NEVER = np.iinfo(np.int64).min


class Newest:
    """Rows that start with a byte for the aircraft, and have a `stamp_ns`."""

    def __init__(self, own_id: int, row: np.dtype[Any]) -> None:
        self._own_id, self._row = own_id, row
        self._rows, self._stamps_ns = np.zeros((256, row.itemsize), np.uint8), np.full(256, NEVER)  # by id

    def hear(self, parts: list[bytes], now_ns: int) -> bool:
        """Whether any was news."""
        if not (whole := bytearray().join(parts)):
            return False
        rows = np.frombuffer(whole, np.uint8).reshape(-1, self._row.itemsize)
        stamps_ns = unwrapped_ns(np.frombuffer(whole, self._row)["stamp_ns"].astype(np.int64), now_ns)
        return _keep_newest(self._rows, self._stamps_ns, rows, stamps_ns, self._own_id)

    def row(self, aircraft: int) -> bytes:
        return bytes(self._rows[aircraft])

    def table(self) -> bytes:
        """In order of id."""
        return self._rows.take(self.heard_after(NEVER), 0).tobytes()

    def heard_after(self, stamp_ns: int) -> Array:
        return (self._stamps_ns > stamp_ns).nonzero()[0]


@typed("b1(u1[:, ::1], i8[::1], u1[:, ::1], i8[::1], i8)")
def _keep_newest(held: Array, held_ns: Array, rows: Array, stamps_ns: Array, own_id: int) -> bool:
    is_news = False
    for i, aircraft in enumerate(rows[:, 0]):
        if stamps_ns[i] > held_ns[aircraft] and aircraft != own_id:
            held_ns[aircraft], is_news = stamps_ns[i], True
            for byte in range(rows.shape[1]):
                held[aircraft, byte] = rows[i, byte]
    return is_news
