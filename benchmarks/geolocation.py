"""Geolocation in flight, with a camera that is 2° askew and stamps its frames 100 ms late. Prints Markdown.

python benchmarks/geolocation.py [--seeds N] [--first-seed N]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from covey.runners.lockstep import Lockstep
from covey.scenario.loading import as_overrides, load_plan
from uav_core import topics
from uav_core.component import to_ns

ASKEW_DEG, LATE_S = 2.0, 0.1
UNSURE = {"fleet.navigation.mount_bias_deg": 1.5, "fleet.navigation.stamp_bias_s": 0.1}
ORBIT = {"kind": "orbit", "points": [[0, 0]], "radius_m": 60, "duration_s": 40}


def flown(seed: int, settings: dict[str, Any], is_faulty: bool) -> tuple[Lockstep, list[Any]]:
    """With every scan."""
    run = Lockstep(load_plan("search", seed, as_overrides(settings)))
    rng, scans = np.random.default_rng(seed), list[Any]()
    for name, vehicle in run.simulation.world.vehicles.items():
        axis = rng.normal(size=2)  # across the line of sight, where it does most harm
        turn = np.append(axis, 0) / np.linalg.norm(axis) * ASKEW_DEG * is_faulty
        vehicle.camera.r_gimbal_camera = Rotation.from_rotvec(turn, degrees=True).as_matrix()
        vehicle.camera.stamp_error_ns = to_ns(LATE_S * is_faulty)

        def tap(topic: Any, message: Any, hear: Any = run.machines[name].tap) -> None:
            hear(topic, message)
            scans.extend([message] * (topic is topics.SCAN))

        run.machines[name].tap = tap
    return run, scans


def orbit(seed: int, settings: dict[str, Any], is_faulty: bool) -> tuple[float, ...]:
    """One turn at 100 m about a still object, with no false alarms to tell from it when scoring."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "still.csv")).write_text("time,id,x,y\n0,1,3,-2\n1000,1,3,-2\n")
        work = {
            "size_m": [200, 200],
            "height_m": 100,
            "search_area": False,
            "orbit_finds": False,
            "tasks": [ORBIT],
        }
        work["area"] = [[-100, -100], [100, -100], [100, 100], [-100, 100]]
        world = {"fleet.count": 1, "objects.file": str(path), "terrain.relief_m": 0, "mission": work}
        run, scans = flown(seed, world | {"fleet.navigation.gps_bias_m": 0} | settings, is_faulty)
    goals = run.simulation.history.goals[1]
    while run.simulation.running and not (goals and goals[-1].mode.name == "RETURN"):
        run.step()
    finds, last_m = (
        run.simulation.history.finds,
        [np.hypot(*(s.points_m - (3, -2)).T).min() for s in scans if len(s.points_m)],
    )
    assert finds
    return np.hypot(*(finds.position_m - (3, -2)).T).min(), float(np.median(last_m[-20:])), len(finds.id) - 1


def search(seed: int, settings: dict[str, Any], is_faulty: bool) -> tuple[float, ...]:
    run, scans = flown(
        seed, {"fleet.count": 2, "mission.size_m": [500, 400], "duration_s": 240} | settings, is_faulty
    )
    summary, truths, inside = run.run(), run.simulation.history.truths, []
    for scan in scans:
        objects_m = truths[min(round(scan.stamp_ns / 2e8), len(truths) - 1)].objects_m
        for point_m, covariance_m2 in zip(scan.points_m, scan.covariance_m2, strict=True):
            gaps_m = objects_m - point_m
            chi2 = (gaps_m * np.linalg.solve(covariance_m2, gaps_m.T).T).sum(axis=1).min()
            inside += [chi2 < 5.991] * bool(chi2 < 30)
    return summary.found, summary.false_finds, summary.gospa, 100 * np.mean(inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=5000)
    arguments = parser.parse_args()
    cameras = {"Perfect": ({}, False), "Faulty, not learning": ({}, True), "Faulty, learning": (UNSURE, True)}
    for case, headings in (
        (orbit, "Error of the find, m | Of a last detection, m | False finds"),
        (search, "Found, of 10 | False finds | GOSPA, m | In their 95% ellipses, %"),
    ):
        print(f"| Camera | {headings} |\n|" + "---|" * (2 + headings.count("|")))
        for name, camera in cameras.items():
            rows = np.array([case(arguments.first_seed + each, *camera) for each in range(arguments.seeds)])
            cells = (f"{each.mean():.1f} ({each.min():.1f} to {each.max():.1f})" for each in rows.T)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
