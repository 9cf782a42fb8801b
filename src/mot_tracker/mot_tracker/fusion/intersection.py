"""Covariance intersection: merges estimates whose errors are correlated in an unknown way."""

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.gaussian import Gaussian, add, apply, diagonal, inverse, product, scale, shift, transpose
from uav_core.kernels import inlined, kernel

JITTER = 1e-9  # variance added before inverting, since a standing object's velocity may have none


@inlined
def _invert(g: Gaussian) -> Gaussian:
    """(x, P) to (P⁻¹ x, P⁻¹), which is its own inverse."""
    pp_inverse = inverse(g.pp)
    gain = product(pp_inverse, g.pv)
    vv = inverse(add(g.vv, scale(-1.0, product(transpose(g.pv), gain))))
    pv = scale(-1.0, product(gain, vv))
    pp = add(pp_inverse, scale(-1.0, product(pv, transpose(gain))))
    return Gaussian(
        shift(apply(pp, g.position), 1.0, apply(pv, g.velocity)),
        shift(apply(transpose(pv), g.position), 1.0, apply(vv, g.velocity)),
        pp,
        pv,
        vv,
    )


@kernel
def intersect(
    group: Ints, oldest: Ints, existence: Floats, mean: Floats, P: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each group's largest existence, mean and covariance. `oldest` names one member of each.

    P⁻¹ = Σ w P_i⁻¹ with Σ w = 1 (Julier & Uhlmann, ACC 1997). The weights go as 1 / det of the position
    covariance: a tight track dominates, equals are averaged, and the result does not jump between senders
    as the optimal weights would.
    """
    count = len(oldest)
    largest, total, members = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    information, term = np.zeros((count, gauss.WIDTH)), np.empty((1, gauss.WIDTH))
    for i, row in enumerate(group):
        g = gauss.from_moments(mean, P, i)
        pp, vv = add(g.pp, diagonal(JITTER)), add(g.vv, diagonal(JITTER))
        offset = shift(g.position, -1.0, (mean[oldest[row], 0], mean[oldest[row], 1]))
        gauss.store(term, 0, _invert(Gaussian(offset, g.velocity, pp, g.pv, vv)))
        w = 1.0 / gauss.determinant(pp)
        total[row] += w
        for column in range(gauss.WIDTH):
            information[row, column] += w / total[row] * (term[0, column] - information[row, column])
        largest[row], members[row] = max(largest[row], existence[i]), members[row] + 1
    fused_mean, fused_P = np.empty((count, 4)), np.empty((count, 4, 4))
    for row, i in enumerate(oldest):
        g = gauss.from_moments(mean, P, i)
        if members[row] > 1:
            f = _invert(gauss.load(information, row))
            g = Gaussian(shift(g.position, 1.0, f.position), f.velocity, f.pp, f.pv, f.vv)
        gauss.to_moments(fused_mean, fused_P, row, g)
    return largest, fused_mean, fused_P
