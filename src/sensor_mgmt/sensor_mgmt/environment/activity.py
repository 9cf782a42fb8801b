"""What each track is doing: how fast it turns, and whether it is still, walking, driving or turning."""

import math
from typing import Any

import numpy as np

from sensor_mgmt.environment.layer import ContinuousLayer, NominalLayer
from sensor_mgmt.environment.tracks import TrackLayer
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.frames import wrap
from uav_core.identity import Identity

STRIDE_SIGMAS = 3.0  # a shorter move has no course worth the name
LONGEST_STRIDE_S = 12.0
TURN_TIME_S, TURN_SIGMA_RADPS = 15.0, 0.2
STRAIGHT_RADPS = 0.02
WALKING_MPS, WALKING_SIGMA_MPS, STILL_SIGMA_MPS, DRIVING_MPS = 1.2, 0.6, 0.15, 3.0
SPEED_RANGE_MPS = 15.0
FRESH_SHARE = 0.5  # of a velocity's evidence: the rest was in the last one


class Turning(ContinuousLayer):
    """Course and turn rate, from moves between fixes. Velocities would echo the hints that this gives."""

    name, sources = "turning", ("tracks",)
    first_sigmas = (100.0, TURN_SIGMA_RADPS / 2)

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._anchors: dict[Any, tuple[float, complex]] = {}
        self.fresh = np.empty(0, np.int64)

    def dynamics(self, step_s: float) -> tuple[Array, Array]:
        memory, noise = math.exp(-step_s / TURN_TIME_S), 2 * TURN_SIGMA_RADPS**2 / TURN_TIME_S * step_s
        Q = noise * np.array([[step_s**2 / 3, step_s / 2], [step_s / 2, 1]])
        return np.array([[1, TURN_TIME_S * (1 - memory)], [0, memory]]), Q

    def update(self, source: str, data: TrackLayer, now_ns: int) -> None:
        self.keep(list(data.rows))
        self._anchors, strides = {key: each for key, each in self._anchors.items() if key in self.rows}, []
        for row in data.fresh.tolist():
            key, age_s, place_m = (
                int(data.id[row]),
                (now_ns - int(data.at_ns[row])) * 1e-9,
                complex(*data.mean[row, :2]),
            )
            then_ns, from_m = self._anchors.setdefault(key, (data.at_ns[row], place_m))
            took_s, variance_m2 = (data.at_ns[row] - then_ns) * 1e-9, data.covariance[row, :2, :2].trace() / 2
            if abs(place_m - from_m) ** 2 > STRIDE_SIGMAS**2 * variance_m2 or took_s > LONGEST_STRIDE_S:
                self._anchors[key] = data.at_ns[row], place_m
                if took_s <= LONGEST_STRIDE_S:
                    strides.append(
                        (
                            row,
                            np.angle(place_m - from_m),
                            age_s + took_s / 2,
                            variance_m2 / abs(place_m - from_m) ** 2,
                        )
                    )
        self.fresh = np.array([stride[0] for stride in strides], int)
        if strides:
            _, course_rad, ago_s, variance = np.transpose(strides)
            H = np.column_stack([np.ones(len(ago_s)), -ago_s])
            expected_rad = (H * self.mean[self.fresh]).sum(axis=1)
            z = expected_rad + wrap(course_rad - expected_rad)
            self.measure(self.fresh, z[:, None], H[:, None], variance[:, None, None])


class Activity(NominalLayer):
    name, sources = "activity", ("tracks", "turning")
    states = columns = ("still", "walking", "driving", "turning")
    sojourn_s = 30.0
    STILL, TURNING = 0, 3

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "tracks":
            self.keep(list(data.rows))
        if not len(rows := data.fresh) or data.rows != self.rows:
            return
        if source == "tracks":
            speed_mps, P = np.hypot(*data.mean[rows, 2:].T), data.covariance[rows]
            noise = (P[:, 2, 2] + P[:, 3, 3]) / 2
            still = 2 * _normal(speed_mps, STILL_SIGMA_MPS**2 + noise)
            walking = _normal(speed_mps - WALKING_MPS, WALKING_SIGMA_MPS**2 + noise)
            driving = (
                _normal(np.minimum(speed_mps - DRIVING_MPS, 0.0), 0.25 + noise)
                * np.sqrt(math.tau * (0.25 + noise))
                / SPEED_RANGE_MPS
            )
            self.weigh(
                rows,
                np.column_stack([still, walking, driving, np.maximum(walking / 2, driving)]) ** FRESH_SHARE,
            )
        else:
            # The filter's estimate already leans to zero, so its variance is not added in full.
            rate_radps, noise = data.mean[rows, 1], data.covariance[rows, 1, 1] / 4
            straight, turning = (
                _normal(rate_radps, sigma**2 + noise) for sigma in (STRAIGHT_RADPS, TURN_SIGMA_RADPS)
            )
            self.weigh(rows, np.column_stack([straight, straight, straight, turning]))


def _normal(offset: Array, variance: Array) -> Array:
    return np.asarray(np.exp(-0.5 * offset**2 / variance) / np.sqrt(math.tau * variance))
