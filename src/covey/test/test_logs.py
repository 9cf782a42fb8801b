"""What can be had from a log: the export, the replay and the rerun, whole or cut off."""

import html
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from mcap.records import Schema
from playwright.sync_api import expect
from rasterio.warp import transform
from rosbags.highlevel import AnyReader
from scipy.spatial import KDTree

from covey.console.playback import Playback
from covey.results import flight_log
from covey.results.debrief import write_debrief
from covey.results.features import find_features
from covey.results.log_reading import Entry, LogReader, store_of
from covey.results.outcome import read_outcome
from covey.runners.lockstep import Lockstep, run_lockstep
from covey.runners.rerun import rerun_log
from covey.scenario.loading import as_overrides, load_plan
from mission_control import switchboard
from mission_control.orders import Kind, Order, order_columns, orders_of
from uav_core import topics
from uav_core.errors import InputError
from uav_core.messages import Alert
from uav_geo.features import read_features
from uav_geo.geodesy import LocalFrame

NAME = "=1+1 <img src=x onerror=alert(1)> & 'so'"
FRAME = LocalFrame(54.45, -3.2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A search that is called off, with a report, a command and a restart on the way."""
    settings = {
        "fleet.count": 2,
        "objects.count": 4,
        "objects.moving_share": 0,
        "mission.area": [[-500, -350], [500, -350], [500, 350], [-500, 350]],
        "mission.places": [{"name": NAME, "kind": "segment", "points": [[-500, -350], [0, -350], [0, 350]]}],
        "events": [
            {"at_s": 20, "do": "report", "evidence": {"points": [[100, 0]], "fade_m": 50}},
            {"at_s": 30, "do": "reboot", "aircraft": [2]},
            {"at_s": 90, "do": "return"},
        ],
    }
    out = tmp_path_factory.mktemp("run")
    run_lockstep(load_plan("search", 1, as_overrides(settings)), out)
    return out


@pytest.fixture(scope="module")
def export(run, covey):
    subprocess.run([*covey, "export", run], check=True)
    return run / "export"


def metres(rows):
    return np.column_stack(FRAME.to_map(*np.array([(r["latitude"], r["longitude"]) for r in rows], float).T))


def test_finds_and_flights_are_where_the_truth_has_them(run, export, table):
    truth = KDTree(np.array([(r["x"], r["y"]) for r in table(run / "truth.csv")], float))
    finds = table(export / "finds.csv")
    assert len(finds) >= 2 and truth.query(metres(finds))[0].max() < 15
    flown = {(f"uav{r['id']}", float(r["time"])): r for r in table(run / "aircraft.csv")}
    fixes = [r for r in table(export / "flights.csv") if (r["id"], float(r["time"])) in flown]
    true_m = np.array([[flown[r["id"], float(r["time"])][axis] for axis in "xyz"] for r in fixes], float)
    assert len(fixes) > 0.15 * len(flown) and np.abs(metres(fixes) - true_m[:, :2]).max() < 8
    assert np.abs(np.array([r["height_m"] for r in fixes], float) - 350 - true_m[:, 2]).max() < 3


@pytest.mark.parametrize("name", ["mission.geojson", "mission.kml", "mission.gpx"])
def test_each_map_format_has_the_finds_and_keeps_names_as_text(export, name, table):
    features = read_features(export / name, [])
    places_m = [each.to_map(FRAME).coords[0] for each in features if each.name.startswith("Find")]
    np.testing.assert_allclose(places_m, metres(table(export / "finds.csv")), atol=0.05)
    # Map programs show a name in XML as HTML.
    title = NAME if "json" in name else NAME.replace("<", "‹").replace(">", "›")
    assert {title, "uav1", "not searched"} <= {each.name for each in features}


def test_searched_and_unsearched_ground_make_up_the_area_and_what_remains_is_on_the_unsearched(
    run, export, table
):
    ground = table(export / "ground.csv")
    areas = {
        name: sum(int(r["area_m2"]) for r in ground if r["title"] == name)
        for name in ("searched", "not searched")
    }
    assert sum(areas.values()) == pytest.approx(700_000, rel=1e-3) and min(areas.values()) > 50_000
    assert ground[1]["title"] == f"'{NAME}"
    gaps = [
        each.geometry for each in read_features(export / "mission.geojson", []) if each.name == "not searched"
    ]
    within = max(gaps, key=lambda each: each.area).buffer(-0.0003).representative_point()
    find = table(export / "finds.csv")[0]
    with rasterio.open(export / "remaining.tif") as remaining:
        assert remaining.read(1).sum() == pytest.approx(float(ground[0]["unfound"]), abs=0.01)
        x, y = transform(
            4326, remaining.crs, [within.x, float(find["longitude"])], [within.y, float(find["latitude"])]
        )
        assert (np.diff([value for (value,) in remaining.sample(zip(x, y, strict=True))]) < 0).all()


def test_there_is_a_flight_plan_for_each_aircraft_and_a_view_in_standard_messages(export, table):
    assert {"uav1.plan", "uav2.plan"} <= {path.name for path in (export / "plans").iterdir()}
    with AnyReader([export / "view.mcap"]) as bag:
        last = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    cubes = last["/ground/view/finds"].markers[0].points
    np.testing.assert_allclose([(p.x, p.y) for p in cubes], metres(table(export / "finds.csv")), atol=0.05)
    grid = last["/ground/view/seen"]
    assert len(grid.data) == grid.info.width * grid.info.height and 90 < grid.data.max() <= 100
    assert [each.text for each in last["/ground/view/fleet"].markers[1:]] in (["1", "2"], ["2", "1"])


def test_the_debrief_prints_on_one_page_however_much_happened(run, open_page, tmp_path):
    outcome = read_outcome(run / "flight.mcap")
    searched = replace(outcome.searched, segments=outcome.searched.segments * 20)
    outcome = replace(outcome, alerts=[Alert(0, "A long alert. " * 14)] * 50, searched=searched)
    write_debrief(outcome, FRAME, find_features(outcome.finds, outcome.verdicts) * 30, tmp_path / "a.html")
    page = open_page(tmp_path / "a.html")
    assert NAME in page.inner_text("body") and page.locator("img").count() == 0
    assert "were not searched" in page.inner_text("body") and "simulated" in page.inner_text("ul")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_the_debrief_names_a_search_that_its_figures_leave_out(run, tmp_path):
    outcome, square_m = read_outcome(run / "flight.mcap"), np.array([[0, 0], [20, 0], [20, 20], [0, 20.0]])
    added = [Order(Kind.SEARCH, [square_m], "Inner"), Order(Kind.SEARCH, [square_m + 2000], "Outer")]
    mission = replace(outcome.mission, **order_columns([*orders_of(outcome.mission), *added]))
    for name, each in {"planned": outcome, "added": replace(outcome, mission=mission)}.items():
        write_debrief(each, FRAME, [], tmp_path / name)
    assert "leave out" not in (tmp_path / "planned").read_text()
    assert "beyond the area: search 'Outer'." in html.unescape((tmp_path / "added").read_text())


def test_a_log_cut_at_any_byte_opens_and_lacks_at_most_two_seconds(tmp_path):
    """Fault 21. The file's size at each step says when a cut of that length could have happened."""
    run, log, sizes = (
        Lockstep(load_plan("search", 0, ["fleet.count=1"]), tmp_path),
        tmp_path / "flight.mcap",
        [],
    )
    while run.simulation.now_ns < 12e9:
        run.step()
        sizes.append(log.stat().st_size)
    run.simulation.finish()
    content, cut = log.read_bytes(), tmp_path / "cut.mcap"
    edges = {size + shift for size in sizes for shift in (-1, 0, 1)}
    for length in sorted(edges | set(np.random.default_rng(0).integers(0, len(content), 100).tolist())):
        cut.write_bytes(content[:length])
        written_s, reader = min(np.searchsorted(sizes, length, "right") * 0.2, 12), LogReader(cut)
        try:
            end_s = max((entry.time_ns / 1e9 for entry in reader.entries()), default=0)
        except InputError:
            end_s = 0
        assert written_s - 2 <= end_s and not reader.is_whole


def test_a_cut_log_is_exported_replayed_and_rerun_up_to_its_end(run, covey, tmp_path):
    content = (run / "flight.mcap").read_bytes()
    (tmp_path / "flight.mcap").write_bytes(content[: len(content) // 5] + bytes(4096))
    done = subprocess.run([*covey, "export", tmp_path], capture_output=True, text=True, check=True)
    assert "cut off" in done.stderr and "cut off" in (tmp_path / "export/debrief.html").read_text()
    assert 10e9 < Playback(tmp_path / "flight.mcap").end_ns < 90e9
    assert rerun_log(tmp_path / "flight.mcap", []).difference == ""


def test_what_is_not_a_log_of_this_version_is_refused_by_name(run, run_covey, tmp_path, monkeypatch):
    monkeypatch.setattr(flight_log, "FORMAT_VERSION", 99)
    flight_log.FlightLog(tmp_path / "newer.mcap", load_plan("search"), "lockstep").close()
    shutil.copy(run / "summary.json", tmp_path / "other.mcap")
    for name, why in (
        ("newer.mcap", "Upgrade"),
        ("other.mcap", "not a log"),
        ("none.mcap", "cannot be read"),
    ):
        for command in (["export"], ["replay"], ["replay", "--rerun"]):
            done = run_covey(*command, tmp_path / name)
            assert done.returncode == 2 and why in done.stderr and "Traceback" not in done.stderr


def test_a_playback_shows_what_the_ground_knew_then_whichever_way_it_is_wound(run, table):
    playback = Playback(run / "flight.mcap")
    pictured = {
        float(t): len(list(rows)) for t, rows in groupby(table(run / "tracks.csv"), lambda r: r["time"])
    }
    for time_s in (85, 15, 60, 60, 21, 3):
        playback.seek(time_s * 10**9)
        assert len(playback.picture.latest(topics.PICTURE).id) == pictured.get(time_s, 0)
        assert len(playback.picture.each(topics.REPORT)) == (time_s > 20)


def test_a_rerun_is_the_same_and_names_the_first_difference_of_a_changed_component(run, covey, monkeypatch):
    same = subprocess.run([*covey, "replay", run, "--rerun"], capture_output=True, text=True, check=True)
    assert int(same.stdout.split()[0].replace(",", "")) > 5000
    changed = subprocess.run(
        [*covey, "replay", run, "--set=pointing.policy=sweep"], capture_output=True, text=True
    )
    assert changed.returncode == 1 and re.search(r"s, on /uav\d/gimbal_command", changed.stderr)
    monkeypatch.setattr(switchboard, "AT_LEVEL_M", 10.0)
    assert re.search(
        r"on /uav1/(goal: mode was 1, and is now|bids)", rerun_log(run / "flight.mcap", []).difference
    )


def test_a_replay_has_a_time_slider_and_commands_nothing(run, start_console, page):
    _, url = start_console("replay", run, "--port=0")
    page.goto(url)
    expect(page.locator("#phase")).to_have_text("Replay")
    page.get_by_label("Time").fill("60")
    expect(page.locator(".aircraft", has_text="Work")).to_have_count(2)
    page.get_by_label("Rate").select_option("64")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".aircraft", has_text="Landed")).to_have_count(2)
    page.get_by_role("button", name="Debrief").click()
    expect(page.locator("#panel")).to_contain_text(NAME)
    assert page.locator("img").count() == 0
    assert page.request.post(f"{url}api/judge", data={"find": "1-0-1", "verdict": "rejected"}).status == 403


def test_a_message_that_was_logged_before_a_field_was_added_takes_that_fields_default():
    name, text = "uav_interfaces/msg/Detections", "int64 stamp_ns\nfloat64[] pixels\n"
    older = SimpleNamespace(stamp_ns=5, pixels=np.array([1.0, 2.0]))
    data = bytes(store_of(name, text).serialize_cdr(older, name))
    schema = Schema(id=1, name=name, encoding="ros2msg", data=text.encode())
    read = Entry("uav1", "detections", 0, schema, data).read(topics.DETECTIONS)
    assert (read.stamp_ns, read.pixels.tolist(), read.class_likelihood.shape) == (5, [[1, 2]], (0, 6))
