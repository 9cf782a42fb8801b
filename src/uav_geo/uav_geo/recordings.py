"""Recorded tracks of real objects, from CSV or GPX, cleaned so that a simulation can replay them.

Rows are sorted by object and time. Each kind of row that is left out gets a note with its line numbers.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uav_core.errors import InputError
from uav_core.tables import Column, Table, plain_heading, read_table
from uav_core.textfile import stated_format
from uav_geo.geodesy import LocalFrame
from uav_geo.gpx import read_gpx
from uav_geo.jumps import MAX_SPEED_LIMIT_MPS, MIN_SPEED_LIMIT_MPS, reachable, step_speeds_mps
from uav_geo.timestamps import DAY_S, TIME_COLUMNS, read_times

EARTH_RADIUS_M = 6_371_000.0  # a sphere is good enough to judge jumps
MAX_COORDINATE_M = 1e8
MAX_IMPOSSIBLE_FRACTION = 0.25  # with more impossible steps than this, the file is being misread
MIN_STEPS_TO_JUDGE = 20
STRAY_TIME_S = 365 * DAY_S  # an unset clock says 1970 or 1980
MAX_LINES_SHOWN = 5
OTHER_FORMATS = (".fit", ".geojson", ".json", ".kml", ".kmz", ".ods", ".parquet", ".xls", ".xlsx", ".zip")

# A bare "id" often numbers the rows, so every more telling name comes before it.
_ID_NAMES = (
    *("trajectory id", "traj id", "track id", "object id", "target id", "vehicle id", "vessel id", "ship id"),
    *("mmsi", "icao24", "icao", "animal id", "animal", "individual local identifier", "individual"),
    *("device id", "tag id", "id", "track", "object", "vehicle", "vessel", "ship", "callsign", "name"),
)
COLUMNS = (
    *TIME_COLUMNS,
    Column("id", _ID_NAMES, required=False),
    Column("latitude", ("lat", "location lat", "gps latitude", "gps lat"), required=False, unit="deg"),
    Column("longitude", ("lon", "lng", "long", "location long", "gps longitude", "gps lon"), False, "deg"),
    Column("x", ("east", "easting", "pos x", "position x", "local x", "x est"), required=False, unit="m"),
    Column("y", ("north", "northing", "pos y", "position y", "local y", "y est"), required=False, unit="m"),
)


@dataclass(frozen=True, slots=True, eq=False)
class ObjectPath:
    name: str
    time_s: NDArray[np.float64]  # (k,), strictly rising, from the file's first report; k may be 1
    points_m: NDArray[np.float64]  # (k, 2), east and north


@dataclass(frozen=True, slots=True, eq=False)
class _Reports:
    """A table's rows, in order of object and then time."""

    names: list[str]
    objects: NDArray[np.intp]  # (n,), indices into names
    time_s: NDArray[np.float64]  # (n,)
    positions: NDArray[np.float64]  # (n, 2): longitude and latitude in degrees, or x and y in metres
    lines: NDArray[np.int64]  # (n,)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "_Reports":
        return _Reports(
            self.names, self.objects[rows], self.time_s[rows], self.positions[rows], self.lines[rows]
        )

    def same_object(self) -> NDArray[np.bool_]:
        """Mask (n - 1,) of the steps from one row to the next that stay with one object."""
        return np.diff(self.objects) == 0

    def slices(self) -> list[slice]:
        edges = [0, *(np.flatnonzero(~self.same_object()) + 1).tolist(), len(self.objects)]
        return [slice(start, stop) for start, stop in pairwise(edges)]


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    geographic: bool  # positions are WGS84 degrees, not metres
    notes: tuple[str, ...]  # what was left out or assumed
    _reports: _Reports

    @property
    def duration_s(self) -> float:
        return float(self._reports.time_s.max())

    def frame(self) -> LocalFrame | None:
        """A frame at the median position, which stray reports cannot move; None for a file in metres."""
        if not self.geographic:
            return None
        x, y, z = np.median(_on_sphere_m(self._reports.positions), axis=0)
        return LocalFrame(
            float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))
        )

    def paths(self, frame: LocalFrame | None) -> list[ObjectPath]:
        """The objects in order of name. Metres are given as written; degrees go into `frame` or frame()."""
        reports = self._reports
        points_m = reports.positions
        if self.geographic and (frame := frame or self.frame()):
            points_m = np.column_stack(frame.to_map(points_m[:, 1], points_m[:, 0]))
        return [
            ObjectPath(reports.names[reports.objects[rows.start]], reports.time_s[rows], points_m[rows])
            for rows in reports.slices()
        ]


