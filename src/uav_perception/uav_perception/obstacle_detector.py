"""Finds obstacles in the range sensor's sweeps.

Each candidate is a two-model filter, as in Kang, Caveney & Hedrick's detector: under one model the obstacle
is present and gives returns, and under the other it is absent and they are false. The models interact through
the chances of appearing and of going. That is a Bernoulli filter, so the tracker runs it.
"""

import math
from functools import partial

import numpy as np

from mot_tracker import Mode, Motion, PolarScan, Tracker, warm_up
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.errors import MessageError
from uav_core.messages import Obstacles, Pose, RangeScan
from uav_guidance.obstacles.sensor import RangeSensor

MOTION = Motion((Mode.stopped(0.05), Mode(0.3)), sojourn_s=60.0, birth_speed_sigma_mps=2.5, lifetime_s=600.0)
NEW_PER_SWEEP = 0.02
SURE_SHARE = 0.9  # of the reach: a miss further out says nothing
LEAST_PRESENCE = 0.1
FORGET_S = 5.0  # out of reach for this long, an obstacle is left to the map


class ObstacleParams(Settings):
    range_sensor: RangeSensor = RangeSensor()


class ObstacleDetector(Component[ObstacleParams]):
    name = "obstacle_detector"
    Params = ObstacleParams
    outputs = (topics.OBSTACLES,)

    def __init__(self, params: ObstacleParams) -> None:
        super().__init__(params)
        self._tracker = Tracker(MOTION, "gnn", late_s=0)
        self._pose: Pose | None = None
        self._radii_m: dict[int, float] = {}
        warm_up("gnn")

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.RANGE_SCAN)
    def on_scan(self, scan: RangeScan, now_ns: int) -> None:
        pose, sensor, time_s = self._pose, self.params.range_sensor, scan.stamp_ns * 1e-9
        if pose is None or abs(scan.stamp_ns - pose.stamp_ns) > 10**9:
            return
        here_m = pose.position_m[:2] + pose.velocity_mps[:2] * (scan.stamp_ns - pose.stamp_ns) * 1e-9
        try:
            returns = np.column_stack([scan.range_m, scan.bearing_rad, scan.width_m])
            area_m2 = math.pi * scan.reach_m**2
            look = PolarScan(
                time_s,
                returns[:, :2],
                (sensor.range_noise_m**2 + 0.25, math.radians(sensor.bearing_noise_deg) ** 2),
                partial(_chance, sensor.detection_probability, here_m, scan.reach_m, returns),
                max(sensor.false_returns, 0.05) * np.abs(scan.range_m) / area_m2,
                NEW_PER_SWEEP / area_m2,
                sensor.detection_probability,
                position_m=(here_m[0], here_m[1]),
            )
            tracks = self._tracker.update(look)
        except (ValueError, ZeroDivisionError) as error:
            raise MessageError(str(error)) from error
        radii_m, halves_m = {}, (scan.width_m / 2).tolist()
        for name, j, hits in zip(
            tracks.id.tolist(), tracks.detection.tolist(), tracks.hits.tolist(), strict=True
        ):
            known_m = self._radii_m.get(name, 0.0)
            radii_m[name] = known_m + (halves_m[j] - known_m) / min(hits, 20) if j >= 0 else known_m
        self._radii_m = radii_m
        shown = (tracks.existence > LEAST_PRESENCE) & (time_s - tracks.last_seen_s < FORGET_S)
        beliefs = tracks.existence, tracks.mean, tracks.covariance, np.array(list(radii_m.values()))
        reach_m = SURE_SHARE * scan.reach_m
        self.publish(
            topics.OBSTACLES, Obstacles(scan.stamp_ns, here_m, reach_m, *(each[shown] for each in beliefs))
        )


def _chance(
    peak: float, here_m: Array, reach_m: float, returns: Array, mean_m: Array, covariance_m2: Array
) -> Array:
    """Of a return: little behind a nearer one, and beyond reach just enough for an old track to fade."""
    range_m, bearing_rad, width_m = returns.T
    offset_m = (mean_m - here_m) @ np.array([1, 1j])
    aside_m = np.abs(np.angle(offset_m[:, None] * np.exp(-1j * bearing_rad))) * range_m
    hidden = ((aside_m < width_m / 2) & (range_m + width_m < abs(offset_m)[:, None])).any(axis=1)
    return np.where(hidden | (abs(offset_m) > SURE_SHARE * reach_m), 0.2, peak)
