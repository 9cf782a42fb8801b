import csv
import gzip
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import yaml

from covey.commands.scoring import score
from covey.commands.tracking import track
from mot_tracker import METHODS
from uav_core.errors import InputError

MODEL = """\
region: {x: [0, 1000], y: [0, 1000]}
sensors:
  mast: {sigma: 2, detection_probability: 0.9, clutter_per_scan: 2}
motion_noise: 0.1
max_speed: 10
survival_probability: 0.99
births_per_scan: 0.05
initial_count: 8
"""
HEADER = "time,sensor,x,y\n"
DETECTIONS, OUT, MODEL_FILE, TRUTH = map(Path, ("detections.csv", "tracks.csv", "model.yaml", "truth.csv"))


@pytest.fixture(autouse=True)
def eight_objects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    start, velocity = rng.uniform(250, 750, (8, 2)), rng.normal(0, 3, (8, 2))
    detections, truth = HEADER, "time,id,x,y\n"
    for time_s in range(40):
        xy = start + time_s * velocity
        seen = np.vstack([rng.normal(xy, 2)[rng.random(8) < 0.9], rng.uniform(0, 1000, (2, 2))])
        detections += "".join(f"{time_s},mast,{x:.2f},{y:.2f}\n" for x, y in seen)
        truth += "".join(f"{time_s},{name},{x},{y}\n" for name, (x, y) in enumerate(xy))
    for path, text in ((DETECTIONS, detections), (TRUTH, truth), (MODEL_FILE, MODEL)):
        path.write_text(text)


def scored(capsys, truth=TRUTH, tracks=OUT):
    score(truth, tracks)
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("method", METHODS)
def test_tracks_are_closer_to_the_truth_than_detections(capsys, method):
    track(DETECTIONS, OUT, MODEL_FILE, method, stats=Path("stats.json"))
    result, stats = scored(capsys), json.loads(Path("stats.json").read_text())
    assert result["gospa"] < 8 * 2 * np.sqrt(np.pi / 2) and result["switches"] <= (method != "pmb")
    assert stats["scans"] == 40 and "ms_per_scan" in stats


def test_with_no_model_it_estimates_one_and_prints_it_ready_to_use(capsys):
    track(DETECTIONS, OUT)
    notice, printed, _ = capsys.readouterr().err.split("\n\n")
    sensor = yaml.safe_load(printed)["sensors"]["mast"]
    assert "estimated" in notice and 1.6 < sensor["sigma"] < 2.5 and 1 < sensor["clutter_per_scan"] < 4
    assert scored(capsys)["gospa"] < 8 * 2 * np.sqrt(np.pi / 2)
    MODEL_FILE.write_text(printed)
    track(DETECTIONS, Path("again.csv"), MODEL_FILE)
    assert Path("again.csv").read_text() == OUT.read_text()


@pytest.mark.parametrize(
    "rows",
    [
        "0,a,,\n1,a,,\n",
        "0,a,1,2\n",
        "".join(f"{t},a,5,5\n" for t in range(12)),
        "".join(f"{t},a,{3 * t},0\n{t},b,,\n" for t in range(12)),
        "".join(f"{t},a,7,7\n" * 2000 for t in range(4)),
        "0,a,-1e9,1e9\n1e-9,a,0,0\n1e10,a,1e9,-1e9\n",
    ],
    ids=["blind", "one row", "still", "noiseless", "heap", "extreme"],
)
def test_degenerate_files_need_no_model(rows):
    DETECTIONS.write_text(HEADER + rows)
    track(DETECTIONS, OUT)
    assert OUT.read_text().startswith("time,id,x,y\n") and "nan" not in OUT.read_text()


def test_a_spreadsheet_export_with_no_sensor_column_gives_the_same_tracks():
    track(DETECTIONS, OUT, MODEL_FILE)
    rows = (
        DETECTIONS.read_text().removeprefix(HEADER).replace(",mast", "").replace(",", ";").replace(".", ",")
    )
    DETECTIONS.write_text("Harbour mast\n\nTime (s);X (m);Y (m)\n" + rows)
    track(DETECTIONS, Path("again.csv.gz"), MODEL_FILE)
    assert gzip.decompress(Path("again.csv.gz").read_bytes()).decode() == OUT.read_text()


def test_simultaneous_scans_give_one_row_a_track():
    DETECTIONS.write_text(HEADER + "".join(f"{t},b,{t},0\n{t},a,{t},0\n{t},b,{t},90\n" for t in range(9)))
    track(DETECTIONS, OUT)
    rows = [tuple(row.split(",")[:2]) for row in OUT.read_text().splitlines()[1:]]
    assert rows and len(rows) == len(set(rows))


def test_a_radars_file_gives_modes_and_classes_and_a_class_stays_text():
    MODEL_FILE.write_text(
        MODEL.replace("sigma: 2", "range_sigma: 1, bearing_sigma_deg: 0.3, position: [100, 100]")
        + "modes: {going: {kind: constant_velocity}, still: {kind: stopped}}\n"
    )
    rows = "".join(f'{t},{200 + 4 * t},90,"=car, red"\n{t},300,0,boat\n' for t in range(20))
    DETECTIONS.write_text("time,range,bearing,class\n" + rows)
    track(DETECTIONS, OUT, MODEL_FILE, full=True)
    *_, car, boat = csv.DictReader(OUT.read_text().splitlines())
    assert [float(car[name]) for name in ("x", "y", "vx")] == pytest.approx([376, 100, 4], abs=0.7)
    assert float(car["mode_going"]) > 0.7 < float(boat["mode_still"])
    assert (car["class"], boat["class"]) == ("'=car, red", "boat")


