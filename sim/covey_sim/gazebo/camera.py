"""A gimballed, zooming camera in Gazebo.

The gimbal is stabilised, so its head is a model of its own, set where the aircraft is and facing where the
gimbal points. Gazebo's lenses are fixed, so a zoom is a row of cameras with pixels to spare, and a crop.
"""

import math
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from transforms3d.euler import mat2euler

from covey_sim.gazebo.bridge.protocol import Placing
from covey_sim.gazebo.sdf import element, prop
from uav_core.columns import Array
from uav_core.equipment import Camera
from uav_core.frames import R_HEAD_CAMERA
from uav_perception.views import View

ZOOM_STEP = math.sqrt(2)
NEAR_M, FAR_M = 2.0, 15_000.0  # the first keeps its own airframe out of view
NOISE_LEVELS, GRAIN_SPARE_PX = 2.0, 200  # each frame's noise is cut from one larger sheet


def placing_of(view: View) -> Placing:
    east_m, north_m, up_m = view.camera_m.tolist()
    roll_rad, pitch_rad, yaw_rad = mat2euler(view.r_map_camera @ R_HEAD_CAMERA.T)
    return east_m, north_m, up_m, roll_rad, pitch_rad, yaw_rad


class Head:
    def __init__(self, name: str, camera: Camera, rng: np.random.Generator) -> None:
        self.name, self._camera, self._rng = name, camera, rng
        self.lenses = [f"{name}/lens{step}" for step in range(self._step(camera.max_zoom) + 1)]
        self._spare = ZOOM_STEP if camera.max_zoom > 1 else 1.0
        self._size_px = round(camera.width_px * self._spare), round(camera.height_px * self._spare)
        sheet = camera.height_px + GRAIN_SPARE_PX, camera.width_px + GRAIN_SPARE_PX
        channels = () if camera.spectrum == "thermal" else (3,)
        self._grain = rng.normal(0, NOISE_LEVELS, sheet + channels).round().astype(np.int8)

    def model(self) -> Element:
        sensors, (width_px, height_px) = [], self._size_px
        for step, lens in enumerate(self.lenses):
            optics = element(
                "camera",
                element("image", width=width_px, height=height_px, format="R8G8B8", anti_aliasing=0),
                element("clip", near=NEAR_M, far=FAR_M),
                horizontal_fov=2 * math.atan(width_px / 2 / self._focal_px(step)),
                triggered=1,
                trigger_topic=f"/{lens}/trigger",
            )
            sensors.append(
                element("sensor", optics, name=f"lens{step}", type="camera", topic=f"/{lens}/image")
            )
        return prop(self.name, *sensors)

    def lens(self, zoom: float) -> str:
        return self.lenses[self._step(zoom)]

    def develop(self, image: bytes, zoom: float) -> Array:
        """The frame, grey or blue-green-red, that the real camera would give for what `lens(zoom)` saw."""
        camera, (width_px, height_px) = self._camera, self._size_px
        pixels = np.frombuffer(image, np.uint8).reshape(height_px, width_px, 3)
        pixels = cv2.cvtColor(
            pixels, cv2.COLOR_RGB2GRAY if camera.spectrum == "thermal" else cv2.COLOR_RGB2BGR
        )
        if self._spare > 1:
            scale = zoom * camera.focal_px / self._focal_px(self._step(zoom))
            right = (camera.width_px - 1 - scale * (width_px - 1)) / 2
            down = (camera.height_px - 1 - scale * (height_px - 1)) / 2
            crop = np.array([[scale, 0, right], [0, scale, down]])
            pixels = cv2.warpAffine(
                pixels, crop, (camera.width_px, camera.height_px), borderMode=cv2.BORDER_REPLICATE
            )
        row, column = self._rng.integers(GRAIN_SPARE_PX, size=2)
        grain = self._grain[row : row + camera.height_px, column : column + camera.width_px]
        soft = cv2.GaussianBlur(pixels, (3, 3), 0.6)  # as a lens is
        return cv2.add(soft, grain, dtype=cv2.CV_8U)

    @staticmethod
    def _step(zoom: float) -> int:
        return math.floor(math.log(zoom, ZOOM_STEP))

    def _focal_px(self, step: int) -> float:
        return self._camera.focal_px * self._spare * ZOOM_STEP**step
