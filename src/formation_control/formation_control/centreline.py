"""The curve on which a formation's slots hang: its way, smoothed, with a fixed-wing's loiters let in.

A slot a ahead and b to the left lies b from the curve, a further along it. So a column follows its head, and
only the width of a shape limits its turns. A formation that slides keeps its first heading instead.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from uav_core.columns import Array
from uav_guidance.paths import FlightPath

GATHERING_LAPS = 3  # the middle one is the same all round, whatever lies ahead of or behind the centre
SMOOTHING_REACH = 4.0  # in standard deviations, as the filter cuts it


class Loiter(NamedTuple):
    at_m: float  # along the way
    radius_m: float  # positive is anticlockwise
    laps: int

    def points_m(self, path: FlightPath, step_m: float) -> Array:
        """One lap, from where it leaves the way."""
        x, y, heading_rad, _ = path.at([self.at_m])[0]
        count = math.ceil(math.tau * abs(self.radius_m) / step_m)
        turned = np.exp(1j * math.copysign(math.tau, self.radius_m) * np.arange(count) / count)
        return np.asarray(complex(x, y) + 1j * self.radius_m * np.exp(1j * heading_rad) * (1 - turned))


class Centreline:
    def __init__(
        self,
        path: FlightPath,
        from_m: float,
        loiters: Sequence[Loiter],
        step_m: float,
        smoothing_m: float,
        depth_m: float,
        slides: bool,
    ) -> None:
        """From `from_m` along the path. With any loiters, it gathers on the first, which is there.

        `depth_m` is the furthest that a slot lies ahead or behind.
        """
        self.slides, overhang_m = slides, depth_m + SMOOTHING_REACH * smoothing_m + step_m
        way_m = np.arange(from_m - overhang_m * (not loiters), path.length_m + overhang_m, step_m)
        within_m = way_m.clip(from_m, path.length_m)
        x, y, heading_rad, _ = path.at(within_m).T
        points_m = x + 1j * y + (way_m - within_m) * np.exp(1j * heading_rad)
        lap = np.empty(0)
        for loiter in reversed(loiters):
            lap, row = loiter.points_m(path, step_m), int(np.searchsorted(way_m, loiter.at_m))
            points_m = np.insert(points_m, row, np.tile(lap, loiter.laps))
            way_m = np.insert(way_m, row, np.full(len(lap) * loiter.laps, loiter.at_m))
        self._points_m = gaussian_filter1d(points_m, smoothing_m / step_m, mode="nearest")
        self._along_m = np.append(0.0, np.cumsum(np.abs(np.diff(self._points_m)) + 1e-9))
        self._way_m, self._path_m = way_m, path.length_m
        headings = np.gradient(self._points_m) + 1e-12
        self._headings, self._first_heading = (
            headings / np.abs(headings),
            complex(np.exp(1j * heading_rad[0])),
        )
        self.lap_m = float(self._along_m[2 * len(lap)] - self._along_m[len(lap)])
        self.joins_m = self.past(from_m)
        # On a loiter, it sets off before any slot can tell this lap from the others.
        self.start_m = self.joins_m - overhang_m * bool(loiters)
        self.end_m = self.past(path.length_m)

    def past(self, way_m: float) -> float:
        """How far along the curve a distance along the way is, after any loiter there."""
        return float(self._along_m[max(int(np.searchsorted(self._way_m, way_m, side="right")) - 1, 0)])

    def share(self, along_m: float) -> float:
        """Of the way, flown."""
        return min(max(float(np.interp(along_m, self._along_m, self._way_m)) / self._path_m, 0.0), 1.0)

    def heading(self, along_m: Array | float) -> Array:
        """Unit vectors of the formation's forward axis."""
        if self.slides:
            return np.full(np.shape(along_m), self._first_heading)
        return np.asarray(np.interp(along_m, self._along_m, self._headings))

    def place(self, along_m: Array | float, offsets: Array | complex) -> Array:
        """Where slots are when the centre is `along_m`. The two broadcast."""
        if self.slides:
            return np.asarray(
                np.interp(along_m, self._along_m, self._points_m) + offsets * self._first_heading
            )
        along_m = along_m + offsets.real
        return np.asarray(
            np.interp(along_m, self._along_m, self._points_m) + 1j * offsets.imag * self.heading(along_m)
        )
