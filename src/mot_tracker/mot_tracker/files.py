"""The CSV files of `covey track` and `covey score`, in seconds and metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mot_tracker.arrays import Floats, Ints
from mot_tracker.detections import MAX_COORDINATE_M
from mot_tracker.tracks import Tracks
from uav_core.errors import InputError
from uav_core.tables import Column, Table, read_table

MAX_TIME_S = 1e11
TRACKS_HEADER = "time,id,x,y\n"
_TIME = Column("time", ("t", "timestamp"), unit="s")
_X, _Y = Column("x", ("east",), unit="m"), Column("y", ("north",), unit="m")
_SENSOR = Column("sensor", ("sensor id", "sensor name"), required=False)
_ID = Column("id", ("track id", "object id", "track", "object"))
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
    table = read_table(path, [_TIME, _SENSOR, _X, _Y])
    if not len(table):
        raise InputError(f"{path}: no scans under the header. Add rows of time,sensor,x,y.")
    times = _times(table)
    backwards = np.flatnonzero(np.diff(times) < 0) + 1
    if len(backwards):
        raise table.error("time", backwards, "earlier than the row above. Sort the rows by time.")
    names = _sensor_names(table, sensors)
    points = _points(table, allow_empty=True)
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


def read_frames(path: Path) -> dict[float, tuple[NDArray[np.str_], Floats]]:
    """Read `time,id,x,y` as the ids and positions at each time, rounded to the millisecond."""
    table = read_table(path, [_TIME, _ID, _X, _Y])
    if not len(table):
        return {}
    ids, points = table.text("id"), _points(table, allow_empty=False)
    if (ids == "").any():
        raise table.error("id", np.flatnonzero(ids == ""), "but every row needs an id. Fill it in.")
    times = np.array([round(time_s, 3) for time_s in _times(table).tolist()])
    by_id = np.lexsort((ids, times))
    repeats = by_id[1:][(np.diff(times[by_id]) == 0) & (ids[by_id][1:] == ids[by_id][:-1])]
    if len(repeats):
        raise table.error("id", np.sort(repeats), "already given for this millisecond. Remove one row.")
    order: Ints = np.argsort(times, kind="stable")
    frames = np.split(order, np.flatnonzero(np.diff(times[order])) + 1)
    return {float(times[rows[0]]): (ids[rows], points[rows]) for rows in frames}


def format_tracks(time_s: float, tracks: Tracks, decimals: int) -> str:
    """Rows to go under TRACKS_HEADER."""
    rows = zip(tracks.id.tolist(), tracks.mean[:, :2].tolist(), strict=True)
    return "".join(f"{time_s},{name},{x:.{decimals}f},{y:.{decimals}f}\n" for name, (x, y) in rows)


def _times(table: Table) -> Floats:
    times = table.numbers("time")
    too_large = np.flatnonzero(np.abs(times) > MAX_TIME_S)
    if len(too_large):
        raise table.error("time", too_large, f"over the limit of {MAX_TIME_S:g}. Give times in seconds.")
    return times


def _points(table: Table, allow_empty: bool) -> Floats:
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
