"""The one interface to every method. It puts scans in order, and keeps bursts and repeats out."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from mot_tracker import detections
from mot_tracker.arrays import Floats, Mask
from mot_tracker.grid import Box, thin
from mot_tracker.methods import filter_class
from mot_tracker.methods.base import Look
from mot_tracker.motion import Motion
from mot_tracker.scan import Scan
from mot_tracker.tracks import Tracks
from uav_core.kernels import kernel

# More detections than this in a square of eight sigmas cannot be told apart, and the rest are dropped.
MAX_DETECTIONS_PER_SPOT = 64
MAX_REMEMBERED_SCANS = 256
_SPOT_SIGMAS = 8.0
_EVERYWHERE = (-math.inf, math.inf, -math.inf, math.inf)


@dataclass(slots=True, eq=False)
class _Step:
    look: Look
    sensor: str
    state: Any = None  # after the look

    @property
    def order(self) -> tuple[float, float]:
        """By time, and then the worst sensor first: the best has the last word on the association."""
        table = self.look.table
        noise_m2 = table[:, detections.XX] + table[:, detections.YY]
        return self.look.time_s, -float(noise_m2.mean()) if len(table) else -math.inf

    def repeats(self, other: "_Step") -> bool:
        measured = slice(detections.MEASURED, detections.VARIANCE)
        a, b = self.look.table, other.look.table
        return (
            (self.look.time_s, self.sensor) == (other.look.time_s, other.sensor)
            and np.array_equal(a[:, :2], b[:, :2])
            and np.array_equal(a[:, measured], b[:, measured], equal_nan=True)
        )


class Tracker:
    """Call `update` with each scan of each sensor.

    method: one of `METHODS`.
    region: (west, east, south, north) in metres, if objects cease to exist on leaving it.
    class_count: the number of columns in a scan's `class_likelihood`.
    late_s: a scan may be this much older than the newest. The scans since are then applied again.
    max_tracks: beyond this many, the least likely go.
    """

    def __init__(
        self,
        motion: Motion,
        method: str = "pmb",
        *,
        region: Box = _EVERYWHERE,
        class_count: int = 0,
        late_s: float = 5.0,
        max_tracks: int = 100_000,
    ) -> None:
        if not (max_tracks >= 1 and class_count >= 0 and late_s >= 0):
            raise ValueError("max_tracks must be at least 1, and class_count and late_s at least 0.")
        if not (region[0] < region[1] and region[2] < region[3]):
            raise ValueError(f"region is {region}; give (west, east, south, north), each pair rising.")
        self.motion, self.late_s = motion, late_s
        self.time_s = -math.inf  # of the newest scan
        self.late_scans = self.repeated_scans = 0
        self.dropped_detections = 0  # by MAX_DETECTIONS_PER_SPOT
        self._filter = filter_class(method)(motion, np.array(region, np.float64), class_count, max_tracks)
        self._steps = [
            _Step(Look(-math.inf, np.empty((0, detections.PLAIN)), 0.0, None, 0), "", self._filter.start())
        ]
        self._tracks: Tracks
        self.of_last_scan: Tracks  # just after the scan last given, even if that was late
        self._next_id, self._ids_in_order = 0, True

    @property
    def dropped_tracks(self) -> int:
        return self._filter.dropped_tracks

    def update(self, scan: Scan) -> Tracks:
        """The tracks at the newest time, given every scan so far, in whatever order they came.

        A repeated scan is ignored. A bad one, or one too late, raises ValueError and changes nothing.
        """
        table, steps = scan.table(self.motion.birth_speed_sigma_mps), self._steps
        size, classes = len(table), table.shape[1] - detections.CLASSES
        if classes > 0 and classes != self._filter.class_count:
            raise ValueError(
                f"class_likelihood has {classes} columns, but class_count is {self._filter.class_count}."
            )
        if size > MAX_DETECTIONS_PER_SPOT and not (keep := _thin_spots(table)).all():
            table = table[keep]
        look = Look(
            float(scan.time_s), table, scan.detection_probability, scan.affinity, self._next_id, scan.steering
        )
        new, last_s = _Step(look, scan.sensor), self.time_s
        if look.time_s > last_s:
            self._tracks = self.of_last_scan = self._apply(new, steps[-1])
            steps.append(new)
            self.time_s = look.time_s
        elif look.time_s < last_s - self.late_s or look.time_s <= steps[0].look.time_s:
            raise ValueError(f"The scan at {look.time_s} s is too much older than the newest, at {last_s} s.")
        elif any(map(new.repeats, steps)):
            self.repeated_scans += 1
            return self._tracks
        else:
            self._put_in_order(new)
        self._next_id += size
        self.dropped_detections += size - len(table)
        while steps[1].look.time_s < self.time_s - self.late_s or len(steps) > MAX_REMEMBERED_SCANS:
            del steps[0]
        if not self._ids_in_order:
            self._tracks = self._tracks.take(self._tracks.id.argsort())
        return self._tracks

    def _apply(self, step: _Step, previous: _Step) -> Tracks:
        dt_s = step.look.time_s - previous.look.time_s
        step.state, tracks = self._filter.step(previous.state, dt_s if dt_s < math.inf else 0.0, step.look)
        return tracks

    def _put_in_order(self, new: _Step) -> None:
        """Apply a scan that is no newer than the last, and again all those that should follow it."""
        place = bisect_right(self._steps, new.order, 1, key=attrgetter("order"))
        redone = [new, *(_Step(step.look, step.sensor) for step in self._steps[place:])]
        tracks = list(map(self._apply, redone, [self._steps[place - 1], *redone]))
        self._steps[place:], self.of_last_scan, self._tracks = redone, tracks[0], tracks[-1]
        self.late_scans += new.look.time_s < self.time_s
        self._ids_in_order &= len(redone) == 1


@kernel
def _thin_spots(table: Floats) -> Mask:
    """The rows to keep. Cells are of position, or of the first two quantities of a polar sensor."""
    m, sharpness = len(table), 0.0
    for j in range(m):
        sharpness += math.sqrt(2.0 / (table[j, detections.XX] + table[j, detections.YY]))
    points, cell = table, _SPOT_SIGMAS * m / sharpness
    if detections.is_polar(table, 0):
        points, cell, axis = np.zeros((m, 2)), _SPOT_SIGMAS, 0
        for quantity in range(3):
            sigma = math.sqrt(table[0, detections.VARIANCE + quantity])
            if axis < 2 and not math.isnan(sigma):
                for j in range(m):
                    points[j, axis] = table[j, detections.MEASURED + quantity] / sigma
                axis += 1
    return thin(points, cell, MAX_DETECTIONS_PER_SPOT)
