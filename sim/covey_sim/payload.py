"""The gimbal, and a camera that reports pixel detections."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from covey_sim.cover import Cover
from uav_core.camera import FAINT_FALSE_ALARMS, FAINT_SHARE, level_rotations
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Camera
from uav_core.frames import wrap
from uav_core.messages import Attention, Detections, GimbalCommand
from uav_geo.sight import Sight
from uav_perception.attention import attended, windows_px
from uav_perception.views import View

NO_PIXELS = np.empty((0, 2))


class Gimbal:
    """Stabilised: it holds its direction in the map however the airframe turns, unless it is stuck."""

    def __init__(self, camera: Camera, heading_rad: float) -> None:
        self._camera, self._slew_radps = camera, math.radians(camera.slew_deg_per_s)
        self.tilt_rad, self.azimuth_rad, self.zoom = math.pi / 2, heading_rad, 1.0
        self.stuck, self._heading_rad = False, heading_rad
        self.command: GimbalCommand | None = None

    def advance(self, step_s: float, believed_m: Array, heading_rad: float) -> None:
        turned_rad, self._heading_rad = heading_rad - self._heading_rad, heading_rad
        if self.stuck:
            self.azimuth_rad = wrap(self.azimuth_rad + turned_rad)
        if self.stuck or self.command is None:
            return
        most = self._camera.zoom_per_s**step_s
        self.zoom = min(
            max(self.command.zoom, self.zoom / most, 1.0), self.zoom * most, self._camera.max_zoom
        )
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
    def __init__(self, sight: Sight, cover: Cover, rng: np.random.Generator) -> None:
        self._sight, self._cover, self._rng, camera = sight, cover, rng, sight.optics.camera
        self._period_ns, self._delay_ns = to_ns(camera.period_s), to_ns(camera.delay_s)
        self.attention: Attention | None = None
        self.r_gimbal_camera, self.stamp_error_ns = np.eye(3), 0  # which the aircraft is not told
        self.film: Callable[[int, View], None] | None = None  # takes real frames, in place of this model
        self._last_frame = -1
        self._in_detector: deque[Detections] = deque()

    def expose(self, now_ns: int, camera_m: Array, gimbal: Gimbal, objects_m: Array) -> None:
        """Take a frame of objects (n, 3), if one is due."""
        if (frame := now_ns // self._period_ns) == self._last_frame:
            return
        self._last_frame = frame
        optics, camera, rng = self._sight.optics, self._sight.optics.camera, self._rng
        angles, zoom = np.array([[gimbal.tilt_rad], [gimbal.azimuth_rad]]), gimbal.zoom
        rotation = level_rotations(angles[0], angles[1])[0].dot(self.r_gimbal_camera)
        if self.film:
            self.film(now_ns + self.stamp_error_ns, View(camera_m, rotation, zoom))
            return
        chance = self._sight.detection_probability(camera_m, rotation, objects_m, zoom)
        framed = chance.nonzero()[0]
        pixels, faint = self._anywhere(camera.false_alarms_per_frame), NO_PIXELS
        if len(framed):
            objects_m = objects_m.take(framed, 0)
            chance, luck = chance[framed] * self._cover.in_sight(camera_m, objects_m), rng.random(len(framed))
            true = optics.project(camera_m, rotation, objects_m, zoom)
            true += camera.noise_px * rng.standard_normal(true.shape)
            pixels = np.concatenate([pixels, true[luck < chance]])
            # What is too small to detect at all gains little.
            faint = true[(luck >= chance) & (luck < chance + FAINT_SHARE * np.minimum(chance, 1 - chance))]
        windows = windows_px(self.attention, now_ns, optics, self._sight.terrain, (camera_m, rotation, zoom))
        sure = len(pixels)
        if len(windows):
            faint = np.concatenate(
                [faint, self._anywhere(FAINT_FALSE_ALARMS * camera.false_alarms_per_frame)]
            )
            pixels = np.concatenate([pixels, faint[attended(faint, windows)]])
        # The order must not tell objects from false alarms.
        order = rng.permutation(len(pixels)) if len(pixels) > 1 else np.arange(len(pixels))
        self._in_detector.append(
            Detections(
                now_ns + self.stamp_error_ns, pixels.take(order, 0), faint=(order >= sure).nonzero()[0]
            )
        )

    def _anywhere(self, mean_count: float) -> Array:
        """False alarms."""
        count = self._rng.poisson(mean_count)
        return self._rng.random((count, 2)) * 2 * self._sight.optics.centre_px if count else NO_PIXELS

    def finished_frames(self, now_ns: int) -> list[Detections]:
        finished = []
        while self._in_detector and self._in_detector[0].stamp_ns + self._delay_ns <= now_ns:
            finished.append(self._in_detector.popleft())
        return finished
