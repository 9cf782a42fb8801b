"""A chain of overlapping convex cells along a route, inside the free space.

The shortest route grazes corners on both sides, which would leave a cell between them no width. So its bends
are first eased into open ground. Each leg's cell then grows until it touches the walls.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from scipy.spatial import HalfspaceIntersection

from uav_core.columns import Array
from uav_geo.rings import ring_edges, to_rings
from uav_guidance.paths.flight_path import compass

EASING_STEPS = 0.5 ** np.repeat(np.arange(1, 6), 2)  # as shares of the room wanted
LEG_COST = 0.2  # in the same unit, for a leg with all of that room
LONGEST_LEG = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    normals: Array  # (k, 2), outward
    corners_m: Array  # (k, 2)
    exit_m: Array  # (2,), which lies in the next cell too
    to_go_m: float  # from the exit

    @property
    def offsets_m(self) -> Array:
        return (self.corners_m @ self.normals.T).max(axis=0)


def cells_along(free: Any, route_m: Array, room_m: float) -> list[Cell]:
    """Cells up to `room_m` to each side of a route (n, 2) in a shapely area. The last is just the goal."""
    edges = shapely.linestrings(ring_edges(*to_rings(free)).reshape(-1, 2, 2))
    walls = shapely.STRtree(edges)
    eased = shapely.LineString(_eased(walls, list(route_m), room_m)).segmentize(LONGEST_LEG * room_m)
    bends_m = shapely.get_coordinates(eased)
    legs_m = np.hypot(*np.diff(bends_m, axis=0).T)
    cells = [
        Cell(*_grown(walls, start_m, end_m, room_m), end_m, to_go_m)
        for (start_m, end_m), to_go_m in zip(pairwise(bends_m), legs_m.sum() - legs_m.cumsum(), strict=True)
    ]
    return [*cells, Cell(compass(4), np.tile(bends_m[-1], (4, 1)), bends_m[-1], 0.0)]


def _costs_m(walls: Any, starts_m: Array, ends_m: Array, room_m: float) -> Array:
    """Each leg's length, and more the nearer it comes to a wall. Infinite if it meets one."""
    legs = shapely.linestrings(np.stack(np.broadcast_arrays(starts_m, ends_m), axis=1))
    (rows, _), apart_m = walls.query_nearest(legs, room_m, return_distance=True, all_matches=False)
    clear_m = np.full(len(legs), room_m)
    clear_m[rows] = apart_m
    with np.errstate(divide="ignore"):
        return shapely.length(legs) + LEG_COST * room_m * (1 - 0.5 * np.log(clear_m / room_m))


def _eased(walls: Any, bends_m: list[Array], room_m: float) -> list[Array]:
    moves = np.vstack([(0, 0), compass(8)])
    for step in EASING_STEPS:
        for i in range(len(bends_m) - 2, 0, -1):
            before_m, places_m, after_m = bends_m[i - 1], bends_m[i] + step * room_m * moves, bends_m[i + 1]
            costs_m = _costs_m(walls, before_m, places_m, room_m) + _costs_m(walls, places_m, after_m, room_m)
            bends_m[i] = places_m[costs_m.argmin()]
            if _costs_m(walls, before_m[None], after_m, room_m)[0] < costs_m.min():
                del bends_m[i]
    return bends_m


def _grown(walls: Any, start_m: Array, end_m: Array, room_m: float) -> tuple[Array, Array]:
    """The normals and corners of a box about a leg, cut at each wall in turn, nearest first."""
    leg, ends_m = shapely.LineString([start_m, end_m]), np.array([start_m, end_m])
    east_m, north_m = end_m - start_m
    normals = list(compass(4, math.atan2(north_m, east_m)))
    offsets_m = [(ends_m @ normal).max() + room_m for normal in normals]
    near = walls.geometries[walls.query(leg, "dwithin", 1.5 * room_m)]
    while len(near):
        nearest = shapely.distance(leg, near).argmin()
        on_leg_m, on_wall_m = shapely.get_coordinates(shapely.shortest_line(leg, near[nearest]))
        normals.append((on_wall_m - on_leg_m) / math.dist(on_wall_m, on_leg_m))
        offsets_m.append(on_wall_m @ normals[-1])
        near = np.delete(near, nearest)
        depths_m = offsets_m[-1] - shapely.get_coordinates(near).reshape(-1, 2, 2) @ normals[-1]
        near = near[depths_m.max(axis=1) > 1e-6]
    cell = HalfspaceIntersection(np.column_stack([normals, np.negative(offsets_m)]), ends_m.mean(axis=0))
    return np.array(normals)[np.unique(np.concatenate(cell.dual_facets))], cell.intersections
