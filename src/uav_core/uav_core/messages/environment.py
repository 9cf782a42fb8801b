"""Messages of the layered environment model: what flows down from it, and what it tells the operator."""

from enum import IntEnum

from uav_core.columns import Floats, Integers, Rows2, Rows4
from uav_core.messages.base import message


class Happening(IntEnum):
    ENTERED = 0
    LEFT = 1
    STOPPED = 2
    CROSSED_RIGHTWARDS = 3  # looking along the line from its first point
    CROSSED_LEFTWARDS = 4


@message
class Attention:
    """Where tracks are expected, so that a detector may lower its threshold there."""

    stamp_ns: int
    mean: Rows4  # x, y, vx, vy
    radius_m: Floats


@message
class MotionHints:
    """How some local tracks are moving. It changes the tracker's model, and is no measurement."""

    stamp_ns: int
    track: Integers
    turn_rate_radps: Floats  # anticlockwise
    road_rad: Floats  # the direction of the road that it keeps to, or NaN


@message
class LayerState:
    """One layer of the environment model."""

    stamp_ns: int
    layer: str
    columns: str  # the name of each, one a line
    key: Integers  # of each row; mostly a track's id
    values: Floats  # row by row


@message
class ZoneEvents:
    """What has just happened at the mission's zones and count lines."""

    stamp_ns: int
    place: Integers  # its number among the mission's places
    track: Integers
    happening: Integers  # 0 entered, 1 left, 2 stopped, 3 crossed rightwards, 4 crossed leftwards


@message
class Tallies:
    """One sender's totals for each road section that it has seen. Pairs are with and against the road."""

    sender: int
    boot: int
    survey: Integers  # changes with the mission and its roads
    section: Integers
    observed_s: Floats  # part of a section counts in proportion, and so does a poor view
    vehicles: Rows2
    present_s: Rows2  # time that vehicles were seen there
    travelled_m: Rows2  # and how far they went in it


@message
class Flows:
    """The fleet's survey of each road section. Pairs are with and against the road; NaN is not known."""

    stamp_ns: int
    observed_s: Floats
    vehicles: Rows2
    speed_mps: Rows2
    flow_per_s: Rows2
