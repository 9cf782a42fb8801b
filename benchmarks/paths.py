"""Tours beside TSPLIB's optima and the alternating algorithm. Prints Markdown tables.

    python benchmarks/paths.py TSPLIB

TSPLIB is a folder of .tsp files with optima.csv. With OR-Tools installed, it is given a second on each too.
"""

import csv
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from covey.speed.peers import or_tools_length
from uav_core.columns import Array
from uav_guidance.paths import dubins_lengths
from uav_guidance.paths.tours import plan_tour


def instances(folder: Path) -> list[tuple[str, Array, float]]:
    found = []
    for name, *rest in list(csv.reader((folder / "optima.csv").read_text().splitlines()))[1:]:
        text = (folder / f"{name}.tsp").read_text()
        if "EUC_2D" in text:
            numbers = np.array(text.split("NODE_COORD_SECTION")[1].replace("EOF", "").split(), float)
            found.append((name, numbers.reshape(-1, 3)[:, 1:], float(rest[-1])))
    return found


def rounded_length(points: Array) -> float:
    return float(np.rint(np.hypot(*(points - np.roll(points, 1, axis=0)).T)).sum())


def alternating_m(points_m: Array, radius_m: float) -> float:
    """Savla, Frazzoli and Bullo's tour: the Euclidean order, with every second leg straight."""
    ordered = points_m[plan_tour(points_m).order]
    east, north = (np.roll(ordered, -1, axis=0) - ordered).T
    poses = np.column_stack([ordered, np.arctan2(north, east)[np.arange(len(ordered)) // 2 * 2]])
    return float(dubins_lengths(poses, np.roll(poses, -1, axis=0), radius_m).sum())


def main() -> None:
    rng = np.random.default_rng(0)
    plan_tour(rng.random((9, 2)), 1.0, 0.1)
    print("| Instance | Over the optimum, % | CPU ms | OR-Tools in 1 s, % |\n|---|---|---|---|")
    for name, points, optimum in instances(Path(sys.argv[1])):
        began_s, order = time.process_time(), plan_tour(points).order
        ms, over = 1e3 * (time.process_time() - began_s), 100 * (rounded_length(points[order]) / optimum - 1)
        peer = (
            f"{100 * (or_tools_length(points, 1) / optimum - 1):.2f}" if find_spec("ortools") else "not run"
        )
        print(f"| {name} | {over:.2f} | {ms:.0f} | {peer} |")
    print("\n| Points | Side, in radii | Shorter than alternating, % (least) | CPU s |\n|---|---|---|---|")
    for count, side in ((10, 2), (30, 4), (100, 8), (1000, 25)):
        gains, spent_s = [], []
        for points_m in rng.uniform(0, 100 * side, (5 if count < 1000 else 1, count, 2)):
            began_s, length_m = time.process_time(), plan_tour(points_m, 100).path.length_m
            spent_s.append(time.process_time() - began_s)
            gains.append(100 * (1 - length_m / alternating_m(points_m, 100)))
        print(f"| {count} | {side} | {np.mean(gains):.0f} ({min(gains):.0f}) | {np.mean(spent_s):.2f} |")


if __name__ == "__main__":
    main()
