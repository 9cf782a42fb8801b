"""State that is of no use late, and so is never repaired: only each aircraft's newest row is kept."""

import math
import struct

from uav_links.payloads import unwrapped_ns


class Newest:
    """Rows of `size` bytes, which start with an aircraft's id and a time."""

    def __init__(self, own_id: int, size: int) -> None:
        self._own_id, self._size, self._starts = own_id, size, struct.Struct(f"<BI{size - 5}x").iter_unpack
        self._rows: list[bytes] = []  # by id; empty for one that has not been heard
        self._stamps_ns: list[float] = []

    def hear(self, rows: bytes, now_ns: int) -> bool:
        """Whether any was news."""
        news, held, stamps_ns, end = False, self._rows, self._stamps_ns, 0
        for aircraft, stamp_ms in self._starts(rows):
            end += self._size
            while aircraft >= len(held):
                held.append(b"")
                stamps_ns.append(-math.inf)
            stamp_ns = unwrapped_ns(stamp_ms, now_ns)
            if stamp_ns > stamps_ns[aircraft] and aircraft != self._own_id:
                held[aircraft], stamps_ns[aircraft], news = rows[end - self._size : end], stamp_ns, True
        return news

    def row(self, aircraft: int) -> bytes:
        return self._rows[aircraft]

    def table(self) -> bytes:
        """In order of id."""
        return b"".join(self._rows)

    def rows(self, after_ns: float) -> list[bytes]:
        return [row for row, stamp_ns in zip(self._rows, self._stamps_ns, strict=True) if stamp_ns > after_ns]
