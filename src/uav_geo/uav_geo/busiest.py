"""The square that the most objects visit: where to watch when a recording is wider than a fleet can cover.

Paths are sampled onto a grid of tiles as large as the square. Any square lies within some block of two
by two tiles, so a block's objects bound those of its squares. Blocks are searched on a finer grid, best
bound first, until none can win. Empty ground costs nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uav_geo.recordings import ObjectPath

CELLS = 32  # along the square's side: the search is exact to about side / CELLS
EDGE_DISCOUNT = 0.05  # time at the edge counts this much less, which draws the square onto its objects
MAX_ADDED_SAMPLES = 2_000_000  # past this, long steps are sampled more coarsely than a cell
MAX_BLOCKS = 5_000  # past this, the best square so far is the answer
OBJECTS_PER_BATCH = 256

# Row i selects the cells, along one axis of a block, of the square that starts at cell i.
_OFFSETS = np.arange(2 * CELLS) - np.arange(CELLS)[:, None]
_INSIDE = ((_OFFSETS >= 0) & (_OFFSETS < CELLS)).astype(np.float32)
_WEIGHT = _INSIDE * (1 - EDGE_DISCOUNT * ((2 * _OFFSETS + 1) / CELLS - 1) ** 2)


@dataclass(frozen=True, slots=True, eq=False)
class _Steps:
    objects: NDArray[np.intp]  # (n,)
    from_m: NDArray[np.float64]  # (n, 2)
    to_m: NDArray[np.float64]  # (n, 2)
    duration_s: NDArray[np.float64]  # (n,)


def busiest_square(
    paths: Sequence[ObjectPath], side_m: float, until_s: float
) -> tuple[NDArray[np.float64], int]:
    """The centre (2,) of the axis-aligned square that most objects enter in [0, until_s], and how many.

    Objects go straight from report to report. Among equals, the square in which they spend longest wins.
    """
    paths = [path for path in paths if path.time_s[0] <= until_s and path.time_s[-1] >= 0]
    if not paths:
        return np.zeros(2), 0
    steps = _steps(paths, until_s)
    objects, points_m, dwell_s = _samples(steps, side_m / CELLS)
    cells = np.floor((points_m - points_m.min(axis=0)) * (CELLS / side_m)).astype(np.int64) + CELLS
    corner = _best_corner(objects, cells, dwell_s)
    inside_m = points_m[((cells >= corner) & (cells < corner + CELLS)).all(axis=1)]
    centre_m = (inside_m.min(axis=0) + inside_m.max(axis=0)) / 2
    return centre_m, _visitors(steps, centre_m, side_m)


def _steps(paths: Sequence[ObjectPath], until_s: float) -> _Steps:
    """Each path's steps within [0, until_s], ending with one of no length at its last position."""
    times, points = [], []
    for path in paths:
        time_s = np.unique(np.clip(path.time_s, 0, until_s))
        times.append(time_s)
        points.append(np.column_stack([np.interp(time_s, path.time_s, axis) for axis in path.points_m.T]))
    objects = np.repeat(np.arange(len(paths)), [len(time_s) for time_s in times])
    time_s, points_m = np.concatenate(times), np.concatenate(points)
    following = np.arange(len(objects)) + np.append(np.diff(objects) == 0, False)
    return _Steps(objects, points_m, points_m[following], time_s[following] - time_s)


