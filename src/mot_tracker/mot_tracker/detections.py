"""The table of detections that kernels read: one row each.

A plain position needs only the first PLAIN columns. A wide table goes on to what a polar sensor measured
(NaN where it did not), and then to one likelihood for each class.
"""

import math

import numpy as np

from mot_tracker.arrays import Floats
from mot_tracker.gaussian import Block, Vector
from uav_core.kernels import inlined, kernel

X, Y, XX, XY, YY, DETECTION_PROBABILITY, CLUTTER, BIRTH, INDEX = range(9)
PLAIN = 9
MEASURED = PLAIN  # range, bearing and range rate
VARIANCE = MEASURED + 3
SENSOR = VARIANCE + 3  # x, y, vx, vy
CLASSES = SENSOR + 4

MAX_COORDINATE_M = 1e9
FAULTS = (
    f"its position must be finite and within {MAX_COORDINATE_M:g} m of the origin",
    "its covariance must be finite and positive definite",
    "its detection probability must be between 0 and 1",
    "its clutter and birth densities must be finite and not negative",
)


@kernel
def tabulate(
    points: Floats, R: Floats, probability: Floats, clutter: Floats, birth: Floats
) -> tuple[Floats, int, int]:
    """The plain table, then the first bad row (or -1) and its fault. An input of one row stands for all."""
    table = np.empty((len(points), PLAIN))
    for j in range(len(points)):
        i = min(j, len(R) - 1)
        xx, xy, yy = R[i, 0, 0], (R[i, 0, 1] + R[i, 1, 0]) / 2.0, R[i, 1, 1]
        table[j, X], table[j, Y], table[j, INDEX] = points[j, 0], points[j, 1], j
        table[j, XX], table[j, XY], table[j, YY] = xx, xy, yy
        table[j, DETECTION_PROBABILITY] = probability[min(j, len(probability) - 1)]
        table[j, CLUTTER], table[j, BIRTH] = clutter[min(j, len(clutter) - 1)], birth[min(j, len(birth) - 1)]
        if not (abs(points[j, 0]) <= MAX_COORDINATE_M and abs(points[j, 1]) <= MAX_COORDINATE_M):
            return table, j, 0
        if not (xx > 0.0 and 0.0 < xx * yy - xy * xy < math.inf):
            return table, j, 1
        if not 0.0 <= table[j, DETECTION_PROBABILITY] <= 1.0:
            return table, j, 2
        if not (0.0 <= table[j, CLUTTER] < math.inf and 0.0 <= table[j, BIRTH] < math.inf):
            return table, j, 3
    return table, -1, 0


def widen(table: Floats) -> Floats:
    wide = np.full((len(table), CLASSES), np.nan)
    wide[:, : table.shape[1]] = table
    return wide


@inlined
def is_polar(table: Floats, j: int) -> bool:
    return table.shape[1] > PLAIN and not math.isnan(table[j, SENSOR])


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
