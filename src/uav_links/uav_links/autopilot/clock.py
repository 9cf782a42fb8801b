"""The autopilot's time since boot, as ours, by the TIMESYNC protocol."""

from collections import deque
from typing import Any

from uav_core.component import to_ns
from uav_links.autopilot.wire import Wire, mavlink

KEPT = 16  # round trips; over that many seconds, two crystals part by about a millisecond
SLOWEST_NS = to_ns(0.5)


class Clock:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._asked_ns: deque[int] = deque(maxlen=2)
        self._trips: deque[tuple[int, int]] = deque(maxlen=KEPT)  # duration, and our time less its own

    def ask(self) -> None:
        self._asked_ns.append(self._wire.now_ns)
        self._wire.send(mavlink.MAVLink_timesync_message(0, self._wire.now_ns))

    def hear(self, sync: Any) -> None:
        now_ns = self._wire.now_ns
        if sync.tc1 == 0:
            self._wire.send(mavlink.MAVLink_timesync_message(now_ns, sync.ts1))
        elif sync.ts1 in self._asked_ns:
            self._trips.append((now_ns - sync.ts1, (sync.ts1 + now_ns) // 2 - sync.tc1))

    def forget(self) -> None:
        self._trips.clear()

    def stamp_ns(self, boot_ms: int) -> int:
        """The quickest round trip has the least room for error. Without a good one, it is now."""
        now_ns = self._wire.now_ns
        trip_ns, offset_ns = min(self._trips, default=(SLOWEST_NS, 0))
        return min(boot_ms * 1_000_000 + offset_ns, now_ns) if trip_ns < SLOWEST_NS else now_ns
