"""Messages about evidence that comes from people and datalinks, not from the fleet's cameras."""

from dataclasses import field
from enum import IntEnum

import numpy as np

from uav_core.columns import Floats, Integers, Rows2, Vector2
from uav_core.messages.base import message


class Claim(IntEnum):
    SIGHTING = 0  # count objects were in the region
    BEACON = 1  # the object called name was at the point
    RULE = 2  # every object is in the region
    EMPTY = 3  # the region was searched, and nothing was there


class Figure(IntEnum):
    POINT = 0
    LINE = 1
    AREA = 2


@message
class Report:
    """A claim about a random region: all within radius_m of a figure, and a Rayleigh(fade_m) further."""

    text: str = ""  # English; with no points_m, the rest is read from it
    claim: Claim = Claim.SIGHTING
    figure: Figure = Figure.POINT
    points_m: Rows2 = field(default_factory=lambda: np.empty((0, 2)))
    part_ends: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # of lines or rings
    radius_m: float = 0.0
    fade_m: float = 0.0
    outside: bool = False  # the region is everywhere else
    count: int = 1
    reliability: float = 0.8  # that it is true; for EMPTY, that an object there would have been seen
    age_s: float = 0.0  # how long before it was told that it held
    name: str = ""  # of its place; or of a beacon, whose next report replaces this one
    velocity_mps: Vector2 = field(default_factory=lambda: np.zeros(2))  # of a beacon
    withdrawn: bool = False  # with the id of an earlier report, takes it back
    id: int = 0  # set by the report desk, with the next two
    told_ns: int = 0
    expected: float = 0.0  # objects that the belief had in the region when it was told


@message
class Reading:
    """The report desk's answer."""

    accepted: bool
    problems: str  # one a line
    id: int
    reading: str  # the report as it was understood


@message
class Credences:
    """What is now thought of each report that stands."""

    stamp_ns: int
    report: Integers
    credence: Floats  # that a sighting or a beacon is true, given all looks since
    track: Integers  # that it is probably about, or 0
