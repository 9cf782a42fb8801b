"""The ellipses that hold a Gaussian position with 95% confidence."""

import math

import numpy as np

from uav_core.columns import Array

CHI2_95 = -2 * math.log(0.05)  # with two degrees of freedom


def ellipses_95(covariances: Array) -> tuple[Array, Array, Array]:
    """Of covariances that begin with x and y: both half-axes, the longer first, and its angle from x."""
    xx, xy, yy = covariances[..., 0, 0], covariances[..., 0, 1], covariances[..., 1, 1]
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    long, short = np.sqrt(CHI2_95 * np.maximum([mean + spread, mean - spread], 0))
    return long, short, np.arctan2(2 * xy, xx - yy) / 2
