"""Messages about where cameras and aircraft mean to look, and why."""

from enum import IntEnum

from uav_core.columns import Floats, Rows2, Vector2, Vector3
from uav_core.messages.base import message


class Reason(IntEnum):
    SEARCH = 0
    TRACK = 1
    CONFIRM = 2  # a track that is not yet a find
    TASK = 3  # an orbit, a visit or a line holds the camera
    BASELINE = 4
    IDLE = 5  # nothing in reach is worth a look
    STUCK = 6  # the gimbal does not follow its commands


@message
class Looks:
    """The frames that a camera means to take next, so that others can look elsewhere."""

    sender: int
    stamp_ns: int
    camera_m: Vector3
    aim_m: Rows2  # on the ground
    zoom: Floats
    stuck: bool  # the gimbal does not follow its commands


@message
class LookReason:
    """Why the camera looks where it does until the next decision. Gains are in the objective's unit."""

    stamp_ns: int
    reason: Reason
    aim_m: Vector2  # of the look that gains most
    zoom: float
    track: int  # that gains most, or 0
    unfound: float  # objects that it expects to detect for the first time
    search_gain: float
    track_gain: float
    effort: float  # the penalty for slewing and zooming


@message
class LookRequest:
    """The way that an aircraft would fly to see most. The switchboard decides whether it does."""

    sender: int
    stamp_ns: int
    way_m: Rows2  # from where it is; none if nothing is worth the flight
    reach_m: float  # of its camera
    unconfirmed: float = 0.0  # likely tracks that it would still go to make into finds
