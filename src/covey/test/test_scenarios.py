import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from covey.results.folder import run_folder
from covey.scenario.loading import load_plan
from uav_core.errors import InputError
from uav_geo.rings import from_rings

SOLENT = "data/trajectories/gps/SolentAIS_20160112_130211.csv.gz"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "place", "fix"),
    [
        ("duration_s: 60\nfleet:\n  cont: 3\n", "mine.yaml:3", "Did you mean 'count'?"),
        ("wind:\n  speed_kmh: 20\n", "mine.yaml:2", "speed_mps"),
        ("mission:\n  height_m: 150 ft\n", "mine.yaml:2", "45.72"),
        (
            "mission:\n  fence: [[-900, -900], [900, -900], [0, 100]]\n",
            "mine.yaml:1",
            "Enlarge mission.fence",
        ),
        ("fleet:\n  aircraft:\n  - {id: 7}\n  - {id: 7}\n", "mine.yaml:4", "Give each aircraft its own id"),
        ("mission:\n  area: gone.geojson\n", "mine.yaml:2", "gone.geojson"),
        ("objects:\n  file: gone.csv\n", "mine.yaml:2", "gone.csv"),
        ("fleet:\n  aircraft:\n  - {id: 1, home_m: [0, -400]}\n  - {id: 2}\n", "mine.yaml:4", "or to none"),
        ("fleet:\n  count: 3\n  aircraft: [{id: 1}]\n", "mine.yaml:2", "Remove one"),
        ("wind: {speed_mps: 12}\n", "mine.yaml:1", "max_wind_mps (8)"),
        ("mission:\n  height_m: 150\n  ceiling_m: 120\n", "mine.yaml:3", "Raise the ceiling to 150"),
        ("mission:\n  area: [[0, 0], [99, 99], [0, 99], [99, 0]]\n", "mine.yaml:2", "no sides cross"),
        ("fleet: {count: 200}\nmission: {ceiling_m: 70}\n", "mine.yaml:2", "or use fewer aircraft"),
    ],
)
def test_a_wrong_scenario_is_refused_with_its_place_and_fix(text, place, fix):
    Path("mine.yaml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_plan("mine.yaml")
    assert str(refusal.value).startswith(f"{place}:") and fix in str(refusal.value)


@pytest.mark.parametrize("arguments", [["serch"], ["search", "--set", "radio.loss=2", "--ros"]])
def test_the_command_refuses_before_anything_starts(covey, arguments):
    done = subprocess.run([*covey, "sim", *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert not list(Path().iterdir())


def test_names_and_choices_may_be_typed_in_any_case():
    typed = load_plan("search", 0, ["pointing.policy=OSPA", "fleet.camera=Daylight"]).scenario
    assert (typed.pointing.policy, typed.fleet.camera.width_px) == ("ospa", 1280)


def test_homes_move_inside_the_area_when_the_fence_leaves_no_room_outside():
    mission = load_plan("search", 0, ["mission.fence=[[-500,-350],[500,-350],[500,350],[-500,350]]"]).mission
    assert np.abs(mission.homes_m[:, :2]).max() < 50


def test_a_scenario_moves_to_an_area_file_that_is_named_relative_to_it():
    ring = [[151.2, -33.8], [151.21, -33.8], [151.21, -33.795], [151.2, -33.795], [151.2, -33.8]]
    Path("plans").mkdir()
    Path("plans/park.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    Path("plans/mine.yaml").write_text("mission: {area: park.geojson}\n")
    plan = load_plan("plans/mine.yaml")
    assert (plan.world.origin.latitude_deg, plan.world.origin.longitude_deg) == pytest.approx(
        (-33.7975, 151.205)
    )
    assert np.ptp(plan.mission.area_m, axis=0) == pytest.approx((926.0, 554.6), abs=0.2)


def test_the_world_is_the_same_whatever_the_fleet_does_in_it():
    one, other = (
        load_plan("search", 5, sets).world for sets in ([], ["pointing.policy=ospa", "radio.loss=0.5"])
    )
    np.testing.assert_array_equal(
        [path.points_m for path in one.paths], [path.points_m for path in other.paths]
    )
    np.testing.assert_array_equal(one.terrain.values, other.terrain.values)


def test_the_harbour_moves_to_the_solents_busiest_water_and_says_what_it_left_out(shared):
    plan = load_plan("harbour", 0, [f"objects.file={shared / SOLENT}"])
    origin, notes = plan.world.origin, " ".join(plan.notes)
    assert (origin.latitude_deg, origin.longitude_deg) == pytest.approx((50.8, -1.11), abs=0.03)  # Portsmouth
    assert from_rings(plan.mission.area_m, plan.mission.area_ring_ends).area <= 4000**2
    assert len(plan.world.paths) >= 47 and plan.world.airframe.fixed_wing
    assert all(words in notes for words in ("8209", "of the 91 recorded objects", "after its first 1800 s"))


def test_a_recording_that_is_short_or_too_fast_for_the_kind_of_object_gets_a_note():
    Path("car.csv").write_text("time,id,x_m,y_m\n0,a,0,0\n50,a,400,300\n")
    notes = " ".join(load_plan("search", 0, ["objects.file=car.csv"]).notes)
    assert "ends after 50 s" in notes and "about 10 m/s" in notes


def test_a_run_overwrites_neither_an_earlier_run_nor_its_own_input():
    Path("truth.csv").write_text("time,id,x_m,y_m\n0,a,0,0\n100,a,300,200\n")
    plan = load_plan("search", 0, ["objects.file=truth.csv"])
    assert [run_folder(plan, None).name for _ in range(2)] == ["search-1", "search-2"]
    with pytest.raises(InputError, match="its own input"):
        run_folder(plan, Path())
