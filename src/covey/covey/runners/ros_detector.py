"""The `detector` node: from `sensor_msgs/Image` to detections, in a process of its own.

Only the newest frame waits for it, so a slow detector drops frames and delays nothing else.
"""

import signal
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from uav_core import topics
from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.equipment import Camera
from uav_core.errors import InputError, MessageError
from uav_core.messages import Detections
from uav_core.ros import ports
from uav_core.ros.host import IDLE_S, UNIX_TO_GPS_NS
from uav_core.ros.parameters import declare_parameters
from uav_perception.detectors.choice import DetectorSettings, make_detector

# The type of a sample, how many a pixel has, and which of them are grey, or blue, green and red.
ENCODINGS: dict[str, tuple[str, int, int | list[int]]] = {
    "mono8": ("u1", 1, 0),
    "8UC1": ("u1", 1, 0),
    "mono16": ("u2", 1, 0),
    "16UC1": ("u2", 1, 0),
    "bgr8": ("u1", 3, [0, 1, 2]),
    "bgra8": ("u1", 4, [0, 1, 2]),
    "rgb8": ("u1", 3, [2, 1, 0]),
    "rgba8": ("u1", 4, [2, 1, 0]),
}


class DetectorParams(Settings):
    camera: Camera = Camera()
    detector: DetectorSettings = DetectorSettings()


def pixels_of(image: Any, camera: Camera) -> Array:
    """Raises MessageError unless it is a whole frame of that camera."""
    if image.encoding not in ENCODINGS:
        raise MessageError(f"its encoding is {image.encoding[:20]!r}, and not one of {', '.join(ENCODINGS)}")
    if (image.width, image.height) != (camera.width_px, camera.height_px):
        raise MessageError(f"it is {image.width} by {image.height}: set camera.width_px and camera.height_px")
    sample, channels, wanted = ENCODINGS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + sample)
    strides = image.step, channels * dtype.itemsize, dtype.itemsize
    if image.step < image.width * strides[1] or len(image.data) != image.step * image.height:
        raise MessageError("its data does not fit its step and height")
    pixels: Array = np.ndarray((image.height, image.width, channels), dtype, image.data, strides=strides)[
        ..., wanted
    ]
    return np.ascontiguousarray(pixels, np.uint8 if sample == "u1" else np.float32)


class DetectorNode(Node):
    def __init__(self) -> None:
        super().__init__("detector")
        params = declare_parameters(self, DetectorParams)
        self._camera, self._detect = params.camera, make_detector(params.detector)
        self._to_fleet_ns = 0 if self.get_parameter("use_sim_time").value else UNIX_TO_GPS_NS
        self._detections = ports.publisher(self, topics.DETECTIONS)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Image, "image", self._look, newest)

    def _look(self, image: Any) -> None:
        stamp_ns = image.header.stamp.sec * 10**9 + image.header.stamp.nanosec + self._to_fleet_ns
        try:
            spots = self._detect(pixels_of(image, self._camera), stamp_ns * 1e-9)
        except MessageError as error:
            ports.warn_of_drop(self, Image, error)
            return
        # A frame that was not searched must not count as empty ground.
        if spots is not None:
            self._detections.publish(ports.to_ros(Detections(stamp_ns, spots.centre_px)))


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with suppress(KeyboardInterrupt):
            node = DetectorNode()
            while True:
                rclpy.spin_once(node, timeout_sec=IDLE_S)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
