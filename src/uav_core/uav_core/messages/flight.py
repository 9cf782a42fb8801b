"""Messages between the autopilot, the gimbal and the components that fly the aircraft."""

from dataclasses import field
from enum import IntEnum, IntFlag

import numpy as np

from uav_core.columns import Floats, Integers, Quaternion, Rows2, Rows3, Vector2, Vector3
from uav_core.messages.base import message

NO_TASK = -1


class FlightMode(IntEnum):
    WAITING = 0
    CLIMB = 1
    WORK = 2
    HOLD = 3
    RETURN = 4
    DESCEND = 5
    LANDED = 6
    LAND = 7  # as soon as it safely can; the safety filter chooses where


class Controller(IntEnum):
    IDLE = 0
    WAYPOINT = 1  # from start_m through path_m to end_m
    ORBIT = 2  # a circle of radius_m about end_m or, if there is one, path_m as a closed loop
    LINE = 3  # the same points as WAYPOINT, as one smooth line followed by turn rate
    FOLLOW = 4  # stand off by radius_m from end_m, which moves at velocity_mps
    FORMATION = 5  # keep the slot, which was last at end_m


class Response(IntEnum):
    """What the safety filter flies in place of the set-point."""

    NONE = 0
    HOLD = 1
    RETURN = 2  # by its contingency; it does not turn back
    LAND = 3  # where it is; it does not turn back


class Alarm(IntFlag):
    LINK_LOST = 1
    GPS_LOST = 2
    BATTERY_LOW = 4
    STALLED = 8
    COMMAND_IGNORED = 16
    OVERRIDDEN = 32  # a pilot or the autopilot's failsafe has it
    GROUNDED = 64  # its autopilot may not be armed
    SHUT_IN = 128  # on the ground, below where a silent aircraft may be


@message
class Telemetry:
    """What the autopilot and the gimbal report."""

    stamp_ns: int
    latitude_deg: float  # NaN without a fix
    longitude_deg: float
    height_m: float  # on the same datum as the fleet's origin
    velocity_mps: Vector3  # east, north, up
    heading_rad: float  # anticlockwise from east
    gimbal_rad: Vector3  # roll and tilt (down is positive) from level, pan from the heading
    battery: float  # 0 to 1
    airborne: bool
    wind_mps: Vector2 = field(default_factory=lambda: np.zeros(2))  # the autopilot's estimate
    zoom: float = 1.0  # of the camera; 1 is its widest


@message
class Pose:
    """The aircraft and its camera in the map frame."""

    stamp_ns: int
    position_m: Vector3
    velocity_mps: Vector3
    q_map_camera: Quaternion  # w, x, y, z; the camera has z forward, x right, y down
    battery: float
    airborne: bool
    drift_m: float = 0.0  # how far dead reckoning may have strayed; 0 with a GPS fix
    wind_mps: Vector2 = field(default_factory=lambda: np.zeros(2))
    zoom: float = 1.0


@message
class Goal:
    """What the switchboard wants flown now, and why."""

    stamp_ns: int
    mode: FlightMode
    cause: str  # of the last change of mode
    task: int  # the task claimed, or -1
    bid: float  # seconds to reach the task or, once it is begun, minus those left
    controller: Controller
    start_m: Vector2  # of a waypoint's line
    end_m: Vector3  # the waypoint, or the centre of the orbit
    radius_m: float  # of the orbit or stand-off; a multirotor hovers at 0
    watch: bool  # keep the camera on the ground below end_m
    path_m: Rows2 = field(default_factory=lambda: np.empty((0, 2)))
    velocity_mps: Vector2 = field(default_factory=lambda: np.zeros(2))  # of end_m, from stamp_ns on


@message
class Setpoint:
    """What a controller asks of the safety filter."""

    stamp_ns: int
    mode: FlightMode  # the goal's
    velocity_mps: Vector2  # over the ground; a fixed-wing turns towards it
    height_m: float
    centre_m: Vector2  # of a circle that a fixed-wing may fly for it...
    radius_m: float  # ...or 0 if there is none
    airspeed_mps: float = 0.0  # a fixed-wing's; 0 for its cruise


@message
class FlightCommand:
    """A velocity for a multirotor, or a loiter circle for a fixed-wing."""

    stamp_ns: int
    expires_ns: int  # then a multirotor stops; a fixed-wing keeps its loiter
    velocity_mps: Vector3
    centre_m: Vector3
    radius_m: float  # positive is anticlockwise
    may_launch: bool
    may_land: bool
    return_height_m: float = 0.0  # for the autopilot's own return, should commands stop; 0 keeps its height
    airspeed_mps: float = 0.0  # a fixed-wing's until the command expires; 0 for its cruise
    bank_rad: float = 0.0  # a fixed-wing's now, to join its loiter as foreseen; positive turns left


@message
class SafetyStatus:
    """What the safety filter is doing, and why."""

    stamp_ns: int
    response: Response
    alarms: int  # Alarm's bits


@message
class GimbalCommand:
    """Where the camera should look."""

    stamp_ns: int
    follow_point: bool  # hold point_m in view; otherwise hold the angles
    point_m: Vector3
    pan_rad: float  # from the heading
    tilt_rad: float
    zoom: float = 1.0


@message
class Neighbours:
    """The newest report heard from each other aircraft."""

    aircraft: Integers
    stamp_ns: Integers
    position_m: Rows3
    velocity_mps: Rows3
    battery: Floats
    mode: Integers  # Goal's modes
    task: Integers
    bid: Floats
    response: Integers  # SafetyStatus's
    alarms: Integers
    drift_m: Floats  # Pose's
