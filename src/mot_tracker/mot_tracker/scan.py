"""What one sensor saw in one look, and its checked form for the kernels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker.arrays import Floats, Ints, as_rows, one_each
from mot_tracker.gaussian import Block, Vector
from uav_core.kernels import inlined, kernel

DetectionProbability = Callable[[Floats, Floats], ArrayLike]

# Columns of the table of detections that kernels read.
X, Y, XX, XY, YY, DETECTION_PROBABILITY, CLUTTER, BIRTH = range(8)
MAX_COORDINATE_M = 1e9
_FAULTS = (
    f"its position must be finite and within {MAX_COORDINATE_M:g} m of the origin",
    "its covariance must be finite and positive definite",
    "its detection probability must be between 0 and 1",
    "its clutter and birth densities must be finite and not negative",
)


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """Detected positions (m, 2); none means "looked, saw nothing".

    `detection_probability` is a number, or a function of predicted positions (n, 2) and their
    covariances (n, 2, 2) that gives the chance (n,) of detecting each: the sensor's pD times the
    share inside its footprint. It is asked about every Gaussian of every track, so n is not the
    number of tracks, and it weighs misses only. A detection is weighed by the pD where it lies:
    `point_detection_probability`, or else the function's value for a point there.
    """

    time_s: float
    points: ArrayLike
    covariance: ArrayLike  # (2, 2) or (m, 2, 2)
    detection_probability: float | DetectionProbability
    clutter_density: ArrayLike  # false alarms per m²; one number or (m,)
    birth_density: ArrayLike  # undetected objects per m², times pD; one number or (m,)
    point_detection_probability: ArrayLike | None = None
    affinity: Callable[[Ints, Ints], ArrayLike] | None = None

    def table(self) -> Floats:
        """One row per detection, with the columns named above. Raises ValueError for a bad value."""
        sensor = self.detection_probability
        if not math.isfinite(self.time_s):
            raise ValueError(f"The scan's time is {self.time_s}; it must be finite.")
        if not callable(sensor) and not 0 <= sensor <= 1:
            raise ValueError(f"detection_probability is {sensor}; it must be between 0 and 1.")
        points = as_rows("points", self.points, 2)
        m = len(points)
        if m == 0:
            return np.empty((0, BIRTH + 1))
        covariance = one_each("covariance", self.covariance, m, 2, 2)
        at_points = self.point_detection_probability
        if at_points is None:
            at_points = sensor(points, 1e-6 * covariance) if callable(sensor) else sensor
        table, row, fault = _tabulate(
            points,
            covariance,
            one_each("point_detection_probability", at_points, m),
            one_each("clutter_density", self.clutter_density, m),
            one_each("birth_density", self.birth_density, m),
        )
        if row >= 0:
            raise ValueError(f"Detection {row} of the scan at {self.time_s} s: {_FAULTS[fault]}.")
        return table


@kernel
def _tabulate(
    points: Floats, R: Floats, probability: Floats, clutter: Floats, birth: Floats
) -> tuple[Floats, int, int]:
    """The table, then the first bad row (or -1) and its fault."""
    table = np.empty((len(points), BIRTH + 1))
    for j in range(len(points)):
        xx, xy, yy = R[j, 0, 0], (R[j, 0, 1] + R[j, 1, 0]) / 2.0, R[j, 1, 1]
        if not (abs(points[j, 0]) <= MAX_COORDINATE_M and abs(points[j, 1]) <= MAX_COORDINATE_M):
            return table, j, 0
        if not (xx > 0.0 and 0.0 < xx * yy - xy * xy < math.inf):
            return table, j, 1
        if not 0.0 <= probability[j] <= 1.0:
            return table, j, 2
        if not (0.0 <= clutter[j] < math.inf and 0.0 <= birth[j] < math.inf):
            return table, j, 3
        table[j, X], table[j, Y] = points[j, 0], points[j, 1]
        table[j, XX], table[j, XY], table[j, YY] = xx, xy, yy
        table[j, DETECTION_PROBABILITY] = probability[j]
        table[j, CLUTTER], table[j, BIRTH] = clutter[j], birth[j]
    return table, -1, 0


@inlined
def point_at(table: Floats, j: int) -> Vector:
    return table[j, X], table[j, Y]


@inlined
def noise_at(table: Floats, j: int) -> Block:
    return table[j, XX], table[j, XY], table[j, XY], table[j, YY]


@inlined
def unexplained_density(table: Floats, j: int) -> float:
    """Density of a detection that no track made. The floor keeps ratios finite with no clutter."""
    return max(table[j, CLUTTER] + table[j, BIRTH], 1e-30)
