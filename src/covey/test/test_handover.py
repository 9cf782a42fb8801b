"""What a road's surveyor takes from the ground station's log, and how the operator is told of places."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

from covey.console import views
from covey.console.playback import Playback
from covey.results.debrief import write_debrief
from covey.results.handover import write_handover
from covey.results.outcome import read_outcome
from covey.runners.lockstep import run_lockstep
from covey.scenario.loading import load_plan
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
    - {name: gate, kind: count_line, points: [[50, -30], [50, 30]]}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("road")
    (folder / "road.yaml").write_text(ROAD)
    run_lockstep(load_plan(str(folder / "road.yaml")), folder)
    (folder / "export").mkdir()
    write_handover(read_outcome(folder / "flight.mcap"), folder / "export")
    return folder


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("name", ["traffic.csv", "events.csv"])
def test_the_log_alone_gives_the_survey(run, name):
    assert table(run / "export" / name) == table(run / name)
    assert any(all(row.values()) for row in table(run / name))


def test_exported_trajectories_are_the_grounds_tracks_on_the_earth(run):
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


def test_a_real_flights_debrief_does_not_call_it_simulated(run, tmp_path):
    write_debrief(replace(read_outcome(run / "flight.mcap"), is_real=True), FRAME, [], tmp_path / "real.html")
    assert "simulated" in (run / "export/debrief.html").read_text()
    assert "simulated" not in (tmp_path / "real.html").read_text()
