"""Camera frames, and what is cut from them or seen in them."""

from uav_core.columns import Array, Bytes, Rows2
from uav_core.messages.base import message

CLASSES = ("person", "car", "van", "truck", "boat", "animal")  # the columns of every class_likelihood


@message
class Image:
    """One frame. It has no `.msg` of its own: in ROS 2 it is a `sensor_msgs/Image`."""

    stamp_ns: int  # of the exposure
    pixels: Array  # (rows, columns) of uint8 or uint16, or (rows, columns, 3) of uint8 blue, green, red


@message
class SeenLine:
    """The line of the present goal where the camera sees it, joined smoothly to the map's line beyond."""

    stamp_ns: int
    task: int  # the goal's
    path_m: Rows2  # in the order of travel, from behind the aircraft; empty when unsure: follow the map


@message
class Thumbnail:
    """A small picture of a find. A later one of the same find, from the same sender, is a better one."""

    stamp_ns: int  # of the exposure
    sender: int
    find: int
    webp: Bytes
