"""Learns in flight how a camera is really mounted, and how late its frames are stamped.

An extended Kalman filter holds the mount's rotation b, the delay d, and the place and velocity of a few
recent objects. A wrong b makes an object seem to circle with the aircraft, which no steady motion does; a
wrong d makes it jump when the gimbal slews. Only pairings that cannot well be anything else are used.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from uav_core.columns import Array
from uav_core.equipment import Navigation, ObjectKind

OWN = 4  # states before the objects', which have four each
MOST_OBJECTS = 8
GATE = 13.8  # holds 99.9% of true pairings
MOST_CLUTTER = 0.03  # false alarms expected in a gate that is used
LONE_LIFE_S, LIFE_S = 1.5, 20.0  # of an object seen once, and of others


@dataclass(slots=True)
class _Object:
    seen_s: float
    hits: int = 1


class Boresight:
    def __init__(self, navigation: Navigation, objects: ObjectKind) -> None:
        self._speed_mps, self._noise = objects.speed_mps, 0.1 * objects.speed_mps**2 / objects.course_time_s
        self._mean, self._time_s = np.zeros(OWN), 0.0
        self._covariance = (
            np.diag([*[math.radians(navigation.mount_bias_deg)] * 3, navigation.stamp_bias_s]) ** 2
        )
        self._objects: list[_Object] = []

    @property
    def rotation_rad(self) -> Array:
        """From the camera's true frame to the one that the gimbal reports, as a rotation vector."""
        return self._mean[:3]

    @property
    def delay_s(self) -> float:
        return float(self._mean[3])

    @property
    def covariance(self) -> Array:
        """Of those four."""
        return self._covariance[:OWN, :OWN]

    def learn(
        self, time_s: float, points_m: Array, noise_m2: Array, jacobians: Array, clutter: Array
    ) -> None:
        """From points (n, 2) placed by the present estimate, and their Jacobians (n, 2, 4) by it."""
        self._predict(time_s)
        estimate = self._mean[:OWN].copy()
        for point_m, noise, jacobian, density in zip(points_m, noise_m2, jacobians, clutter, strict=True):
            point_m = point_m + jacobian @ (self._mean[:OWN] - estimate)
            near = []
            for row, each in enumerate(self._objects):
                H = np.zeros((2, len(self._mean)))
                H[:, :OWN], H[:, OWN + 4 * row : OWN + 4 * row + 2] = -jacobian, np.eye(2)
                gap_m = point_m - self._mean[OWN + 4 * row :][:2]
                S = H @ self._covariance @ H.T + noise
                if gap_m @ np.linalg.solve(S, gap_m) < GATE:
                    near.append((each, H, gap_m, S))
            if not near:
                self._add(point_m, noise, jacobian)
            elif len(near) == 1 and near[0][0].seen_s < time_s:
                each, H, gap_m, S = near[0]
                if density * math.pi * GATE * math.sqrt(np.linalg.det(S)) < MOST_CLUTTER:
                    gain = np.linalg.solve(S, H @ self._covariance).T
                    self._mean, self._covariance = (
                        self._mean + gain @ gap_m,
                        self._covariance - gain @ S @ gain.T,
                    )
                    each.seen_s, each.hits = time_s, each.hits + 1

    def _predict(self, time_s: float) -> None:
        kept = [time_s - each.seen_s < (LIFE_S if each.hits > 1 else LONE_LIFE_S) for each in self._objects]
        self._objects = [each for each, keep in zip(self._objects, kept, strict=True) if keep]
        rows, dt, count = np.repeat([True, *kept], 4), time_s - self._time_s, len(self._objects)
        step = np.kron([[1, dt], [0, 1]], np.eye(2))
        wander = self._noise * np.kron(
            [[abs(dt) ** 3 / 3, dt * abs(dt) / 2], [dt * abs(dt) / 2, abs(dt)]], np.eye(2)
        )
        F, Q = block_diag(np.eye(OWN), *[step] * count), block_diag(np.zeros((OWN, OWN)), *[wander] * count)
        covariance = F @ self._covariance[np.ix_(rows, rows)] @ F.T + Q
        self._mean, self._covariance, self._time_s = (
            F @ self._mean[rows],
            (covariance + covariance.T) / 2,
            time_s,
        )

    def _add(self, point_m: Array, noise: Array, jacobian: Array) -> None:
        if len(self._objects) < MOST_OBJECTS:
            grow = np.eye(len(self._mean) + 4, len(self._mean))
            grow[-4:-2, :OWN] = jacobian
            self._covariance = grow @ self._covariance @ grow.T
            self._covariance[-4:, -4:] += block_diag(noise, self._speed_mps**2 * np.eye(2))
            self._mean = np.concatenate([self._mean, point_m, np.zeros(2)])
            self._objects.append(_Object(self._time_s))
