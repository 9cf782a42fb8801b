"""The CSV files of tracks and of truth: `time,id,x,y`, and for tracks optionally how sure each is."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mot_tracker.arrays import Floats, Ints
from mot_tracker.columns import SPREAD, TIME, X, Y, read_covariances, read_numbers, read_shares, read_times
from mot_tracker.tracks import Tracks
from uav_core.tables import Column, Table, read_table

TRACKS_HEADER = "time,id,x,y\n"
FULL_HEADER = "time,id,x,y,vx,vy,var_x,cov_xy,var_y,existence\n"
_ID = Column("id", ("track id", "object id", "track", "object"))


@dataclass(frozen=True, slots=True, eq=False)
class Positions:
    """A file's rows, or those of one time."""

    id: NDArray[np.str_]
    xy: Floats  # (n, 2)
    covariance: Floats | None = None  # (n, 2, 2)
    existence: Floats | None = None

    def take(self, rows: Ints | slice) -> "Positions":
        if self.covariance is None or self.existence is None:
            return Positions(self.id[rows], self.xy[rows])
        return Positions(self.id[rows], self.xy[rows], self.covariance[rows], self.existence[rows])


NO_POSITIONS = Positions(np.empty(0, np.str_), np.empty((0, 2)), np.empty((0, 2, 2)), np.empty(0))


def read_frames(path: Path, uncertainty: bool = False) -> dict[float, Positions]:
    """The rows at each time, rounded to the millisecond; with `uncertainty`, its columns too if present."""
    optional = [*SPREAD, Column("existence", required=False)] if uncertainty else []
    table = read_table(path, [TIME, _ID, X, Y, *optional])
    if not len(table):
        return {}
    ids, points = table.text("id"), np.column_stack([read_numbers(table, name) for name in "xy"])
    if (ids == "").any():
        raise table.error("id", np.flatnonzero(ids == ""), "but every row needs an id. Fill it in.")
    stated, which = np.unique(read_times(table), return_inverse=True)
    times = np.array([round(time_s, 3) for time_s in stated.tolist()])[which]
    order = np.argsort(times, kind="stable")
    rows, times = Positions(ids, points, *_uncertainty(table)).take(order), times[order]
    edges = [0, *(np.flatnonzero(np.diff(times)) + 1).tolist(), len(times)]
    frames = {}
    for start, end in pairwise(edges):
        frame = frames[float(times[start])] = rows.take(slice(start, end))
        if len(set(frame.id.tolist())) < end - start:
            repeats = np.delete(order[start:end], np.unique(frame.id, return_index=True)[1])
            raise table.error("id", repeats, "already given for this millisecond. Remove one row.")
    return frames


def format_tracks(
    time_s: float, tracks: Tracks, decimals: int, more: Sequence[Sequence[object]] | None = None
) -> str:
    """Rows to go under TRACKS_HEADER or, given any `more` columns to follow, under FULL_HEADER."""
    position = f",%.{decimals}f,%.{decimals}f"
    row, columns = f"{time_s},%d{position}", [tracks.id, *tracks.mean.T[:2]]
    if more is not None:
        row += position + ",%.9g,%.9g,%.9g,%.6f"
        columns += [*tracks.mean.T[2:], *tracks.covariance[:, (0, 0, 1), (0, 1, 1)].T, tracks.existence]
    values = [column.tolist() for column in columns]
    if more:
        row, values = row + ",%s", [*values, [csv_row(each)[:-1] for each in zip(*more, strict=True)]]
    return "".join(map(f"{row}\n".__mod__, zip(*values, strict=True)))


def csv_row(values: Sequence[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(values)
    return text.getvalue()


def _uncertainty(table: Table) -> tuple[Floats | None, Floats | None]:
    """With no `existence` every track is certain."""
    covariance = read_covariances(table)
    if covariance is None:
        return None, None
    return covariance, read_shares(table, "existence") if "existence" in table else np.ones(len(table))
