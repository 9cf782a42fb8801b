"""Which autopilot a heartbeat is from."""

from typing import Any

from uav_links.autopilot.ardupilot import ArduCopter, ArduPlane
from uav_links.autopilot.flavour import Flavour
from uav_links.autopilot.px4 import Px4, Px4FixedWing
from uav_links.autopilot.wire import mavlink

MULTIROTORS = (
    mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_TYPE_HEXAROTOR, mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_TRICOPTER, mavlink.MAV_TYPE_DODECAROTOR, mavlink.MAV_TYPE_DECAROTOR,
)  # fmt: skip
FLAVOURS: dict[tuple[int, int], type[Flavour]] = {
    **{(mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, kind): ArduCopter for kind in MULTIROTORS},
    **{(mavlink.MAV_AUTOPILOT_PX4, kind): Px4 for kind in MULTIROTORS},
    (mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, mavlink.MAV_TYPE_FIXED_WING): ArduPlane,
    (mavlink.MAV_AUTOPILOT_PX4, mavlink.MAV_TYPE_FIXED_WING): Px4FixedWing,
}


def flavour_of(heartbeat: Any) -> type[Flavour] | None:
    return FLAVOURS.get((heartbeat.autopilot, heartbeat.type))
