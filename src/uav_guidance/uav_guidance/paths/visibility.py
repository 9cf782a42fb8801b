"""Shortest polylines inside a polygon with holes.

A shortest path bends only at corners that jut into the area, and only grazes them. So the graph keeps just
the legs that are tangent at each corner, which is a small share of those that are clear. One path needs
few of them, so its search looks for legs as it goes. The whole graph is built only for tables of lengths.
"""

import heapq
import math
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_guidance.paths.walls import corners_of, leg_is_clear, walls_of

SKIN_M = 0.001  # corners stand this far off the walls, so that grazing one is not touching it
TANGENT_SLACK = 0.01  # a sine: keeps the legs that run along a wall

Links = tuple[Array, Array, Array]  # a sparse matrix of distances by rows: values, columns, row starts


class VisibilityGraph:
    """Every point given to it must lie in `inner`."""

    def __init__(self, area: Any) -> None:
        self.walls = walls_of(area)
        self.inner = area.buffer(-SKIN_M, join_style="mitre")
        shapely.prepare(self.inner)

    @cached_property
    def corners(self) -> Array:
        return corners_of(self.inner)

    def lengths_m(self, starts_m: Array, goals_m: Array) -> Array:
        """(n_starts, n_goals); infinite where there is no way."""
        if len(starts_m) > len(goals_m):
            return self.lengths_m(goals_m, starts_m).T
        mirrored = np.array_equal(starts_m, goals_m)
        from_starts = self._links(starts_m)
        to_goals = from_starts if mirrored else self._links(goals_m)
        to_corners_m = self._to_corners_m(from_starts)
        return _lengths(self.walls, starts_m, goals_m, to_corners_m, *to_goals, mirrored)

    def bends(self, start_m: Array, goal_m: Array) -> list[int] | None:
        """The corners on the shortest way, in order, or None if there is no way."""
        if leg_is_clear(self.walls, *start_m, *goal_m):
            return []
        bends = _shortest_way(
            self.walls, np.concatenate([self.corners, _places(np.array([goal_m, start_m]))])
        )
        return bends.tolist() or None

    @cached_property
    def _between_corners(self) -> Links:
        return self._tangent_legs(self.corners)

    def _links(self, points_m: Array) -> Links:
        return self._tangent_legs(_places(points_m))

    def _tangent_legs(self, places: Array) -> Links:
        linked = _tangent_and_clear(self.walls, places, self.corners, places is self.corners)
        rows, columns = np.divmod(np.flatnonzero(linked), len(self.corners))
        legs_m = np.hypot(*(places[rows, 0] - self.corners[columns, 0]).T)
        return legs_m, columns, np.searchsorted(rows, np.arange(len(places) + 1))

    def _to_corners_m(self, sources: Links) -> Array:
        """From each source to each corner. The sources follow the corners."""
        legs_m, columns, row_starts = self._between_corners
        count = len(self.corners) + len(sources[2]) - 1
        rows = np.append(row_starts, len(columns) + sources[2][1:])
        graph = csr_matrix(
            (np.append(legs_m, sources[0]), np.append(columns, sources[1]), rows), (count, count)
        )
        return dijkstra(graph, indices=np.arange(len(self.corners), count))


def _places(points_m: Array) -> Array:
    """Points as corners with no edges, which any leg grazes."""
    return np.concatenate([points_m[:, None], np.zeros((len(points_m), 2, 2))], axis=1)


@inlined
def _grazes(corners: Array, i: int, dx: float, dy: float) -> bool:
    """Whether both of a corner's edges lie on one side of a direction."""
    ahead = corners[i, 1, 0] * dy - corners[i, 1, 1] * dx
    behind = corners[i, 2, 0] * dy - corners[i, 2, 1] * dx
    return ahead * behind >= 0 or min(ahead**2, behind**2) <= TANGENT_SLACK**2 * (dx * dx + dy * dy)


@kernel
def _shortest_way(walls: Array, places: Array) -> Array:
    """The places between the last and the last but one, by A*; none if there is no way.

    A leg is tested against the walls only once it is the most promising of all.
    """
    start, goal = len(places) - 1, len(places) - 2
    x, y = places[:, 0, 0].copy(), places[:, 0, 1].copy()
    to_go_m = np.sqrt((x - x[goal]) ** 2 + (y - y[goal]) ** 2)
    flown_m, previous = np.zeros(len(places)), np.full(len(places), -1)
    legs = [(0.0, start, start)]
    while len(legs) and previous[goal] < 0:
        _, i, before = heapq.heappop(legs)
        if previous[i] >= 0 or (i != start and not leg_is_clear(walls, x[before], y[before], x[i], y[i])):
            continue
        flown_m[i], previous[i] = flown_m[before] + math.hypot(x[i] - x[before], y[i] - y[before]), before
        for j in range(start):
            dx, dy = x[j] - x[i], y[j] - y[i]
            if _grazes(places, i, dx, dy) and _grazes(places, j, dx, dy) and previous[j] < 0:
                heapq.heappush(legs, (flown_m[i] + math.sqrt(dx * dx + dy * dy) + to_go_m[j], j, i))
    bends, count, i = np.empty(start, np.int64), 0, previous[goal]
    while 0 <= i < start:
        bends[count], count, i = i, count + 1, previous[i]
    return bends[:count][::-1]


@kernel
def _tangent_and_clear(walls: Array, places: Array, corners: Array, mirrored: bool) -> Array:
    linked = np.zeros((len(places), len(corners)), np.bool_)
    for i in range(len(places)):
        x0, y0 = places[i, 0, 0], places[i, 0, 1]
        for j in range(i if mirrored else 0, len(corners)):
            x1, y1 = corners[j, 0, 0], corners[j, 0, 1]
            if _grazes(corners, j, x1 - x0, y1 - y0) and _grazes(places, i, x1 - x0, y1 - y0):
                linked[i, j] = leg_is_clear(walls, x0, y0, x1, y1)
                if mirrored:
                    linked[j, i] = linked[i, j]
    return linked


@kernel
def _lengths(
    walls: Array, starts: Array, goals: Array, to_corners: Array,
    last_legs: Array, last_corners: Array, goal_rows: Array, mirrored: bool,
) -> Array:  # fmt: skip
    lengths = np.zeros((len(starts), len(goals)))
    for i in range(len(starts)):
        for j in range(i + 1 if mirrored else 0, len(goals)):
            x0, y0, x1, y1 = starts[i, 0], starts[i, 1], goals[j, 0], goals[j, 1]
            least = math.inf
            if leg_is_clear(walls, x0, y0, x1, y1):
                least = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
            else:
                for link in range(goal_rows[j], goal_rows[j + 1]):
                    least = min(least, to_corners[i, last_corners[link]] + last_legs[link])
            lengths[i, j] = least
            if mirrored:
                lengths[j, i] = least
    return lengths
