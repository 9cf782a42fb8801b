"""From a pixel and the camera's pose to a place on the ground, with its covariance."""

import math
from collections.abc import Sequence

import numpy as np

from uav_core.camera import FAINT_FALSE_ALARMS, FAINT_SHARE, Optics
from uav_core.columns import Array
from uav_core.equipment import Navigation
from uav_core.messages import Scan
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain

MIN_INCIDENCE = 0.05  # a ray that grazes a slope would get an endless ellipse
MIN_FALSE_ALARMS_PER_FRAME = 1e-3  # so that no single detection is ever certain
NO_CLASSES = np.empty((0, len(CLASSES)))
_EAST_NORTH = np.eye(3)[:2]
_NO_ROWS = np.empty(0, np.int64)


def locate(
    stamp_ns: int,
    pixels: Array,
    camera_m: Array,
    r_map_camera: Array,
    optics: Optics,
    navigation: Navigation,
    terrain: Terrain,
    zoom: float = 1.0,
    faint: Sequence[int] | Array = (),
    class_likelihood: Array = NO_CLASSES,
) -> Scan:
    """Place pixels (n, 2) on the terrain, leaving out rays too flat to trust. Biases count as noise."""
    camera, focal_px = optics.camera, zoom * optics.focal_px
    rays = optics.rays(r_map_camera, pixels, zoom) if len(pixels) else pixels
    steep = (rays[:, 2] <= -math.sin(optics.min_depression_rad)).nonzero()[0] if len(rays) else _NO_ROWS
    if not len(steep):
        return Scan(
            stamp_ns, camera_m, r_map_camera, np.empty((0, 2)), np.empty((0, 2, 2)), np.empty(0), zoom=zoom
        )
    rays = rays.take(steep, 0)
    across_m2 = navigation.gps_noise_m**2 + navigation.gps_bias_m**2
    up_m2 = navigation.height_noise_m**2 + navigation.height_bias_m**2
    attitude_rad = math.radians(math.hypot(navigation.attitude_noise_deg, navigation.attitude_bias_deg))
    direction_rad2 = attitude_rad**2 + (camera.noise_px / focal_px) ** 2
    points_m, covariance_m2, ranges_m, incidence = meet_ground(
        camera_m, rays, terrain, across_m2, up_m2, direction_rad2
    )

    pixels_per_m2 = focal_px**2 * incidence / (ranges_m**2 * (rays @ r_map_camera[:, 2]) ** 3)
    false_alarms = max(camera.false_alarms_per_frame, MIN_FALSE_ALARMS_PER_FRAME)
    clutter_density = false_alarms / (camera.width_px * camera.height_px) * pixels_per_m2
    marked = set(np.asarray(faint).tolist())
    rows = np.array([row for row, each in enumerate(steep.tolist()) if each in marked], np.int64)
    # The tracker weighs each by the ordinary pD, so a faint one's lesser odds go into its clutter.
    if len(rows):
        clutter_density[rows] *= FAINT_FALSE_ALARMS / (FAINT_SHARE * (1 - camera.detection_probability / 2))
    classes = class_likelihood[steep] if len(class_likelihood) else NO_CLASSES
    return Scan(
        stamp_ns, camera_m, r_map_camera, points_m, covariance_m2, clutter_density, classes, zoom, rows
    )


def meet_ground(
    camera_m: Array, rays: Array, terrain: Terrain, across_m2: float, up_m2: float, direction_rad2: float
) -> tuple[Array, Array, Array, Array]:
    """Where downward unit rays (n, 3) meet the ground, with each one's covariance, range and incidence.

    A ray d of length t meets ground with normal n. An error e in the camera's position, or t times an error
    in its direction, moves that point by (I - d nᵀ / n·d) e, to first order.
    """
    ranges_m = np.maximum(terrain.ranges_m(camera_m, rays), 1.0)
    points_m = camera_m[:2] + ranges_m[:, None] * rays[:, :2]
    onto, incidence = onto_ground(rays, terrain.normals(points_m))
    # Error along the ray vanishes on the ground, so the direction's error may be taken as spherical.
    errors_m2 = np.array([across_m2, across_m2, up_m2]) + direction_rad2 * ranges_m[:, None] ** 2
    return points_m, (onto * errors_m2[:, None]) @ onto.transpose(0, 2, 1), ranges_m, incidence


def onto_ground(rays: Array, normals: Array) -> tuple[Array, Array]:
    """The matrices (n, 2, 3) that slide an error along each ray to the ground, and each ray's incidence."""
    incidence = np.maximum(-(normals * rays).sum(axis=1), MIN_INCIDENCE)
    return _EAST_NORTH + rays[:, :2, None] * normals[:, None] / incidence[:, None, None], incidence
