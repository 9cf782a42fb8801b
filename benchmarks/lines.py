"""Follows winding canals by camera, in wind, with a map line that is 30 m out.

Usage: python benchmarks/lines.py [SEEDS [FIRST_SEED [KEY=VALUE...]]]
       python benchmarks/lines.py FOLDER    single looks at roads, in its images/ and groundtruth/
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import shapely

from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from uav_core.messages import Controller
from uav_core.messages.vision import MAX_LINE_OFFSET_M
from uav_perception.lines.ribbons import ACROSS_M, ALONG_M, find_ribbon
from uav_perception.lines.survey import FREE_SIGMA_M

LENGTH_M, MAP_ERROR_M, SETTLING_M = 3000.0, 30.0, 150.0


def winding_canal(seed):
    """The canal, with bends down to a radius of 200 m, and a map line that is 30 m RMS from it.

    For an even seed that error is steady, and for an odd one it swings from side to side.
    """
    rng, along_m = np.random.default_rng(seed), np.arange(0, LENGTH_M + 1, 20.0)
    waves_m, phases = rng.uniform(600, 1500, 3), rng.uniform(0, math.tau, 3)
    curvature = np.sin(math.tau * along_m[:, None] / waves_m + phases).sum(axis=1)
    heading_rad = np.cumsum(20.0 * curvature / np.abs(curvature).max() / 200)
    steps_m = 20.0 * np.exp(1j * (heading_rad - heading_rad.mean()))
    canal_m = steps_m.cumsum() - steps_m.cumsum().mean()
    swing = math.sqrt(2) * np.sin(math.tau * along_m / 1500 + phases[0]) if seed % 2 else 1.0
    map_m = canal_m + rng.choice([-1j, 1j]) * MAP_ERROR_M * swing * steps_m / 20.0
    return [np.column_stack([each.real, each.imag]).round(1).tolist() for each in (canal_m, map_m[::3])]


def errors_m(seed, overrides=()):
    """From the true canal, while the aircraft is beside it and on the task."""
    canal_m, map_m = winding_canal(seed)
    strips = [{"kind": "canal", "points": canal_m, "width_m": 12, "gaps": [[1400, 1460]]}]
    settings = [
        f"scenery.strips={json.dumps(strips)}",
        f"mission.tasks={json.dumps([{'kind': 'line', 'points': map_m}])}",
        f"wind.from_deg={seed * 137 % 360}",
    ]
    run, canal = Lockstep(load_plan("canal", seed, [*settings, *overrides])), shapely.LineString(canal_m)
    guidance = next(each for each in run.machines[1].components if each.name == "guidance")
    aircraft, rows, begun = run.simulation.world.vehicles[1].aircraft, [], False
    while run.simulation.running:
        run.step()
        here = shapely.Point(aircraft.position_m[:2])
        along_m, on_task = (
            canal.project(here),
            guidance._goal and guidance._goal.controller == Controller.LINE,
        )
        begun |= bool(on_task and math.dist(aircraft.position_m[:2], map_m[0]) < 60)
        if begun and not on_task:
            break
        if begun and 0 < along_m < canal.length:
            rows.append((along_m, canal.distance(here)))
    return np.array(rows).T


def straight_road(mask):
    """The turn and column of the straight line that lies deepest in a mask's roads and never leaves them."""
    depth, best = cv2.distanceTransform(mask, cv2.DIST_L2, 5), (0.0, None, 0)
    for degrees in range(180):
        turn = cv2.getRotationMatrix2D((len(mask) / 2,) * 2, degrees, 1)
        turned = cv2.warpAffine(depth, turn, mask.shape)[len(mask) // 8 : -len(mask) // 8]
        means = turned.mean(axis=0) * (turned.min(axis=0) > 0)
        best = max(best, (means.max(), turn, means.argmax()), key=lambda each: each[0])
    return best[1:]


def photos(folder):
    """Each with the map 15 m out to either side. Their scale is taken to be 0.3 m a pixel."""
    outcomes = Counter()
    for file in sorted(folder.glob("groundtruth/*.png")):
        mask = (cv2.imread(str(file), 0) > 127).astype(np.uint8)
        photo = cv2.imread(str(folder / "images" / file.name))
        turn, column = straight_road(mask)
        if turn is None:
            continue
        shape = round(0.3 * len(mask) / ACROSS_M), round(0.3 * len(mask) / ALONG_M)
        strip, road, seen = (
            cv2.resize(
                cv2.warpAffine(each.astype(np.float32), turn, mask.shape), shape, interpolation=cv2.INTER_AREA
            )
            for each in (photo, mask, np.ones_like(mask))
        )
        for wrong_m in (-15, 15):
            off_m = ACROSS_M * np.arange(shape[0]) - 0.3 * column - wrong_m
            likely = np.exp(-0.5 * (off_m / FREE_SIGMA_M) ** 2) * (np.abs(off_m) <= MAX_LINE_OFFSET_M)
            if (ribbon := find_ribbon(strip, seen > 0.99, np.tile(likely, (shape[1], 1)))) is None:
                outcomes["unsure"] += 1
            else:
                rows = np.flatnonzero(ribbon.strength)
                on_road = (road[rows, ribbon.column[rows].astype(int)] > 0.5).mean() > 0.8
                outcomes["on a road" if on_road else "wrong"] += 1
    print(dict(outcomes))


def main(seeds=10, first_seed=1000, *overrides):
    print("| Seed | RMS m | After the first 150 m | Worst after that | Flown m |\n|---|---|---|---|---|")
    for seed in range(int(first_seed), int(first_seed) + int(seeds)):
        along_m, off_m = errors_m(seed, overrides)
        settled_m = off_m[along_m > SETTLING_M]
        rms_m, settled_rms_m = (math.sqrt(np.mean(each**2)) for each in (off_m, settled_m))
        print(
            f"| {seed} | {rms_m:.1f} | {settled_rms_m:.1f} | {settled_m.max():.1f} | {along_m.max():.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir():
        photos(Path(sys.argv[1]))
    else:
        main(*sys.argv[1:])
