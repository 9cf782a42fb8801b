"""The posterior of a scene as an energy, E = -log(likelihood · prior), measured from the empty scene's.

A live pixel counts y photons with mean μ = psf * render(scene), and adds y log μ - μ, as in Snyder's model
of a CCD. A full one adds log P(Y ≥ full), by the normal approximation. A range pixel is Gaussian about the
surface, or now and then anywhere, and its log-likelihood is simply added. Objects are a Poisson process on
the chip's ground, and are loath to share a footprint.
"""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_perception.recognition.chip import Chip
from uav_perception.recognition.rendering import (
    COLUMNS,
    HEADING,
    LENGTH,
    SHAPE,
    Box,
    X,
    Y,
    box_of,
    paint,
    project,
    scales,
)
from uav_perception.recognition.shapes import Library

EXPECTED_OBJECTS = 1.5
UNKNOWNS = COLUMNS - 1
OVERLAP_SIGMA_M = 0.1
DARKEST = 0.02  # of the ground's brightness
WILD_RANGES = 1e-4  # the density of a wild return, over that of a perfect one
STEP_PX = 0.02  # of finite differences


@kernel
def expected(chip: Chip, library: Library, scene: Array, box: Box) -> Array:
    """Mean photons in a box (1 or 2, rows, columns) and, with a range image, depths."""
    reach, sensor, blur = len(chip.blur) // 2, chip.sensor, chip.blur
    rows, columns = box[3] - box[1], box[2] - box[0]
    wide = box[0] - reach, box[1] - reach, box[2] + reach, box[3] + reach
    layers = np.zeros((1 + (chip.depth_m.size > 0), rows + 2 * reach, columns + 2 * reach))
    for y in range(layers.shape[1] * (len(layers) - 1)):
        for x in range(layers.shape[2]):
            layers[1, y, x] = _ground_near(chip.ground_near, wide[0] + x, wide[1] + y)
    paint(library, chip.matrix, chip.camera_m, scene, wide, layers)
    result, line = np.zeros((len(layers), rows, columns)), np.empty(layers.shape[2])
    for y in range(rows):
        line[:] = 0.0
        for k in range(len(blur)):
            weight, source = blur[k], layers[0, y + k]
            for x in range(len(line)):
                line[x] += weight * source[x]
        out = result[0, y]
        for k in range(len(blur)):
            weight, source = blur[k], line[k:]
            for x in range(columns):
                out[x] += weight * source[x]
        for x in range(columns):
            out[x] = max(sensor.ground + sensor.contrast * out[x], DARKEST * sensor.ground)
        for x in range(columns * (len(layers) - 1)):
            result[1, y, x] = 1 / layers[1, y + reach, x + reach]
    return result


@inlined
def _ground_near(plane: Array, x: int, y: int) -> float:
    return plane[0] * (x + 0.5) + plane[1] * (y + 0.5) + plane[2]


@inlined
def whole(chip: Chip) -> Box:
    return 0, 0, chip.photons.shape[1], chip.photons.shape[0]


@kernel
def log_full(mean: float, full: float) -> float:
    short = (full - 0.5 - mean) / math.sqrt(2 * mean)
    return math.log(math.erfc(short) / 2) if short < 20 else -short * short - math.log(3.545 * short)


@inlined
def _doubt(lenience: float, count: float, mean: float) -> float:
    return 1 + lenience * (count - mean) ** 2 / (2 * mean)


@inlined
def _range_fit(error_m: float, sigma_m: float) -> float:
    return math.exp(-0.5 * (error_m / sigma_m) ** 2)


