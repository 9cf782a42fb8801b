"""Extended Kalman updates for range, bearing and range rate.

Their noises are independent, so they are applied one after another about one linearisation point,
which equals the joint update. If that moves the estimate by much of its range, as when two bearings
first cross, the update is repeated about the new estimate.
"""

import math

from mot_tracker import acceleration, detections
from mot_tracker import gaussian as gauss
from mot_tracker.acceleration import Acceleration
from mot_tracker.arrays import Floats
from mot_tracker.gaussian import Gaussian, Vector, dot, shift
from uav_core.kernels import inlined, kernel

RANGE, BEARING, RANGE_RATE = range(3)
_NEARLY_LINEAR = 0.05  # of the range
_MAX_ITERATIONS = 5


@inlined
def linearise(quantity: int, offset: Vector, velocity: Vector) -> tuple[float, tuple[Vector, Vector]]:
    """A quantity's value and gradient, at a position and velocity relative to the sensor."""
    r = max(math.hypot(offset[0], offset[1]), 1e-6)
    along, across, zero = (offset[0] / r, offset[1] / r), (-offset[1] / r**2, offset[0] / r**2), (0.0, 0.0)
    if quantity == RANGE:
        return r, (along, zero)
    if quantity == BEARING:
        return math.atan2(offset[1], offset[0]), (across, zero)
    return dot(along, velocity), (shift(zero, r * dot(across, velocity), across), along)


@kernel
def correct(
    prior: Gaussian, prior_acceleration: Acceleration, table: Floats, j: int, first_quantity: int
) -> tuple[Gaussian, Acceleration, float, float]:
    """The posterior given detection j, its squared Mahalanobis distance, and its density."""
    s = detections.SENSOR
    about, g, a, distance2, volume = prior, prior, prior_acceleration, 0.0, 1.0
    for _ in range(_MAX_ITERATIONS):
        offset = shift(about.position, -1.0, (table[j, s], table[j, s + 1]))
        velocity = shift(about.velocity, -1.0, (table[j, s + 2], table[j, s + 3]))
        g, a, distance2, volume = prior, prior_acceleration, 0.0, 1.0
        for quantity in range(first_quantity, 3):
            expected, h = linearise(quantity, offset, velocity)
            innovation = table[j, detections.MEASURED + quantity] - expected
            if math.isnan(innovation):
                continue
            if quantity == BEARING:
                innovation = (innovation + math.pi) % math.tau - math.pi
            innovation -= dot(h[0], shift(g.position, -1.0, about.position))
            innovation -= dot(h[1], shift(g.velocity, -1.0, about.velocity))
            up, uv = gauss.covariance_with(g, h)
            S = max(dot(h[0], up) + dot(h[1], uv), 0.0) + table[j, detections.VARIANCE + quantity]
            a = acceleration.correct_scalar(a, g, h, innovation, S)
            g = gauss.correct_scalar(g, h, innovation, S)
            distance2, volume = distance2 + innovation**2 / S, volume * math.tau * S
        moved, about = shift(g.position, -1.0, about.position), g
        if dot(moved, moved) < _NEARLY_LINEAR**2 * dot(offset, offset):
            break
    return g, a, distance2, math.exp(-0.5 * distance2) / math.sqrt(volume)
