"""The gimbal, by MAVLink's second gimbal protocol, and the camera's zoom.

MAVLink's yaw is clockwise from north and its pitch is up. Our azimuth is anticlockwise from east and our tilt
is down. Roll is the same.
"""

import math
from contextlib import suppress
from typing import Any

from transforms3d.euler import euler2mat, mat2euler, quat2euler

from uav_core.columns import Array
from uav_core.equipment import Camera
from uav_core.frames import look_angles, wrap
from uav_core.messages import GimbalCommand
from uav_links.autopilot.vehicle import Vehicle
from uav_links.autopilot.wire import COMPANION, RefusalError, Steps, Wire, mavlink

type Angles = tuple[float, float, float]  # roll, tilt and pan

REPORT = "GIMBAL_DEVICE_ATTITUDE_STATUS"
NADIR = 0.0, math.pi / 2, 0.0  # with the top of the image to the nose
ZOOM_STEP = 0.02  # smaller changes are not worth a command
LEAVE_ALONE = -1


def from_north(angle_rad: float) -> float:
    """A yaw as an azimuth, or the other way round."""
    return wrap(math.pi / 2 - angle_rad)


def from_level(angles: Angles, attitude: Any) -> Angles:
    """Angles from the airframe, as angles from level."""
    roll_rad, tilt_rad, pan_rad = mat2euler(
        euler2mat(attitude.roll, -attitude.pitch, 0.0) @ euler2mat(*angles)
    )
    return roll_rad, tilt_rad, pan_rad


def reported_angles(report: Any, heading_rad: float) -> Angles:
    """ArduPilot sets the lock flag on a yaw that is from the nose, so frames go first."""
    roll_rad, pitch_rad, yaw_rad = quat2euler(report.q)
    if report.flags & mavlink.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME:
        is_from_north = False
    else:
        is_from_north = report.flags & (
            mavlink.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | mavlink.GIMBAL_DEVICE_FLAGS_YAW_LOCK
        )
    return roll_rad, -pitch_rad, wrap(from_north(yaw_rad) - heading_rad) if is_from_north else -yaw_rad


class Gimbal:
    def __init__(self, wire: Wire, vehicle: Vehicle, camera: Camera) -> None:
        self._wire, self._vehicle, self._most_zoom = wire, vehicle, camera.max_zoom
        self._accepted_zoom = 1.0
        self._zoom_boot = self._control_boot = 0

    @property
    def zoom(self) -> float:
        """As the camera reports it, or else as it was last accepted."""
        settings = self._vehicle.fresh("CAMERA_SETTINGS")
        if settings and 0 <= settings.zoomLevel <= 100:
            return float(1 + (self._most_zoom - 1) * settings.zoomLevel / 100)
        return self._accepted_zoom

    def _take_control(self) -> Steps[None]:
        """PX4 obeys only the gimbal's declared controller. ArduPilot obeys anyone."""
        who = self._wire.target[0], COMPANION, LEAVE_ALONE, LEAVE_ALONE
        with suppress(RefusalError):
            yield from self._wire.command("the gimbal", mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *who)

    def point(self, command: GimbalCommand, position_m: Array, heading_rad: float) -> None:
        """Always as a yaw from north, which the gimbal holds however the airframe turns."""
        if self._control_boot != self._vehicle.boots:
            self._control_boot = self._vehicle.boots
            self._wire.start("gimbal", self._take_control())
        tilt_rad, azimuth_rad = command.tilt_rad, heading_rad + command.pan_rad
        if command.follow_point:
            tilt_rad, azimuth_rad = map(float, look_angles(command.point_m - position_m))
        if math.isfinite(tilt_rad + azimuth_rad):
            angles = -min(max(tilt_rad, 0.0), math.pi / 2), from_north(azimuth_rad), math.nan, math.nan
            self._wire.send(
                mavlink.MAVLink_gimbal_manager_set_pitchyaw_message(
                    *self._wire.target, mavlink.GIMBAL_MANAGER_FLAGS_YAW_LOCK, 0, *angles
                )
            )

    def set_zoom(self, zoom: float) -> None:
        zoom = min(max(1.0, zoom), self._most_zoom)
        is_new = abs(zoom / self._accepted_zoom - 1) > ZOOM_STEP or self._zoom_boot != self._vehicle.boots
        if self._most_zoom > 1 and is_new and not self._wire.is_running("zoom"):
            self._wire.start("zoom", self._zoom_to(zoom))

    def _zoom_to(self, zoom: float) -> Steps[None]:
        percent = 100 * (zoom - 1) / (self._most_zoom - 1)
        try:
            yield from self._wire.command(
                "to zoom", mavlink.MAV_CMD_SET_CAMERA_ZOOM, mavlink.ZOOM_TYPE_RANGE, percent
            )
            self._accepted_zoom, self._zoom_boot = zoom, self._vehicle.boots
        except RefusalError:
            yield from self._wire.pause(5.0)