def read_recording(path: Path) -> Recording:
    """Read a GPX file, or a CSV file with a time, a position and usually an object's id on each row."""
    if stated_format(path) in OTHER_FORMATS:
        raise InputError(f"{path}: a {stated_format(path)} file. Export the tracks as CSV or GPX.")
    notes: list[str] = []
    table = read_gpx(path, notes) if stated_format(path) == ".gpx" else read_table(path, COLUMNS)
    axes = ("longitude", "latitude") if "longitude" in table and "latitude" in table else ("x", "y")
    if not all(axis in table for axis in axes):
        raise InputError(
            f"{path}:{table.header_line}: no position among {', '.join(table.header)[:200]}. Name two "
            "columns 'latitude' and 'longitude', in degrees, or 'x' and 'y', in metres."
        )
    sieve = _Sieve(path, notes)
    reports = _complete_reports(table, axes, sieve)
    geographic = axes[0] == "longitude" or _xy_are_degrees(reports, table, notes)
    reports = _within_range(reports, geographic, sieve)
    if "id" not in table:
        _check_single_object(reports, path)
    reports = _without_jumps(reports, geographic, table, sieve)
    repeated = np.append(False, reports.same_object() & (np.diff(reports.time_s) == 0))
    reports = sieve.drop(reports, repeated, "at a time already reported")
    if len(reports.lines) > 1 and not reports.same_object().any():
        raise InputError(
            f"{path}: no {table.headings['id']} has reports at two times, so nothing can be followed. "
            "Name the column that tells objects apart 'track_id'."
        )
    return Recording(geographic, tuple(notes), replace(reports, time_s=reports.time_s - reports.time_s.min()))


@dataclass(frozen=True, slots=True)
class _Sieve:
    path: Path
    notes: list[str]

    def drop(self, reports: _Reports, unwanted: NDArray[np.bool_], reason: str) -> _Reports:
        if not unwanted.any():
            return reports
        lines = np.unique(reports.lines[unwanted])
        shown = ", ".join(map(str, lines[:MAX_LINES_SHOWN])) + ", ..." * (len(lines) > MAX_LINES_SHOWN)
        count = int(unwanted.sum())
        summary = f"{count:,} report{'s' * (count > 1)} {reason} (line{'s' * (len(lines) > 1)} {shown})"
        if unwanted.all():
            raise InputError(
                f"{self.path}: only {summary}. Export tracks with a time and position in each report."
            )
        self.notes.append(f"{self.path}: left out {summary}.")
        return reports[~unwanted]


def _complete_reports(table: Table, axes: tuple[str, str], sieve: _Sieve) -> _Reports:
    time_s = read_times(table, sieve.notes)
    if not len(table):
        raise InputError(
            f"{table.path}:{table.header_line}: no rows below the header. Export the tracks again."
        )
    positions = np.column_stack([table.numbers(axis, allow_empty=True) for axis in axes])
    if "id" in table:
        names, objects = np.unique(table.text("id"), return_inverse=True)
    else:
        names, objects = np.array(["object"]), np.zeros(len(table), dtype=np.intp)
        sieve.notes.append(f"{table.path}: no 'id' column, so every row is taken to be the same object.")
    reports = _Reports(names.tolist(), objects, time_s, positions, table.lines)
    # Sorting on position too makes the choice among reports at one time independent of the rows' order.
    reports = reports[np.lexsort((*positions.T, time_s, objects))]
    reports = sieve.drop(reports, np.isnan(reports.positions.sum(axis=1)), "with no position")
    reports = sieve.drop(reports, np.isnan(reports.time_s), "with no time")
    reports = sieve.drop(reports, (names == "")[reports.objects], "with no id")
    early_s, middle_s, late_s = np.quantile(reports.time_s, [0.25, 0.5, 0.75], method="nearest")
    stray = np.abs(reports.time_s - middle_s) > STRAY_TIME_S + 10 * (late_s - early_s)
    return sieve.drop(reports, stray, "over a year from the rest")


