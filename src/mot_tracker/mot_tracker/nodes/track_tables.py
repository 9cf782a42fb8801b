"""Rows of `Tracks` messages, picked and joined."""

import numpy as np

from uav_core.columns import Array, row_fields
from uav_core.messages import Tracks

_COLUMNS = row_fields(Tracks)
NO_TRACKS = Tracks(0, 0, 0, *(np.zeros((0, *kind.shape[1:]), kind.dtype) for kind in _COLUMNS.values()))


def select(tracks: Tracks, rows: Array) -> Tracks:
    columns = (getattr(tracks, name)[rows] for name in _COLUMNS)
    return Tracks(tracks.stamp_ns, tracks.sender, tracks.boot, *columns)


def joined(tables: list[Tracks]) -> Tracks:
    """Fresh arrays of all their rows, with no stamp or sender."""
    tables = [NO_TRACKS, *tables]
    return Tracks(0, 0, 0, *(np.concatenate([getattr(each, name) for each in tables]) for name in _COLUMNS))
