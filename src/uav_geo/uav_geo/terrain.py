"""Ground height on a grid in the map frame: bilinear between cell centres, level beyond the edge."""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.errors import MessageError
from uav_core.kernels import inlined, typed
from uav_core.messages import Raster

SIGHT_TOLERANCE_M = 1.0
ON_GROUND_M, MOST_REFINEMENTS = 1e-5, 30


class Terrain:
    def __init__(self, raster: Raster) -> None:
        rows, spare = divmod(len(raster.values), max(raster.columns, 1))
        numbers = raster.values.sum() + raster.corner_m.sum() + raster.cell_m
        if spare or min(rows, raster.columns) < 2 or raster.cell_m <= 0 or not math.isfinite(numbers):
            raise MessageError("terrain needs at least 2 by 2 cells, each with a height")
        heights_m = raster.values.astype(np.float64).reshape(rows, -1)
        self.lowest_m, self.highest_m = float(heights_m.min()), float(heights_m.max())
        rises_m = (np.abs(np.diff(heights_m, axis=axis)).max() for axis in (0, 1))
        self.steepest = math.hypot(*rises_m) / raster.cell_m  # no slope is steeper
        first_centre_m = raster.corner_m + raster.cell_m / 2
        self._grid = heights_m, float(first_centre_m[0]), float(first_centre_m[1]), float(raster.cell_m)

    def drape(self, points_m: Array) -> Array:
        """Points (n, 3) on the ground below points (n, 2 or more)."""
        return _drape(*self._grid, np.asarray(points_m, float))

    def height_m(self, east_m: float, north_m: float) -> float:
        return _height(*self._grid, float(east_m), float(north_m))

    def normals(self, points_m: Array) -> Array:
        """Upward normals (n, 3) of the ground, scaled so that z is 1."""
        return _normals(*self._grid, np.asarray(points_m, float))

    def ranges_m(self, origin_m: Array, rays: Array) -> Array:
        """Distance along each downward unit ray (n, 3) to where it first meets the ground."""
        return _ranges(*self._grid, self.highest_m, self.steepest, origin_m, rays)

    def in_sight(self, origin_m: Array, points_m: Array) -> Array:
        """Whether no other ground stands between an origin and each of the points (n, 3) on the ground."""
        return _in_sight(*self._grid, self.highest_m, self.steepest, origin_m, points_m)


_GRID = "f8[:, ::1], f8, f8, f8"


@typed(f"f8({_GRID}, f8, f8)")
def _height(heights: Array, x0: float, y0: float, cell: float, x: float, y: float) -> float:
    rows, columns = heights.shape
    u, v = min(max((x - x0) / cell, 0.0), columns - 1.0), min(max((y - y0) / cell, 0.0), rows - 1.0)
    j, i = max(min(int(u), columns - 2), 0), max(min(int(v), rows - 2), 0)
    u, v = u - j, v - i
    south = heights[i, j] * (1 - u) + heights[i, j + 1] * u
    north = heights[i + 1, j] * (1 - u) + heights[i + 1, j + 1] * u
    return south * (1 - v) + north * v


@typed(f"f8[:, ::1]({_GRID}, f8[:, :])")
def _drape(heights: Array, x0: float, y0: float, cell: float, points: Array) -> Array:
    draped = np.empty((len(points), 3))
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        draped[i, 0], draped[i, 1], draped[i, 2] = x, y, _height(heights, x0, y0, cell, x, y)
    return draped


@typed(f"f8[:, ::1]({_GRID}, f8[:, :])")
def _normals(heights: Array, x0: float, y0: float, cell: float, points: Array) -> Array:
    normals = np.ones((len(points), 3))
    for i in range(len(points)):
        for axis in range(2):
            x, y, dx, dy = points[i, 0], points[i, 1], (1 - axis) * cell / 2, axis * cell / 2
            behind = _height(heights, x0, y0, cell, x - dx, y - dy)
            normals[i, axis] = (behind - _height(heights, x0, y0, cell, x + dx, y + dy)) / cell
    return normals


type _Grid = tuple[Array, float, float, float]
type _Ray = tuple[float, float, float]


@inlined
def _gap(grid: _Grid, origin: Array, ray: _Ray, along: float) -> float:
    """How far a point of a ray is above the ground."""
    x, y = origin[0] + along * ray[0], origin[1] + along * ray[1]
    return float(origin[2] + along * ray[2] - _height(grid[0], grid[1], grid[2], grid[3], x, y))


@inlined
def _march(
    grid: _Grid, highest: float, steepest: float, origin: Array, ray: _Ray, limit: float
) -> tuple[float, float, float, float]:
    """The last step of a falling ray, to below the ground or else to `limit`: each end, and its gap.

    A step is as long as the steepest slope allows, or half a cell, which cannot jump a ridge.
    """
    closing = steepest * math.hypot(ray[0], ray[1]) - ray[2]
    near = far = min(max((highest - origin[2]) / ray[2], 0.0), limit)
    near_gap = gap = _gap(grid, origin, ray, far)
    while gap > 0 and far < limit:
        near, near_gap, far = far, gap, min(far + max(gap / closing, grid[3] / 2), limit)
        gap = _gap(grid, origin, ray, far)
    return near, near_gap, far, gap


@typed(f"f8[::1]({_GRID}, f8, f8, f8[:], f8[:, :])")
def _ranges(
    heights: Array, x0: float, y0: float, cell: float, highest: float, steepest: float, origin: Array,
    rays: Array,
) -> Array:  # fmt: skip
    grid, ranges = (heights, x0, y0, cell), np.full(len(rays), math.inf)
    for i in range(len(rays)):
        ray = rays[i, 0], rays[i, 1], rays[i, 2]
        if not ray[2] < 0:
            continue
        near, near_gap, far, far_gap = _march(grid, highest, steepest, origin, ray, math.inf)
        ranges[i] = near
        for _ in range(MOST_REFINEMENTS * (far > near)):  # by false position
            ranges[i] = near + (far - near) * near_gap / (near_gap - far_gap)
            gap = _gap(grid, origin, ray, ranges[i])
            if gap > ON_GROUND_M:
                near, near_gap = ranges[i], gap
            elif gap < -ON_GROUND_M:
                far, far_gap = ranges[i], gap
            else:
                break
    return ranges


@typed(f"b1[::1]({_GRID}, f8, f8, f8[:], f8[:, :])")
def _in_sight(
    heights: Array, x0: float, y0: float, cell: float, highest: float, steepest: float, origin: Array,
    points: Array,
) -> Array:  # fmt: skip
    grid, in_sight = (heights, x0, y0, cell), np.ones(len(points), np.bool_)
    for i in range(len(points)):
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        away = math.sqrt(x * x + y * y + z * z)
        if z < 0:
            ray = x / away, y / away, z / away
            in_sight[i] = _march(grid, highest, steepest, origin, ray, away - SIGHT_TOLERANCE_M)[3] > 0
    return in_sight
