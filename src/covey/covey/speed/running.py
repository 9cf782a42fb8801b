"""Runs cases one after another, and sets their figures out as rows."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from covey.runners.processes import LIBRARIES
from covey.runners.supervisor import die_with_parent
from covey.speed.cases import FACTOR, PEERS, Case
from covey.speed.meters import RESULTS

PEER_LIMIT_S = 30
LEAST_MB = 1.0  # less is lost in the allocator's rounding
_ROW = "{:<17}{:<11}{:>19}{:>9}{:>9}{:>7}{:>13}{:>7}  {}"
HEADING = _ROW.format(
    "Feature", "Through", "Small input", "CPU", "at 10x", "Growth", "Peak MB", "Growth", "Result"
)


def run_case(case: Case, seed: int, only_small: bool, scratch: Path) -> dict[str, Any]:
    row: dict[str, Any] = {"feature": case.feature, "through": case.way, "unit": case.unit, "runs": []}
    if lack := case.lack():
        return row | {"note": lack}
    sizes = [case.size] if only_small or not case.size else [case.size, FACTOR * case.size]
    limit_s = PEER_LIMIT_S if case.way in PEERS else 0
    command = [sys.executable, "-m", "covey.speed.meters", case.workload, *map(str, (seed, limit_s, *sizes))]
    for _ in range(2):  # again if it had to compile kernels
        folder = Path(mkdtemp(dir=scratch))
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | LIBRARIES | {"NUMBA_DEBUG_CACHE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=die_with_parent,
        )
        if "[cache] data saved" not in done.stdout:
            break
    if (folder / RESULTS).exists():
        row["runs"] = runs = list(map(json.loads, (folder / RESULTS).read_text().splitlines()))
        if len(runs) == 2:
            small_mb, large_mb = (max(each["added_mb"], LEAST_MB) for each in runs)
            row["time_growth"] = round(runs[1]["cpu_s"] / runs[0]["cpu_s"], 2)
            row["memory_growth"] = round(large_mb / small_mb, 2)
    if done.returncode == -signal.SIGALRM:
        return row | {"note": f"stopped after {PEER_LIMIT_S} s"}
    if done.returncode:
        said = [line for line in done.stdout.splitlines() if not line.startswith("[cache]")]
        return row | {"note": "failed", "error": "\n".join(said[-40:]) or f"Exit status {done.returncode}."}
    return row


def as_line(case: Case, row: dict[str, Any]) -> str:
    runs = row["runs"]
    times = [_duration(each["cpu_s"]) for each in runs] + [""] * (2 - len(runs))
    growth = [f"{row[key]:.1f}" if key in row else "" for key in ("time_growth", "memory_growth")]
    peaks = ", ".join(f"{each['peak_mb']:.0f}" for each in runs)
    said = "; ".join(filter(None, [*(each["result"] for each in runs), row.get("note")]))
    size = f"{case.size:,} {case.unit}" * bool(case.size)
    return _ROW.format(case.feature, case.way, size, *times, growth[0], peaks, growth[1], said).rstrip()


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"
