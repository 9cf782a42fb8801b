"""Which detections each track could have made, and how well they fit it."""

import math

import numpy as np

from mot_tracker import component, detections
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.grid import Box, build_grid, find_in_box
from mot_tracker.mixture import Mixtures
from uav_core.kernels import inlined, kernel

Pairs = tuple[Ints, Ints]  # where each track's pairs start (n + 1,), and each pair's detection
GATE = 20.0  # squared Mahalanobis distance; a true detection falls outside once in 22,000
MAX_PAIRS = 24  # per track, the likeliest; bounds memory when detections pile up
_WIDE = 4.0  # times the noise's variance


@inlined
def _gate_box(tracks: Mixtures, i: int, noise_xx: float, noise_yy: float, least_density: float) -> Box:
    """Outside it, track i's density is below `least_density` or beyond the gate.

    So a wide component of little weight, as a long run of misses leaves, need not be searched to its edge.
    """
    start, weight, rows = tracks
    west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
    for c in range(start[i], start[i + 1]):
        g, reach = gauss.load(rows, c), GATE
        if least_density > 0.0 and g.pp[0] > _WIDE * noise_xx:
            peak = weight[c] / (2.0 * math.pi * math.sqrt(gauss.determinant(g.pp)))
            excess = peak * (start[i + 1] - start[i]) / least_density
            if excess < 1.0:
                continue
            reach = 2.0 * math.log(excess) if excess < math.exp(GATE / 2.0) else GATE
        x, y = g.position
        dx, dy = math.sqrt(reach * (g.pp[0] + noise_xx)), math.sqrt(reach * (g.pp[3] + noise_yy))
        west = min(west, x - dx)
        east = max(east, x + dx)
        south = min(south, y - dy)
        north = max(north, y + dy)
    return west, east, south, north


@inlined
def _worth(table: Floats, j: int) -> float:
    return table[j, detections.DETECTION_PROBABILITY] / detections.unexplained_density(table, j)


@kernel
def gate(tracks: Mixtures, table: Floats, least_existence: Floats) -> tuple[Pairs, Floats]:
    """Pair tracks with detections, and give each pair's ratio pD Σ w N(z; x, P + R) / (clutter + birth).

    A pair is left out if its ratio is too small to matter beside the track's least existence.
    """
    start, weight, rows = tracks
    n, m = len(start) - 1, len(table)
    pair_start = np.zeros(n + 1, np.int64)
    room = n * min(m, MAX_PAIRS)
    detection, ratio = np.empty(room, np.int64), np.empty(room)
    if room == 0:
        return (pair_start, detection), ratio
    noise_xx = noise_yy = sharpness = most_worth = 0.0
    for j in range(m):
        noise_xx, noise_yy = max(noise_xx, table[j, detections.XX]), max(noise_yy, table[j, detections.YY])
        most_worth = max(most_worth, _worth(table, j))
    if table.shape[1] > detections.PLAIN:  # classes and polar sensors scale the density too
        most_worth = math.inf
    for i in range(n):
        sharpness += 1.0 / math.sqrt(gauss.load(rows, start[i]).pp[0] + noise_xx)
    # Cells as wide as the harmonic mean gate, which a few very wide gates do not move.
    grid = build_grid(table, 2.0 * math.sqrt(GATE) * n / sharpness)
    found, count = np.empty(m + 1, np.int64), 0
    for i in range(n):
        least_fit = 0.1 * least_existence[i]
        box = _gate_box(tracks, i, noise_xx, noise_yy, least_fit / most_worth)
        for candidate in range(find_in_box(grid, table, box, found) if box[0] <= box[1] else 0):
            j, fit = found[candidate], 0.0
            for c in range(start[i], start[i + 1]):
                fit += weight[c] * component.likelihood(rows, c, table, j, GATE)
            fit *= _worth(table, j)
            if fit <= least_fit:
                continue
            if count - pair_start[i] < MAX_PAIRS:
                detection[count], ratio[count] = j, fit
                count += 1
                continue
            worst = pair_start[i]
            for pair in range(worst + 1, count):
                if ratio[pair] < ratio[worst]:
                    worst = pair
            if fit > ratio[worst]:
                detection[worst], ratio[worst] = j, fit
        pair_start[i + 1] = count
    return (pair_start, detection[:count]), ratio[:count]


def owners(pairs: Pairs) -> Ints:
    """The track of each pair."""
    return np.repeat(np.arange(len(pairs[0]) - 1), pairs[0][1:] - pairs[0][:-1])
