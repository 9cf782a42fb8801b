"""The CSV file of detections that `covey track` reads, in seconds and metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mot_tracker.arrays import Floats
from mot_tracker.detections import MAX_COORDINATE_M
from uav_core.errors import InputError
from uav_core.tables import Column, Table, read_table

MAX_TIME_S = 1e11
TIME = Column("time", ("t", "timestamp"), unit="s")
X, Y = Column("x", ("east",), unit="m"), Column("y", ("north",), unit="m")
_SENSOR = Column("sensor", ("sensor id", "sensor name"), required=False)
_ONLY_SENSOR = "sensor"


@dataclass(frozen=True, slots=True, eq=False)
class RecordedScan:
    time_s: float
    sensor: str
    points: Floats  # (m, 2)


def read_scans(path: Path, sensors: Sequence[str] | None = None) -> list[RecordedScan]:
    """Read `time,sensor,x,y`. Scans come in order of time, then of sensor name.

    `sensors` are the names allowed, if known. With only one sensor its column may be left out.
    """
    table = read_table(path, [TIME, _SENSOR, X, Y])
    if not len(table):
        raise InputError(f"{path}: no scans under the header. Add rows of time,sensor,x,y.")
    times = read_times(table)
    backwards = np.flatnonzero(np.diff(times) < 0) + 1
    if len(backwards):
        raise table.error("time", backwards, "earlier than the row above. Sort the rows by time.")
    names = _sensor_names(table, sensors)
    points = read_points(table, allow_empty=True)
    empty = (table.text("x") == "") & (table.text("y") == "")
    for axis, name in enumerate("xy"):
        unknown = np.flatnonzero(np.isnan(points[:, axis]) & ~empty)
        if len(unknown):
            raise table.error(
                name, unknown, "not a number. Correct it; an empty scan has x and y both empty."
            )
    order = np.lexsort((names, times))
    same_scan = (times[order][1:] == times[order][:-1]) & (names[order][1:] == names[order][:-1])
    return [
        RecordedScan(float(times[rows[0]]), str(names[rows[0]]), points[rows[~empty[rows]]])
        for rows in np.split(order, np.flatnonzero(~same_scan) + 1)
    ]


def typical_step_s(scans: Sequence[RecordedScan]) -> float:
    """The median gap between scan times; 1 s if there is only one time."""
    gaps_s = np.diff(np.unique([scan.time_s for scan in scans]))
    return float(np.median(gaps_s)) if len(gaps_s) else 1.0


def read_times(table: Table) -> Floats:
    times = table.numbers("time")
    too_large = np.flatnonzero(np.abs(times) > MAX_TIME_S)
    if len(too_large):
        raise table.error("time", too_large, f"over the limit of {MAX_TIME_S:g}. Give times in seconds.")
    return times


def read_points(table: Table, allow_empty: bool) -> Floats:
    points = np.column_stack([table.numbers(name, allow_empty) for name in "xy"])
    for axis, name in enumerate("xy"):
        too_far = np.flatnonzero(np.abs(points[:, axis]) > MAX_COORDINATE_M)
        if len(too_far):
            raise table.error(name, too_far, f"over the limit of {MAX_COORDINATE_M:g}. Give metres.")
    return points


def _sensor_names(table: Table, known: Sequence[str] | None) -> NDArray[np.str_]:
    if "sensor" not in table:
        if known is not None and len(known) > 1:
            raise InputError(
                f"{table.path}:{table.header_line}: no 'sensor' column, but the model has several sensors "
                f"({', '.join(known)}). Add the column."
            )
        return np.full(len(table), known[0] if known else _ONLY_SENSOR)
    names = table.text("sensor")
    if (names == "").any():
        raise table.error("sensor", np.flatnonzero(names == ""), "but every row needs one. Fill it in.")
    if known is not None and not (listed := np.isin(names, known)).all():
        complaint = f"not among the model's sensors ({', '.join(known)}). Correct it, or add it to the model."
        raise table.error("sensor", np.flatnonzero(~listed), complaint)
    return names
