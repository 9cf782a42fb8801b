"""Messages about obstacles, and the ways round them."""

from uav_core.columns import Floats, Integers, Matrices4, Rows2, Rows4, Vector2
from uav_core.messages.base import message


@message
class RangeScan:
    """One sweep of the range sensor, all round the aircraft. No returns means "looked, saw nothing"."""

    stamp_ns: int
    reach_m: float
    range_m: Floats  # to the middle of each return
    bearing_rad: Floats  # anticlockwise from east
    width_m: Floats


@message
class Obstacles:
    """What the obstacle detector believes, and where it looked from. Each obstacle is an upright cylinder."""

    stamp_ns: int
    sensor_m: Vector2
    reach_m: float
    id: Integers
    presence: Floats  # the probability that it is there
    mean: Rows4  # east, north and their rates
    covariance: Matrices4
    radius_m: Floats


@message
class Routes:
    """The navigator's ways round keep-outs and mapped obstacles. Each starts where it was planned from."""

    stamp_ns: int
    target_m: Vector2  # the point that the detour was planned for
    detour_m: Rows2  # empty if the straight way is clear
    blocked: bool  # there is no way to the target
    home_m: Rows2  # the contingency route; empty if the straight way is clear
