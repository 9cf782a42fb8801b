import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from covey.experiments.comparing import compare
from covey.experiments.design import Run, read_design
from uav_core.errors import InputError

SMALL = """
scenario: search
set: {duration_s: 45, fleet: {count: 1}, objects.count: 4, mission.area: field.geojson, search.prior: {}}
variants:
  '=sweep<b>': {pointing.policy: sweep}
  planned:
sweep: {radio.loss: [0, 0.3]}
seeds: 2
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    ring = [[-3.2, 54.45], [-3.197, 54.45], [-3.197, 54.4512], [-3.2, 54.4512], [-3.2, 54.45]]
    (folder / "field.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    (folder / "small.yaml").write_text(SMALL)
    return folder


def experiment(covey, file, out, *options, status=0):
    result = subprocess.run(
        [*covey, "experiment", file, "--out", out, *options], capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    return result


def rows_in(out):
    return [row | {"cpu_s": ""} for row in csv.DictReader((out / "runs.csv").read_text().splitlines())]


@pytest.fixture(scope="module")
def first(covey, folder):
    experiment(covey, folder / "small.yaml", folder / "first", "--workers=1")
    return folder / "first"


def test_there_is_a_row_for_each_run_and_names_stay_text(first):
    rows = rows_in(first)
    assert len({(row["variant"], row["radio.loss"], row["seed"]) for row in rows}) == len(rows) == 8
    assert {(row["variant"], row["status"]) for row in rows} == {("'=sweep<b>", "done"), ("planned", "done")}
    assert len({row["gospa"] for row in rows}) > 3


def test_the_manifest_repeats_it_with_two_workers(covey, first, tmp_path):
    assert "Note" not in experiment(covey, first / "manifest.yaml", tmp_path, "--workers=2").stderr
    assert rows_in(tmp_path) == rows_in(first)


def test_the_reports_command_flies_the_same_run(first, open_page, tmp_path):
    page = open_page(first / "report.html")
    setting, seed, _, command = (
        page.locator("section").last.locator("tr").nth(1).locator("td").all_inner_texts()
    )
    assert setting == "=sweep<b>, radio.loss=0"
    command = command.replace("covey sim", f"{sys.executable} -m covey sim")
    subprocess.run(f"{command} --out {tmp_path}", shell=True, check=True)
    row = next(row for row in rows_in(first) if row["seed"] == seed)
    assert json.loads((tmp_path / "summary.json").read_text())["gospa"] == float(row["gospa"])


def test_a_killed_worker_is_reported_and_the_same_command_finishes_the_job(covey, folder, first, tmp_path):
    command = [*covey, "experiment", folder / "small.yaml", "--out", tmp_path, "--workers=1"]
    process, journal = (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True),
        tmp_path / "journal.jsonl",
    )
    while process.poll() is None and not (journal.exists() and journal.stat().st_size):
        time.sleep(0.02)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(
        next(int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()),
        signal.SIGKILL,
    )
    assert "Its process died" in process.communicate()[1]
    assert process.returncode == 1
    assert sorted(row["status"] for row in rows_in(tmp_path)) == ["crashed"] + ["done"] * 7
    assert "Its process died" in (tmp_path / "report.html").read_text()

    with journal.open("a") as file:
        file.write('\n{"cut off')
    assert "Keeping 7 runs" in experiment(covey, folder / "small.yaml", tmp_path).stderr
    assert rows_in(tmp_path) == rows_in(first)


def test_a_dask_cluster_gives_the_same_rows(covey, folder, first, tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        experiment(covey, folder / "small.yaml", tmp_path, "--cluster", cluster.scheduler_address)
    assert rows_in(tmp_path) == rows_in(first)


def test_a_changed_input_is_never_mixed_with_runs_from_before(folder, tmp_path):
    for name in ("small.yaml", "field.geojson"):
        (tmp_path / name).write_text((folder / name).read_text())

    def keys():
        return {run.key for run in read_design(tmp_path / "small.yaml").runs}

    before = keys()
    (tmp_path / "small.yaml").write_text(SMALL.replace("seeds: 2", "seeds: 3"))
    assert before < keys()
    (tmp_path / "field.geojson").write_text((folder / "field.geojson").read_text().replace("3.197", "3.196"))
    assert not before & keys()


def test_a_retrained_model_is_a_changed_input(tmp_path):
    (tmp_path / "e.yaml").write_text("scenario: search\nset: {fleet.detector.kind: people.onnx}")
    checksums = set()
    for weights in (b"old", b"new"):
        (tmp_path / "people.onnx").write_bytes(weights)
        checksums.add(read_design(tmp_path / "e.yaml").settings[0].checksum)
    assert len(checksums) == 2


def test_differences_are_students_on_the_seeds_that_both_variants_finished(tmp_path):
    (tmp_path / "e.yaml").write_text(
        "scenario: search\nvariants: {a: {}, b: {radio.loss: 0.5}}\nscores: [gospa, found]"
    )
    design, rng = read_design(tmp_path / "e.yaml"), np.random.default_rng(0)
    a = rng.normal(100, 30, 20)
    b = a + rng.normal(3, 1, 20)
    rows = {
        Run(setting, seed).key: {"gospa": value, "found": value}
        for setting, values in zip(design.settings, (a, b), strict=True)
        for seed, value in enumerate(values)
    }
    rows[Run(design.settings[0], 0).key] = {"status": "crashed"}
    _, gospa, _, found = compare(design, rows)
    _, mean, margin = gospa.difference
    assert (mean - margin, mean + margin) == pytest.approx(
        stats.ttest_rel(b[1:], a[1:]).confidence_interval()
    )
    assert (gospa.verdict, found.verdict) == ("worse", "better")
    assert gospa.worst[0][0].seed == 1 + (b - a)[1:].argmax()
    assert found.worst[0][0].seed == 1 + (b - a)[1:].argmin()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("variants: {a: {radio.los: 0}}", r"e.yaml:2.*Did you mean"),
        ("sweep: {radio.loss: [0, 2]}", "radio.loss"),
        ("sweep: {radio.loss: [0]}\nvariants: {a: {radio: {loss: 1}}}", "swept as well"),
        ("scores: [gopsa]", "gospa"),
        ("seeds: 1000000000000", "seeds"),
        ("seeds: 0", "seeds"),
        (f"sweep: {{a: {list(range(100))}, b: {list(range(100))}}}", "limits"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_run(tmp_path, text, words):
    (tmp_path / "e.yaml").write_text(f"scenario: search\n{text}")
    with pytest.raises(InputError, match=words):
        read_design(tmp_path / "e.yaml")
