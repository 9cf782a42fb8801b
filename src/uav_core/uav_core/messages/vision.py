"""What an aircraft takes from its frames, beside detections."""

from uav_core.columns import Bytes, Floats, Rows2
from uav_core.messages.base import message

MAX_LINE_OFFSET_M = 50.0  # a map that is further out than this is followed as it stands


@message
class Thumbnail:
    """One aircraft's best picture of a find."""

    sender: int
    find: int
    stamp_ns: int  # of the exposure
    span_m: float  # across the picture, at the find
    classes: Floats  # the chance of each of CLASSES; empty if it was never recognised
    webp: Bytes


@message
class SeenLine:
    """Where the road or canal of a `line` task really runs, from behind the aircraft to well ahead."""

    stamp_ns: int
    task: int
    points_m: Rows2  # none, to follow the map
