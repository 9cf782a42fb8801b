"""All that an aircraft does with a camera's frames. Whoever holds the camera hands each one to `look`."""

from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component
from uav_core.config import Settings
from uav_core.equipment import Camera, ObjectKind
from uav_core.messages import Detections
from uav_perception.detectors.choice import DetectorSettings, make_detector


class VisionParams(Settings):
    camera: Camera = Camera()
    objects: ObjectKind = ObjectKind()
    detector: DetectorSettings = DetectorSettings()


class Vision(Component[VisionParams]):
    name, Params, outputs = "detector", VisionParams, (topics.DETECTIONS,)

    def __init__(self, params: VisionParams) -> None:
        super().__init__(params)
        self._detect = make_detector(params.detector)

    def look(self, pixels: Array, stamp_ns: int) -> None:
        """Take a rectified frame, grey or blue-green-red, that was exposed at `stamp_ns`."""
        spots = self._detect(pixels, stamp_ns * 1e-9)
        # A frame that was not searched must not count as empty ground.
        if spots is not None:
            self.publish(topics.DETECTIONS, Detections(stamp_ns, spots.centre_px))
