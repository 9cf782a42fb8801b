"""Fly scenarios in Gazebo and in the embedded simulator, and print a Markdown table of their scores.

    python benchmarks/gazebo.py search patrol --seeds 1 2

Each run's outputs, with samples of Gazebo's frames, are kept under --out.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

OVERRIDES = {
    "search": ["fleet.count=3"],
    "patrol": [],
    "formation": [],
    "harbour": ["duration_s=240"],
}
COLUMNS = {
    "Found": "{found} of {objects}",
    "False": "{false_finds}",
    "Time to find, s": "{mean_time_to_find_s:.0f}",
    "GOSPA, m": "{gospa:.0f}",
    "Tasks": "{tasks_done} of {tasks_total}",
    "Closest, m": "{min_separation_m:.1f}",
    "Breaches": "{fence_breaches}",
    "Slot error, m": "{slot}",
    "Simulated, s": "{sim_s:.0f}",
    "CPU, s": "{cpu_s:.0f}",
    "Wall, s": "{wall_s:.0f}",
}


def row(scenario: str, seed: int, simulator: str, folder: Path) -> str:
    out, began_s = folder / f"{scenario}-{seed}-{simulator.lower()}", time.monotonic()
    command = [sys.executable, "-m", "covey", "sim", scenario, f"--seed={seed}", f"--out={out}"]
    command += [f"--set={each}" for each in OVERRIDES[scenario]] + ["--gazebo"] * (simulator == "Gazebo")
    subprocess.run(command, stdout=sys.stderr, check=True)
    run = json.loads((out / "summary.json").read_text())
    slot = "" if run["formation_rms_m"] is None else f"{run['formation_rms_m']:.2f}"
    cells = [form.format(**run, slot=slot, wall_s=time.monotonic() - began_s) for form in COLUMNS.values()]
    return f"| `{scenario}` | {seed} | {simulator} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", choices=OVERRIDES, help="by default, all of them")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--out", type=Path, default=Path("runs", "gazebo-benchmark"))
    args = parser.parse_args()
    print(f"| Scenario | Seed | Simulator | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 3)}|")
    for scenario in args.scenarios or OVERRIDES:
        for seed in args.seeds:
            for simulator in ("Gazebo", "Embedded"):
                print(row(scenario, seed, simulator, args.out), flush=True)


if __name__ == "__main__":
    main()
