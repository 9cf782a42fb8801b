"""A path of straight legs and circular arcs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uav_core.columns import Array

X, Y, HEADING, CURVATURE, LENGTH = range(5)


@dataclass(frozen=True, slots=True, eq=False)
class FlightPath:
    pieces: Array  # (n, 5), n ≥ 1: x, y and heading at the start, curvature (left is positive), and length

    @staticmethod
    def through(points_m: ArrayLike) -> "FlightPath":
        """Straight legs through points (n, 2), for n ≥ 2."""
        points = np.asarray(points_m, np.float64)
        east, north = np.diff(points, axis=0).T
        legs = np.column_stack([points[:-1], np.arctan2(north, east), 0 * east, np.hypot(east, north)])
        return FlightPath.joining([legs])

    @staticmethod
    def joining(parts: Iterable[Array]) -> "FlightPath":
        """Arrays of pieces, end to end, without those of no length."""
        pieces = np.concatenate(list(parts))
        real = pieces[:, LENGTH] > 1e-9
        return FlightPath(pieces[real] if real.any() else pieces[:1])

    @property
    def length_m(self) -> float:
        return float(self.pieces[:, LENGTH].sum())

    @property
    def waypoints_m(self) -> Array:
        """Both ends, and where the pieces meet: (n + 1, 2)."""
        return np.vstack([self.pieces[:, :2], self.at([self.length_m])[:, :2]])

    def at(self, along_m: ArrayLike) -> Array:
        """Rows (x, y, heading, curvature) at distances (n,) from the start, which stop at the ends."""
        starts_m = np.cumsum(self.pieces[:, LENGTH]) - self.pieces[:, LENGTH]
        along = np.clip(np.asarray(along_m, np.float64), 0.0, self.length_m)
        index = np.searchsorted(starts_m[1:], along, side="right")
        x, y, heading, curvature, _ = self.pieces[index].T
        run_m = along - starts_m[index]
        half_turn = curvature * run_m / 2
        chord_m, bearing = run_m * np.sinc(half_turn / math.pi), heading + half_turn
        return np.column_stack(
            [x + chord_m * np.cos(bearing), y + chord_m * np.sin(bearing), bearing + half_turn, curvature]
        )

    def stations_m(self, step_m: float) -> Array:
        """Distances from the start, at most `step_m` apart, that include every waypoint."""
        lengths_m = self.pieces[:, LENGTH]
        steps = np.maximum(np.ceil(lengths_m / step_m), 1).astype(np.int64)
        return np.append(0.0, np.cumsum(np.repeat(lengths_m / steps, steps)))

    def sample(self, step_m: float) -> Array:
        """Rows (x, y, heading, curvature), at most `step_m` apart, that include every waypoint."""
        return self.at(self.stations_m(step_m))


def as_points(values: ArrayLike) -> Array:
    points = np.array(values, np.float64, order="C")
    if (points.size and points.shape[-1] != 2) or not np.isfinite(points).all():
        raise ValueError("points must be finite pairs (x, y)")
    return points.reshape(-1, 2)


def compass(count: int, first_rad: float = 0.0) -> Array:
    """Unit vectors (count, 2), evenly all round."""
    angles = first_rad + np.arange(count) * math.tau / count
    return np.column_stack([np.cos(angles), np.sin(angles)])
