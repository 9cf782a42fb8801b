"""Pairs each frame with the pose at its exposure, and places its detections on the ground."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from transforms3d.quaternions import quat2mat

from uav_core import topics
from uav_core.camera import Optics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.errors import MessageError
from uav_core.messages import Detections, Pose, Raster, Scan
from uav_geo.terrain import Terrain
from uav_perception.boresight import Boresight
from uav_perception.geolocation import locate, onto_ground
from uav_perception.views import View, Views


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
        self._views = Views()
        self._waiting: deque[Detections] = deque(maxlen=32)
        navigation = params.navigation
        is_unsure = navigation.mount_bias_deg or navigation.stamp_bias_s
        self.boresight = Boresight(navigation, params.objects) if is_unsure else None

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain = Terrain(raster)

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._views.add(pose)
        self._place_waiting_frames()

    @on(topics.DETECTIONS)
    def on_detections(self, frame: Detections, now_ns: int) -> None:
        if len(frame.class_likelihood) not in (0, len(frame.pixels)):
            raise MessageError("class_likelihood needs a row for each pixel, or none")
        self._waiting.append(frame)
        self._place_waiting_frames()

    def _place_waiting_frames(self) -> None:
        while self._waiting and (newest_ns := self._views.newest_ns) is not None:
            frame, delay_ns, doubt_ns = self._waiting[0], 0, 0
            if boresight := self.boresight:
                delay_ns, doubt_ns = to_ns(boresight.delay_s), to_ns(math.sqrt(boresight.covariance[3, 3]))
            if frame.stamp_ns - delay_ns + doubt_ns > newest_ns:
                return
            self._waiting.popleft()
            stamp_ns, terrain = frame.stamp_ns - delay_ns, self._terrain
            if (exposure := self._pose_at(stamp_ns)) is None or terrain is None:
                continue
            camera_m, r_map_camera, zoom = exposure
            models = self._optics, self.params.navigation, terrain
            scan = locate(
                stamp_ns,
                frame.pixels,
                camera_m,
                r_map_camera,
                *models,
                zoom,
                frame.faint,
                frame.class_likelihood,
            )
            if boresight and len(scan.points_m):
                scan = self._learn_from(scan, boresight, terrain, doubt_ns)
            self.publish(topics.SCAN, replace(scan, frame_ns=frame.stamp_ns))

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

    def _pose_at(self, stamp_ns: int) -> View | None:
        """The camera's place, its rotation as far as its mount is known, and its zoom."""
        if (reported := self._views.at(stamp_ns)) is None or self.boresight is None:
            return reported
        mount_rad = self.boresight.rotation_rad
        return reported._replace(r_map_camera=reported.r_map_camera @ quat2mat(np.append(1.0, mount_rad / 2)))
