"""What an aircraft takes from its frames, beside detections."""

import math

from uav_core.columns import Bytes, Floats, Rows2
from uav_core.messages.base import message

MAX_LINE_OFFSET_M = 50.0  # a map that is further out than this is followed as it stands
SEEN_LINE_LIFE_NS = 6 * 10**9  # longer than any camera's period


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

    def stands_for(self, task: int, now_ns: int) -> bool:
        """Whether it takes the place of the map's line."""
        is_fresh = task == self.task and now_ns - self.stamp_ns < SEEN_LINE_LIFE_NS
        return is_fresh and len(self.points_m) > 1 and math.isfinite(self.points_m.sum())
