"""Every sender's GPS bias, by least squares over the objects that senders share.

Track i of sender s is  z = x + ρ b_s + e,  with e ~ N(0, W⁻¹) and b_s ~ N(0, σ² I). Eliminating each object's
x leaves one linear system in the biases. Tracks show only differences between biases, so what the senders
have in common stays unknown.
"""

import numpy as np

from mot_tracker.arrays import Floats, Ints
from mot_tracker.fusion.pairing import BIAS_SHARE, POSITION, part
from mot_tracker.gaussian import add, apply, diagonal, inverse, product, scale, shift
from uav_core.kernels import kernel


def solve_biases(sender: Ints, group: Ints, tracks: Floats, bias_variance: float) -> Floats:
    """The bias (n, 2) in each of `tracks`, a table as in `pairing`. Senders and groups count from 0."""
    information, pull = _normal_equations(sender, group, tracks, bias_variance)
    if not pull.any():
        return np.zeros((len(tracks), 2))
    return np.linalg.solve(information, pull).reshape(-1, 2)[sender] * tracks[:, BIAS_SHARE, None]


@kernel
def _normal_equations(sender: Ints, group: Ints, tracks: Floats, variance: float) -> tuple[Floats, Floats]:
    """Both sides times σ², so that no bias at all needs no special case."""
    n, size = len(tracks), 0
    head, following = np.full(n, -1), np.full(n, -1)  # each group is a linked list
    for i in range(n):
        following[i], head[group[i]], size = head[group[i]], i, max(size, 2 * sender[i] + 2)
    information, pull = np.zeros((size, size)), np.zeros(size)
    for k in range(size):
        information[k, k] = 1.0
    members, weights = np.empty(n, np.int64), [diagonal(0.0)] * n
    for i in head:
        if i < 0 or following[i] < 0:
            continue
        count, total, weighted = 0, diagonal(0.0), (0.0, 0.0)
        while i >= 0:
            z, P = part(tracks, i, POSITION)
            total, weighted = add(total, inverse(P)), shift(weighted, 1.0, apply(inverse(P), z))
            members[count], weights[count] = i, scale(tracks[i, BIAS_SHARE], inverse(P))
            count, i = count + 1, following[i]
        spread = inverse(total)
        for a in range(count):
            i, W = members[a], scale(variance, weights[a])
            row, towards = 2 * sender[i], scale(-1.0, product(W, spread))
            x, y = apply(W, shift(part(tracks, i, POSITION)[0], -1.0, apply(spread, weighted)))
            pull[row], pull[row + 1] = pull[row] + x, pull[row + 1] + y
            for b in range(count):
                block = add(product(towards, weights[b]), scale(tracks[i, BIAS_SHARE] * (a == b), W))
                column = 2 * sender[members[b]]
                information[row, column] += block[0]
                information[row, column + 1] += block[1]
                information[row + 1, column] += block[2]
                information[row + 1, column + 1] += block[3]
    return information, pull
