"""How much of a Gaussian position lies in a sensor's sector."""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats
from mot_tracker.mixture import share_between
from uav_core.kernels import kernel


class Sector(NamedTuple):
    x: float
    y: float
    near_m: float
    far_m: float
    middle: float  # radians anticlockwise from x
    half_width: float

    @property
    def area_m2(self) -> float:
        return self.half_width * (self.far_m**2 - self.near_m**2)


@kernel
def share_inside(sector: Sector, mean: Floats, covariance: Floats) -> Floats:
    """For means (n, 2) and covariances (n, 2, 2) or (1, 2, 2), taking range and bearing to be Gaussian."""
    share = np.empty(len(mean))
    for i in range(len(mean)):
        P = gauss.block_at(covariance, min(i, len(covariance) - 1), 0, 0)
        offset = mean[i, 0] - sector.x, mean[i, 1] - sector.y
        range2, spread = gauss.dot(offset, offset), P[0] + P[3]
        along = gauss.dot(offset, gauss.apply(P, offset)) / range2 if range2 > 0.0 else spread / 2.0
        across = max(spread - along, 1e-12)
        near_m = sector.near_m if sector.near_m > 0.0 else -math.inf
        share[i] = share_between(near_m, sector.far_m, math.sqrt(range2 + across), along)
        if sector.half_width < math.pi and share[i] > 0.0:
            off = (math.atan2(offset[1], offset[0]) - sector.middle + math.pi) % math.tau - math.pi
            variance = across / (range2 + across / 3.0)
            in_front = share_between(-sector.half_width, sector.half_width, off, variance)
            behind = share_between(-sector.half_width, sector.half_width, math.tau - abs(off), variance)
            share[i] *= min(in_front + behind, 1.0)
    return share
