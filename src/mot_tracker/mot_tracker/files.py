"""The CSV file of detections that `covey track` reads, in seconds and metres."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.columns import SPREAD, TIME, X, Y, read_covariances, read_numbers, read_shares, read_times
from mot_tracker.model import MAX_CLASSES, Model
from mot_tracker.sensors import Mount, RecordedScan
from uav_core.errors import InputError
from uav_core.tables import Column, Table, read_table

_MEASURES = {
    "x": X,
    "y": Y,
    "range": Column("range", ("distance",), unit="m"),
    "bearing": Column("bearing", ("azimuth",), unit="deg"),
    "range_rate": Column("range_rate", ("radial velocity",), unit="mps"),
}
_MOUNT = {"sensor_x": "m", "sensor_y": "m", "sensor_heading": "deg", "sensor_vx": "mps", "sensor_vy": "mps"}
_OPTIONAL = (
    Column("sensor", ("sensor id", "sensor name"), required=False),
    Column("score", ("confidence", "conf"), required=False),
    Column("class", ("label",), required=False),
    *SPREAD,
    *(Column(name, required=False, unit=unit) for name, unit in _MOUNT.items()),
)
_ONLY_SENSOR = "sensor"


def read_scans(path: Path, model: Model | None = None) -> list[RecordedScan]:
    """Scans in order of time, then of sensor name. With no model, every sensor gives positions."""
    used = {name for sensor in model.sensors.values() for name in sensor.measures} if model else {"x", "y"}
    table = read_table(
        path, [TIME, *(column for name, column in _MEASURES.items() if name in used), *_OPTIONAL]
    )
    if not len(table):
        raise InputError(f"{path}: no scans under the header. Add a row for each detection.")
    times = read_times(table)
    backwards = np.flatnonzero(np.diff(times) < 0) + 1
    if len(backwards):
        raise table.error("time", backwards, "earlier than the row above. Sort the rows by time.")
    names = _sensor_names(table, list(model.sensors) if model else None)
    measures = {
        name: model.sensors[name].measures if model else ("x", "y") for name in np.unique(names).tolist()
    }
    values, filled = _measured(table, names, measures)
    covariance = read_covariances(table, filled & ~np.isnan(values["x"])) if "x" in used else None
    score = (
        np.nan_to_num(read_shares(table, "score", allow_empty=True), nan=0.5) if "score" in table else None
    )
    labels, mounts = _labels(table, model), _mounts(table)
    by_sensor = {kind: np.column_stack([values[name] for name in kind]) for kind in set(measures.values())}

    def scan(rows: Ints) -> RecordedScan:
        first, name, rows = rows[0], str(names[rows[0]]), rows[filled[rows]]
        return RecordedScan(
            float(times[first]),
            name,
            by_sensor[measures[name]][rows],
            None if covariance is None or "x" not in measures[name] else covariance[rows],
            None if score is None else score[rows],
            None if labels is None else labels[rows],
            None if mounts is None or np.isnan(mounts[first, 0]) else Mount(*mounts[first].tolist()),
        )

    order = np.lexsort((names, times))
    same_scan = (times[order][1:] == times[order][:-1]) & (names[order][1:] == names[order][:-1])
    return [scan(rows) for rows in np.split(order, np.flatnonzero(~same_scan) + 1)]


def with_classes(model: Model, scans: Sequence[RecordedScan]) -> Model:
    """The model, with the scans' own classes if it names none."""
    labelled = [np.asarray(scan.labels) for scan in scans if scan.labels is not None]
    classes = sorted(
        {name.casefold() for name in np.unique(np.concatenate([[""], *labelled])).tolist()} - {""}
    )
    return (
        model if model.classes or len(classes) < 2 else model.model_copy(update={"classes": tuple(classes)})
    )


def typical_step_s(scans: Sequence[RecordedScan]) -> float:
    """The median gap between scan times; 1 s if there is only one time."""
    gaps_s = np.diff(np.unique([scan.time_s for scan in scans]))
    return float(np.median(gaps_s)) if len(gaps_s) else 1.0


def _measured(
    table: Table, names: NDArray[np.str_], measures: dict[str, tuple[str, ...]]
) -> tuple[dict[str, Floats], Mask]:
    """Each measured column, with NaN in other sensors' rows, and which rows hold a detection."""
    wanted = {
        name: np.isin(names, [sensor for sensor, own in measures.items() if name in own])
        for name in _MEASURES
        if name in table
    }
    filled = np.zeros(len(table), np.bool_)
    for name, rows in wanted.items():
        filled |= rows & (table.text(name) != "")
    values = {name: np.where(rows, read_numbers(table, name, True), np.nan) for name, rows in wanted.items()}
    for name, rows in wanted.items():
        if len(unknown := np.flatnonzero(rows & filled & np.isnan(values[name]))):
            raise table.error(
                name, unknown, "not a number. Correct it; an empty scan has all its values empty."
            )
    return values, filled


def _labels(table: Table, model: Model | None) -> NDArray[np.str_] | None:
    if "class" not in table:
        return None
    labels = table.text("class")
    spellings, which = np.unique(labels, return_inverse=True)
    found = [name.casefold() for name in spellings.tolist()]
    if model and model.classes:
        listed = np.isin(found, ["", *(name.casefold() for name in model.classes)])[which]
        if not listed.all():
            complaint = f"not among the model's classes ({', '.join(model.classes)}). Add it there."
            raise table.error("class", np.flatnonzero(~listed), complaint)
    elif len(set(found) - {""}) > MAX_CLASSES:
        raise InputError(
            f"{table.path}: '{table.headings['class']}' holds over the limit of {MAX_CLASSES} classes. "
            "Merge some, or rename the column to leave it out."
        )
    return labels


def _mounts(table: Table) -> Floats | None:
    """Rows of `Mount`; NaN where the sensor is at the model's place."""
    if not any(name in table for name in _MOUNT):
        return None
    if not ("sensor_x" in table and "sensor_y" in table):
        raise InputError(
            f"{table.path}:{table.header_line}: a moving sensor needs sensor_x and sensor_y. Add both."
        )
    columns = {name: read_numbers(table, name, True) for name in _MOUNT if name in table}
    moving = ~np.isnan(list(columns.values())).all(axis=0)
    for name, values in columns.items():
        if len(missing := np.flatnonzero(moving & np.isnan(values))):
            raise table.error(name, missing, "but the rest of the sensor's place is given. Fill it in.")
    return np.column_stack([columns.get(name, np.zeros(len(table))) for name in _MOUNT])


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
