"""Matches one sender's tracks to objects, when an unknown offset moves all of them together.

Under an offset d, a pair gains  peak - ½ (ν - ρ d)ᵀ W (ν - ρ d)  in log likelihood, for its gap ν, its
information W and the track's share ρ of the offset. With d ~ N(0, v I), a set of pairs has a likelihood in
closed form. In traffic it has a local maximum for each shift by a lane or a car, so pairs first vote for
offsets. From each favourite, optimal assignment and the estimate of d alternate, and the likeliest end wins.
"""

import math

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.fusion.assignment import assign
from mot_tracker.gaussian import Block, Vector, add, apply, diagonal, dot, inverse, scale, shift
from uav_core.kernels import inlined, kernel

# The columns of a table of pairs.
GAP_X, GAP_Y, W_XX, W_XY, W_YY, SHARE, PEAK, PAIR_WIDTH = range(8)
BALLOT_CELLS, BALLOT_SIGMAS = 24, 4.5  # the vote's grid: cells on a side, and its reach each way
FAVOURITES = 8
MAX_ROUNDS = 6


@inlined
def _pair(pairs: Floats, k: int) -> tuple[Vector, Block, float]:
    W = pairs[k, W_XX], pairs[k, W_XY], pairs[k, W_XY], pairs[k, W_YY]
    return (pairs[k, GAP_X], pairs[k, GAP_Y]), W, pairs[k, SHARE]


@kernel
def register(
    start: Ints, column: Ints, pairs: Floats, columns: int, variance: float
) -> tuple[Ints, float, float]:
    """Each row's pair or -1, laid out as for `assign`, and the offset east and north."""
    best, best_score, best_offset = np.full(len(start) - 1, -1), 0.0, (0.0, 0.0)
    gain, favourites = np.empty(len(pairs)), _vote(pairs, variance)
    for favourite in range(len(favourites)):
        offset, score = (favourites[favourite, 0], favourites[favourite, 1]), -math.inf
        for _ in range(MAX_ROUNDS):
            for k in range(len(pairs)):
                gap, W, share = _pair(pairs, k)
                left = shift(gap, -share, offset)
                gain[k] = pairs[k, PEAK] - 0.5 * dot(left, apply(W, left))
            chosen, before = assign(start, column, gain, columns), score
            score, offset = _weigh(pairs, chosen, variance)
            if score <= before or score == best_score:
                break
            if score > best_score:
                best, best_score, best_offset = chosen, score, offset
    return best, best_offset[0], best_offset[1]


@inlined
def _weigh(pairs: Floats, chosen: Ints, variance: float) -> tuple[float, Vector]:
    """The log likelihood ratio of these pairs against none, with the offset integrated out; and its mean."""
    information, pull, score = diagonal(1.0 / variance), (0.0, 0.0), 0.0
    for k in chosen:
        if k >= 0:
            gap, W, share = _pair(pairs, k)
            information, pull = add(information, scale(share**2, W)), shift(pull, share, apply(W, gap))
            score += pairs[k, PEAK] - 0.5 * dot(gap, apply(W, gap))
    offset = apply(inverse(information), pull)
    return score + 0.5 * (dot(offset, pull) - math.log(gauss.determinant(information) * variance**2)), offset


@kernel
def _vote(pairs: Floats, variance: float) -> Floats:
    """Offsets (k, 2) worth starting from: those of the cells with most support, and none at all."""
    cell_m = 2.0 * BALLOT_SIGMAS * math.sqrt(variance) / BALLOT_CELLS
    place, used = np.full(BALLOT_CELLS**2, -1), 0
    tally = np.zeros((min(len(pairs), BALLOT_CELLS**2), 3))  # votes, and their sums east and north
    for k in range(len(pairs)):
        gap, W, share = _pair(pairs, k)
        information = add(diagonal(1.0 / variance), scale(share**2, W))
        x, y = apply(inverse(information), apply(scale(share, W), gap))
        east, north = x / cell_m + BALLOT_CELLS / 2, y / cell_m + BALLOT_CELLS / 2
        if 0.0 <= east < BALLOT_CELLS and 0.0 <= north < BALLOT_CELLS:
            cell = int(east) * BALLOT_CELLS + int(north)
            if place[cell] < 0:
                place[cell], used = used, used + 1
            row, votes = place[cell], pairs[k, PEAK]
            tally[row, 0] += votes
            tally[row, 1] += votes * x
            tally[row, 2] += votes * y
    support = np.empty(used)
    for row in range(used):
        tally[row, 1] /= tally[row, 0]
        tally[row, 2] /= tally[row, 0]
        support[row] = tally[row, 0] - 0.5 * (tally[row, 1] ** 2 + tally[row, 2] ** 2) / variance
    favourites = np.zeros((min(used, FAVOURITES) + 1, 2))
    for rank in range(len(favourites) - 1):
        top = 0
        for row in range(used):
            if support[row] > support[top]:
                top = row
        favourites[rank, 0], favourites[rank, 1], support[top] = tally[top, 1], tally[top, 2], -math.inf
    return favourites
