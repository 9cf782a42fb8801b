"""Frames from a topic of `sensor_msgs/Image`. Only the newest waits to be taken."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from uav_core.clock import Clock
from uav_core.columns import Array
from uav_core.errors import MessageError
from uav_core.ros import ports

RELIABLE = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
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


def pixels_of(image: Any) -> Array:
    """Raises MessageError unless it is a whole frame."""
    if image.encoding not in ENCODINGS:
        raise MessageError(f"its encoding is {image.encoding[:20]!r}, and not one of {', '.join(ENCODINGS)}")
    sample, channels, wanted = ENCODINGS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + sample)
    strides = image.step, channels * dtype.itemsize, dtype.itemsize
    if not 0 < image.width * strides[1] <= image.step or not 0 < len(image.data) == image.step * image.height:
        raise MessageError("its data does not fit its step and height")
    pixels: Array = np.ndarray((image.height, image.width, channels), dtype, image.data, strides=strides)
    return np.ascontiguousarray(pixels[..., wanted], np.uint8 if sample == "u1" else np.float32)


def watch_topic(
    node: Node,
    topic: str,
    clock: Callable[[], int],
    look: Callable[[Array, int], None],
    is_wanted: Callable[[], bool] = lambda: True,
) -> None:
    """Stamps are by the wall clock, unless `clock` is a simulation's. It is reliable if the driver is."""

    def take(image: Any) -> None:
        stamp_ns = image.header.stamp.sec * 10**9 + image.header.stamp.nanosec
        try:
            if is_wanted():
                look(pixels_of(image), clock.of_unix(stamp_ns) if isinstance(clock, Clock) else stamp_ns)
        except MessageError as error:
            ports.warn_of_drop(node, Image, error)

    def take_what_comes(_: object) -> None:
        if node.destroy_subscription(reliable):
            node.create_subscription(Image, topic, take, BEST_EFFORT)

    # A frame is many fragments. Unless lost ones are sent again, a busy machine gets few whole frames.
    events = SubscriptionEventCallbacks(incompatible_qos=take_what_comes)
    reliable = node.create_subscription(Image, topic, take, RELIABLE, event_callbacks=events)
