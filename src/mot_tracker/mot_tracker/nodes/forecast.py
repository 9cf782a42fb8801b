"""Where the object of each shared fix is now, in the forms that fusion needs."""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker import predict
from mot_tracker.arrays import Floats, Mask
from mot_tracker.nodes.fixes import BIAS_SHARE
from mot_tracker.nodes.models import STANDING, moving_mode
from uav_core.equipment import Navigation, ObjectKind
from uav_core.kernels import kernel
from uav_core.messages import Tracks

BLURRED = 1.5  # of a fix's variance
MIN_OWN_SHARE = 0.1  # of a fix's least variance, which is never put down to GPS


class Forecast(NamedTuple):
    moving: Floats  # probability that it has left its fix
    mean: Floats  # in the likelier case, of staying or leaving
    covariance: Floats  # of that mean on the map, with all of the GPS bias
    relative: Floats  # the same, for one who knew the sender's present bias
    cloud: Floats  # over both cases
    bias_share: Floats  # how much of the sender's present bias was there at the fix
    blurred: Mask  # it has left its fix, and says little beside a fresh one


def forecast(fixes: Tracks, now_ns: int, objects: ObjectKind, navigation: Navigation) -> Forecast:
    age_s = np.maximum(now_ns - fixes.seen_ns, 0) * 1e-9
    moving = 1 - (1 - fixes.moving) * np.exp(age_s / -objects.spell_s)
    mean, cloud = predict(moving_mode(objects), fixes.mean, fixes.covariance, age_s)
    still_mean, covariance = predict(STANDING, fixes.mean, fixes.covariance, age_s)
    bias_share, fix = np.exp(age_s / -navigation.bias_time_s), fixes.covariance
    relative = _mix(moving, mean, cloud, still_mean, covariance, fix, bias_share, navigation.gps_bias_m**2)
    blurred = (moving >= 0.5) & (relative[:, 0, 0] > BLURRED * fix[:, 0, 0])
    return Forecast(moving, mean, covariance, relative, cloud, bias_share, blurred)


@kernel
def _mix(
    moving: Floats,
    mean: Floats,
    cloud: Floats,
    still_mean: Floats,
    P: Floats,
    fix: Floats,
    bias_share: Floats,
    gps_m2: float,
) -> Floats:
    """`mean` and `cloud` come for moving and P for staying, and leave as in `Forecast`. Returns `relative`.

    A fix holds BIAS_SHARE of the GPS variance outright, and about as much again from a filter that took
    the bias for noise.
    """
    relative = np.empty(P.shape)
    for i in range(len(P)):
        for a in range(4):
            mean[i, a] = still_mean[i, a] if moving[i] < 0.5 else mean[i, a]
            for b in range(4):
                cloud[i, a, b] = P[i, a, b] + moving[i] * (cloud[i, a, b] - P[i, a, b])
                relative[i, a, b] = P[i, a, b] = P[i, a, b] if moving[i] < 0.5 else cloud[i, a, b]
        xx, xy, yy = fix[i, 0, 0], fix[i, 0, 1], fix[i, 1, 1]
        least_m2 = (xx + yy) / 2.0 - math.hypot((xx - yy) / 2.0, xy)
        known_m2 = min(gps_m2, (1.0 - MIN_OWN_SHARE) * least_m2)
        for a in range(2):
            relative[i, a, a] += gps_m2 * (1.0 - bias_share[i] ** 2) - known_m2
            P[i, a, a] += gps_m2 * (1.0 - BIAS_SHARE)
            cloud[i, a, a] += gps_m2 * (1.0 - BIAS_SHARE)
    return relative
