"""Turns the autopilot's telemetry into a pose in the map frame that the fleet shares.

Without a GPS fix it reckons on from the autopilot's inertial velocity, and says how far it may be out. A fix
that has jumped from that reckoning counts as no fix, even after a restart.
"""

import math
import struct
from typing import NamedTuple

import numpy as np

from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Navigation, Origin
from uav_core.errors import MessageError
from uav_core.frames import camera_quaternion
from uav_core.messages import Pose, Telemetry
from uav_geo.geodesy import LocalFrame

DRIFT_MPS = 0.5  # the largest error in inertial velocity that is allowed for
# A fix has jumped if it is further from the reckoning than this, five sigmas of noise and a stamp's error.
JUMP_M, STAMP_ERROR_S = 1.5, 0.2
MOST_FORGIVEN_M = 5.0  # or a wrong fix that lasts would in time pass for drift
MOST_RECKONED_S = 1.0  # across a longer gap in telemetry, two velocities do not say where it went
JUMP_MEMORY_NS = to_ns(120.0)
_KEPT, _FORMAT = struct.Struct("<Bq3d"), 1  # the format, and a Jump


class Jump(NamedTuple):
    """How far the last fix was from the reckoning."""

    stamp_ns: int
    east_m: float
    north_m: float
    drift_m: float


class PoseParams(Settings):
    origin: Origin = Origin()
    navigation: Navigation = Navigation()


class PoseEstimator(Component[PoseParams]):
    name = "pose"
    Params = PoseParams
    outputs = (topics.POSE,)

    def __init__(self, params: PoseParams) -> None:
        super().__init__(params)
        self._frame = LocalFrame(params.origin.latitude_deg, params.origin.longitude_deg)
        self._last: Pose | None = None
        self._forgiven_m = 0.0  # of a fix's distance from the reckoning, as drift
        self._jump_m = JUMP_M + 5 * params.navigation.gps_noise_m
        self._jump: Jump | None = None

    def keepsake(self) -> bytes:
        return _KEPT.pack(_FORMAT, *self._jump) if self._jump else b""

    def recall(self, keepsake: bytes) -> None:
        if keepsake:
            if len(keepsake) != _KEPT.size or keepsake[0] != _FORMAT:
                raise MessageError("it is damaged, or another version of Covey wrote it")
            self._jump = Jump(*_KEPT.unpack(keepsake)[1:])

    @on(topics.TELEMETRY)
    def on_telemetry(self, telemetry: Telemetry, now_ns: int) -> None:
        east_m, north_m = self._frame.to_map(telemetry.latitude_deg, telemetry.longitude_deg)
        up_m = telemetry.height_m - self.params.origin.height_m
        roll_rad, tilt_rad, pan_rad = telemetry.gimbal_rad.tolist()
        azimuth_rad = telemetry.heading_rad + pan_rad
        last, jump, drift_m = self._last, self._jump, 0.0
        fix_m = east_m, north_m
        if last:
            step_s = max(telemetry.stamp_ns - last.stamp_ns, 1) * 1e-9
            (x, y, _), (vx, vy, _) = (
                last.position_m.tolist(),
                (last.velocity_mps + telemetry.velocity_mps).tolist(),
            )
            x, y = x + vx * step_s / 2, y + vy * step_s / 2
            off_m = (
                math.hypot(east_m - x, north_m - y)
                - self._forgiven_m
                - STAMP_ERROR_S * math.hypot(vx, vy) / 2
            )
            has_jumped = off_m > self._jump_m and telemetry.airborne and step_s <= MOST_RECKONED_S
            if has_jumped or not math.isfinite(east_m + north_m):
                east_m, north_m, drift_m = x, y, last.drift_m + DRIFT_MPS * step_s
            self._forgiven_m = min(drift_m, max(self._forgiven_m, MOST_FORGIVEN_M)) if has_jumped else drift_m
        elif (
            jump
            and telemetry.airborne
            and (gap_ns := abs(telemetry.stamp_ns - jump.stamp_ns)) < JUMP_MEMORY_NS
        ):
            # It may have been mended meanwhile, but to hold and land is safe either way.
            east_m, north_m = east_m - jump.east_m, north_m - jump.north_m
            drift_m = jump.drift_m + DRIFT_MPS * gap_ns * 1e-9
        if math.isfinite(sum(fix_m)):
            error_m = fix_m[0] - east_m, fix_m[1] - north_m
            self._jump = Jump(telemetry.stamp_ns, *error_m, drift_m) if drift_m else None
        motion = sum(telemetry.velocity_mps.tolist() + telemetry.wind_mps.tolist())
        if not math.isfinite(
            east_m + north_m + up_m + motion + roll_rad + tilt_rad + azimuth_rad + telemetry.zoom
        ):
            return  # Silence makes the safety filter stop commanding.
        self._last = pose = Pose(
            telemetry.stamp_ns,
            np.array([east_m, north_m, up_m]),
            telemetry.velocity_mps,
            camera_quaternion(roll_rad, tilt_rad, azimuth_rad),
            telemetry.battery,
            telemetry.airborne,
            drift_m,
            telemetry.wind_mps,
            max(1.0, telemetry.zoom),
        )
        self.publish(topics.POSE, pose)
