"""Pairs each frame with the pose at its exposure, and places its detections on the ground."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from transforms3d.quaternions import quat2mat

from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.messages import Detections, Pose, Raster, Scan
from uav_geo.terrain import Terrain
from uav_perception.boresight import Boresight
from uav_perception.geolocation import locate, onto_ground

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
        navigation = params.navigation
        is_unsure = navigation.mount_bias_deg or navigation.stamp_bias_s
        self.boresight = Boresight(navigation, params.objects) if is_unsure else None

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
        while self._waiting and self._poses:
            frame, delay_ns, doubt_ns = self._waiting[0], 0, 0
            if boresight := self.boresight:
                delay_ns, doubt_ns = to_ns(boresight.delay_s), to_ns(math.sqrt(boresight.covariance[3, 3]))
            if frame.stamp_ns - delay_ns + doubt_ns > self._poses[-1].stamp_ns:
                return
            self._waiting.popleft()
            stamp_ns, terrain = frame.stamp_ns - delay_ns, self._terrain
            if (exposure := self._pose_at(stamp_ns)) is None or terrain is None:
                continue
            camera_m, r_map_camera, zoom = exposure
            models = self._optics, self.params.navigation, terrain
            scan = locate(stamp_ns, frame.pixels, camera_m, r_map_camera, *models, zoom, frame.faint)
            if boresight and len(scan.points_m):
                scan = self._learn_from(scan, boresight, terrain, doubt_ns)
            self.publish(topics.SCAN, scan)

    def _learn_from(self, scan: Scan, boresight: Boresight, terrain: Terrain, doubt_ns: int) -> Scan:
        """The scan, with ellipses that allow for what is not yet known."""
        offsets_m, rotation = terrain.drape(scan.points_m) - scan.camera_m, scan.r_map_camera
        moves_m = np.zeros((len(offsets_m), 3, 4))  # of each point in space, for each unknown
        moves_m[..., :3] = np.cross(rotation.T[None], offsets_m[:, None]).transpose(0, 2, 1)
        # Over the whole doubt, since a gimbal starts and stops within it.
        earlier, later = self._pose_at(scan.stamp_ns - doubt_ns), self._pose_at(scan.stamp_ns + doubt_ns)
        if doubt_ns and earlier and later:
            turned_m = offsets_m @ rotation @ (earlier[1] - later[1]).T
            moves_m[..., 3] = (earlier[0] - later[0] + turned_m) / (2e-9 * doubt_ns)
        rays = offsets_m / np.linalg.norm(offsets_m, axis=1, keepdims=True)
        jacobians = onto_ground(rays, terrain.normals(scan.points_m))[0] @ moves_m
        doubts_m2 = jacobians @ boresight.covariance @ jacobians.transpose(0, 2, 1)
        boresight.learn(
            scan.stamp_ns * 1e-9, scan.points_m, scan.covariance_m2, jacobians, scan.clutter_density
        )
        return replace(scan, covariance_m2=scan.covariance_m2 + doubts_m2)

    def _pose_at(self, stamp_ns: int) -> tuple[Array, Array, float] | None:
        """The camera's place, its rotation as far as its mount is known, and its zoom."""
        if (reported := self._reported_at(stamp_ns)) is None or self.boresight is None:
            return reported
        mount_rad = self.boresight.rotation_rad
        return reported[0], reported[1] @ quat2mat(np.append(1.0, mount_rad / 2)), reported[2]

    def _reported_at(self, stamp_ns: int) -> tuple[Array, Array, float] | None:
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
