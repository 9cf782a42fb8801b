"""What is kept about a box beside its track: its size, class and scores, and its latest detection.

A sighting is one row for a detection. A memory is one row for a track, and starts with its last sighting.
"""

import math

import numpy as np

from mot_tracker.arrays import Floats, Ints
from mot_tracker.boxes import rows
from uav_core.kernels import inlined, kernel

LEFT, TOP, RIGHT, BOTTOM, SOLID = range(5)
LOG_WIDTH, LOG_HEIGHT, KIND, EVIDENCE, SIGHTING = range(SOLID + 7, SOLID + 12)
MEAN_LOG_WIDTH, MEAN_LOG_HEIGHT, WIDTH_VARIANCE, HEIGHT_VARIANCE = range(SIGHTING, SIGHTING + 4)
MEAN_EVIDENCE, SIGHTINGS, LEADING_KIND, LEAD, NUMBER, MEMORY = range(SIGHTING + 4, SIGHTING + 10)

_WIDTH_NOISE, _HEIGHT_NOISE = 3.0, 0.67  # of the size's variance: limbs and turns change a width more
_SIZE_SPREAD = 0.25  # the product of the deviations of log width and log height among all objects
_MISFIT = 0.02  # weight of a detection of quite another size, as when an object is half hidden
_SUREST_EXISTENCE = 0.99
_REMEMBERED_SIGHTINGS = 30
_MIN_DEPTH_M = 1.0
_LATEST_SCORE_SHARE = 0.3  # of a track's evidence; the rest is its mean
_DETECTED_BOX_SHARE = 0.4  # of a shown box; the rest is the filtered one, which lags in a change


@kernel
def affinity(
    ids: Ints, j: Ints, known: Ints, memory: Floats, sightings: Floats, size_sigma: float, confusion: float
) -> Floats:
    """How much likelier each sighting j's size and class are for its track than for any object."""
    ratio, places = np.ones(len(ids)), np.searchsorted(known, ids)
    for pair, i in enumerate(places):
        if i < len(known) and known[i] == ids[pair] and memory[i, SIGHTINGS] > 0:
            S_w = memory[i, WIDTH_VARIANCE] + _WIDTH_NOISE * size_sigma**2
            S_h = memory[i, HEIGHT_VARIANCE] + _HEIGHT_NOISE * size_sigma**2
            w = sightings[j[pair], LOG_WIDTH] - memory[i, MEAN_LOG_WIDTH]
            h = sightings[j[pair], LOG_HEIGHT] - memory[i, MEAN_LOG_HEIGHT]
            fit = math.exp(-0.5 * (w * w / S_w + h * h / S_h)) / math.sqrt(S_w * S_h)
            ratio[pair] = _MISFIT + _SIZE_SPREAD * fit
            if sightings[j[pair], KIND] != memory[i, LEADING_KIND]:
                ratio[pair] *= confusion
    return ratio


@kernel
def remember(
    ids: Ints, detection: Ints, known: Ints, old: Floats, sightings: Floats, size_sigma: float, drift: float
) -> Floats:
    """The memories of tracks `ids`, from the `old` ones of tracks `known` and each one's detection."""
    memory, places = np.zeros((len(ids), MEMORY)), np.searchsorted(known, ids)
    for i, place in enumerate(places):
        row, j = memory[i], detection[i]
        if place < len(known) and known[place] == ids[i]:
            for column in range(MEMORY):
                row[column] = old[place, column]
        if j >= 0:
            for column in range(SIGHTING):
                row[column] = sightings[j, column]
            row[SIGHTINGS] = min(row[SIGHTINGS] + 1, _REMEMBERED_SIGHTINGS)
            row[MEAN_EVIDENCE] += (row[EVIDENCE] - row[MEAN_EVIDENCE]) / row[SIGHTINGS]
            for axis, noise in enumerate((_WIDTH_NOISE, _HEIGHT_NOISE)):
                P, R = row[WIDTH_VARIANCE + axis], noise * size_sigma**2
                gain = P / (P + R) if row[SIGHTINGS] > 1 else 1.0
                row[MEAN_LOG_WIDTH + axis] += gain * (row[LOG_WIDTH + axis] - row[MEAN_LOG_WIDTH + axis])
                row[WIDTH_VARIANCE + axis] = gain * R
            if row[LEAD] == 0:  # Boyer and Moore's majority vote
                row[LEADING_KIND] = row[KIND]
            row[LEAD] += 1 if row[LEADING_KIND] == row[KIND] else -1
        row[WIDTH_VARIANCE] += drift**2
        row[HEIGHT_VARIANCE] += drift**2
    return memory


