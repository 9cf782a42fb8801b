"""The fleet's time: GPS time, carried by the monotonic clock, which never jumps."""

import time

from uav_core.component import to_ns

UNIX_TO_GPS_NS = to_ns(18 - 315_964_800)  # leap seconds, less the ten years between the epochs
READING_NS = to_ns(0.002)  # two clocks are not read at the same instant


def wall_ns() -> int:
    return time.time_ns() + UNIX_TO_GPS_NS


class Clock:
    def __init__(self, offset_ns: int | None = None) -> None:
        """By default it is set by the wall clock, once."""
        self.offset_ns = wall_ns() - time.monotonic_ns() if offset_ns is None else offset_ns

    def __call__(self) -> int:
        return time.monotonic_ns() + self.offset_ns

    def of_unix(self, stamp_ns: int) -> int:
        """A recent reading of the wall clock, in our time."""
        drift_ns = self() - wall_ns()
        return stamp_ns + UNIX_TO_GPS_NS + (drift_ns if abs(drift_ns) > READING_NS else 0)
