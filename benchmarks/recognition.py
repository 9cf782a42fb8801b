"""Jump-diffusion on scenes of one to five objects that partly hide each other.

Usage: python benchmarks/recognition.py [SCENES [FIRST_SEED]]
       python benchmarks/recognition.py FOLDER    the aircraft's recogniser on HIT-UAV's labelled objects
"""

import math
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from covey_sim.painter import THERMAL_CONTRAST, Painter, Solid
from uav_core.camera import Optics
from uav_core.equipment import Camera
from uav_core.frames import camera_rotation
from uav_core.messages import Raster
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain
from uav_perception.recognition import frames
from uav_perception.recognition.chip import Sensor, make_chip
from uav_perception.recognition.energy import energy, log_prior, overlap_m, settle, slope
from uav_perception.recognition.rendering import COLUMNS, HEADING, SHAPE, X, Y
from uav_perception.recognition.scenes import mean_images, recognise
from uav_perception.recognition.shapes import CLUTTER, SHAPES, library_of
from uav_perception.views import View

SIDE_M, RANGE_M, PX_PER_M = 19.2, 120.0, 5.0
LEVEL = Terrain(Raster(0, np.array([-2000.0, -2000.0]), 2000.0, 2, np.zeros(4, np.float32)))
HIT_UAV_CAMERA = Camera(field_of_view_deg=24.6)  # at which its cars are 5 m long
SENSOR = Sensor(ground=400.0, contrast=160.0, blur_px=0.7, full=640.0)
DEAD_SHARE, MOST_HIDDEN = 0.01, 0.5
LIBRARY = library_of()


def blank_chip(rng, px_per_m=PX_PER_M):
    tilt_rad = math.radians(rng.uniform(30, 60))
    rotation = camera_rotation(0.0, tilt_rad, rng.uniform(0, math.tau))
    photons = np.zeros((round(SIDE_M * px_per_m),) * 2)
    return make_chip(photons, -RANGE_M * rotation[:, 2], rotation, px_per_m * RANGE_M, SENSOR), rotation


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


def own_picture(chip, rotation, scene, rng):
    return exposed(chip, mean_images(chip, scene)[0], rng)


def with_ranges(chip, rotation, scene, rng):
    """One return in twenty is wild."""
    ranged = chip._replace(depth_m=np.ones(chip.photons.shape))
    mean, depth_m = mean_images(ranged, scene)
    depth_m = rng.normal(depth_m, SENSOR.range_sigma_m)
    wild = rng.random(depth_m.shape) < 0.05
    depth_m[wild] = rng.uniform(0, 2 * RANGE_M, wild.sum())
    return exposed(chip._replace(depth_m=depth_m), mean, rng)


@cache
def painter(side_px):
    degrees = math.degrees(2 * math.atan(SIDE_M / 2 / RANGE_M))
    optics = Optics(Camera(width_px=side_px, height_px=side_px, field_of_view_deg=degrees), 1.0)
    return Painter(optics, LEVEL, (), np.random.default_rng(0))


def simulators_picture(chip, rotation, scene, rng):
    """On textured ground, with each object's own three proportions and its whole thermal state."""
    solids = [Solid(SHAPES[int(shape)], True, rng) for shape in scene[:, SHAPE]]
    away_m = np.append(rng.uniform(0, 1000, 2), 0)  # to other ground
    placed = [
        (s, s.placed_m(np.append(row[X : Y + 1], 0) + away_m, row[HEADING]))
        for s, row in zip(solids, scene, strict=True)
    ]
    frame = painter(len(chip.photons)).frame(View(chip.camera_m + away_m, rotation, 1.0), placed, rng)
    levels = (frame - np.median(frame)) / THERMAL_CONTRAST
    return exposed(chip, SENSOR.ground + SENSOR.contrast * levels, rng)._replace(lenience=0.2)


def trial(picture, px_per_m, count, seed):
    rng = np.random.default_rng([seed, count])
    chip, rotation = blank_chip(rng, px_per_m)
    scene = random_scene(chip, count, rng)
    chip = picture(chip, rotation, scene, rng)
    began_s = time.process_time()
    found = recognise(chip, rng)
    took_s, (right, errors) = time.process_time() - began_s, compare(chip, scene, found)
    for index in [*range(count)] * 2:
        settle(chip, LIBRARY, scene, index, 8)
    is_lost = energy(chip, LIBRARY, found.scene) > energy(chip, LIBRARY, scene) + 10
    return right, not right and is_lost, took_s, errors


def spread(squares):
    """Of errors in bounds: the RMS of those under ten, the share over that, and the RMS of all."""
    usual = squares < 100
    return f"{squares[usual].mean() ** 0.5:.1f}, {1 - usual.mean():.1%}, {squares.mean() ** 0.5:.1f}"


def main(scenes=40, first_seed=1000):
    print(
        "| Images | Right, with 1 to 5 objects | All | Lost in search | Objects | Place | Heading | CPU ms |"
    )
    trial(own_picture, PX_PER_M, 1, 0)
    for picture, px_per_m in ((own_picture, 5), (with_ranges, 5), (own_picture, 8), (simulators_picture, 8)):
        seeds = range(first_seed, first_seed + scenes)
        trials = [trial(picture, px_per_m, count, seed) for count in range(1, 6) for seed in seeds]
        right, lost, took_s = np.array([each[:3] for each in trials]).T.reshape(3, 5, scenes)
        squares = np.square([error for each in trials for error in each[3]])
        cells = [
            f"{picture.__name__}, {px_per_m} px/m",
            ", ".join(f"{each:.0%}" for each in right.mean(axis=1)),
            *(f"{share:.1%}" for share in (right.mean(), lost.mean(), len(squares) / 15 / scenes)),
            spread(squares[:, :2]),
            spread(squares[:, 2]),
            ", ".join(f"{1e3 * each:.0f}" for each in np.median(took_s, axis=1)),
        ]
        print("|", " | ".join(cells), "|", flush=True)


def real_chips(folder):
    taken_for, times_s = {"Person": Counter(), "Car": Counter()}, []
    frames.warm_up()
    for file in sorted(folder.glob("*.jpg")):
        _, height_m, tilt_deg, *_ = map(int, file.stem.split("_"))
        view = View(np.array([0.0, 0.0, height_m]), camera_rotation(0.0, math.radians(tilt_deg), 0.0), 1.0)
        pixels = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        for each in ElementTree.parse(file.with_suffix(".xml")).findall("object"):
            if (name := each.findtext("name")) not in taken_for:
                continue
            box = [int(each.findtext(f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")]
            size_m, began_s = 1.0 if name == "Person" else 3.0, time.process_time()
            place_px, optics = np.reshape(box, (2, 2)).mean(axis=0), Optics(HIT_UAV_CAMERA, size_m)
            label = "undecided"
            if chip := frames.chip_at(pixels, place_px, view, optics, LEVEL, size_m):
                chances = frames.class_chances(chip, name.lower(), np.random.default_rng(0))
                label = CLASSES[chances.argmax()] if chances.max() > 0.5 else label
                times_s.append(time.process_time() - began_s)
            taken_for[name][label] += 1
    print(taken_for, "CPU ms, median and 95%:", (1e3 * np.percentile(times_s, [50, 95])).round())


if __name__ == "__main__":
    if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir():
        real_chips(Path(sys.argv[1]))
    else:
        main(*map(int, sys.argv[1:3]))