@kernel
def show(
    memory: Floats,
    tracks: tuple[Ints, Floats, Floats, Floats],
    unit_px: float,
    extent: Floats,
    existence_weight: float,
    reach: float,
    numbered: int,
) -> tuple[Floats, int]:
    """The memories likelier right than wrong, each with its box, its chance as EVIDENCE, and a NUMBER.

    `tracks` holds detection, existence, mean and covariance. `unit_px` is 0 on the ground. `extent` is
    the image's, from left to right. `numbered` tracks have a number; the new count is returned too.
    """
    detection, existence, mean, covariance = tracks
    shown, count = np.empty_like(memory), 0
    owner = np.full(detection.max() + 1 if len(memory) else 0, -1)  # two tracks may both claim a detection
    for i, j in enumerate(detection):
        if j >= 0 and (owner[j] < 0 or existence[i] > existence[owner[j]]):
            owner[j] = i
    for i, j in enumerate(detection):
        row, seen = shown[count], j >= 0
        if seen and owner[j] != i:
            continue
        for column in range(MEMORY):
            row[column] = memory[i, column]
        r = min(max(existence[i], 1e-9), _SUREST_EXISTENCE)
        log_odds = row[MEAN_EVIDENCE] + _LATEST_SCORE_SHARE * (row[EVIDENCE] - row[MEAN_EVIDENCE])
        log_odds += existence_weight * math.log(r / (1.0 - r))
        chance = 1.0 / (1.0 + math.exp(-log_odds))
        if row[SIGHTINGS] == 0 or chance <= 0.5:
            continue
        area = math.exp(row[MEAN_LOG_WIDTH] + row[MEAN_LOG_HEIGHT])
        if unit_px:
            _place_in_image(
                row, mean[i, 0] * unit_px, mean[i, 1] * unit_px, _DETECTED_BOX_SHARE if seen else 0.0
            )
            area /= unit_px**2
        elif not seen:
            _move_on_ground(row, mean[i, 0], mean[i, 1])
        if not seen:
            within = 1.0 - math.exp(-(reach**2) * area / (covariance[i, 0, 0] + covariance[i, 1, 1]))
            in_view = extent[0] < row[LEFT] and row[RIGHT] < extent[1]
            chance *= r * within * in_view
        if chance > 0.5:
            if memory[i, NUMBER] == 0:
                memory[i, NUMBER] = numbered = numbered + 1
            row[EVIDENCE], row[NUMBER], count = chance, memory[i, NUMBER], count + 1
    return shown[:count], numbered


@inlined
def _place_in_image(row: Floats, x_px: float, y_px: float, detected_share: float) -> None:
    for axis, centre in enumerate((x_px, y_px)):
        half = math.exp(row[MEAN_LOG_WIDTH + axis]) / 2
        for edge, filtered in ((LEFT + axis, centre - half), (RIGHT + axis, centre + half)):
            row[edge] = filtered + detected_share * (row[edge] - filtered)


@inlined
def _move_on_ground(row: Floats, x_m: float, z_m: float) -> None:
    """Carry the last box to (x, z), through a pinhole whose focal length that box implies."""
    before_m, now_m = max(row[SOLID + rows.Z], _MIN_DEPTH_M), max(z_m, _MIN_DEPTH_M)
    focal_px = (row[BOTTOM] - row[TOP]) * before_m / row[SOLID + rows.HEIGHT]
    below_m = row[SOLID + rows.Y] - row[SOLID + rows.HEIGHT] / 2
    for axis, turn in enumerate(
        (x_m / now_m - row[SOLID + rows.X] / before_m, below_m / now_m - below_m / before_m)
    ):
        centre = (row[LEFT + axis] + row[RIGHT + axis]) / 2 + focal_px * turn
        half = (row[RIGHT + axis] - row[LEFT + axis]) / 2 * before_m / now_m
        row[LEFT + axis], row[RIGHT + axis] = centre - half, centre + half
    row[SOLID + rows.X], row[SOLID + rows.Z] = x_m, z_m