def _xy_are_degrees(reports: _Reports, table: Table, notes: list[str]) -> bool:
    """GIS programs call degrees X and Y too. A degree is 111 km, so the objects' speed tells which."""
    if plain_heading(table.headings["x"]) != "x" or np.mean(_off_the_globe(reports.positions)) > 0.1:
        return False
    steps_m = np.linalg.norm(np.diff(_on_sphere_m(reports.positions), axis=0), axis=1)
    steps_s = np.diff(reports.time_s)
    moves = reports.same_object() & (steps_m > 0) & (steps_s > 0)
    x, y = table.headings["x"], table.headings["y"]
    if moves.any():
        speed_if_degrees_mps = np.median(steps_m[moves] / steps_s[moves])
        if speed_if_degrees_mps > MAX_SPEED_LIMIT_MPS:
            return False
        if speed_if_degrees_mps < MIN_SPEED_LIMIT_MPS:
            notes.append(
                f"{table.path}: read {x} and {y} as longitude and latitude: in metres, nothing would move."
            )
            return True
    elif table.header[:4] == ("time", "id", "x", "y"):  # Covey's own format
        return False
    raise InputError(
        f"{table.path}:{table.header_line}: {x} and {y} could be degrees or metres. "
        "Rename them 'longitude' and 'latitude', or 'x_m' and 'y_m'."
    )


def _within_range(reports: _Reports, geographic: bool, sieve: _Sieve) -> _Reports:
    if not geographic:
        return sieve.drop(reports, np.abs(reports.positions).max(axis=1) > MAX_COORDINATE_M, "out of range")
    outside = _off_the_globe(reports.positions)
    if outside.mean() > 0.5:
        first = np.flatnonzero(outside)[np.argmin(reports.lines[outside])]
        longitude, latitude = reports.positions[first]
        raise InputError(
            f"{sieve.path}:{reports.lines[first]}: latitude {latitude:.10g}, longitude {longitude:.10g} is "
            "out of range, like most rows. Give decimal degrees, and check that the columns are not swapped."
        )
    if np.abs(np.median(reports.positions, axis=0)).max() > 1:  # receivers with no fix say 0, 0
        outside |= (reports.positions == 0).all(axis=1)
    return sieve.drop(reports, outside, "out of range or at 0, 0")


def _check_single_object(reports: _Reports, path: Path) -> None:
    in_two_places = (np.diff(reports.time_s) == 0) & np.diff(reports.positions, axis=0).any(axis=1)
    if in_two_places.sum() > MAX_IMPOSSIBLE_FRACTION * len(in_two_places):
        first, second = sorted(reports.lines[np.argmax(in_two_places) :][:2])
        raise InputError(
            f"{path}:{second}: the same time as line {first}, but another position. "
            "Name the column that tells objects apart 'track_id', or add one."
        )


def _without_jumps(reports: _Reports, geographic: bool, table: Table, sieve: _Sieve) -> _Reports:
    points_m = _on_sphere_m(reports.positions) if geographic else reports.positions
    speeds_mps = step_speeds_mps(reports.time_s, points_m) * reports.same_object()
    impossible = speeds_mps > MAX_SPEED_LIMIT_MPS
    steps = np.count_nonzero(reports.same_object())
    if steps >= MIN_STEPS_TO_JUDGE and impossible.sum() > MAX_IMPOSSIBLE_FRACTION * steps:
        first = np.argmax(impossible)
        raise InputError(
            f"{table.path}:{reports.lines[first + 1]}: too far from line {reports.lines[first]} to be the "
            f"same object, as are {impossible.sum() / steps:.0%} of all steps. Check that a column "
            "'track_id' tells objects apart, that times are dates or seconds, and that positions are "
            "degrees or metres."
        )
    suspects = set(reports.objects[1:][speeds_mps > MIN_SPEED_LIMIT_MPS].tolist())
    usual_m = np.median(points_m, axis=0)
    kept = np.ones(len(points_m), dtype=bool)
    for rows in reports.slices():
        if reports.objects[rows.start] in suspects:
            kept[rows] = reachable(reports.time_s[rows], points_m[rows], usual_m)
    return sieve.drop(reports, ~kept, "that would be an impossible jump")


def _off_the_globe(positions: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Longitudes may run from 0 to 360, as they do in tracks across the Pacific."""
    return (positions[:, 0] < -180) | (positions[:, 0] > 360) | (np.abs(positions[:, 1]) > 90)


def _on_sphere_m(positions_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    longitude, latitude = np.radians(positions_deg).T
    radius_m = EARTH_RADIUS_M * np.cos(latitude)
    return np.column_stack(
        [radius_m * np.cos(longitude), radius_m * np.sin(longitude), EARTH_RADIUS_M * np.sin(latitude)]
    )
