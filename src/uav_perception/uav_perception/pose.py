"""Turns the autopilot's telemetry into a pose in the map frame that the fleet shares.

Without a GPS fix it reckons on from the autopilot's inertial velocity, and says how far it may be out.
"""

import math

import numpy as np

from uav_core import topics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Origin
from uav_core.frames import camera_quaternion
from uav_core.messages import Pose, Telemetry
from uav_geo.geodesy import LocalFrame

DRIFT_MPS = 0.5  # the largest error in inertial velocity that is allowed for


class PoseParams(Settings):
    origin: Origin = Origin()


class PoseEstimator(Component[PoseParams]):
    name = "pose"
    Params = PoseParams
    outputs = (topics.POSE,)

    def __init__(self, params: PoseParams) -> None:
        super().__init__(params)
        self._frame = LocalFrame(params.origin.latitude_deg, params.origin.longitude_deg)
        self._last: Pose | None = None

    @on(topics.TELEMETRY)
    def on_telemetry(self, telemetry: Telemetry, now_ns: int) -> None:
        east_m, north_m = self._frame.to_map(telemetry.latitude_deg, telemetry.longitude_deg)
        up_m = telemetry.height_m - self.params.origin.height_m
        roll_rad, tilt_rad, pan_rad = telemetry.gimbal_rad.tolist()
        azimuth_rad = telemetry.heading_rad + pan_rad
        last, drift_m = self._last, 0.0
        if last and not math.isfinite(east_m + north_m):
            step_s = max(telemetry.stamp_ns - last.stamp_ns, 1) * 1e-9
            east_m, north_m, _ = last.position_m + (last.velocity_mps + telemetry.velocity_mps) * step_s / 2
            drift_m = last.drift_m + DRIFT_MPS * step_s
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
