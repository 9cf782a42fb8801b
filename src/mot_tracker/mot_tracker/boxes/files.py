"""MOTChallenge and KITTI text: one box a row, with no header. Each file is read as its frames."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.boxes.rows import NO_SOLID, YAW, Boxes, X, Z
from uav_core.errors import InputError
from uav_core.tables import MAX_BYTES, MAX_TITLE_LINES, Table
from uav_core.textfile import read_bytes, read_text

Frames = dict[int, Boxes]  # in rising order; a frame with no boxes is absent
MAX_LINES = 2_000_000
MAX_VALUE = 1e7  # of a frame number, a pixel or a metre
REGION = "DontCare"

_EDGES, _SOLID = ("left", "top", "right", "bottom"), ("height", "width", "length", "x", "y", "z", "rotation")
_MOT = ("frame", "id", "left", "top", "width", "height", "score", "class", "y", "z")
_KITTI = ("frame", "id", "type", "truncated", "occluded", "alpha", *_EDGES, *_SOLID, "score")
_POINT_RCNN = ("frame", "type", *_EDGES, "score", *_SOLID, "alpha")
_POINT_RCNN_TYPES = ("Pedestrian", "Car", "Cyclist")
_MOT_DISTRACTORS = (2, 7, 8, 12)  # on a vehicle, still, a distractor, a reflection
_STARTS_WITH_A_FRAME = re.compile(r'\s*"?[-+]?\d[\d.eE+]*"?\s*[,;|\s]\s*"?(?:[-+]?\d|[,;|])')


def read_mot(path: Path, role: str = "detections") -> Frames:
    """Read `frame,id,left,top,width,height[,score[,class,...]]`; `role` is detections, tracks or truth.

    In truth a score of 0 marks a row to leave out, unless every row has it.
    """
    table = _read_rows(path, "MOTChallenge", {width: _MOT[:width] for width in (7, 6, 8, 9, 10)})
    corners = _bounded(table, "left", "top", "width", "height")
    corners[:, 2:] += corners[:, :2]
    _check_order(table, corners, ("width", "height"))
    score = table.numbers("score") if "score" in table else np.ones(len(table))
    # The eighth column is a class in some data sets, and a position or -1 in others.
    eighth = table.numbers("class", allow_empty=True) if "class" in table else np.full(len(table), -1.0)
    has_classes = ((eighth >= 0) & (eighth < 10_000) & (eighth % 1 == 0)).all()
    boxes = Boxes.detected(corners, score, eighth.astype(int).astype("U4") if has_classes else "")
    keep = np.ones(len(table), np.bool_)
    if role == "truth" and score.any():
        ignored = (score == 0) & np.isin(eighth, _MOT_DISTRACTORS) & has_classes
        boxes, keep = replace(boxes, ignored=ignored), (score != 0) | ignored
    return _frames(table, boxes, keep, keep if role != "detections" else None)


def read_kitti(path: Path, role: str = "detections") -> Frames:
    """Read KITTI's tracking text, or detections in the 15 columns of PointRCNN's files."""
    layouts: dict[int, Sequence[str]] = {18: _KITTI, 17: _KITTI[:17]}
    table = _read_rows(path, "KITTI", layouts | ({15: _POINT_RCNN} if role == "detections" else {}))
    if "id" in table:
        names, which = np.unique(table.text("type"), return_inverse=True)
        kind = np.array([kitti_type(name) for name in names], np.str_)[which]
        if (kind == "").any():
            raise table.error("type", np.flatnonzero(kind == ""), "but every row needs one. Fill it in.")
    else:
        number = table.numbers("type")
        if len(unknown := np.flatnonzero(~np.isin(number, (1, 2, 3)))):
            raise table.error("type", unknown, "not 1 (pedestrian), 2 (car) or 3 (cyclist). Correct it.")
        kind = np.array(_POINT_RCNN_TYPES)[number.astype(int) - 1]
    corners = _bounded(table, *_EDGES)
    _check_order(table, corners, ("right", "bottom"))
    score = table.numbers("score") if "score" in table else 1.0
    boxes, objects = Boxes.detected(corners, score, kind, _bounded(table, *_SOLID)), kind != REGION
    if role == "truth":
        hard = (table.numbers("truncated") >= 1) | (table.numbers("occluded") > 2)
        return _frames(table, replace(boxes, ignored=hard), np.ones(len(table), np.bool_), objects)
    return _frames(table, boxes, objects, objects if role == "tracks" else None)


def format_mot(frame: int, tracks: Boxes) -> str:
    rows = zip(tracks.id.tolist(), tracks.corners.tolist(), tracks.score.tolist(), tracks.kind, strict=True)
    return "".join(
        f"{frame},{name},{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f},{score:.4f},"
        f"{kind or -1},-1,-1\n"
        for name, (left, top, right, bottom), score, kind in rows
    )


def format_kitti(frame: int, tracks: Boxes) -> str:
    lines = []
    for row, solid in enumerate(tracks.solid.tolist()):
        alpha = math.remainder(solid[YAW] - math.atan2(solid[X], solid[Z]), math.tau)
        numbers = (-10 if solid[Z] == NO_SOLID[Z] else alpha, *tracks.corners[row], *solid, tracks.score[row])
        values = " ".join(f"{number:.4f}" for number in numbers)
        lines.append(f"{frame} {tracks.id[row]} {tracks.kind[row]} -1 -1 {values}\n")
    return "".join(lines)


def kitti_type(name: str) -> str:
    return REGION if name.lower() == REGION.lower() else "_".join(name.split()).capitalize()


def _read_rows(path: Path, family: str, layouts: dict[int, Sequence[str]]) -> Table:
    """The rows under any title, with the columns of the layout that is as wide as the first."""
    # A tracker that found nothing writes an empty file.
    lines = (read_text(path, MAX_BYTES) if read_bytes(path, MAX_BYTES) else "").split("\n")
    if len(lines) > MAX_LINES:
        raise InputError(f"{path}: over the limit of {MAX_LINES:,} lines. Keep only what you need.")
    names = next(iter(layouts.values()))
    expected = f"{family} rows are {', '.join(names)}. Check the file and --format."
    first = next((n for n, line in enumerate(lines[:MAX_TITLE_LINES]) if _STARTS_WITH_A_FRAME.match(line)), 0)
    separator = next((mark for mark in ";\t|," if mark in lines[first]), " ")
    rows: list[list[str]] = []
    numbers = []
    reader = csv.reader(map(str.strip, lines[first:]), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            if not row or row[0].startswith("#"):
                continue
            numbers.append(first + reader.line_num)
            if not rows and len(row) in layouts:
                names = layouts[len(row)]
            if len(row) != len(names):
                fix = f"the first has {len(names)}. Complete it, or remove it." if rows else expected
                raise InputError(f"{path}:{numbers[-1]}: this row has {len(row)} columns, but {fix}")
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"{path}:{first + reader.line_num}: {error}. Look for a stray quote.") from None
    cells = {name: [row[column] for row in rows] for column, name in enumerate(names)}
    headings = {name: name for name in names}
    return Table(path, tuple(names), first, headings, cells, np.array(numbers, np.int64), separator)


def _bounded(table: Table, *names: str) -> Floats:
    columns = np.column_stack([table.numbers(name) for name in names])
    for name, column in zip(names, columns.T, strict=True):
        if len(too_large := np.flatnonzero(np.abs(column) > MAX_VALUE)):
            raise table.error(name, too_large, f"over the limit of {MAX_VALUE:,.0f}. Correct it.")
    return columns


def _whole(table: Table, name: str, rows: Mask) -> Ints:
    values = table.numbers(name)
    if len(wrong := np.flatnonzero(rows & ((values < 0) | (values > 2**53) | (values % 1 != 0)))):
        raise table.error(name, wrong, "not a whole number from 0 up. Correct it, or check the file's role.")
    return np.where(rows, values, -1).astype(np.int64)


def _check_order(table: Table, corners: Floats, names: tuple[str, str]) -> None:
    for axis, name in enumerate(names):
        if len(reversed_ := np.flatnonzero(corners[:, 2 + axis] < corners[:, axis])):
            raise table.error(name, reversed_, "which turns the box inside out. Correct it.")


def _frames(table: Table, boxes: Boxes, keep: Mask, named: Mask | None) -> Frames:
    """The kept rows by frame. The `named` rows need ids, each once in a frame and class."""
    _bounded(table, "frame")
    frame = _whole(table, "frame", keep)
    if named is not None:
        ids = _whole(table, "id", named)
        kind = boxes.kind if "type" in table else ids
        order = np.lexsort((kind, ids, frame))
        same = np.logical_and.reduce([key[order][1:] == key[order][:-1] for key in (kind, ids, frame)])
        if len(repeats := order[1:][same & named[order[1:]]]):
            raise table.error("id", np.sort(repeats), "already given for this frame. Remove one row.")
        boxes = replace(boxes, id=ids)
    order = np.flatnonzero(keep)[np.argsort(frame[keep], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(frame[order])) + 1)
    return {int(frame[rows[0]]): boxes.select(rows) for rows in groups if len(rows)}
