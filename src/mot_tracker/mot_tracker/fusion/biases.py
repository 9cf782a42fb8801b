"""Every sender's GPS bias, by least squares over the objects that senders share.

Track i of sender s is  z = x + ρ b_s + e,  with e ~ N(0, W⁻¹) and b_s ~ N(0, σ² I). Eliminating each object's
x leaves one linear system in the biases. Conjugate gradients solve it without forming it, since in a large
fleet most senders share nothing. Tracks show only differences between biases, so what the senders have in
common stays unknown.
"""

import numpy as np

from mot_tracker.arrays import Floats, Ints
from mot_tracker.fusion.pairing import BIAS_SHARE, POSITION, part
from mot_tracker.gaussian import Block, add, apply, inverse
from uav_core.columns import Array
from uav_core.kernels import inlined, kernel

TOLERANCE_M = 1e-9
MOST_STEPS_PER_SENDER = 20  # two would do, but for rounding


@kernel
def solve_biases(sender: Ints, group: Ints, tracks: Floats, bias_variance: float) -> Floats:
    """The bias (n, 2) in each of `tracks`, a table as in `pairing`. Senders and groups count from 0.

    Here a place or a bias is east + i north.
    """
    n, senders = len(tracks), sender[-1] + 1 if len(sender) else 0
    offsets, weights, spreads = np.empty(n, np.complex128), np.empty((n, 4)), np.zeros((n, 4))
    members, gains = np.zeros(n), np.empty(n)
    for i in range(n):
        (x, y), P = part(tracks, i, POSITION)
        offsets[i], W, c = complex(x, y), inverse(P), group[i]
        _put(weights, i, W)
        _put(spreads, c, add(_block(spreads, c), W))
        members[c] += 1
    stiffness = np.ones(senders)  # about the system's diagonal, by which it is scaled
    for i in range(n):
        _put(spreads, i, inverse(_block(spreads, i)))
        gains[i] = bias_variance * tracks[i, BIAS_SHARE] * (members[group[i]] > 1)
        stiffness[sender[i]] += gains[i] * tracks[i, BIAS_SHARE] * weights[i, 0]
    left = _pulls(offsets, sender, group, weights, spreads, gains, senders)
    bias, way, before = np.zeros(senders, np.complex128), np.zeros(senders, np.complex128), 1.0
    for _ in range(MOST_STEPS_PER_SENDER * senders):
        size = curvature = 0.0
        for s in range(senders):
            size += _dot(left[s], left[s]) / stiffness[s]
        if size < TOLERANCE_M**2:
            break
        for s in range(senders):
            way[s] = left[s] / stiffness[s] + size / before * way[s]
        for i in range(n):
            offsets[i] = tracks[i, BIAS_SHARE] * way[sender[i]]
        response, before = _pulls(offsets, sender, group, weights, spreads, gains, senders), size
        for s in range(senders):
            response[s] += way[s]
            curvature += _dot(way[s], response[s])
        for s in range(senders):
            bias[s] += size / curvature * way[s]
            left[s] -= size / curvature * response[s]
    result = np.empty((n, 2))
    for i in range(n):
        share = tracks[i, BIAS_SHARE] * bias[sender[i]]
        result[i, 0], result[i, 1] = share.real, share.imag
    return result


@kernel
def _pulls(
    offsets: Array, sender: Ints, group: Ints, weights: Floats, spreads: Floats, gains: Floats, senders: int
) -> Array:
    """On each sender's bias, of how far its tracks' `offsets` are from their objects' weighted means."""
    sums, pulls = np.zeros(len(offsets), np.complex128), np.zeros(senders, np.complex128)
    for i, offset in enumerate(offsets):
        sums[group[i]] += _times(weights, i, offset)
    for i, offset in enumerate(offsets):
        pulls[sender[i]] += gains[i] * _times(weights, i, offset - _times(spreads, group[i], sums[group[i]]))
    return pulls


@inlined
def _block(table: Floats, row: int) -> Block:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@inlined
def _put(table: Floats, row: int, block: Block) -> None:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3] = block


@inlined
def _times(table: Floats, row: int, vector: complex) -> complex:
    x, y = apply(_block(table, row), (vector.real, vector.imag))
    return complex(x, y)


@inlined
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
