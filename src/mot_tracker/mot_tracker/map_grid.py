"""The grid of the search map."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import maximum_filter

from uav_core.columns import Array
from uav_core.kernels import typed
from uav_core.messages import Raster, Unfound

TILE = 8  # cells on a side of the tiles in which effort is shared
BORDER_CELLS = 2
Window = tuple[slice, slice]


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

    def centres_m(self, window: Window = (slice(None), slice(None))) -> Array:
        """(rows, columns, 2)"""
        rows, columns = (np.arange(size)[part] for size, part in zip(self.shape, window, strict=True))
        centres_m = np.empty((len(rows), len(columns), 2))
        centres_m[..., 0] = self.corner_m[0] + (columns + 0.5) * self.cell_m
        centres_m[..., 1] = self.corner_m[1] + (rows[:, None] + 0.5) * self.cell_m
        return centres_m

    def window(self, low_m: Iterable[float], high_m: Iterable[float]) -> Window:
        """The cells that touch a box; possibly none."""
        (x0, y0), (x1, y1), (x, y), cell_m = low_m, high_m, self.corner_m.tolist(), self.cell_m
        west, south = (x0 - x) // cell_m, (y0 - y) // cell_m
        east, north = (x1 - x) // cell_m + 1, (y1 - y) // cell_m + 1
        return slice(int(max(south, 0)), int(max(north, 0))), slice(int(max(west, 0)), int(max(east, 0)))

    def cells_at(self, points_m: Array) -> tuple[Array, Array, Array]:
        """The row and column of each point (..., 2), and whether it is on the grid at all."""
        cells, on_grid = _cells_at(
            np.asarray(points_m, float).reshape(-1, 2), self.corner_m, self.cell_m, *self.shape
        )
        row, column = cells.reshape(2, *points_m.shape[:-1])
        return row, column, on_grid.reshape(row.shape)

    def sample(self, values: Array, points_m: Array) -> Array:
        """The value of the cell at each point (..., 2); 0 off the grid."""
        row, column, on_grid = self.cells_at(points_m)
        return values[row, column] * on_grid

    def shares_inside(self, area: Any) -> Array:
        """Of each cell, in ninths, for a shapely area."""
        shares, thirds_m = np.zeros(self.shape), np.array([-1, 0, 1]) * self.cell_m / 3
        window = self.window(*np.reshape(area.bounds, (2, 2)))
        centres_m = self.centres_m(window).transpose(2, 0, 1)
        # Only the cells along its edge need more than their centre.
        rim, outline_m = np.zeros(self.shape, np.bool_), area.boundary.segmentize(self.cell_m / 2)
        rim[self.cells_at(shapely.get_coordinates(outline_m))[:2]] = True
        rim = maximum_filter(rim, 3)[window]
        shapely.prepare(area)
        shares[window], (east_m, north_m) = shapely.contains_xy(area, *centres_m), centres_m[:, rim]
        ninths = (shapely.contains_xy(area, east_m + x, north_m + y) for x in thirds_m for y in thirds_m)
        shares[window][rim] = sum(ninths) / 9
        return shares

    def tiles(self, values: Array) -> Array:
        """A view (..., tile rows, tile columns, 8, 8) of values (..., rows, columns)."""
        tiled = self.shape[0] // TILE, TILE, self.shape[1] // TILE, TILE
        return values.reshape(*values.shape[:-2], *tiled).swapaxes(-3, -2)


@typed("Tuple((i8[:, ::1], b1[::1]))(f8[:, :], f8[:], f8, i8, i8)")
def _cells_at(
    points_m: Array, corner_m: Array, cell_m: float, rows: int, columns: int
) -> tuple[Array, Array]:
    cells, on_grid = np.zeros((2, len(points_m)), np.int64), np.zeros(len(points_m), np.bool_)
    for i in range(len(points_m)):
        column, row = (points_m[i, 0] - corner_m[0]) // cell_m, (points_m[i, 1] - corner_m[1]) // cell_m
        if 0 <= row < rows and 0 <= column < columns:
            cells[0, i], cells[1, i], on_grid[i] = row, column, True
    return cells, on_grid


def read_raster(raster: Raster | Unfound) -> tuple[Grid, Array]:
    values = raster.values.reshape(-1, raster.columns)
    return Grid(raster.corner_m, raster.cell_m, (len(values), raster.columns)), values


def pooled(values: Array, step: int) -> Array:
    """Sums over squares of `step` cells on a side; those at the far edges may be cut short."""
    if step == 1:
        return values
    rows = np.add.reduceat(values, np.arange(0, values.shape[0], step), axis=0)
    return np.add.reduceat(rows, np.arange(0, values.shape[1], step), axis=1)
