"""One aircraft's ways round the fence's inlets, keep-outs, mapped obstacles and other aircraft's columns."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import kernel
from uav_core.messages import Mission
from uav_geo.rings import from_rings
from uav_guidance.airspace import Spacing, columns
from uav_guidance.paths import FlightPath, NoRouteError, Router, dubins_path
from uav_guidance.paths.routes import shrunk

NO_CIRCLES = np.empty((0, 3))
MOST_TRIES = 8


class Wayfinder:
    """Ways are points (n, 2). Circles are rows of east, north and the radius that the safety filter keeps.

    Ways are planned with slack beyond what the filter keeps, and stay good while half of it is left.
    """

    def __init__(self, mission: Mission, airframe: Airframe, row: int, obstacles: list[Any]) -> None:
        spacing, self._turn_m = Spacing.of(airframe, mission.separation_m), airframe.loiter_radius_m
        self._margin_m, self._slack_m = spacing.margin_m, spacing.route_margin_m - spacing.margin_m
        fence = from_rings(mission.fence_m, mission.fence_ring_ends)
        self._router = Router(fence, obstacles, margin_m=spacing.route_margin_m)
        self._good = shrunk(self._router.allowed, self._margin_m + self._slack_m / 2)
        shapely.prepare(self._good)
        others = np.delete(columns(mission, spacing), row, 0)
        lowest_m = min(mission.levels_m[row], mission.return_levels_m[row])
        self.columns = others[others[:, 2] > lowest_m][:, (0, 1, 3)]

    def is_clear(self, way_m: Array, circles: Array = NO_CIRCLES) -> bool:
        if cut_circles(way_m, np.vstack([self.columns, circles]), self._slack_m / 2).any():
            return False
        return bool(self._good.covers(shapely.linestrings(way_m)))

    def nearest_free(self, place_m: Array) -> Array:
        for centre_x, centre_y, radius_m in self.columns[
            cut_circles(np.array([place_m] * 2), self.columns, 0.0)
        ]:
            offset_m = place_m - (centre_x, centre_y) + 1e-6
            place_m = place_m + offset_m * ((radius_m + self._slack_m) / np.hypot(*offset_m) - 1)
        return np.asarray(self._router.nearest_free(place_m)[0])

    def between(
        self,
        start_m: Array,
        goal_m: Array,
        circles: Array = NO_CIRCLES,
        headings_rad: tuple[float, float | None] | None = None,
    ) -> Array:
        """With the headings at its ends, a fixed-wing's way has flyable turns. Raises NoRouteError."""
        straight_m, step_m = np.array([start_m, goal_m]), self._turn_m / 3
        if not (headings_rad and self._turn_m):
            if self.is_clear(straight_m, circles):
                return straight_m
            return self._round(lambda router: router.route(start_m, goal_m).waypoints_m, straight_m, circles)
        first_rad, last_rad = headings_rad
        poses = (*start_m, first_rad), (*goal_m, last_rad or float(np.arctan2(*(goal_m - start_m)[::-1])))
        if self.is_clear(turning_m := _points(dubins_path(*poses, self._turn_m), step_m), circles):
            return turning_m
        with suppress(NoRouteError):
            turns = self._turn_m, first_rad, last_rad, False
            return self._round(
                lambda r: _points(r.route(start_m, goal_m, *turns), step_m), straight_m, circles
            )
        return self.between(start_m, goal_m, circles)

    def flyable_parts(self, line_m: Array) -> list[tuple[float, float]]:
        """The stretches of a line that are clear, by their distances along it."""
        path = FlightPath.through(line_m)
        if self.is_clear(line_m):
            return [(0.0, path.length_m)]
        along_m = path.stations_m(self._slack_m / 2)
        points_m = path.at(along_m)[:, :2]
        free = self._router.contains(points_m)
        for x, y, radius_m in self.columns[cut_circles(line_m, self.columns, self._slack_m)]:
            free &= np.hypot(*(points_m - (x, y)).T) > radius_m + self._slack_m
        edges = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2)
        return [(along_m[first], along_m[stop - 1]) for first, stop in edges if stop - first > 1]

    def shortened(self, start_m: Array, way_m: Array) -> Array | None:
        """An earlier way, joined as late as can be; None if it no longer serves."""
        for first in range(len(way_m) - 1, -1, -1):
            if self.is_clear(joined_m := np.vstack([start_m, way_m[first:]])):
                return joined_m
        return None

    def _round(self, plan: Callable[[Router], Array], ends_m: Array, circles: Array) -> Array:
        """Few circles matter to one way, so each is added only once a way has cut it."""
        circles = np.vstack([self.columns, circles])
        # One that holds an end shrinks until it does not.
        room_m = np.linalg.norm(circles[:, None, :2] - ends_m, axis=2).min(axis=1, initial=np.inf)
        circles[:, 2] = np.minimum(circles[:, 2], 0.9 * room_m - self._slack_m / 2)
        counted, way_m = np.zeros(len(circles), np.bool_), None
        for _ in range(MOST_TRIES):
            cut = cut_circles(ends_m if way_m is None else way_m, circles, self._slack_m / 2) & (
                circles[:, 2] > 0
            )
            if way_m is not None and not (cut & ~counted).any():
                break
            counted |= cut
            x, y, radius_m = circles[counted].T
            shapes = shapely.buffer(
                shapely.points(x, y), np.maximum(radius_m - self._margin_m, 0.1), quad_segs=3
            )
            way_m = plan(self._router.avoiding(list(shapes)) if len(shapes) else self._router)
        assert way_m is not None
        return way_m


def _points(path: FlightPath, step_m: float) -> Array:
    """Steps along the turns, and only the ends of the legs."""
    rows = path.sample(step_m)
    turning = np.abs(np.diff(np.unwrap(rows[:, 2]))) > 1e-6
    return np.asarray(rows[np.append(True, turning) | np.append(turning, True), :2])


@kernel
def cut_circles(way: Array, circles: Array, slack_m: float) -> Array:
    """Which circles a way comes within `slack_m` of."""
    cut = np.zeros(len(circles), np.bool_)
    for leg in range(len(way) - 1):
        start = complex(way[leg, 0], way[leg, 1])
        along = complex(way[leg + 1, 0], way[leg + 1, 1]) - start + 1e-9
        for i in range(len(circles)):
            offset = complex(circles[i, 0], circles[i, 1]) - start
            cut[i] |= (
                abs(offset - along * min(max((offset / along).real, 0.0), 1.0)) < circles[i, 2] + slack_m
            )
    return cut
