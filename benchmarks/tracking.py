"""Measure `covey track` on the tracking benchmark, beside norfair-rs on the same files.

    python benchmarks/tracking.py BENCH --peer-python PYTHON

BENCH is the folder of make_case.py, run_peer.py, score.py and peers.json. PYTHON has norfair-rs, NumPy,
SciPy and PyYAML. Both trackers are scored by the benchmark's own scorer. Prints a Markdown table.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

CASES = ("sparse", "crossing", "clutter", "manoeuvre", "crowd100", "crowd1000", "crowd10000")
RECORDED_SEEDS = [1, 2, 3]  # those of peers.json
COVEY = (sys.executable, "-c", "from covey.cli import main; main()")
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
Result = dict[str, float]


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def scored(bench: Path, case: Path, timings: list[str]) -> Result:
    score = json.loads(run(sys.executable, bench / "score.py", case / "truth.csv", case / "tracks.csv"))
    return score | {"ms_per_scan": median(json.loads(timing)["ms_per_scan"] for timing in timings)}


def run_covey(bench: Path, case: Path, repeats: int) -> Result:
    options = "--model", case / "model.yaml", "--out", case / "tracks.csv", "--stats", case / "stats.json"
    timings = []
    for _ in range(repeats):
        run(*COVEY, "track", case / "detections.csv", *options)
        timings.append((case / "stats.json").read_text())
    return scored(bench, case, timings)


def run_peer(bench: Path, case: Path, repeats: int, python: Path) -> Result:
    tuned = "crowd100" if case.name.startswith("crowd") else case.name
    command = (
        python,
        bench / "run_peer.py",
        "norfair-rs",
        case,
        "--tuned",
        tuned,
        "--out",
        case / "tracks.csv",
    )
    return scored(bench, case, [run(*command) for _ in range(repeats)])


def cell(results: list[Result]) -> str:
    if not results:
        return "not run"
    gospa, switches, ms = (mean(r[key] for r in results) for key in ("gospa", "switches", "ms_per_scan"))
    return f"{gospa:.1f} / {switches:.1f} / {ms:.3f}"


def best_recorded(bench: Path, name: str) -> str:
    peers = json.loads((bench / "peers.json").read_text())[name]
    gospa, peer = min((r["gospa"], peer) for peer, r in peers.items() if peer != "oracle" and r.get("gospa"))
    return f"{gospa:.1f} ({peer})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--peer-python", type=Path, help="without it, norfair-rs is not run")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", nargs="+", type=int, default=RECORDED_SEEDS)
    parser.add_argument("--repeats", type=int, default=1, help="time each run this often and take the median")
    args = parser.parse_args()
    print(f"Mean GOSPA / identity switches / CPU ms per scan, seeds {args.seeds}.\n")
    print("| case | covey | norfair-rs | best recorded peer's GOSPA |\n|---|---|---|---|")
    for name in args.cases:
        ours, theirs = [], []
        for seed in args.seeds:
            with tempfile.TemporaryDirectory() as folder:
                case = Path(folder, name)
                run(sys.executable, args.bench / "make_case.py", name, "--seed", seed, "--out", case)
                ours.append(run_covey(args.bench, case, args.repeats))
                if args.peer_python:
                    theirs.append(run_peer(args.bench, case, args.repeats, args.peer_python))
        best = best_recorded(args.bench, name) if args.seeds == RECORDED_SEEDS else "other seeds"
        print(f"| {name} | {cell(ours)} | {cell(theirs)} | {best} |", flush=True)


if __name__ == "__main__":
    main()
