"""State that is of no use late, and so is never repaired: only each aircraft's newest row is kept."""

import math

from uav_links.payloads import unwrapped_ns


class Newest:
    """Rows of `size` bytes, which start with an aircraft's id and a time."""

    def __init__(self, own_id: int, size: int) -> None:
        self._own_id, self._size = own_id, size
        self._held: dict[int, tuple[int, bytes]] = {}

    def hear(self, rows: bytes, now_ns: int) -> bool:
        """Whether any was news."""
        news, held = False, self._held
        for start in range(0, len(rows), self._size):
            row = rows[start : start + self._size]
            aircraft, stamp_ns = row[0], unwrapped_ns(int.from_bytes(row[1:5], "little"), now_ns)
            if aircraft != self._own_id and (aircraft not in held or stamp_ns > held[aircraft][0]):
                held[aircraft], news = (stamp_ns, row), True
        return news

    def row(self, aircraft: int) -> bytes:
        return self._held[aircraft][1]

    def rows(self, after_ns: float = -math.inf) -> list[bytes]:
        """In order of id."""
        return [row for _, (stamp_ns, row) in sorted(self._held.items()) if stamp_ns > after_ns]
