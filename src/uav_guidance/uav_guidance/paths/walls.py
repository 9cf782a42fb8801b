"""Exact tests of whole legs and arcs against the edges of a polygon."""

import math
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_guidance.paths.dubins import turn_angle

RUN = 8


def walls_of(area: Any) -> Array:
    """Edges (x0, y0, x1, y1) in runs, (n, 1 + RUN, 4). Each run starts with its bounding box."""
    points_m, firsts, sizes, _ = _rings(area)
    padded = sizes + -sizes % RUN  # with the last edge again
    ring, place = _places_in(padded)
    rows = firsts[ring] + np.minimum(place, sizes[ring] - 1)
    runs = np.hstack([points_m[rows], points_m[rows + 1]])
    ends_m = runs.reshape(-1, 2 * RUN, 2)
    boxes = np.hstack([ends_m.min(axis=1), ends_m.max(axis=1)])
    return np.concatenate([boxes[:, None], runs.reshape(-1, RUN, 4)], axis=1)


def corners_of(area: Any) -> Array:
    """Vertices that jut into the area, (n, 3, 2): each place, and unit vectors along its two edges."""
    points_m, firsts, sizes, area_on_left = _rings(area)
    ring, place = _places_in(sizes)
    rows = firsts[ring] + place
    ahead = points_m[rows + 1] - points_m[rows]
    ahead /= np.hypot(*ahead.T)[:, None]
    behind = -ahead[np.arange(len(rows)) - 1 + (place == 0) * sizes[ring]]
    turns_left = ahead[:, 0] * behind[:, 1] > ahead[:, 1] * behind[:, 0]
    return np.stack([points_m[rows], ahead, behind], axis=1)[turns_left != area_on_left[ring]]


def _rings(area: Any) -> tuple[Array, Array, Array, Array]:
    """Its closed rings' points. Of each: its first point, its edge count, and if the area is on its left."""
    rings, polygon = shapely.get_rings(shapely.get_parts(area), return_index=True)
    counts = shapely.get_num_coordinates(rings).astype(np.int64)
    is_outline = np.diff(polygon, prepend=-1) > 0
    return (
        shapely.get_coordinates(rings),
        counts.cumsum() - counts,
        counts - 1,
        shapely.is_ccw(rings) == is_outline,
    )


def _places_in(sizes: Array) -> tuple[Array, Array]:
    """For groups of these sizes laid end to end: each item's group, and its place in that."""
    group = np.arange(len(sizes)).repeat(sizes)
    return group, np.arange(len(group)) - (sizes.cumsum() - sizes)[group]


@kernel
def leg_is_clear(walls: Array, x0: float, y0: float, x1: float, y1: float) -> bool:
    dx, dy = x1 - x0, y1 - y0
    low_x, high_x, low_y, high_y = min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)
    for run in range(len(walls)):
        west, south, east, north = _row(walls, run, 0)
        if west > high_x or east < low_x or south > high_y or north < low_y:
            continue
        aside = dx * (south + north - 2 * y0) - dy * (west + east - 2 * x0)
        if abs(aside) > abs(dx) * (north - south) + abs(dy) * (east - west):
            continue
        for edge in range(1, 1 + RUN):
            ax, ay, bx, by = _row(walls, run, edge)
            # A vertex on the leg's line counts as to its right, so no leg slips between two edges.
            if (dx * (ay - y0) > dy * (ax - x0)) != (dx * (by - y0) > dy * (bx - x0)):
                ex, ey = bx - ax, by - ay
                if (ex * (y0 - ay) - ey * (x0 - ax)) * (ex * (y1 - ay) - ey * (x1 - ax)) <= 0:
                    return False
    return True


@kernel
def pieces_are_clear(walls: Array, pieces: Array) -> bool:
    """Whether no leg or arc of a FlightPath meets a wall."""
    for i in range(len(pieces)):
        x = pieces[i, 0]
        y = pieces[i, 1]
        heading = pieces[i, 2]
        curvature = pieces[i, 3]
        length = pieces[i, 4]
        east, north = math.cos(heading), math.sin(heading)
        if curvature == 0:
            if not leg_is_clear(walls, x, y, x + length * east, y + length * north):
                return False
        elif not _arc_is_clear(
            walls, x - north / curvature, y + east / curvature, heading, curvature, length
        ):
            return False
    return True


@inlined
def _row(walls: Array, run: int, row: int) -> tuple[float, float, float, float]:
    return walls[run, row, 0], walls[run, row, 1], walls[run, row, 2], walls[run, row, 3]


@inlined
def _arc_is_clear(walls: Array, x: float, y: float, heading: float, curvature: float, length: float) -> bool:
    """For an arc about (x, y)."""
    radius, side = 1 / abs(curvature), math.copysign(1.0, curvature)
    for run in range(len(walls)):
        west, south, east, north = _row(walls, run, 0)
        if west > x + radius or east < x - radius or south > y + radius or north < y - radius:
            continue
        for edge in range(1, 1 + RUN):
            ax, ay, bx, by = _row(walls, run, edge)
            ex, ey, ax, ay = bx - ax, by - ay, ax - x, ay - y
            squared = ex * ex + ey * ey
            spare = radius * radius * squared - (ax * ey - ay * ex) ** 2
            if spare < 0:
                continue
            for sign in (-1.0, 1.0):
                share = (sign * math.sqrt(spare) - ax * ex - ay * ey) / squared
                if -1e-12 <= share <= 1 + 1e-12:
                    bearing = math.atan2(ay + share * ey, ax + share * ex)
                    if turn_angle(side * (bearing - heading) + math.pi / 2) * radius <= length:
                        return False
    return True
