"""Measure `covey track` on the tracking benchmark, beside its peers on the same files.

    python benchmarks/tracking.py BENCH --peer-python PYTHON [--methods NAME...]

BENCH is the folder of make_case.py, run_peer.py, score.py and peers.json. PYTHON has norfair-rs, Stone Soup
and PyYAML. All are scored by the benchmark's own scorer. Prints a Markdown table.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import mean, median

from mot_tracker import METHODS

CASES = ("sparse", "crossing", "clutter", "manoeuvre", "crowd100", "crowd1000", "crowd10000")
PEERS = {
    "pmb": ("norfair-rs", "stonesoup-lbp"),
    "gnn": ("stonesoup-gnn",),
    "pdaf": ("stonesoup-pda",),
    "jpda": ("stonesoup-jpda",),
    "phd": ("stonesoup-phd",),
}
# The benchmark's JPDA, with Stone Soup's plain PDA associator in its place.
AS_PDA = (
    "import runpy, sys, stonesoup.dataassociator.probability as p; p.JPDAwithEHM2 = p.PDA;"
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
)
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


def run_covey(bench: Path, case: Path, repeats: int, method: str) -> Result:
    options = "--model", case / "model.yaml", "--out", case / "tracks.csv", "--stats", case / "stats.json"
    timings = []
    for _ in range(repeats):
        run(*COVEY, "track", case / "detections.csv", "--method", method, *options)
        timings.append((case / "stats.json").read_text())
    return scored(bench, case, timings)


def run_peer(bench: Path, case: Path, repeats: int, python: Path, peer: str) -> Result | None:
    """None if it passes the benchmark's limit on time."""
    tuned = "crowd100" if case.name.startswith("crowd") else case.name
    script = (
        ("-c", AS_PDA, bench / "run_peer.py", "stonesoup-jpda")
        if peer == "stonesoup-pda"
        else (bench / "run_peer.py", peer)
    )
    command = python, *script, case, "--tuned", tuned, "--out", case / "tracks.csv"
    timings = [run(*command) for _ in range(repeats)]
    return scored(bench, case, timings) if all(json.loads(each)["finished"] for each in timings) else None


def cell(results: list[Result | None]) -> str:
    done = [result for result in results if result]
    if len(done) < len(results):
        return "too slow"
    gospa, switches, ms = (mean(r[key] for r in done) for key in ("gospa", "switches", "ms_per_scan"))
    return f"{gospa:.1f} / {switches:.1f} / {ms:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--peer-python", type=Path, help="without it, no peer is run")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["pmb"])
    parser.add_argument("--peers", nargs="+", help="by default, each method's own")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--repeats", type=int, default=1, help="time each run this often and take the median")
    args = parser.parse_args()
    print(f"Mean GOSPA / identity switches / CPU ms per scan, seeds {args.seeds}.\n")
    print("| Tracker |", " | ".join(args.cases), f"|\n|{'---|' * (len(args.cases) + 1)}")
    with tempfile.TemporaryDirectory() as folder:
        cases = [[Path(folder, str(seed), name) for seed in args.seeds] for name in args.cases]
        for case in chain(*cases):
            run(
                sys.executable,
                args.bench / "make_case.py",
                case.name,
                "--seed",
                case.parent.name,
                "--out",
                case,
            )
        for method in args.methods:
            rows = {f"`{method}`": partial(run_covey, method=method)}
            for peer in args.peers or PEERS.get(method, ()) if args.peer_python else ():
                rows[peer] = partial(run_peer, python=args.peer_python, peer=peer)
            for name, runner in rows.items():
                cells = [cell([runner(args.bench, case, args.repeats) for case in seeds]) for seeds in cases]
                print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
