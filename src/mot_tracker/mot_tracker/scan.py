"""What one sensor saw in one look, and its checked form for the filters."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker import detections
from mot_tracker.arrays import Floats, Ints, as_rows, one_each, one_or_each

DetectionProbability = Callable[[Floats, Floats], ArrayLike]
Affinity = Callable[[Ints, Ints], ArrayLike]
Steering = Callable[[Ints, Floats, Floats, float], tuple[Floats, Floats]]
_SUREST_SCORE = 0.999
_LEAST_CLASS_LIKELIHOOD = 1e-6


@dataclass(slots=True, eq=False)  # not frozen, which would make each ten times as dear to build
class Scan:
    """Detected positions (m, 2); none means "looked, saw nothing".

    `detection_probability` is a number, or a function of predicted positions (n, 2) and their
    covariances (n, 2, 2) that gives the chance (n,) of detecting each: the sensor's pD times the
    share inside its footprint. It is asked about every Gaussian of every track, so n is not the
    number of tracks, and it weighs misses only. A detection is weighed by the pD where it lies:
    `point_detection_probability`, or else the function's value for a point there.

    `affinity` is a function of paired track ids and detection indices, which gives a further likelihood
    ratio for each pair, such as one from size or appearance.

    `steering` adds what is known of some tracks' motion to the prediction for this scan. It takes the track
    id (c,), mean (c, 4) and covariance (c, 4, 4) of every predicted Gaussian, and the seconds since the last
    scan, and returns new means and covariances. The `particle` method does not use it.
    """

    time_s: float
    points: ArrayLike
    covariance: ArrayLike  # (2, 2) or (m, 2, 2)
    detection_probability: float | DetectionProbability
    clutter_density: ArrayLike  # false alarms per m²; one number or (m,)
    birth_density: ArrayLike  # undetected objects per m², times pD; one number or (m,)
    point_detection_probability: ArrayLike | None = None
    _: KW_ONLY
    sensor: str = ""
    score: ArrayLike | None = None  # (m,) from 0 to 1; its odds are a likelihood ratio, so 0.5 says nothing
    class_likelihood: ArrayLike | None = None  # (m, classes): of what was seen, given each class
    affinity: Affinity | None = None
    steering: Steering | None = None

    def table(self, motion_speed_sigma_mps: float) -> Floats:
        """See `detections`. Raises ValueError for a bad value."""
        return self._tabulate(as_rows("points", self.points, 2), self.covariance, self.birth_density)

    def _tabulate(self, points: Floats, covariance: ArrayLike, birth_density: ArrayLike) -> Floats:
        sensor, m = self.detection_probability, len(points)
        if not math.isfinite(self.time_s):
            raise ValueError(f"The scan's time is {self.time_s}; it must be finite.")
        if not callable(sensor) and not 0 <= sensor <= 1:
            raise ValueError(f"detection_probability is {sensor}; it must be between 0 and 1.")
        if m == 0:
            return np.empty((0, detections.PLAIN))
        R, at_points = one_or_each("covariance", covariance, m, 2, 2), self.point_detection_probability
        if at_points is None:
            at_points = sensor(points, np.broadcast_to(1e-6 * R, (m, 2, 2))) if callable(sensor) else sensor
        table, row, fault = detections.tabulate(
            points,
            R,
            one_or_each("point_detection_probability", at_points, m),
            one_or_each("clutter_density", self.clutter_density, m),
            one_or_each("birth_density", birth_density, m),
        )
        if row >= 0:
            raise ValueError(f"Detection {row} of the scan at {self.time_s} s: {detections.FAULTS[fault]}.")
        if self.score is not None:
            table[:, detections.CLUTTER] /= _odds(one_each("score", self.score, m))
        if self.class_likelihood is not None:
            table = np.hstack([detections.widen(table), _relative(self.class_likelihood, m)])
        return table


def _odds(score: Floats) -> Floats:
    if not ((score >= 0) & (score <= 1)).all():
        raise ValueError("A score must be between 0 and 1.")
    score = score.clip(1.0 - _SUREST_SCORE, _SUREST_SCORE)
    return score / (1.0 - score)


def _relative(class_likelihood: ArrayLike, m: int) -> Floats:
    """To their mean, since a new object or a false alarm is of any class alike."""
    fit = np.asarray(class_likelihood, np.float64)
    if (
        fit.ndim != 2
        or len(fit) != m
        or not (np.isfinite(fit) & (fit >= 0)).all()
        or not fit.any(axis=1).all()
    ):
        raise ValueError(f"class_likelihood needs {m} rows, finite, not negative and not all zero.")
    return np.maximum(fit / fit.mean(axis=1, keepdims=True), _LEAST_CLASS_LIKELIHOOD)
