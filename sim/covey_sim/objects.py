"""The objects to be found: generated or recorded paths, read at any time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from covey_sim.streams import stream
from mot_tracker.map_grid import Grid
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_geo.recordings import ObjectPath

PATH_STEP_S = 2.0


def generate_paths(
    kind: ObjectKind,
    count: int,
    moving_share: float,
    area: Any,
    duration_s: float,
    seed: int,
    weights: tuple[Grid, Array] | None = None,
) -> list[ObjectPath]:
    """Objects spread over a shapely area, evenly or by weights. A share wander and rest; the others stay."""
    rng = stream(seed, "objects")
    shapely.prepare(area)
    position = _scatter(area, count, weights, rng) @ (1, 1j)
    speed_mps = (
        kind.speed_mps * rng.uniform(0.5, 1.5, count) * (np.arange(count) < round(moving_share * count))
    )
    course_rad, resting = rng.uniform(0, math.tau, count), np.zeros(count, bool)
    time_s = np.arange(0, duration_s + 2 * PATH_STEP_S, PATH_STEP_S)
    places = np.empty((len(time_s), count), complex)
    for step in range(len(time_s)):
        places[step] = position
        resting ^= rng.random(count) < PATH_STEP_S / kind.spell_s
        # This rate of wander makes the velocity's correlation time course_time_s.
        course_rad += rng.standard_normal(count) * math.sqrt(2 * PATH_STEP_S / kind.course_time_s)
        ahead = position + speed_mps * ~resting * PATH_STEP_S * np.exp(1j * course_rad)
        inside = shapely.contains_xy(area, ahead.real, ahead.imag)
        position = np.where(inside, ahead, position)
        course_rad += ~inside * math.pi / 4
    return [ObjectPath(str(i + 1), time_s, np.column_stack([p.real, p.imag])) for i, p in enumerate(places.T)]


def _scatter(area: Any, count: int, weights: tuple[Grid, Array] | None, rng: np.random.Generator) -> Array:
    west, south, east, north = area.bounds
    batch = math.ceil(2 * (count + 1) * area.envelope.area / area.area)
    points_m = np.empty((0, 2))
    while len(points_m) < count:
        tried_m = rng.uniform((west, south), (east, north), (min(batch, 100_000), 2))
        if weights:
            grid, values = weights
            cells = rng.choice(values.size, len(tried_m), p=values.ravel() / values.sum())
            tried_m = grid.centres_m().reshape(-1, 2)[cells] + grid.cell_m * (rng.random(tried_m.shape) - 0.5)
        points_m = np.vstack([points_m, tried_m[shapely.contains_xy(area, *tried_m.T)]])
    return points_m[:count]


class Objects:
    """An object is present from its first report to its last, while it is in the area."""

    def __init__(self, paths: Sequence[ObjectPath], area: Any) -> None:
        self._area = area
        shapely.prepare(area)
        self._first_s, self._last_s = (np.array([path.time_s[end] for path in paths]) for end in (0, -1))
        # Laid end to end in time, all paths are read by one interpolation.
        self._offsets_s = np.cumsum(self._last_s + 1) - (self._last_s + 1)
        self._time_s = np.concatenate(
            [[-1.0], *(p.time_s + s for p, s in zip(paths, self._offsets_s, strict=True))]
        )
        self._places = np.concatenate([[0j], *(path.points_m @ (1, 1j) for path in paths)])

    def at(self, time_s: float) -> tuple[Array, Array]:
        """The indices (n,) and positions (n, 2) of those present."""
        reported = np.flatnonzero((self._first_s <= time_s) & (time_s <= self._last_s))
        places = np.interp(time_s + self._offsets_s[reported], self._time_s, self._places)
        inside = shapely.intersects_xy(self._area, places.real, places.imag)
        return reported[inside], places[inside].view(np.float64).reshape(-1, 2)
