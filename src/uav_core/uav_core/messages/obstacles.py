"""Messages about obstacles, and the ways round them."""

from uav_core.columns import Floats, Matrices4, Rows2, Rows4, Vector2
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
    presence: Floats  # the probability that it is there
    mean: Rows4  # east, north and their rates
    covariance: Matrices4
    radius_m: Floats


@message
class WayHome:
    """The contingency route, which the safety filter flies by itself when it must."""

    stamp_ns: int
    corners_m: Rows2  # between the aircraft and its home; none if the straight way is clear
