"""`covey bench`. Times are never asserted."""

import json
import subprocess
import sys
from dataclasses import astuple
from pkgutil import resolve_name

import numpy as np
import pytest

from covey.commands.bench import bench
from covey.speed import meters
from covey.speed.cases import CASES, Case
from covey.speed.crowd import CUTOFF_M, crowd
from covey.speed.peers import track_eval_scores
from covey.speed.running import as_line, run_case
from mot_tracker.metrics import compare_points, score_identities
from uav_core.errors import InputError


def test_a_few_cases_are_measured_printed_and_written(covey, tmp_path):
    arguments = "help", "score", "fus?", "--through=python,cli,stonesoup", "--seed=3", f"--out={tmp_path}"
    table = subprocess.run([*covey, "bench", *arguments], capture_output=True, text=True, check=True).stdout
    written = json.loads((tmp_path / "speed.json").read_text())
    rows = {(row["feature"], row["through"]): row for row in written["rows"]}
    assert [tuple(line.split()[:2]) for line in table.splitlines()[1:]] == list(rows) and len(rows) == 5
    small, large = rows["score", "python"]["runs"]
    assert (written["seed"], small["size"], large["size"]) == (3, 10, 100)
    assert rows["score", "python"]["time_growth"] == pytest.approx(large["cpu_s"] / small["cpu_s"], abs=0.01)
    assert rows["help", "cli"]["runs"][0]["peak_mb"] < small["peak_mb"] / 2  # none of its parent's
    assert rows["score", "stonesoup"]["runs"] or rows["score", "stonesoup"]["note"] == "not installed"


def test_every_workload_exists():
    for case in (each for each in CASES if not each.lack()):
        assert callable(resolve_name(f"covey.speed.{case.workload.split()[0]}"))


def test_memory_is_that_of_the_work_and_of_the_process_that_does_it():
    figures = meters.measure(meters.again(lambda: np.ones(10**7).sum(), str), warm_up=False)
    assert figures["added_mb"] == pytest.approx(80, abs=5) and figures["result"] == "10000000.0"
    program = "while input(): print(len(b'1' * 50_000_000), flush=True)"
    with meters.serving(
        sys.executable, "-c", program, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def ask():
            print("go", file=server.stdin, flush=True)
            server.stdout.readline()

        figures = meters.measure((meters.Work(ask, server=server.pid) for _ in range(99)), warm_up=False)
    assert figures["added_mb"] == pytest.approx(50, abs=5) and figures["cpu_s"] > 0


def test_a_case_that_fails_is_reported_with_its_words(tmp_path):
    case = Case("wrong", 0, "", "cli", "meters:command track")
    row = run_case(case, 0, True, tmp_path)
    assert as_line(case, row).endswith("failed") and "Missing argument" in row["error"]


def test_the_seed_alone_chooses_the_input():
    first, again, other = (np.vstack(crowd(meters.Trial(10, seed)).scans)[:50] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize(
    ("names", "through", "fix"),
    [(["trak"], "", "--list"), (["track"], "gui", "Use python"), (["fuse"], "http", "--list")],
)
def test_a_choice_of_nothing_is_refused(names, through, fix, tmp_path):
    with pytest.raises(InputError, match=fix):
        bench(names, tmp_path, through=through)


@pytest.mark.parametrize("count", [1, 4, 30, 300])
def test_identity_scores_are_those_of_trackeval(count):
    pytest.importorskip("trackeval", reason="`make setup` installs TrackEval")
    rng = np.random.default_rng(count)

    def frames():
        places_m, names = rng.uniform(0, 15 * count**0.5, (count, 2)), np.arange(count)
        for _ in range(12):
            places_m, names = rng.normal(places_m, 2), np.where(rng.random(count) < 0.1, names + count, names)
            real, held = rng.random((2, count)) < rng.choice([0, 0.7, 0.9, 0.9, 1], (2, 1))
            yield (np.flatnonzero(real), places_m[real]), (names[held], rng.normal(places_m[held], 4))

    sequences = [list(frames()) for _ in range(3)]
    theirs = track_eval_scores(*sequences)
    ours = score_identities(*([compare_points(*pair, CUTOFF_M) for pair in each] for each in sequences))
    shares = [100 * np.mean(theirs[name]) for name in ("MOTA", "MOTP", "IDF1", "HOTA", "DetA", "AssA")]
    counts = [theirs[name] for name in ("CLR_TP", "CLR_FP", "CLR_FN", "IDSW", "Frag")]
    assert astuple(ours) == pytest.approx((*shares, *counts))
