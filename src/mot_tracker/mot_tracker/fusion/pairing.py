"""Lists the pairs of a sender's track and an object that could be one, with what each would gain."""

import math

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.fusion.registration import GAP_X, GAP_Y, PAIR_WIDTH, PEAK, SHARE, W_XX, W_XY, W_YY
from mot_tracker.gaussian import Block, Vector, add, diagonal, inverse, shift
from mot_tracker.grid import build_grid, find_in_box
from uav_core.kernels import inlined, kernel

# The columns of a table of estimates: five for position and five for velocity, as `part` reads them; then
# the log of the density of other objects thereabouts, and the share of the sender's bias.
POSITION, VELOCITY, LOG_DENSITY, BIAS_SHARE, WIDTH = 0, 5, 10, 11, 12
GATE = 24.0  # squared Mahalanobis distance
SPEED_SPREAD = 0.25  # of their speed: how far the velocities of neighbouring objects differ
MAX_PAIRS_PER_ESTIMATE = 200  # bounds the work when thousands of tracks lie in one spot


@inlined
def part(table: Floats, i: int, first: int) -> tuple[Vector, Block]:
    """A vector and a symmetric matrix."""
    matrix = table[i, first + 2], table[i, first + 3], table[i, first + 3], table[i, first + 4]
    return (table[i, first], table[i, first + 1]), matrix


@inlined
def put(table: Floats, i: int, first: int, vector: Vector, matrix: Block) -> None:
    table[i, first], table[i, first + 1] = vector
    table[i, first + 2], table[i, first + 3], _, table[i, first + 4] = matrix


@inlined
def reach_m(P: Block, offset_variance: float) -> float:
    """The gate of a pair lies within this distance of its wider member."""
    return math.sqrt(GATE * (2.0 * max(P[0], P[3]) + offset_variance))


@inlined
def _peak(table: Floats, track: int, other: int, S: Block) -> float:
    """The log likelihood ratio if positions agreed exactly. Student's t forgives a sudden turn or start."""
    (u, U), (v, V) = part(table, track, VELOCITY), part(table, other, VELOCITY)
    veering = 1.0 + gauss.mahalanobis2(shift(u, -1.0, v), add(U, V)) / 4.0
    telling = 1.0 + SPEED_SPREAD**2 * abs(gauss.dot(u, v)) / math.sqrt(gauss.determinant(add(U, V)))
    log_density = max(table[track, LOG_DENSITY], table[other, LOG_DENSITY])
    return math.log(telling / (math.tau * math.sqrt(gauss.determinant(S)) * veering**3)) - log_density


@kernel
def find_pairs(table: Floats, tracks: int, offset_variance: float) -> tuple[Ints, Ints, Floats]:
    """Pair the first `tracks` estimates with the rest, laid out for `register`."""
    n, sharpness = len(table), 0.0
    reach, found = np.empty(n), np.empty(n + 1, np.int64)
    for i in range(n):
        reach[i] = reach_m(part(table, i, POSITION)[1], offset_variance)
        sharpness += 1.0 / reach[i]
    grid, start = build_grid(table, n / sharpness), np.zeros(tracks + 2, np.int64)
    listed: list[tuple[int, int, float]] = []
    for i in range(n):
        (x, y), P = part(table, i, POSITION)
        if math.log(math.tau * math.sqrt(gauss.determinant(P))) + table[i, LOG_DENSITY] > 0.0:
            continue  # spread so thin that anything in it is likelier to be another object
        box, enough = (x - reach[i], x + reach[i], y - reach[i], y + reach[i]), len(listed)
        enough += MAX_PAIRS_PER_ESTIMATE
        for candidate in range(find_in_box(grid, table, box, found)):
            j = found[candidate]
            if (i < tracks) == (j < tracks) or reach[j] > reach[i] or (reach[j] == reach[i] and j > i):
                continue
            there, Q = part(table, j, POSITION)
            S, track, other = add(P, Q), min(i, j), max(i, j)
            if gauss.mahalanobis2(shift(there, -1.0, (x, y)), add(S, diagonal(offset_variance))) < GATE:
                peak = _peak(table, track, other, S)
                if peak > 0.0:
                    listed.append((track, other, peak))
                    start[track + 2] += 1
                    if len(listed) == enough:
                        break
    for track in range(tracks):
        start[track + 2] += start[track + 1]
    column, pairs = np.empty(len(listed), np.int64), np.empty((len(listed), PAIR_WIDTH))
    for track, other, peak in listed:
        k = start[track + 1]
        start[track + 1] += 1
        (here, P), (there, Q) = part(table, track, POSITION), part(table, other, POSITION)
        pairs[k, GAP_X], pairs[k, GAP_Y] = shift(here, -1.0, there)
        pairs[k, W_XX], pairs[k, W_XY], _, pairs[k, W_YY] = inverse(add(P, Q))
        column[k], pairs[k, SHARE], pairs[k, PEAK] = other - tracks, table[track, BIAS_SHARE], peak
    return start[:-1], column, pairs
