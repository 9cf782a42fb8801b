"""Messages between the autopilot, the gimbal and the components that fly the aircraft."""

from enum import IntEnum

from uav_core.columns import Floats, Integers, Quaternion, Rows3, Vector2, Vector3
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


class Controller(IntEnum):
    IDLE = 0
    WAYPOINT = 1
    ORBIT = 2


@message
class Telemetry:
    """What the autopilot and the gimbal report."""

    stamp_ns: int
    latitude_deg: float
    longitude_deg: float
    height_m: float  # on the same datum as the fleet's origin
    velocity_mps: Vector3  # east, north, up
    heading_rad: float  # anticlockwise from east
    gimbal_rad: Vector3  # roll and tilt (down is positive) from level, pan from the heading
    battery: float  # 0 to 1
    airborne: bool


@message
class Pose:
    """The aircraft and its camera in the map frame."""

    stamp_ns: int
    position_m: Vector3
    velocity_mps: Vector3
    q_map_camera: Quaternion  # w, x, y, z; the camera has z forward, x right, y down
    battery: float
    airborne: bool


@message
class Goal:
    """What the switchboard wants flown now, and why."""

    stamp_ns: int
    mode: FlightMode
    cause: str  # of the last change of mode
    task: int  # the task claimed, or -1
    bid: float  # the lower bid keeps a task that two aircraft claim
    controller: Controller
    start_m: Vector2  # of a waypoint's line
    end_m: Vector3  # the waypoint, or the centre of the orbit
    radius_m: float  # of the orbit; a multirotor hovers at 0
    watch: bool  # keep the camera on the ground below end_m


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


@message
class GimbalCommand:
    """Where the camera should look."""

    stamp_ns: int
    follow_point: bool  # hold point_m in view; otherwise hold the angles
    point_m: Vector3
    pan_rad: float  # from the heading
    tilt_rad: float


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
