"""One lane of an author's records, and which of its versions need not be heard again.

An author numbers a lane's records 1, 2, 3... across all keys. A version is settled once we hold it or know
that it was overwritten. Records can then arrive in any order, by any route, and a few ranges still say
exactly what is missing.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator

from msgspec.structs import replace

from uav_links.packet import Holding, Lane, Record

MAX_RANGES_TOLD = 4


class Ledger:
    def __init__(self, author: int, boot: int, lane: Lane) -> None:
        self.stream = author, boot, lane
        self._holding: Holding | None = None
        self.settled_to = 0  # no version up to this one is missing
        self._by_kind: dict[int, dict[int, Record]] = {}
        self._by_version: dict[int, Record] = {}
        self._versions: list[int] = []
        self._settled: list[tuple[int, int]] = []  # sorted ranges (low, high] that do not touch

    @property
    def holding(self) -> Holding:
        if self._holding is None:
            ranges = self._settled
            self._holding = Holding(
                *self.stream, tuple(ranges[:MAX_RANGES_TOLD]), len(ranges) <= MAX_RANGES_TOLD
            )
        return self._holding

    def holding_in_turn(self, turn: int) -> Holding:
        """Some of the gaps, and other turns tell the rest: a dead author's first ones may never be filled."""
        gaps, step = len(self._settled) - 1, MAX_RANGES_TOLD - 1
        if gaps <= step or not (first := turn % math.ceil(gaps / step) * step):
            return self.holding
        (_, passed_over), *ranges = self._settled[first : first + MAX_RANGES_TOLD]
        return Holding(*self.stream, ((0, passed_over), *ranges), gaps <= first + step)

    @property
    def newest_version(self) -> int:
        return self._versions[-1] if self._versions else 0

    @property
    def contents(self) -> tuple[Holding, list[Record]]:
        return Holding(*self.stream, tuple(self._settled), True), list(self._by_version.values())

    def get(self, kind: int, key: int) -> Record | None:
        return self._by_kind.get(kind, {}).get(key)

    def holds(self, version: int) -> bool:
        return version in self._by_version

    def payloads(self, kind: int) -> list[bytes]:
        """In the order of their keys, leaving out deleted ones."""
        held = self._by_kind.get(kind, {})
        return [payload for key in sorted(held) if (payload := held[key].payload)]

    def add(self, record: Record) -> bool:
        """Store the record, and say whether it was news."""
        version, by_version, versions = record.version, self._by_version, self._versions
        if version > self.settled_to:
            self._settle(version - record.obsolete - 1, version)
        if version in by_version:
            return False
        of_kind = self._by_kind.setdefault(record.kind, {})
        if held := of_kind.get(record.key):
            if held.version > version:
                return False
            del by_version[held.version], versions[bisect_left(versions, held.version)]
        of_kind[record.key] = by_version[version] = record
        insort(versions, version)
        return True

    def vouch(self, holding: Holding) -> None:
        """Settle its ranges, once the records that were held with it have been added."""
        for low, high in holding.ranges:
            self._settle(low, high)

    def outgoing(self, kind: int, key: int) -> Record:
        """A held record, marked with all the overwritten versions below it that we can vouch for."""
        record = self._by_kind[kind][key]
        return replace(record, obsolete=record.version - self._vouched_from(record.version) - 1)

    def missing_from(self, holding: Holding | None) -> Iterator[Record]:
        """The records that would settle something for a peer with this holding, oldest first."""
        ranges = holding.ranges if holding else ()
        i, versions = 0, self._versions
        while i < len(versions):
            version, start = versions[i], self._vouched_from(versions[i])
            if holding and ranges and not holding.complete and start >= ranges[-1][1]:
                return
            for low, high in ranges:
                if low <= start and version <= high:
                    i = bisect_right(versions, high)
                    break
            else:
                yield self._by_version[version]
                i += 1

    def _vouched_from(self, version: int) -> int:
        i = bisect_left(self._versions, version)
        range_start = self._settled[bisect_left(self._settled, (version,)) - 1][0]
        return max(self._versions[i - 1] if i else 0, range_start)

    def _settle(self, low: int, high: int) -> None:
        ranges, self._holding = self._settled, None
        # Those from `first` up to `last` touch it. Most records are news, so the search starts at the end.
        first = last = len(ranges)
        while first and ranges[first - 1][1] >= low:
            first -= 1
            last -= ranges[first][0] > high
        if first < last:
            low, high = min(low, ranges[first][0]), max(high, ranges[last - 1][1])
        ranges[first:last] = ((low, high),)
        if low <= 0:
            self.settled_to = high
