"""Follows winding canals by camera, in wind, with a map line that is 30 m out.

Usage: python benchmarks/lines.py [SEEDS [FIRST_SEED [KEY=VALUE...]]]
"""

import json
import math
import sys

import numpy as np
import shapely

from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from uav_core.messages import Controller

LENGTH_M, MAP_ERROR_M, SETTLING_M = 3000.0, 30.0, 150.0


def winding_canal(seed):
    """The canal, with bends down to a radius of 200 m, and a map line that is shifted from it."""
    rng, along_m = np.random.default_rng(seed), np.arange(0, LENGTH_M + 1, 20.0)
    waves_m, phases = rng.uniform(600, 1500, 3), rng.uniform(0, math.tau, 3)
    curvature = np.sin(math.tau * along_m[:, None] / waves_m + phases).sum(axis=1)
    heading_rad = np.cumsum(20.0 * curvature / np.abs(curvature).max() / 200)
    steps_m = 20.0 * np.exp(1j * (heading_rad - heading_rad.mean()))
    canal_m = steps_m.cumsum() - steps_m.cumsum().mean()
    map_m = canal_m + rng.choice([-1j, 1j]) * MAP_ERROR_M * steps_m / 20.0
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
    main(*sys.argv[1:])
