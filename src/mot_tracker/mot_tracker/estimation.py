"""A rough Model from detections alone.

Over three scans an object moves in a nearly straight line. So take each detection with its nearest
neighbours in the scans before and after, and measure how far it lies from the line between them.
Real objects give a Gaussian peak at zero and chance gives a flat background. The peak's width is
the noise, its mass the number of objects, and the triples in it give speed and detection probability.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mot_tracker.arrays import Floats, Mask
from mot_tracker.detections import MAX_COORDINATE_M
from mot_tracker.files import typical_step_s
from mot_tracker.model import Model, Region
from mot_tracker.sensors import RecordedScan, Sensor

_NEIGHBOURS = 3
_MAX_SCANS, _MAX_POINTS = 300, 20_000  # sampled for each sensor
_LEAST_TRIPLES = 5
_DETECTION_LIMITS = 0.7, 0.95
_SURVIVAL = 0.99
_SPEED_CHANGE = 0.06  # assumed in one scan, as a share of the top speed


@dataclass(frozen=True, slots=True)
class _Fit:
    """The defaults stand when a sensor gave too little to measure."""

    sigma_m: float = 1.0
    detection_probability: float = 0.9
    real_share: float = 0.8  # of the detections
    speed_mps: float | None = None  # median


def estimate_model(scans: Sequence[RecordedScan]) -> Model:
    """Noise, detection probability, clutter and speed are measured; the rest is assumed."""
    points = np.concatenate([scan.points for scan in scans])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.zeros(2))
    side_m = max(float((high - low).max()), 1e-3)
    by_sensor: dict[str, list[RecordedScan]] = defaultdict(list)
    for scan in scans:
        by_sensor[scan.sensor].append(scan)
    sensors, objects, speeds = {}, 1.0, []
    for name, own in by_sensor.items():
        per_scan = float(np.mean([len(scan.points) for scan in own]))
        fit = _fit_sensor(own, per_scan)
        sensors[name] = Sensor(
            sigma=_rounded(min(max(fit.sigma_m, 1e-3), 1e6)),
            detection_probability=_rounded(fit.detection_probability),
            clutter_per_scan=_rounded(per_scan * (1.0 - fit.real_share)),
        )
        objects = max(objects, per_scan * fit.real_share / fit.detection_probability)
        speeds += [] if fit.speed_mps is None else [fit.speed_mps]
    step_s, sigma_m = typical_step_s(scans), max(sensor.sigma or 0.0 for sensor in sensors.values())
    max_speed = min(2.0 * float(np.median(speeds)) if speeds else 10.0 * sigma_m / step_s, 1e6)
    margin_m = max(0.02 * side_m, 10.0 * sigma_m)
    low, high = np.clip(
        [np.floor(low - margin_m), np.ceil(high + margin_m)], -MAX_COORDINATE_M, MAX_COORDINATE_M
    )
    return Model(
        region=Region(x=(low[0], high[0]), y=(low[1], high[1])),
        sensors=sensors,
        motion_noise=_rounded(min((_SPEED_CHANGE * max_speed) ** 2 / step_s, 1e9)),
        max_speed=_rounded(max_speed),
        survival_probability=_SURVIVAL,
        births_per_scan=_rounded(objects * (1.0 - _SURVIVAL)),
        initial_count=_rounded(objects),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _fit_sensor(scans: Sequence[RecordedScan], per_scan: float) -> _Fit:
    middles = range(1, len(scans) - 1)
    sample = max(3, min(_MAX_SCANS, int(_MAX_POINTS / max(per_scan, 1.0))))
    middles = middles[:: len(middles) // sample + 1]
    found = [_triples(scans[middle - 1 : middle + 3]) for middle in middles]
    offset_m, speed_mps, next_offset_m = np.concatenate([np.empty((3, 0)), *found], axis=1)
    if len(offset_m) < _LEAST_TRIPLES:
        return _Fit()
    # Chance triples are flat only well inside the spacing of detections.
    extent_m = np.ptp(np.percentile(np.concatenate([scan.points for scan in scans]), [1, 99], axis=0), axis=0)
    reach_m = max(extent_m.max() / math.sqrt(max(per_scan, 1.0)) / 5.0, 1e-3)
    near = offset_m < reach_m
    if near.sum() < _LEAST_TRIPLES:
        return _Fit()
    sigma_m, real = _fit_peak(offset_m[near], reach_m)
    if real.sum() < 1.0:
        return _Fit()
    continued = next_offset_m[near] < 3.0 * sigma_m
    checked = ~np.isnan(next_offset_m[near])
    detected, genuine = _continuation(real[checked], continued[checked])
    middle_count = sum(min(len(scans[middle].points), _MAX_POINTS) for middle in middles)
    real_share = min(max(genuine * real.sum() / middle_count / detected**2, 0.02), 0.9)
    return _Fit(sigma_m, detected, real_share, _weighted_median(speed_mps[near], real * (continued + 0.01)))


def _continuation(real: Floats, continued: Mask) -> tuple[float, float]:
    """The detection probability, and the share of the peak that is objects, from the fourth scan.

    In dense clutter chance makes a peak too. It shows as a rate of continuing that no sensor would have.
    """
    if real @ real < 1.0:
        return _Fit().detection_probability, 1.0
    by_chance = float(continued @ (1.0 - real) / ((1.0 - real).sum() + 1.0))
    rate = float(np.average(continued, weights=real**2))
    if rate >= _DETECTION_LIMITS[0]:
        return min(rate, _DETECTION_LIMITS[1]), 1.0
    return _DETECTION_LIMITS[0], max(rate - by_chance, 0.0) / _DETECTION_LIMITS[0]


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2.0)]])


def _triples(scans: Sequence[RecordedScan]) -> Floats:
    """Rows (3, t): offset from the line, speed, and offset of the best detection in a fourth scan.

    Offsets are scaled so that for a real object they have the sensor's own sigma.
    """
    before, middle, after = scans[:3]
    if not (len(before.points) and len(middle.points) and len(after.points)):
        return np.empty((3, 0))
    b = middle.points[:_MAX_POINTS]
    a, c = _nearest(before.points, b)[:, :, None], _nearest(after.points, b)[:, None]
    span_s = after.time_s - before.time_s

    def on_line(time_s: float) -> tuple[Floats, float]:
        f = (time_s - before.time_s) / span_s
        return a + f * (c - a), math.sqrt(1.0 + f**2 + (1.0 - f) ** 2)

    expected, gain = on_line(middle.time_s)
    offset_m = np.linalg.norm(expected - b[:, None, None], axis=-1) / gain
    next_offset_m = np.full(offset_m.shape, np.nan if len(scans) < 4 else np.inf)
    if len(scans) == 4 and len(scans[3].points):
        expected, gain = on_line(scans[3].time_s)
        next_offset_m = KDTree(np.unique(scans[3].points, axis=0)).query(expected)[0] / gain
    return np.reshape([offset_m, np.linalg.norm(c - a, axis=-1) / span_s, next_offset_m], (3, -1))


def _nearest(points: Floats, queries: Floats) -> Floats:
    distinct = np.unique(points, axis=0)  # a k-d tree cannot split repeated points
    return distinct[KDTree(distinct).query(queries, k=range(1, min(_NEIGHBOURS, len(distinct)) + 1))[1]]


def _fit_peak(offset_m: Floats, reach_m: float) -> tuple[float, Floats]:
    """Fit a Gaussian plus a uniform disc by EM: its sigma, and each offset's chance of being in it."""
    square = offset_m**2
    least_variance = (1e-4 * reach_m) ** 2
    variance, share = max(float(np.quantile(square, 0.1)), least_variance), 0.5
    for _ in range(100):
        peak = share * np.exp(-square / (2.0 * variance)) / (2.0 * variance)
        real = peak / (peak + (1.0 - share) / reach_m**2)
        share = min(float(real.mean()), 0.999)
        variance = max(float(real @ square / (2.0 * real.sum())), least_variance)
    return math.sqrt(variance), real
