"""A mission's prior, as the radio carries it: coarse squares, each with a level."""

import math
from typing import Any

import numpy as np

from mot_tracker.map_grid import Grid, pooled
from uav_core.columns import Array
from uav_core.messages import Mission
from uav_geo.rings import from_rings

MAX_SQUARES = 4096
LEVELS_PER_OCTAVE, MAX_LEVEL = 4, 60


def prior_columns(weights: Array) -> dict[str, Any]:
    """As fields of a `Mission`, from weights (rows, columns) on its grid, which may be 0 outside its area."""
    step = math.ceil(math.sqrt(weights.size / MAX_SQUARES))
    means = pooled(weights, step) / np.maximum(pooled((weights > 0).astype(float), step), 1.0)
    shares = np.maximum(np.where(means > 0, means / means.max(), 1.0), 2 ** (-MAX_LEVEL / LEVELS_PER_OCTAVE))
    levels = np.rint(-LEVELS_PER_OCTAVE * np.log2(shares)).astype(np.uint8).ravel()
    return {"prior_step": step, "prior": levels[: len(levels) * bool(levels.any())]}


def squares_of(mission: Mission) -> tuple[int, int]:
    """The rows and columns that its `prior` must have."""
    rows, columns = Grid.covering(mission.area_m, mission.cell_m).shape
    return math.ceil(rows / mission.prior_step), math.ceil(columns / mission.prior_step)


def prior_of(mission: Mission) -> tuple[Grid, Array]:
    """The search map's grid, and the expected objects in each cell."""
    grid = Grid.covering(mission.area_m, mission.cell_m)
    weights = grid.shares_inside(from_rings(mission.area_m, mission.area_ring_ends))
    if len(mission.prior):
        squares = 2 ** (mission.prior.reshape(squares_of(mission)) / -LEVELS_PER_OCTAVE)
        rows, columns = np.indices(grid.shape, sparse=True)
        weights *= squares[rows // mission.prior_step, columns // mission.prior_step]
    return grid, mission.expected_objects * weights / max(weights.sum(), 1e-12)
