"""The Poisson part over a rectangle: how many objects no sensor has detected yet, and where.

Each step gives a new object, so that a scan which is refused leaves no trace.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker.arrays import Floats, as_rows
from mot_tracker.field_of_view import Sector, share_inside
from mot_tracker.grid import Box

_CELLS = 32  # on a side


class Uniform(NamedTuple):
    """For sensors that all see the whole region."""

    expected: float
    area_m2: float

    def advanced(self, survival: float, births: float, travel_m: float) -> "Uniform":
        return Uniform(self.expected * survival + births, self.area_m2)

    def missed(self, detection_probability: float, sector: Sector | None) -> "Uniform":
        return Uniform(self.expected * (1.0 - detection_probability), self.area_m2)

    def density(self, points: ArrayLike) -> float:
        return self.expected / self.area_m2


class Gridded(NamedTuple):
    """What a sensor cannot see stays dense, and seeps across the edge of its field of view."""

    cells: Floats  # expected objects in each, by [column, row]
    corner_m: Floats
    cell_m: Floats  # (2,)
    centres_m: Floats  # (cells, 2)

    @staticmethod
    def over(region: Box, expected: float) -> "Gridded":
        corner_m, cell_m = np.array(region[::2]), np.subtract(region[1::2], region[::2]) / _CELLS
        centres_m = corner_m + (np.array(list(np.ndindex(_CELLS, _CELLS))) + 0.5) * cell_m
        return Gridded(np.full((_CELLS, _CELLS), expected / _CELLS**2), corner_m, cell_m, centres_m)

    @property
    def expected(self) -> float:
        return float(self.cells.sum())

    def advanced(self, survival: float, births: float, travel_m: float) -> "Gridded":
        cells = self.cells * survival + births / _CELLS**2
        for along, cell_m in zip((cells, cells.T), self.cell_m, strict=True):
            crossing = -math.expm1(-travel_m / cell_m) / 3.0 * (along[1:] - along[:-1])
            along[:-1] += crossing
            along[1:] -= crossing
        return self._replace(cells=cells)

    def missed(self, detection_probability: float, sector: Sector | None) -> "Gridded":
        """A cell that is partly in view goes on hiding objects, so its share counts for little."""
        seen = np.ones(_CELLS**2)
        if sector:
            seen = share_inside(sector, self.centres_m, np.diag(self.cell_m**2 / 12.0)[None]) ** 4
        return self._replace(cells=self.cells * (1.0 - detection_probability * seen.reshape(_CELLS, _CELLS)))

    def density(self, points: ArrayLike) -> Floats:
        cell = np.nan_to_num((as_rows("points", points, 2) - self.corner_m) / self.cell_m)
        column, row = cell.clip(0, _CELLS - 1).astype(np.int64).T
        return np.asarray(self.cells[column, row] / self.cell_m.prod())


Undetected = Uniform | Gridded
