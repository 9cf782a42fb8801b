"""Turns the autopilot's telemetry into a pose in the map frame that the fleet shares."""

import math

import numpy as np

from uav_core import topics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Origin
from uav_core.frames import camera_quaternion
from uav_core.messages import Pose, Telemetry
from uav_geo.geodesy import LocalFrame


class PoseParams(Settings):
    origin: Origin = Origin()


class PoseEstimator(Component[PoseParams]):
    name = "pose"
    Params = PoseParams
    outputs = (topics.POSE,)

    def __init__(self, params: PoseParams) -> None:
        super().__init__(params)
        self._frame = LocalFrame(params.origin.latitude_deg, params.origin.longitude_deg)

    @on(topics.TELEMETRY)
    def on_telemetry(self, telemetry: Telemetry, now_ns: int) -> None:
        east_m, north_m = self._frame.to_map(telemetry.latitude_deg, telemetry.longitude_deg)
        up_m = telemetry.height_m - self.params.origin.height_m
        roll_rad, tilt_rad, pan_rad = telemetry.gimbal_rad.tolist()
        azimuth_rad = telemetry.heading_rad + pan_rad
        if not math.isfinite(east_m + north_m + up_m + roll_rad + tilt_rad + azimuth_rad):
            return  # No fix. Silence makes the safety filter stop commanding.
        pose = Pose(
            telemetry.stamp_ns,
            np.array([east_m, north_m, up_m]),
            telemetry.velocity_mps,
            camera_quaternion(roll_rad, tilt_rad, azimuth_rad),
            telemetry.battery,
            telemetry.airborne,
        )
        self.publish(topics.POSE, pose)
