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


@inlined
def _gate_box(rows: Floats, first: int, stop: int, noise_xx: float, noise_yy: float) -> Box:
    west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
    for c in range(first, stop):
        g = gauss.load(rows, c)
        x, y = g.position
        dx, dy = math.sqrt(GATE * (g.pp[0] + noise_xx)), math.sqrt(GATE * (g.pp[3] + noise_yy))
        west = min(west, x - dx)
        east = max(east, x + dx)
        south = min(south, y - dy)
        north = max(north, y + dy)
    return west, east, south, north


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
    noise_xx = noise_yy = sharpness = 0.0
    for j in range(m):
        noise_xx, noise_yy = max(noise_xx, table[j, detections.XX]), max(noise_yy, table[j, detections.YY])
    for i in range(n):
        sharpness += 1.0 / math.sqrt(gauss.load(rows, start[i]).pp[0] + noise_xx)
    # Cells as wide as the harmonic mean gate, which a few very wide gates do not move.
    grid = build_grid(table, 2.0 * math.sqrt(GATE) * n / sharpness)
    found, count = np.empty(m + 1, np.int64), 0
    for i in range(n):
        box = _gate_box(rows, start[i], start[i + 1], noise_xx, noise_yy)
        for candidate in range(find_in_box(grid, table, box, found)):
            j, fit = found[candidate], 0.0
            for c in range(start[i], start[i + 1]):
                fit += weight[c] * component.likelihood(rows, c, table, j, GATE)
            fit *= table[j, detections.DETECTION_PROBABILITY] / detections.unexplained_density(table, j)
            if fit <= 0.1 * least_existence[i]:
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
