"""One lane of an author's records, and which of its versions need not be heard again.

An author numbers a lane's records 1, 2, 3... across all keys. A version is settled once we hold it or know
that it was overwritten. Records can then arrive in any order, by any route, and a few ranges still say
exactly what is missing.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator

from msgspec.structs import replace

from uav_links.packet import Holding, Lane, Record

MAX_RANGES_TOLD = 4


class Ledger:
    def __init__(self, author: int, boot: int, lane: Lane) -> None:
        self.stream = author, boot, lane
        self.holding = Holding(author, boot, lane, (), True)
        self.settled_to = 0  # no version up to this one is missing
        self._by_kind: dict[int, dict[int, Record]] = {}
        self._by_version: dict[int, Record] = {}
        self._versions: list[int] = []
        self._settled: list[tuple[int, int]] = []  # sorted ranges (low, high] that do not touch

    @property
    def newest_version(self) -> int:
        return self._versions[-1] if self._versions else 0

    def get(self, kind: int, key: int) -> Record | None:
        return self._by_kind.get(kind, {}).get(key)

    def payloads(self, kind: int) -> dict[int, bytes]:
        """In the order of their keys, leaving out deleted ones."""
        return {
            key: each.payload for key, each in sorted(self._by_kind.get(kind, {}).items()) if each.payload
        }

    def add(self, record: Record) -> bool:
        """Store the record, and say whether it was news."""
        self._settle(record.version - record.obsolete - 1, record.version)
        held = self.get(record.kind, record.key)
        if record.version in self._by_version or (held and held.version > record.version):
            return False
        if held:
            del self._by_version[held.version], self._versions[bisect_left(self._versions, held.version)]
        self._by_kind.setdefault(record.kind, {})[record.key] = self._by_version[record.version] = record
        insort(self._versions, record.version)
        return True

    def outgoing(self, kind: int, key: int) -> Record:
        """A held record, marked with all the overwritten versions below it that we can vouch for."""
        record = self._by_kind[kind][key]
        return replace(record, obsolete=record.version - self._vouched_from(record.version) - 1)

    def missing_from(self, holding: Holding | None) -> Iterator[Record]:
        """The records that would settle something for a peer with this holding, oldest first."""
        ranges = holding.ranges if holding else ()
        settled_to = ranges[0][1] if ranges and ranges[0][0] <= 0 else 0
        for i in range(bisect_right(self._versions, settled_to), len(self._versions)):
            version = self._versions[i]
            start = self._vouched_from(version)
            if holding and ranges and not holding.complete and start >= ranges[-1][1]:
                return
            if not any(low <= start and version <= high for low, high in ranges):
                yield self._by_version[version]

    def _vouched_from(self, version: int) -> int:
        i = bisect_left(self._versions, version)
        range_start = self._settled[bisect_left(self._settled, (version,)) - 1][0]
        return max(self._versions[i - 1] if i else 0, range_start)

    def _settle(self, low: int, high: int) -> None:
        if high <= self.settled_to:
            return
        apart = []
        for other_low, other_high in self._settled:
            if other_high < low or other_low > high:
                apart.append((other_low, other_high))
            else:
                low, high = min(low, other_low), max(high, other_high)
        insort(apart, (low, high))
        self._settled, self.settled_to = apart, apart[0][1] if apart[0][0] <= 0 else 0
        self.holding = Holding(*self.stream, tuple(apart[:MAX_RANGES_TOLD]), len(apart) <= MAX_RANGES_TOLD)
