"""Fly a scenario over many seeds with `covey sim`, and print a Markdown table of its scores.

    python benchmarks/missions.py search --seeds 20 --ros-seeds 3

With --ros-seeds, the first seeds are flown as ROS 2 nodes too. The last column is then the furthest that
one of those runs lies from the lockstep mean, in lockstep's standard deviations.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, pstdev

KEYS = (
    "objects", "found", "false_finds", "mean_time_to_find_s", "gospa", "tasks_undone", "min_separation_m",
    "fence_breaches", "radio_bytes_per_s", "sim_s", "times_real_time", "wall_s",
)  # fmt: skip
TIMINGS = KEYS[-2:]
Run = dict[str, float]


def fly(arguments: list[str], seed: int) -> Run:
    with tempfile.TemporaryDirectory() as out:
        began_s = time.monotonic()
        command = [sys.executable, "-m", "covey", "sim", *arguments, f"--seed={seed}", f"--out={out}"]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
            sys.exit(f"Seed {seed} failed.")
        run = json.loads(Path(out, "summary.json").read_text())
    run["wall_s"], run["times_real_time"] = time.monotonic() - began_s, run["sim_s"] / run["cpu_s"]
    run["tasks_undone"] = run["tasks_total"] - run["tasks_done"]
    print(seed, {key: run[key] and round(run[key], 1) for key in KEYS}, file=sys.stderr)
    return run


def spread(values: list[float]) -> str:
    if not values:
        return ""
    return f"{mean(values):.4g} ± {pstdev(values):.2g} ({min(values):.4g} to {max(values):.4g})"


def furthest(ros: list[float], lockstep: list[float]) -> str:
    gap, deviation = max(abs(value - mean(lockstep)) for value in ros), pstdev(lockstep)
    return f"{gap / deviation:.1f}" if deviation else "differs" if gap else "equal"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=20, help="how many to fly in lockstep")
    parser.add_argument("--ros-seeds", type=int, default=0, help="how many to fly as ROS 2 nodes")
    args = parser.parse_args()
    arguments = [args.scenario, *(f"--set={each}" for each in args.set)]
    runs = [
        [fly(arguments + options, args.first_seed + i) for i in range(count)]
        for options, count in (([], args.seeds), (["--ros"], args.ros_seeds))
    ]
    print("| Score | Lockstep | ROS 2 | Furthest, σ |\n|---|---|---|---|")
    for key in KEYS:
        lockstep, ros = ([run[key] for run in each if run[key] is not None] for each in runs)
        apart = furthest(ros, lockstep) if ros and lockstep and key not in TIMINGS else ""
        print(f"| `{key}` | {spread(lockstep)} | {spread(ros)} | {apart} |")


if __name__ == "__main__":
    main()
