"""The search map: the Poisson part of the belief, which says where objects that nobody has seen may be.

A look with detection probability pD adds an effort of -log(1 - pD) to a cell, and the expected number of
unfound objects there is prior · exp(-effort). Efforts add, in any order and across aircraft. Objects wander
back into searched ground, so at each new epoch the map relaxes towards the prior.
"""

import math
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array

TILE = 8  # cells on a side of the tiles in which effort is shared
EFFORT_STEP = 1 / 32
MAX_EFFORT_STEPS = 128  # a 98% chance in one epoch; beyond it, more looks are not worth the radio
EPOCH_S = 60.0
BORDER_CELLS = 2


class Grid:
    """Square cells over a rectangle, in whole tiles. Arrays are [row north, column east]."""

    def __init__(self, corner_m: Array, cell_m: float, shape: tuple[int, int]) -> None:
        self.corner_m, self.cell_m, self.shape = corner_m, cell_m, shape

    @staticmethod
    def covering(points_m: Array, cell_m: float) -> "Grid":
        corner_m = points_m.min(axis=0) - BORDER_CELLS * cell_m
        cells = (points_m.max(axis=0) - corner_m) / cell_m + BORDER_CELLS
        columns, rows = (TILE * np.ceil(cells / TILE)).astype(int).tolist()
        return Grid(corner_m, cell_m, (rows, columns))

    def centres_m(self) -> Array:
        """(rows, columns, 2)"""
        return self.corner_m + (np.indices(self.shape)[::-1].transpose(1, 2, 0) + 0.5) * self.cell_m

    def window(self, low_m: Array, high_m: Array) -> tuple[slice, slice]:
        """The cells that touch a box; possibly none."""
        west, south = ((low_m - self.corner_m) // self.cell_m).tolist()
        east, north = ((high_m - self.corner_m) // self.cell_m + 1).tolist()
        return slice(int(max(south, 0)), int(max(north, 0))), slice(int(max(west, 0)), int(max(east, 0)))

    def sample(self, values: Array, points_m: Array) -> Array:
        """The value of the cell at each point (..., 2); 0 off the grid."""
        cells = ((points_m - self.corner_m) // self.cell_m).astype(np.int64)
        column, row = cells[..., 0], cells[..., 1]
        on_grid = (row >= 0) & (row < self.shape[0]) & (column >= 0) & (column < self.shape[1])
        return values[row * on_grid, column * on_grid] * on_grid

    def tiles(self, values: Array) -> Array:
        """A view (tile rows, tile columns, 8, 8) of a grid's values."""
        return values.reshape(self.shape[0] // TILE, TILE, self.shape[1] // TILE, TILE).swapaxes(1, 2)


def uniform_prior(grid: Grid, area: Any, expected_objects: float) -> Array:
    """Expected objects in each cell, spread evenly over a shapely area."""
    centres_m, thirds_m = grid.centres_m(), np.array([-1, 0, 1]) * grid.cell_m / 3
    shapely.prepare(area)
    inside = sum(
        shapely.contains_xy(area, centres_m[..., 0] + east_m, centres_m[..., 1] + north_m).astype(float)
        for east_m in thirds_m
        for north_m in thirds_m
    )
    return expected_objects * np.asarray(inside) / max(np.sum(inside), 1.0)


def epoch_at(time_s: float) -> int:
    return int(time_s // EPOCH_S)


class SearchMap:
    def __init__(self, grid: Grid, prior: Array, turnover_s: float) -> None:
        self.grid, self.prior = grid, prior
        self.effort = np.zeros(grid.shape)
        self.epoch = 0
        self._fade_per_epoch = min(math.exp(-EPOCH_S / turnover_s), 1 - 1e-9)

    def advance(self, epoch: int) -> None:
        if epoch > self.epoch:
            self.effort, self.epoch = self._faded(self.effort, epoch - self.epoch), epoch

    def revise_tile(self, tile: int, epoch: int, before: Array, after: Array) -> None:
        """Take a sender's new total (8, 8) for an epoch in place of its last, however late we hear of it."""
        if epoch < self.epoch:
            before, after = self._faded(before, self.epoch - epoch), self._faded(after, self.epoch - epoch)
        tiles = self.grid.tiles(self.effort)
        tiles[divmod(tile, tiles.shape[1])] += np.maximum(after - before, 0.0)

    def _faded(self, effort: Array, epochs: int) -> Array:
        return -np.log1p(np.expm1(-effort) * self._fade_per_epoch**epochs)

    def unfound(self) -> Array:
        """Expected number of unfound objects in each cell."""
        return self.prior * np.exp(-self.effort)

    def unfound_density(self, points_m: Array) -> Array:
        """The same for each square metre, at points (n, 2)."""
        prior, effort = self.grid.sample(self.prior, points_m), self.grid.sample(self.effort, points_m)
        return prior * np.exp(-effort) / self.grid.cell_m**2
