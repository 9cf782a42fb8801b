"""A hashed grid of points: built in linear time, and unharmed by outliers or empty space."""

import math

import numpy as np

from mot_tracker.arrays import Floats, Ints, Mask
from uav_core.kernels import inlined, kernel

# Cell size in metres, where each bucket starts, the points' indices by bucket, and their grid rows.
Grid = tuple[float, Ints, Ints, Ints]
Box = tuple[float, float, float, float]  # west, east, south, north
_ROW_STRIDE = 2654435761  # scatters rows; the cells of one row stay in consecutive buckets


@inlined
def _cell(coordinate_m: float, cell_m: float) -> int:
    return math.floor(min(max(coordinate_m / cell_m, -1e15), 1e15))


@kernel
def build_grid(points: Floats, cell_m: float) -> Grid:
    """Index the first two columns of `points`, by a counting sort."""
    m, buckets = len(points), 1
    while buckets < 4 * m:
        buckets *= 2
    start, bucket = np.zeros(buckets + 2, np.int64), np.empty(m, np.int64)
    for j in range(m):
        key = _cell(points[j, 0], cell_m) + _cell(points[j, 1], cell_m) * _ROW_STRIDE
        bucket[j] = key & (buckets - 1)
        start[bucket[j] + 2] += 1
    for b in range(2, buckets + 2):
        start[b] += start[b - 1]
    order, grid_row = np.empty(m, np.int64), np.empty(m, np.int64)
    for j in range(m):
        slot = start[bucket[j] + 1]
        start[bucket[j] + 1] += 1
        order[slot], grid_row[slot] = j, _cell(points[j, 1], cell_m)
    return cell_m, start[:-1], order, grid_row


@inlined
def _inside(points: Floats, j: int, box: Box) -> bool:
    x, y = points[j, 0], points[j, 1]
    return (box[0] <= x) & (x <= box[1]) & (box[2] <= y) & (y <= box[3])


@inlined
def find_in_box(grid: Grid, points: Floats, box: Box, found: Ints) -> int:
    """Write the indices of the points in `box` to `found` (m + 1,), and return how many.

    A box of more cells than there are points costs one pass over the points instead.
    """
    cell_m, start, order, grid_row = grid
    buckets, count = len(start) - 1, 0
    if not ((box[1] - box[0]) / cell_m + 2.0) * ((box[3] - box[2]) / cell_m + 2.0) < len(points):
        for j in range(len(points)):
            found[count] = j
            count += _inside(points, j, box)
        return count
    west = _cell(box[0], cell_m)
    columns = _cell(box[1], cell_m) - west + 1
    for row in range(_cell(box[2], cell_m), _cell(box[3], cell_m) + 1):
        first = (west + row * _ROW_STRIDE) & (buckets - 1)
        stop = first + columns
        end = start[stop] if stop <= buckets else len(points) + start[stop - buckets]
        for unwrapped in range(start[first], end):
            slot = unwrapped if unwrapped < len(points) else unwrapped - len(points)
            found[count] = order[slot]
            count += (grid_row[slot] == row) & _inside(points, order[slot], box)
    return count


@kernel
def thin(points: Floats, cell_m: float, most: int) -> Mask:
    """Keep the first `most` points of each bucket, which is a cell unless two cells collide."""
    _, start, order, _ = build_grid(points, cell_m)
    keep = np.ones(len(points), np.bool_)
    for b in range(len(start) - 1):
        for slot in range(start[b] + most, start[b + 1]):
            keep[order[slot]] = False
    return keep
