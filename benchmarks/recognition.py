"""Jump-diffusion on scenes of one to five objects that partly hide each other.

Usage: python benchmarks/recognition.py [SCENES [FIRST_SEED [HIT_UAV_FOLDER]]]
"""

import math
import sys
import time

import numpy as np
from scipy.optimize import linear_sum_assignment

from uav_core.frames import camera_rotation
from uav_perception.recognition.chip import Sensor, make_chip
from uav_perception.recognition.energy import log_prior, overlap_m, slope
from uav_perception.recognition.rendering import COLUMNS, HEADING, SHAPE, X, Y
from uav_perception.recognition.scenes import mean_images, recognise
from uav_perception.recognition.shapes import CLUTTER, SHAPES, library_of

SIDE_PX, RANGE_M, PX_PER_M = 96, 120.0, 5.0
SENSOR = Sensor(ground=400.0, contrast=160.0, blur_px=0.7, full=640.0)
DEAD_SHARE, MOST_HIDDEN = 0.01, 0.5
LIBRARY = library_of()


def blank_chip(rng, side_px=SIDE_PX):
    tilt_rad = math.radians(rng.uniform(30, 60))
    rotation = camera_rotation(0.0, tilt_rad, rng.uniform(0, math.tau))
    photons = np.zeros((side_px, side_px))
    return make_chip(photons, -RANGE_M * rotation[:, 2], rotation, PX_PER_M * RANGE_M, SENSOR), rotation


def hidden_shares(chip, scene):
    """Of each object's picture, the share that others cover."""
    warmer = np.zeros(COLUMNS)
    warmer[-3] = 1.0
    shares = []
    for index, row in enumerate(scene):
        changed = scene.copy()
        changed[index] += warmer
        among = np.abs(mean_images(chip, changed) - mean_images(chip, scene)).sum()
        alone = np.abs(mean_images(chip, (row + warmer)[None]) - mean_images(chip, row[None])).sum()
        shares.append(1 - among / alone)
    return np.array(shares)


def random_scene(chip, count, rng):
    """Of two or more objects, one is at least a tenth hidden, and none over a half."""
    share = LIBRARY.share * [shape.label != CLUTTER for shape in SHAPES]
    while True:
        scene = rng.standard_normal((count, COLUMNS))
        scene[:, SHAPE] = rng.choice(len(share), count, p=share / share.sum())
        scene[:, X : Y + 1] = rng.uniform(-1, 1, (count, 2)) * (1.5 + count)
        scene[:, HEADING] = rng.uniform(0, math.tau, count)
        apart = not any(overlap_m(LIBRARY, a, b) for i, a in enumerate(scene) for b in scene[:i])
        if apart and all(log_prior(chip, LIBRARY, row) > -np.inf for row in scene):
            most = hidden_shares(chip, scene).max()
            if count == 1 or 0.1 <= most <= MOST_HIDDEN:
                return scene


def exposed(chip, mean, rng):
    photons = np.minimum(rng.poisson(mean), SENSOR.full).astype(float)
    photons[rng.random(photons.shape) < DEAD_SHARE] = np.nan
    return chip._replace(photons=photons)


def compare(chip, scene, found):
    """Whether count and types are right, and each matched object's errors in Cramér-Rao sigmas."""
    kept = [i for i, label in enumerate(found.labels) if label != CLUTTER]
    apart_m = np.linalg.norm(scene[:, None, X : Y + 1] - found.scene[kept][:, X : Y + 1], axis=2)
    errors, right = [], 0
    for i, j in zip(*linear_sum_assignment(apart_m), strict=True):
        if found.labels[kept[j]] == SHAPES[int(scene[i, SHAPE])].label and apart_m[i, j] < 1.5:
            error = found.scene[kept[j], X : HEADING + 1] - scene[i, X : HEADING + 1]
            error[2] = math.remainder(error[2], math.pi)
            errors.append(error / np.sqrt(np.diag(np.linalg.inv(slope(chip, LIBRARY, scene, i)[1]))[:3]))
            right += 1
    return right == len(scene) == len(kept), errors


def main(scenes=40, first_seed=1000):
    print("| Objects | Count and types right | Place error / bound | Heading error / bound | CPU ms |")
    print("|---|---|---|---|---|")
    for count in range(1, 6):
        rights, errors, times_s = [], [], []
        for seed in range(first_seed, first_seed + scenes):
            rng = np.random.default_rng([seed, count])
            chip, _ = blank_chip(rng)
            scene = random_scene(chip, count, rng)
            chip = exposed(chip, mean_images(chip, scene)[0], rng)
            began_s = time.process_time()
            found = recognise(chip, rng)
            times_s.append(time.process_time() - began_s)
            right, more = compare(chip, scene, found)
            rights.append(right)
            errors += more
        squares = np.square(errors)
        print(
            f"| {count} | {np.mean(rights):.0%} | {squares[:, :2].mean() ** 0.5:.2f} | "
            f"{squares[:, 2].mean() ** 0.5:.2f} | {1e3 * np.median(times_s):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
