"""The detectors, the line finder and the recogniser, with the simulator's frames in the loop."""

import base64
import json

import cv2
import numpy as np
import pytest
import shapely

from covey.console import views
from covey.console.playback import Playback
from covey.results.handover import write_handover
from covey.results.outcome import read_outcome
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan
from uav_core import topics
from uav_core.identity import track_label


def off_canal_m(*overrides):
    along_m = np.arange(0, 901, 30.0)
    canal_m = np.column_stack([along_m, 50 * np.sin(along_m / 150)])
    settings = [
        f"scenery.strips={json.dumps([{'kind': 'canal', 'points': canal_m.tolist()}])}",
        f"mission.tasks={json.dumps([{'kind': 'line', 'points': (canal_m + np.array([0, 30])).tolist()}])}",
        "fleet.camera={width_px: 320, height_px: 240, field_of_view_deg: 50}",
        "fleet.vision.recognitions_per_s=0",
    ]
    run, offsets_m = Lockstep(load_plan("canal", 1, [*settings, *overrides])), []
    aircraft, canal = run.simulation.world.vehicles[1].aircraft, shapely.LineString(canal_m)
    while run.simulation.running and not (offsets_m and aircraft.position_m[0] > 850):
        run.step()
        here = shapely.Point(aircraft.position_m[:2])
        if 150 < here.x < 850 and aircraft.velocity_mps[0] > 5 and canal.distance(here) < 60:
            offsets_m.append(canal.distance(here))
    return run, np.sqrt(np.mean(np.square(offsets_m)))


def test_a_fixed_wing_follows_the_canal_that_it_sees_and_finishes_its_task():
    run, rms_m = off_canal_m()
    summary = run.run()
    assert rms_m < 5
    assert (summary.tasks_done, summary.fence_breaches, summary.failure) == (1, 0, None)


def test_with_no_canal_in_sight_it_flies_the_maps_line():
    assert off_canal_m("scenery.strips=[]")[1] == pytest.approx(29, abs=4)


def test_people_are_found_in_frames_and_their_thumbnails_cross_a_lossy_radio(tmp_path):
    overrides = [
        "scenery.rendered=true", "fleet.count=1", "objects.count=3", "objects.moving_share=0",
        "radio.loss=0.3", "mission.size_m=[150, 100]", "search.prior={}", "duration_s=150",
    ]  # fmt: skip
    summary = Lockstep(load_plan("search", 1, overrides), tmp_path).run()
    assert (summary.found, summary.false_finds) == (3, 0)
    assert summary.radio_bytes_per_s <= 900

    picture = Playback(tmp_path / "flight.mcap").picture
    thumbnails = views.thumbnails(picture, picture.briefing)
    assert set(thumbnails) >= set(map(track_label, picture.latest(topics.FINDS).id.tolist()))
    for each in thumbnails.values():
        webp = np.frombuffer(base64.b64decode(each["image"].partition(",")[2]), np.uint8)
        image = cv2.imdecode(webp, cv2.IMREAD_GRAYSCALE)
        middle = slice(len(image) // 3, -len(image) // 3)
        assert len(webp) < 600
        assert image[middle, middle].max() > np.median(image) + 40
    assert sum(each["classes"].get("person", 0) > 0.5 for each in thumbnails.values()) >= 2

    (out := tmp_path / "export").mkdir()
    write_handover(read_outcome(tmp_path / "flight.mcap"), out)
    debrief = (out / "debrief.html").read_text()
    for find in json.loads((tmp_path / "finds.geojson").read_text())["features"]:
        number, image = find["properties"]["title"].split()[1], thumbnails[find["properties"]["id"]]["image"]
        assert image.endswith(
            base64.b64encode((out / f"thumbnails/find-{number}.webp").read_bytes()).decode()
        )
        assert f'{image}" alt="">Find {number}<' in debrief
