"""What a road's surveyor takes from the ground station's log, and how the operator is told of places."""

import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from covey.cli import app
from covey.console import views
from covey.console.playback import Playback
from covey.results.debrief import write_debrief
from covey.results.features import find_features
from covey.results.handover import write_handover
from covey.results.outcome import read_outcome
from covey.results.verdicts import Verdicts
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import as_overrides, load_plan
from uav_core import topics
from uav_core.messages import Alert, Flows
from uav_geo.geodesy import LocalFrame

FRAME = LocalFrame(52.0, 5.0)
ROAD = """
origin: {latitude_deg: 52, longitude_deg: 5}
duration_s: 70
fleet: {count: 1, camera: daylight, base: [-150, -60]}
objects: {kind: car, flow_per_h: 900}
events: [{at_s: 5, do: report, text: a car at the bridge}]
mission:
  search_area: false
  survey_roads: true
  orbit_finds: false
  places:
    - {name: lane, kind: road, points: [[-150, 0], [250, 0]]}
    - {name: bridge, points: [[0, 0]]}
    - {name: gate, kind: count_line, points: [[40, -30], [40, 30]]}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("road")
    (folder / "road.yaml").write_text(ROAD)
    said = CliRunner().invoke(app, ["sim", str(folder / "road.yaml"), "--out", str(folder)])
    assert said.exit_code == 0
    (folder / "said.txt").write_text(said.output)
    (folder / "export").mkdir()
    write_handover(read_outcome(folder / "flight.mcap"), folder / "export")
    return folder


@pytest.mark.parametrize("name", ["traffic.csv", "counts.csv", "events.csv"])
def test_the_log_alone_gives_the_survey(run, name, table):
    assert table(run / "export" / name) == table(run / name)
    assert any(all(row.values()) for row in table(run / name))


def test_a_survey_prints_its_traffic_and_gives_no_finds(run, table):
    said = (run / "said.txt").read_text()
    lines = [line.split() for line in said.splitlines()]
    assert all(list(row.values()) in lines for row in table(run / "counts.csv") if all(row.values()))
    assert "flow_per_h" in said and "sections observed 1/1" in said and not re.search("finds|Found|map", said)
    assert table(run / "export/finds.csv") == []


def test_no_alert_is_raised_while_a_long_road_is_still_crossing_the_radio():
    bends = [[east_m, round(200 * np.sin(east_m / 150), 1)] for east_m in range(0, 3000, 15)]
    road = {"name": "lane", "kind": "road", "points": np.array(bends).tolist()}
    run = Lockstep(load_plan("traffic", 0, as_overrides({"duration_s": 25, "mission.places": [road]})))
    assert run.run().alerts == [] and len(run.simulation.history.truths[-1].aircraft) == 2
    assert not any(len(each.aircraft) for each in run.simulation.history.truths if each.stamp_ns < 9e9)


def test_exported_trajectories_are_the_grounds_tracks_on_the_earth(run, table):
    shown = {
        (float(r["time"]) // 1, r["id"]): (float(r["x"]), float(r["y"])) for r in table(run / "tracks.csv")
    }
    rows = [r for r in table(run / "export/tracks.csv") if (float(r["time"]) // 1, r["id"]) in shown]
    assert len(rows) == len(shown) > 20
    for row in rows:
        place_m = FRAME.to_map(float(row["latitude"]), float(row["longitude"]))
        np.testing.assert_allclose(place_m, shown[float(row["time"]) // 1, row["id"]], atol=0.02)


def test_the_console_and_the_debrief_give_places_in_degrees(run):
    picture = Playback(run / "flight.mcap").picture
    alerts = " ".join(each["text"] for each in views.alerts(picture, picture.briefing))
    [report] = views.reports(picture, picture.briefing)
    for text in (alerts, report["reading"], (run / "export/debrief.html").read_text()):
        assert "52.00000, 5.00000" in text and not re.search(r"\[-?\d+, ", text)


def test_the_console_shows_a_surveys_traffic_and_not_its_finds(run, table):
    picture = Playback(run / "flight.mcap").picture
    shown = views.traffic(picture, picture.briefing)["sections"]
    assert [each["flow_per_h"] for each in shown] == [
        int(r["flow_per_h"]) for r in table(run / "traffic.csv")
    ]
    assert len(picture.latest(topics.FINDS).id) and not views.finds(picture, picture.briefing, [], Verdicts())


def test_a_real_flights_debrief_does_not_call_it_simulated(run, tmp_path):
    write_debrief(replace(read_outcome(run / "flight.mcap"), is_real=True), FRAME, [], tmp_path / "real.html")
    assert "simulated" in (run / "export/debrief.html").read_text()
    assert "simulated" not in (tmp_path / "real.html").read_text()


def surveyed(run, section_m, flows):
    outcome = read_outcome(run / "flight.mcap")
    mission = replace(outcome.mission, place_section_m=np.full(3, section_m))
    return replace(outcome, mission=mission, flows=flows)


def test_a_surveys_debrief_gives_each_section_and_leaves_the_unobserved_empty(run, open_page, tmp_path):
    nothing = [np.nan, np.nan]
    flows = Flows(
        0,
        np.array([41.6, 0.2]),
        np.array([[7.0, 0.0], nothing]),
        np.array([[20.0, np.nan], nothing]),
        np.array([[0.5, 0.0], nothing]),
    )
    write_debrief(surveyed(run, 200.0, flows), FRAME, [], tmp_path / "a.html")
    page = open_page(tmp_path / "a.html")
    assert [row.locator("td").all_inner_texts() for row in page.locator("#traffic tr").all()[1:]] == [
        ["1", "lane", "0–200", "41.6", "72", "1,800", "7", "", "0", "0"],
        ["2", "lane", "200–400", *[""] * 7],
    ]
    assert page.locator(".road").count() == 2 and page.locator(".unobserved").count() == 1
    text = page.inner_text("body")
    assert "1 was not observed" in text and "gate: 1,800 an hour east and 0 an hour west." in text
    assert "Finds" not in text and "searched" not in text


@pytest.mark.parametrize("area_order", [-1, 0], ids=["alone", "beside a search"])
def test_a_long_surveys_debrief_prints_on_one_page(run, open_page, tmp_path, area_order):
    outcome = surveyed(run, 5.0, None)
    mission, alerts = replace(outcome.mission, area_order=area_order), [Alert(0, "A long alert. " * 14)] * 50
    finds = find_features(outcome.finds, outcome.verdicts) * 30
    write_debrief(replace(outcome, mission=mission, alerts=alerts), FRAME, finds, tmp_path / "a.html")
    page = open_page(tmp_path / "a.html")
    text = page.inner_text("body")
    assert "gate: not observed" in text
    assert "80 were not observed" in text and "more, in traffic.csv" in text
    assert ("Finds" in text) == (area_order == 0)
    assert page.locator("svg").bounding_box()["height"] > 100
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
