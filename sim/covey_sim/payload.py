"""The gimbal, and a camera that reports pixel detections."""

import math
from collections import deque

import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.frames import camera_rotation, wrap
from uav_core.messages import Detections, GimbalCommand


class Gimbal:
    """Stabilised: it holds its direction in the map however the airframe turns."""

    def __init__(self, slew_deg_per_s: float, heading_rad: float) -> None:
        self._slew_radps = math.radians(slew_deg_per_s)
        self.tilt_rad, self.azimuth_rad = math.pi / 2, heading_rad
        self.command: GimbalCommand | None = None

    def advance(self, step_s: float, believed_m: Array, heading_rad: float) -> None:
        if self.command is None:
            return
        if self.command.follow_point:
            east_m, north_m, up_m = (self.command.point_m - believed_m).tolist()
            tilt_rad = math.atan2(-up_m, math.hypot(east_m, north_m))
            azimuth_rad = math.atan2(north_m, east_m)
        else:
            tilt_rad, azimuth_rad = self.command.tilt_rad, heading_rad + self.command.pan_rad
        most_rad = self._slew_radps * step_s
        self.tilt_rad += min(max(min(max(tilt_rad, 0.0), math.pi / 2) - self.tilt_rad, -most_rad), most_rad)
        self.azimuth_rad = wrap(
            self.azimuth_rad + min(max(wrap(azimuth_rad - self.azimuth_rad), -most_rad), most_rad)
        )


class SimulatedCamera:
    def __init__(self, optics: Optics, rng: np.random.Generator) -> None:
        self._optics, self._rng = optics, rng
        self._period_ns, self._delay_ns = to_ns(optics.camera.period_s), to_ns(optics.camera.delay_s)
        self._last_frame = -1
        self._in_detector: deque[Detections] = deque()

    def expose(self, now_ns: int, camera_m: Array, gimbal: Gimbal, objects_m: Array) -> None:
        """Take a frame of objects (n, 3), if one is due."""
        if (frame := now_ns // self._period_ns) == self._last_frame:
            return
        self._last_frame = frame
        optics, camera, rng = self._optics, self._optics.camera, self._rng
        rotation = camera_rotation(0.0, gimbal.tilt_rad, gimbal.azimuth_rad)
        seen = rng.random(len(objects_m)) < optics.detection_probability(camera_m, rotation, objects_m)
        pixels = rng.random((rng.poisson(camera.false_alarms_per_frame), 2)) * (
            camera.width_px,
            camera.height_px,
        )
        if seen.any():
            true_pixels = rng.normal(optics.project(camera_m, rotation, objects_m[seen]), camera.noise_px)
            # The order must not tell objects from false alarms.
            pixels = rng.permutation(np.vstack([pixels, true_pixels]))
        self._in_detector.append(Detections(now_ns, pixels))

    def finished_frames(self, now_ns: int) -> list[Detections]:
        finished = []
        while self._in_detector and self._in_detector[0].stamp_ns + self._delay_ns <= now_ns:
            finished.append(self._in_detector.popleft())
        return finished
