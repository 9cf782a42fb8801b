"""Where the camera was at any moment of the last few seconds."""

from collections import deque
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import quat2mat

from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.messages import Pose

MEMORY_NS = to_ns(5.0)  # frames later than this are dropped
MAX_GAP_NS = to_ns(0.5)  # across a longer gap the gimbal may have been anywhere


class View(NamedTuple):
    camera_m: Array
    r_map_camera: Array
    zoom: float


class Views:
    def __init__(self) -> None:
        self._poses: deque[Pose] = deque()

    @property
    def newest_ns(self) -> int | None:
        return self._poses[-1].stamp_ns if self._poses else None

    def add(self, pose: Pose) -> None:
        self._poses.append(pose)
        while self._poses[0].stamp_ns < pose.stamp_ns - MEMORY_NS:
            self._poses.popleft()

    def at(self, stamp_ns: int) -> View | None:
        """For a time no later than the newest."""
        after = self._poses[-1]
        for before in reversed(self._poses):
            if before.stamp_ns == stamp_ns:
                return View(before.position_m, quat2mat(before.q_map_camera.tolist()), before.zoom)
            if before.stamp_ns < stamp_ns:
                gap_ns = after.stamp_ns - before.stamp_ns
                share = (stamp_ns - before.stamp_ns) / gap_ns
                return _between(before, after, share) if gap_ns <= MAX_GAP_NS else None
            after = before
        return None

    def near(self, stamp_ns: int) -> View | None:
        """For those who cannot wait for the pose that follows a frame."""
        if (newest_ns := self.newest_ns) is None or stamp_ns > newest_ns + MAX_GAP_NS:
            return None
        return self.at(min(stamp_ns, newest_ns))


def _between(before: Pose, after: Pose, share: float) -> View:
    # q and -q are one rotation: blend the pair that lie together. quat2mat normalises the result.
    q_after = after.q_map_camera * np.copysign(1.0, after.q_map_camera @ before.q_map_camera)
    position_m = (1 - share) * before.position_m + share * after.position_m
    zoom = (1 - share) * before.zoom + share * after.zoom
    return View(position_m, quat2mat((1 - share) * before.q_map_camera + share * q_after), zoom)