def _samples(
    steps: _Steps, spacing_m: float
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Points along the steps, each with its object and the time that it stands for."""
    travel_m = steps.to_m - steps.from_m
    length_m = np.abs(travel_m).max(axis=1)
    counts = 1 + (length_m / max(spacing_m, length_m.sum() / MAX_ADDED_SAMPLES)).astype(np.intp)
    step = np.repeat(np.arange(len(counts)), counts)
    fraction = (np.arange(len(step)) - (np.cumsum(counts) - counts)[step]) / counts[step]
    points_m = steps.from_m[step] + fraction[:, None] * travel_m[step]
    return steps.objects[step], points_m, (steps.duration_s / counts)[step]


def _best_corner(
    objects: NDArray[np.intp], cells: NDArray[np.int64], dwell_s: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The lowest cell (2,) of the best square. A score is objects plus dwell, scaled to less than one."""
    dwell = dwell_s / (2 * dwell_s.sum() + 1)
    stride = int(cells[:, 1].max()) // CELLS + 2
    tiles = cells[:, 0] // CELLS * stride + cells[:, 1] // CELLS
    order = np.argsort(tiles, kind="stable")
    tiles, objects, cells, dwell = tiles[order], objects[order], cells[order], dwell[order]
    blocks, bounds = _block_bounds(tiles, objects, dwell, stride)

    best_score, best_corner = 0.0, cells[0]
    for index in np.argsort(-bounds, kind="stable")[:MAX_BLOCKS]:
        if bounds[index] <= best_score:
            break
        edges = np.searchsorted(tiles, blocks[index] + np.array([0, 2, stride, stride + 2]))
        rows = np.r_[edges[0] : edges[1], edges[2] : edges[3]]
        origin = np.array(divmod(blocks[index], stride)) * CELLS
        scores = _square_scores(objects[rows], cells[rows] - origin, dwell[rows])
        if scores.max() > best_score:
            best_score, best_corner = scores.max(), origin + divmod(int(scores.argmax()), CELLS)
    return best_corner


def _block_bounds(
    tiles: NDArray[np.int64], objects: NDArray[np.intp], dwell: NDArray[np.float64], stride: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each occupied block, as its lowest tile, and the score of all that is in it. Input is sorted."""
    visits = np.flatnonzero(np.append(True, (np.diff(tiles) != 0) | (np.diff(objects) != 0)))
    around = (tiles[visits, None] - [0, 1, stride, stride + 1]).ravel()
    blocks, block_of = np.unique(around, return_inverse=True)
    object_count = objects.max() + 1
    pairs = np.sort(block_of * object_count + np.repeat(objects[visits], 4))
    visitors = np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] // object_count)
    block_dwell = np.bincount(block_of, np.repeat(np.add.reduceat(dwell, visits), 4))
    return blocks.astype(np.int64), np.add(visitors, block_dwell, dtype=np.float64)


def _square_scores(
    objects: NDArray[np.intp], cells: NDArray[np.int64], dwell: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The score (CELLS, CELLS) of the square that starts at each cell of a block's lowest tile."""
    shape = (2 * CELLS, 2 * CELLS)
    flat = cells[:, 0] * shape[1] + cells[:, 1]
    scores = _WEIGHT @ np.bincount(flat, dwell, minlength=shape[0] * shape[1]).reshape(shape) @ _WEIGHT.T
    batches, layers = np.divmod(np.unique(objects, return_inverse=True)[1], OBJECTS_PER_BATCH)
    for batch in range(batches.max() + 1):
        rows = batches == batch
        visited = np.zeros((layers[rows].max() + 1, *shape), dtype=np.float32)
        visited[layers[rows], cells[rows, 0], cells[rows, 1]] = 1
        scores += (_INSIDE @ visited @ _INSIDE.T > 0).sum(axis=0)
    return scores


def _visitors(steps: _Steps, centre_m: NDArray[np.float64], side_m: float) -> int:
    """The exact count: a step meets a square unless an axis, or the step's own normal, separates them."""
    middle_m, half_m = (steps.from_m + steps.to_m) / 2 - centre_m, (steps.to_m - steps.from_m) / 2
    overlaps = (np.abs(middle_m) <= side_m / 2 + np.abs(half_m)).all(axis=1)
    cross = middle_m[:, 0] * half_m[:, 1] - middle_m[:, 1] * half_m[:, 0]
    return len(
        np.unique(steps.objects[overlaps & (np.abs(cross) <= side_m / 2 * np.abs(half_m).sum(axis=1))])
    )