@kernel
def log_likelihood(chip: Chip, library: Library, scene: Array) -> float:
    if not len(scene):
        return 0.0
    left, top, right, bottom = chip.photons.shape[1], chip.photons.shape[0], 0, 0
    for row in scene:
        box = box_of(library, chip.matrix, row, len(chip.blur) // 2, whole(chip))
        left, top, right, bottom = (
            min(left, box[0]),
            min(top, box[1]),
            max(right, box[2]),
            max(bottom, box[3]),
        )
    image, sensor, total = expected(chip, library, scene, (left, top, right, bottom)), chip.sensor, 0.0
    photons, depths_m = chip.photons, chip.depth_m
    for y in range(top, bottom):
        for x in range(left, right):
            mean, count = image[0, y - top, x - left], photons[y, x]
            if mean != sensor.ground and count < sensor.full and chip.lenience > 0:
                bare = _doubt(chip.lenience, count, sensor.ground)
                total += math.log(bare / _doubt(chip.lenience, count, mean)) / chip.lenience
            elif mean != sensor.ground and count < sensor.full:
                total += count * math.log(mean / sensor.ground) - mean + sensor.ground
            elif mean != sensor.ground and count >= sensor.full:
                total += log_full(mean, sensor.full) - log_full(sensor.ground, sensor.full)
            if len(image) > 1 and not math.isnan(depths_m[y, x]):
                bare_m, depth_m = 1 / _ground_near(chip.ground_near, x, y), image[1, y - top, x - left]
                if abs(depth_m - bare_m) > 1e-9:
                    fit = _range_fit(depths_m[y, x] - depth_m, sensor.range_sigma_m)
                    bare = _range_fit(depths_m[y, x] - bare_m, sensor.range_sigma_m)
                    total += math.log((fit + WILD_RANGES) / (bare + WILD_RANGES))
    return total


@kernel
def overlap_m(library: Library, one: Array, other: Array) -> float:
    """How far two footprints must move to be apart."""
    least = np.inf
    for a, b in ((one, other), (other, one)):
        (long_a, wide_a), (long_b, wide_b) = scales(library, a), scales(library, b)
        half_a, half_b = library.half_m[int(a[SHAPE])], library.half_m[int(b[SHAPE])]
        cos, sin = abs(math.cos(a[HEADING] - b[HEADING])), abs(math.sin(a[HEADING] - b[HEADING]))
        apart = complex(b[X] - a[X], b[Y] - a[Y]) * complex(math.cos(a[HEADING]), -math.sin(a[HEADING]))
        x, y = half_b[0] * long_b, half_b[1] * wide_b
        along = half_a[0] * long_a + cos * x + sin * y - abs(apart.real)
        least = min(least, along, half_a[1] * wide_a + sin * x + cos * y - abs(apart.imag))
    return max(least, 0.0)


@kernel
def log_prior(chip: Chip, library: Library, row: Array) -> float:
    """The density of one object's shape, pose, size and heat."""
    u, v, _ = project(chip.matrix, row[X], row[Y], 0.0)
    if not (0 <= u <= chip.photons.shape[1] and 0 <= v <= chip.photons.shape[0]):
        return -np.inf
    normal = 0.0
    for column in range(LENGTH, COLUMNS):
        normal += row[column] ** 2 + math.log(math.tau)
    return math.log(library.share[int(row[SHAPE])] / (chip.area_m2 * math.tau)) - normal / 2


@kernel
def energy(chip: Chip, library: Library, scene: Array) -> float:
    total = 0.0
    for i in range(len(scene)):
        total -= math.log(EXPECTED_OBJECTS) + log_prior(chip, library, scene[i])
        for j in range(i):
            total += (overlap_m(library, scene[i], scene[j]) / OVERLAP_SIGMA_M) ** 2 / 2
    return total - log_likelihood(chip, library, scene) if total < np.inf else np.inf


@kernel
def _crowding(library: Library, scene: Array, row: Array, index: int) -> float:
    total = 0.0
    for other in range(len(scene)):
        total += (other != index) * overlap_m(library, row, scene[other]) ** 2
    return math.sqrt(total) / OVERLAP_SIGMA_M


@kernel
def slope(chip: Chip, library: Library, scene: Array, index: int) -> tuple[Array, Array]:
    """The energy's gradient in one object's unknowns, and their Fisher information with the prior's."""
    box = box_of(library, chip.matrix, scene[index], len(chip.blur) // 2 + 1, whole(chip))
    near, at = np.empty_like(scene), 0
    for other in range(len(scene)):
        common = box_of(library, chip.matrix, scene[other], len(chip.blur) // 2, box)
        if other != index and common[0] < common[2] and common[1] < common[3]:
            near[at], at = scene[other], at + 1
    near[at] = scene[index]
    near, row, sensor = near[: at + 1], near[at], chip.sensor
    image = expected(chip, library, near, box)
    pull, weight = np.zeros(image.shape), np.zeros(image.shape)
    for y in range(image.shape[1]):
        for x in range(image.shape[2]):
            mean, count = image[0, y, x], chip.photons[box[1] + y, box[0] + x]
            if count < sensor.full or (count >= sensor.full and mean < sensor.full):
                weight[0, y, x] = 1 / (mean * _doubt(chip.lenience, count, mean))
                pull[0, y, x] = weight[0, y, x] * (mean - count)
            error_m = image[1, y, x] - chip.depth_m[box[1] + y, box[0] + x] if len(image) > 1 else np.nan
            if not math.isnan(error_m):
                fit = _range_fit(error_m, sensor.range_sigma_m)
                weight[1, y, x] = fit / (fit + WILD_RANGES) / sensor.range_sigma_m**2
                pull[1, y, x] = weight[1, y, x] * error_m

    shape, crowding = int(row[SHAPE]), _crowding(library, scene, row, index)
    step_m = STEP_PX * abs(chip.matrix[2, 3]) / math.hypot(chip.matrix[0, 0], chip.matrix[0, 1] + 1e-9)
    changes = np.empty((UNKNOWNS, image.size + 1))
    for k in range(UNKNOWNS):
        step, before = min(step_m, 0.02) if X + k <= Y else 0.002 if X + k == HEADING else 0.02, row[X + k]
        row[X + k] = before + step
        moved, still, change = expected(chip, library, near, box).ravel(), image.ravel(), changes[k]
        for i in range(len(moved)):
            change[i] = (moved[i] - still[i]) / step
        change[-1] = (_crowding(library, scene, row, index) - crowding) / step
        row[X + k] = before
    gradient = changes @ np.append(pull.ravel(), crowding)
    information = (changes * np.append(weight.ravel(), 1.0)) @ changes.T
    for k in range(UNKNOWNS):
        gradient[k] += row[X + k] * (X + k >= LENGTH)
        # Place and heading have no prior curvature, but a step must stay finite when the image says nothing.
        information[k, k] += (
            1.0 if X + k >= LENGTH else 2.0 if X + k == HEADING else 1 / library.half_m[shape, 0] ** 2
        )
    return gradient, information


@kernel
def settle(chip: Chip, library: Library, scene: Array, index: int, steps: int) -> tuple[float, Array]:
    """Moves one object downhill, by damped Fisher scoring. Gives the energy, and the object's information."""
    level, information = energy(chip, library, scene), np.eye(UNKNOWNS)
    for _ in range(steps):
        gradient, information = slope(chip, library, scene, index)
        start, move, gain = scene[index].copy(), np.linalg.solve(information, -gradient), 0.0
        move /= max(np.abs(move[LENGTH - X :]).max() / 3, abs(move[HEADING - X]) / 0.5, 1.0)
        for share in (1.0, 0.3):
            scene[index, X:] = start[X:] + share * move
            tried = energy(chip, library, scene)
            if tried < level:
                level, gain = tried, level - tried
                break
        if gain == 0:
            scene[index] = start
        if gain < 0.3:
            break
    return level, information
