"""A camera above terrain: the detection model of `Optics`, less what hills hide."""

import math

import numpy as np

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.kernels import typed
from uav_geo.terrain import Terrain

# The centre and a hexagon, equally weighted, have the covariance of a unit Gaussian.
_HEXAGON = math.sqrt(7 / 3) * np.append(0, np.exp(1j * np.arange(6) * math.pi / 3))
SAMPLES = len(_HEXAGON)


class Sight:
    def __init__(self, optics: Optics, terrain: Terrain) -> None:
        self.optics, self.terrain = optics, terrain
        self._can_hide = terrain.steepest > math.tan(optics.min_depression_rad)

    def detection_probability(
        self, camera_m: Array, r_map_camera: Array, points_m: Array, zoom: float | Array = 1.0
    ) -> Array:
        """In one frame, of objects at points (n, 3) on the ground: (n,) for one rotation, (k, n) for k."""
        chance = self.optics.detection_probability(camera_m, r_map_camera, points_m, zoom)
        if self._can_hide:
            framed = np.flatnonzero(np.atleast_2d(chance).any(axis=0))
            chance[..., framed] *= self.terrain.in_sight(camera_m, points_m.reshape(-1, 3)[framed])
        return chance

    def samples_m(self, mean_m: Array, covariance_m2: Array) -> Array:
        """Points (7n, 3) on the ground that stand for Gaussian positions (n, 2), seven for each."""
        return self.terrain.drape(_samples(mean_m, covariance_m2))


@typed("f8[:, ::1](f8[:, :], f8[:, :, :])")
def _samples(mean_m: Array, covariance_m2: Array) -> Array:
    points_m = np.empty((len(mean_m) * SAMPLES, 2))
    for i in range(len(mean_m)):
        along = math.sqrt(covariance_m2[i, 0, 0] + 1e-12)
        skew = covariance_m2[i, 1, 0] / along
        across = math.sqrt(max(covariance_m2[i, 1, 1] - skew**2, 0.0))
        for j, unit in enumerate(_HEXAGON):
            points_m[i * SAMPLES + j, 0] = mean_m[i, 0] + along * unit.real
            points_m[i * SAMPLES + j, 1] = mean_m[i, 1] + skew * unit.real + across * unit.imag
    return points_m
