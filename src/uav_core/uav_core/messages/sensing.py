"""Messages from pixels to the fleet's belief: tracks, coverage and finds."""

from dataclasses import field
from functools import cache
from typing import Any

import numpy as np

from uav_core.columns import (
    Bytes,
    Floats,
    Floats32,
    Integers,
    Matrices2,
    Matrices4,
    Matrix3,
    Rows2,
    Rows4,
    Rows6,
    Tiles,
    Vector2,
    Vector3,
    row_fields,
)
from uav_core.errors import MessageError
from uav_core.messages.base import message

CLASSES = ("person", "car", "van", "truck", "boat", "animal")  # the columns of every class_likelihood
# A find needs both: two false alarms often fall together, and one can catch a track that has coasted.
CONFIRMED_EXISTENCE, CONFIRMED_HITS = 0.999, 4
MAX_ROWS = 100_000
MAX_AHEAD_NS = 2 * 10**9  # GPS clocks agree far better than this
MAX_AGE_NS = 7 * 86_400 * 10**9  # longer than any flight


@message
class Raster:
    """Values at the centres of square cells, row by row from the south-west."""

    stamp_ns: int
    corner_m: Vector2  # south-west corner of the first cell
    cell_m: float
    columns: int
    values: Floats32


@message
class Unfound:
    """The search map, laid out as a Raster. Shares are in 255ths."""

    stamp_ns: int
    corner_m: Vector2
    cell_m: float
    columns: int
    values: Floats32  # expected objects that nobody has detected
    moving: Bytes  # the share of those that move
    in_sight: Bytes  # the share that can be seen from each of the four sides, a whole grid for each
    seen: Bytes  # the chance that an object which stayed there has been detected
    detected_share: float  # of the objects that were there at the start


@message
class Detections:
    """One camera frame. No rows means that the camera looked and saw nothing."""

    stamp_ns: int  # of the exposure
    pixels: Rows2  # right and down from the image's top left corner
    # For each of CLASSES, up to a factor: a level row says nothing. Empty if no row says anything.
    class_likelihood: Rows6 = field(default_factory=lambda: np.empty((0, 6)))
    faint: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # rows found only by attention


@message
class Scan:
    """One camera frame, placed on the ground."""

    stamp_ns: int
    camera_m: Vector3
    r_map_camera: Matrix3
    points_m: Rows2
    covariance_m2: Matrices2
    clutter_density: Floats  # false alarms per square metre at each point
    class_likelihood: Rows6 = field(default_factory=lambda: np.empty((0, 6)))  # the detections'
    zoom: float = 1.0
    faint: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # rows found only by attention
    frame_ns: int = 0  # as the camera stamped it


@message
class Tracks:
    """All of one sender's tracks, each as it was at seen_ns; or the fused ones, as they are at stamp_ns."""

    stamp_ns: int
    sender: int
    boot: int
    id: Integers  # aircraft << 44 | boot << 28 | counter
    born_ns: Integers
    seen_ns: Integers  # of the last detection
    hits: Integers
    existence: Floats
    moving: Floats  # probability that the object has not stayed where it was seen
    mean: Rows4  # x, y, vx, vy
    covariance: Matrices4


@message
class Coverage:
    """Changed tiles of one sender's looks. A tile is a total for its epoch, so a repeat adds nothing."""

    sender: int
    boot: int
    mission: Integers  # the map_id of the mission whose grid the tile is on
    epoch: Integers
    side: Integers  # from which it was seen: 1 if the camera was to the east, plus 2 if to the north
    tile: Integers
    effort: Tiles  # minus log miss probability, in quarters, up to 15


@message
class Sightings:
    """One sender's latest sighting of each find that it has seen."""

    sender: int
    boot: int
    find: Integers
    found_ns: Integers
    seen_ns: Integers
    position_m: Rows2  # at seen_ns
    sigma_m: Floats
    velocity_mps: Rows2
    moving: Floats
    fit: Floats  # of two sightings that cannot be one find, the one with less gives way
    same_as: Integers  # a find that this one turned out to be, or 0


@message
class Finds:
    """The objects that the fleet has found, oldest first."""

    id: Integers  # aircraft << 44 | boot << 28 | counter, of the finder
    found_ns: Integers
    seen_ns: Integers
    position_m: Rows2  # at seen_ns
    sigma_m: Floats
    ruling: Integers  # Judgement's
    looks: Integers  # further orbits asked for


@cache
def _row_shapes(kind: type) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, layout.shape[1:]) for name, layout in row_fields(kind).items()]


def check_columns(table: Any) -> None:
    """Refuse a table whose columns differ in length: kernels do not check bounds."""
    shapes = _row_shapes(table.__class__)
    rows = len(getattr(table, shapes[0][0]))
    if rows > MAX_ROWS:
        raise MessageError(f"table has {rows} rows; the limit is {MAX_ROWS}")
    for name, row_shape in shapes:
        if getattr(table, name).shape != (rows, *row_shape):
            raise MessageError(f"{name} does not have {rows} rows, like the first column")


def check_times(times_ns: list[int], now_ns: int) -> None:
    """Refuse times that only a wrong clock can give. One in the future would stay the newest for good."""
    if times_ns and not now_ns - MAX_AGE_NS <= min(times_ns) <= max(times_ns) <= now_ns + MAX_AHEAD_NS:
        raise MessageError("times are in the future or over a week old; check its clock")
