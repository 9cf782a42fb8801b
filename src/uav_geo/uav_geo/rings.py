"""Polygons as messages carry them: points (n, 2) and the index at which each ring ends."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array


def to_rings(geometry: Any) -> tuple[Array, Array]:
    """Every ring of a shapely polygon or multipolygon, each without its repeated last point."""
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(shapely.get_parts(geometry))]
    return np.concatenate(rings), np.cumsum([len(ring) for ring in rings])


def split_rings(points_m: Array, ring_ends: Array) -> list[Array]:
    return np.split(points_m, ring_ends[:-1])


def from_rings(points_m: Array, ring_ends: Array) -> Any:
    """The ground inside an odd number of the rings."""
    return from_parts(split_rings(points_m, ring_ends))


def from_parts(rings: Sequence[Array]) -> Any:
    return reduce(shapely.symmetric_difference, map(shapely.Polygon, rings))


def from_cells(is_in: Array, corner_m: Array, cell_m: float) -> Any:
    """The ground of some of a grid's cells (rows, columns)."""
    # Runs along each row make far fewer boxes to join than cells would.
    row, column = np.diff(is_in, axis=1, prepend=False, append=False).nonzero()
    cells = shapely.union_all(shapely.box(column[::2], row[::2], column[1::2], row[::2] + 1)).simplify(0)
    return shapely.transform(cells, lambda corners: corner_m + cell_m * corners)


def outline_of(geometry: Any) -> Any:
    """Without its holes."""
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(geometry))))


def ring_edges(points_m: Array, ring_ends: Array) -> Array:
    """Every edge as a row (x0, y0, x1, y1)."""
    return np.vstack([np.hstack([r, np.roll(r, -1, axis=0)]) for r in split_rings(points_m, ring_ends)])