def test_a_singular_covariance_is_named():
    DETECTIONS.write_text("time,x,y,var_x,cov_xy,var_y\n0,5,5,1,0,1\n1,5,5,1,1,1\n")
    with pytest.raises(InputError, match=r"detections\.csv:3: .*singular"):
        track(DETECTIONS, OUT, MODEL_FILE)


def test_a_stack_of_frames_is_tracked_and_a_bad_frame_spoils_no_earlier_result():
    stack = np.random.default_rng(0).normal(size=(30, 40, 50))
    stack[range(30), 12, range(10, 40)] += 8
    np.save("frames.npy", stack)
    track(Path("frames.npy"), OUT, format="frames")
    before = OUT.read_text()
    assert np.array(before.split()[-1].split(","), float)[[0, 2, 3]] == pytest.approx([30, 39, 12], abs=1)
    stack[20, 0, 0] = np.nan
    np.save("frames.npy", stack)
    with pytest.raises(InputError, match=r"frame 21: .*not numbers"):
        track(Path("frames.npy"), OUT, format="frames")
    assert OUT.read_text() == before


def test_the_page_shows_two_methods_on_one_slider(open_page):
    named = DETECTIONS.rename("<b>mast.csv")
    track(named, OUT, MODEL_FILE, view=Path("view.html"), compare="gnn")
    page = open_page(Path("view.html"))
    page.fill("#slider", "39")
    assert page.inner_text("#clock") == "39 s" and page.inner_text("h1") == "Covey <b>mast.csv"
    assert [text[:16] for text in page.locator("h2").all_inner_texts()] == [
        "pmb 8 tracks now",
        "gnn 8 tracks now",
    ]


def test_detections_outside_the_region_are_pointed_out(capsys):
    MODEL_FILE.write_text(MODEL.replace("x: [0, 1000]", "x: [0, 100]"))
    track(DETECTIONS, OUT, MODEL_FILE)
    assert "Widen the region" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("2,mast,nan,nan", "x is 'nan', not a number"),
        ("2,mast,1,", "y is empty"),
        ("2,mast,1e300,1", "over the limit"),
        ("2,radar,1,1", "not among the model's sensors"),
        ("2,,1,1", "sensor is empty"),
        ("0,mast,1,1", "Sort the rows"),
        ("1700000000000,mast,1,1", "Give times in seconds"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(row, complaint):
    DETECTIONS.write_text(f"{HEADER}1,mast,5,5\n{row}\n")
    with pytest.raises(InputError, match=f"detections.csv:3: .*{complaint}"):
        track(DETECTIONS, OUT, MODEL_FILE)
    assert not OUT.exists()


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("sigma: 2", "sigma: 0", 3), ("max_speed", "max_sped", 5), ("x: [0, 1000]", "x: [1000, 0]", 1)],
)
def test_a_bad_model_is_named_by_line(old, new, line):
    MODEL_FILE.write_text(MODEL.replace(old, new))
    with pytest.raises(InputError, match=f"model.yaml:{line}: "):
        track(DETECTIONS, OUT, MODEL_FILE)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"out": DETECTIONS}, "same file as the detections"),
        ({"out": MODEL_FILE}, "same file as --model"),
        ({"stats": OUT}, "same file as --out"),
        ({"out": Path("missing/tracks.csv")}, "no folder"),
        ({"out": Path()}, "is a folder"),
        ({"method": "kalman"}, "Use pmb"),
        ({"format": "json"}, "Use csv"),
        ({"compare": "gnn"}, "Add --view"),
        ({"view": DETECTIONS}, "same file as the detections"),
    ],
)
def test_bad_options_are_refused_before_any_file_is_touched(options, complaint):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=complaint):
        track(DETECTIONS, **{"out": OUT, "model": MODEL_FILE} | options)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_score_counts_everything_missed_when_there_are_no_tracks(capsys):
    OUT.write_text("time,id,x,y\n")
    assert scored(capsys)["missed"] == 8 * 5


def test_score_refuses_a_repeated_id_and_a_bad_cutoff():
    OUT.write_text("time,id,x,y\n1,a,0,0\n2,a,0,0\n1.0002,a,1,1\n")
    with pytest.raises(InputError, match=r"tracks\.csv:4: id is 'a', already given"):
        score(TRUTH, OUT)
    with pytest.raises(InputError, match="--cutoff"):
        score(TRUTH, TRUTH, cutoff=float("nan"))


@pytest.mark.parametrize("case", ["crossing", "manoeuvre", "crowd1000"])
def test_on_the_benchmark_it_beats_every_peer_and_scores_as_its_scorer_does(case, shared, capsys):
    bench = shared / "bench"
    runpy.run_path(str(bench / "make_case.py"))["write_case"](case, 1, Path())
    track(DETECTIONS, OUT, MODEL_FILE)
    reference, result = runpy.run_path(str(bench / "score.py")), scored(capsys)
    expected = reference["score"](*map(reference["read_frames"], (TRUTH, OUT)))
    assert list(result) == list(expected) and result == pytest.approx(expected, abs=2e-6)
    peers = json.loads((bench / "peers.json").read_text())[case]
    rivals = [
        peer["gospa_by_seed"][0] for name, peer in peers.items() if name != "oracle" and peer.get("gospa")
    ]
    assert result["gospa"] < min(rivals)
