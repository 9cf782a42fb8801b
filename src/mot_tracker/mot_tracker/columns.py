"""Columns that files of detections and of tracks share, read and checked."""

import numpy as np

from mot_tracker.arrays import Floats, Mask
from mot_tracker.detections import MAX_COORDINATE_M
from uav_core.errors import InputError
from uav_core.tables import Column, Table

MAX_TIME_S = 1e11
TIME = Column("time", ("t", "timestamp"), unit="s")
X, Y = Column("x", ("east",), unit="m"), Column("y", ("north",), unit="m")
SPREAD = tuple(Column(name, required=False) for name in ("var_x", "cov_xy", "var_y"))
_MAX_VARIANCE_M2 = 1e30


def read_times(table: Table) -> Floats:
    times = table.numbers("time")
    too_large = np.flatnonzero(np.abs(times) > MAX_TIME_S)
    if len(too_large):
        raise table.error("time", too_large, f"over the limit of {MAX_TIME_S:g}. Give times in seconds.")
    return times


def read_numbers(table: Table, name: str, allow_empty: bool = False) -> Floats:
    values = table.numbers(name, allow_empty)
    if len(too_far := np.flatnonzero(np.abs(values) > MAX_COORDINATE_M)):
        raise table.error(name, too_far, f"over the limit of {MAX_COORDINATE_M:g}. Give metres.")
    return values


def read_shares(table: Table, name: str, allow_empty: bool = False) -> Floats:
    values = table.numbers(name, allow_empty)
    if len(wrong := np.flatnonzero((values < 0) | (values > 1))):
        complaint = "not a probability. Give a number from 0 to 1, or rename the column to leave it out."
        raise table.error(name, wrong, complaint)
    return values


def read_covariances(table: Table, needed: Mask | bool = True) -> Floats | None:
    """(rows, 2, 2), checked in the `needed` rows. With no `cov_xy` the errors are uncorrelated."""
    if not any(column.name in table for column in SPREAD):
        return None
    if not ("var_x" in table and "var_y" in table):
        raise InputError(f"{table.path}:{table.header_line}: a covariance needs var_x and var_y. Add both.")
    xx, xy, yy = (table.numbers(c.name, True) if c.name in table else np.zeros(len(table)) for c in SPREAD)
    for name, variance in (("var_x", xx), ("var_y", yy)):
        usable = (variance >= 1 / _MAX_VARIANCE_M2) & (variance <= _MAX_VARIANCE_M2)
        if len(wrong := np.flatnonzero(needed & ~usable)):
            raise table.error(name, wrong, "not a usable variance. Give square metres, above 0.")
    if len(wrong := np.flatnonzero(needed & ~(xy * xy < xx * yy))):
        raise table.error("cov_xy", wrong, "which makes the covariance singular. Make it smaller.")
    return np.column_stack([xx, xy, xy, yy]).reshape(-1, 2, 2)
