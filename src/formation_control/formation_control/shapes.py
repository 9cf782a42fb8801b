"""Slots of a formation, as offsets from its reference point."""

import math

import numpy as np

from uav_core.columns import Array


def grid_slots(count: int, spacing_m: float, max_abreast: int) -> Array:
    """Offsets (count, 2), forward and left: even ranks, the first centred on the reference point."""
    abreast = math.ceil(count / math.ceil(count / max_abreast))
    rank, file = np.divmod(np.arange(count), abreast)
    return spacing_m * np.column_stack([-rank, (abreast - 1) / 2 - file])
