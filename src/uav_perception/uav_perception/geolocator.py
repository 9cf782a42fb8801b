"""Pairs each frame with the pose at its exposure, and places its detections on the ground."""

from collections import deque

import numpy as np
from transforms3d.quaternions import quat2mat

from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.messages import Detections, Pose, Raster
from uav_geo.terrain import Terrain
from uav_perception.geolocation import locate

POSE_MEMORY_NS = to_ns(5.0)  # frames later than this are dropped
MAX_POSE_GAP_NS = to_ns(0.5)  # across a longer gap the gimbal may have been anywhere


class GeolocatorParams(Settings):
    camera: Camera = Camera()
    navigation: Navigation = Navigation()
    objects: ObjectKind = ObjectKind()


class Geolocator(Component[GeolocatorParams]):
    name = "geolocator"
    Params = GeolocatorParams
    outputs = (topics.SCAN,)

    def __init__(self, params: GeolocatorParams) -> None:
        super().__init__(params)
        self._optics = Optics(params.camera, params.objects.size_m)
        self._terrain: Terrain | None = None
        self._poses: deque[Pose] = deque()
        self._waiting: deque[Detections] = deque(maxlen=32)

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain = Terrain(raster)

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._poses.append(pose)
        while self._poses[0].stamp_ns < pose.stamp_ns - POSE_MEMORY_NS:
            self._poses.popleft()
        self._place_waiting_frames()

    @on(topics.DETECTIONS)
    def on_detections(self, frame: Detections, now_ns: int) -> None:
        self._waiting.append(frame)
        self._place_waiting_frames()

    def _place_waiting_frames(self) -> None:
        while self._waiting and self._poses and self._waiting[0].stamp_ns <= self._poses[-1].stamp_ns:
            frame = self._waiting.popleft()
            exposure = self._pose_at(frame.stamp_ns)
            if exposure is not None and self._terrain is not None:
                camera_m, r_map_camera, zoom = exposure
                models = self._optics, self.params.navigation, self._terrain
                scan = locate(
                    frame.stamp_ns, frame.pixels, camera_m, r_map_camera, *models, zoom, frame.faint
                )
                self.publish(topics.SCAN, scan)

    def _pose_at(self, stamp_ns: int) -> tuple[Array, Array, float] | None:
        after = self._poses[-1]
        for before in reversed(self._poses):
            if before.stamp_ns == stamp_ns:
                return before.position_m, quat2mat(before.q_map_camera), before.zoom
            if before.stamp_ns < stamp_ns:
                gap_ns = after.stamp_ns - before.stamp_ns
                share = (stamp_ns - before.stamp_ns) / gap_ns
                return _between(before, after, share) if gap_ns <= MAX_POSE_GAP_NS else None
            after = before
        return None


def _between(before: Pose, after: Pose, share: float) -> tuple[Array, Array, float]:
    # q and -q are one rotation: blend the pair that lie together. quat2mat normalises the result.
    q_after = after.q_map_camera * np.copysign(1.0, after.q_map_camera @ before.q_map_camera)
    position_m = (1 - share) * before.position_m + share * after.position_m
    zoom = (1 - share) * before.zoom + share * after.zoom
    return position_m, quat2mat((1 - share) * before.q_map_camera + share * q_after), zoom
