"""Ground too far below level flight is named before launch, and can be searched as a band of its own."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

from covey.cli import app
from covey.console import operations, views
from covey.console.draft import Choices
from covey.console.picture import Briefing, Picture
from covey.console.station import Station
from covey.results.history import History
from covey.results.search import searched
from covey.scenario.loading import load_plan
from covey.scenario.relief import NO_CREDIT, Viewing
from mot_tracker.prior import prior_of
from uav_core import topics
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID
from uav_core.messages import Unfound

SIGHT_M = 1.5 * (320 / np.tan(np.radians(16))) / 6  # at which the thermal camera gives a person 4 pixels


@pytest.fixture
def slope(tmp_path, geotiff):
    """Ground that is 2,000 m high at the origin, and rises by a metre in two to the east."""
    east_m = np.arange(-1500, 1500, 10) + 5.0
    heights_m = np.tile(2000 + east_m / 2, (300, 1)).astype(np.float32)
    geotiff("slope.tif", heights_m, (-1500, 1500), 10, "+proj=aeqd +lat_0=46.8 +lon_0=9.8")
    (path := tmp_path / "slope.yaml").write_text("""
origin: {latitude_deg: 46.8, longitude_deg: 9.8}
terrain: {file: slope.tif}
fleet: {count: 2, base: [-500, 0]}
mission:
  ceiling_m: 900
  places: [{name: hillside, kind: segment, points: [[-400, -100], [400, -100], [400, 100], [-400, 100]]}]
""")
    return str(path)


def test_the_ground_named_is_that_beyond_the_cameras_sight(slope):
    plan = load_plan(slope)
    floor_m = plan.world.origin.height_m + plan.mission.levels_m.max() - SIGHT_M
    assert plan.low_ground.shape.bounds[::2] == pytest.approx((-402, 2 * (floor_m - 2000)), abs=8)
    assert f"below {np.ceil(floor_m):.0f} m" in plan.notes[-1]


def test_following_the_notes_covers_the_slope_with_missions_that_can_see_all_their_ground(slope):
    band, areas = "null", []
    while (plan := load_plan(slope, 0, [f"mission.ground_m={band}"])).low_ground:
        words = plan.low_ground.fix.split()
        upper, band = (f"[{words[i + 1]}, {words[i + 3]}]" for i, word in enumerate(words) if word == "from")
        plan = load_plan(slope, 0, [f"mission.ground_m={upper}"])
        assert not plan.low_ground
        areas.append(plan.world.area)
    assert len(areas) in (2, 3)
    assert shapely.union_all([*areas, plan.world.area]).covers(shapely.box(-400, -100, 400, 100))


@pytest.mark.parametrize("change", ["fleet.camera.max_zoom=3", "mission.search_area=false"])
def test_nothing_is_said_of_ground_that_a_zoom_reaches_or_that_is_not_searched(slope, change):
    assert not load_plan(slope, 0, [change, "mission.visits=[[0, 0]]"]).low_ground


def test_a_flight_plan_cannot_zoom_and_its_map_shows_the_ground(slope, tmp_path):
    out = tmp_path / "plans"
    said = CliRunner().invoke(app, ["plan", slope, "--out", str(out), "--set=fleet.camera.max_zoom=3"]).output
    assert "too far below the aircraft" in said
    features = json.loads((out / "plan.geojson").read_text())["features"]
    assert "too far below" in features[0]["properties"]["description"]


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        (["mission.ground_m=[0, 100]"], "Choose from 1"),
        (["mission.ground_m=[0, 9]", "terrain.file=null"], "Give one"),
    ],
)
def test_a_band_with_no_ground_is_refused(slope, changes, fix):
    with pytest.raises(InputError, match=fix):
        load_plan(slope, 0, changes)


def test_low_ground_is_no_go_until_it_is_accepted_and_other_low_ground_is_no_go_again(slope, tmp_path):
    def is_go(**choices):
        operations.choose(station, Choices(**choices))
        station.planned()
        return station.sight_check()[0]

    with closing(station := Station(tmp_path / "desk", slope)):
        assert is_go() is False
        operations.accept_low_ground(station)
        assert is_go() is is_go(expected=7) is True
        assert is_go(height_m=120) is False
        assert is_go(height_m=None, ground_from_m=2150, ground_to_m=2300) is True
        with pytest.raises(InputError, match="nothing to accept"):
            operations.accept_low_ground(station)


def test_the_word_that_the_ground_is_level_holds_for_one_site(tmp_path):
    def is_level_after(change, *details):
        operations.choose(station, Choices(level_ground=True))
        change(station, *details)
        return station.draft.choices.level_ground

    with closing(station := Station(tmp_path / "desk", "search")):
        assert is_level_after(operations.add, "visit", [(9.0, 47.0)], "point", "first")
        assert is_level_after(operations.add, "visit", [(9.005, 47.0)], "point", "near")
        assert not is_level_after(operations.add, "visit", [(9.3, 47.0)], "point", "far")
        assert is_level_after(operations.remove, ["far"])
        assert is_level_after(operations.add, "place", [(9.3, 47.0)], "point", "landmark")
        assert not is_level_after(operations.add, "route", [(9.0, 47.0), (9.2, 47.0)], "line", "long")
        assert not is_level_after(operations.remove, ["first", "near", "long"])


def test_the_word_that_the_ground_is_level_does_not_pass_to_a_site_in_a_fleet_file(tmp_path):
    def reopened(fleet):
        with closing(station := Station(tmp_path / "desk", fleet)):
            is_level = station.draft.choices.level_ground
            operations.choose(station, Choices(level_ground=True))
        return is_level

    (drawn := tmp_path / "drawn.yaml").write_text("fleet: {count: 2}")
    (sited := tmp_path / "sited.yaml").write_text("mission: {size_m: [300, 200]}")
    assert [reopened(str(each)) for each in (drawn, drawn, sited)] == [False, True, False]


def test_a_segment_is_not_searched_outside_the_band(slope, make_unfound):
    mission = load_plan(slope, 0, ["mission.ground_m=[2100, 2300]"]).mission
    shape = prior_of(mission)[0].shape
    unfound = make_unfound(np.zeros(shape))
    claims = searched(mission, replace(unfound, seen=np.full(shape, 255, np.uint8).ravel()))
    assert claims.segments[1].pod == pytest.approx(0.25, abs=0.02)
    assert claims.unsearched.area == pytest.approx(600 * 200, rel=0.02)


def test_the_debrief_names_the_band_and_the_low_ground(slope, tmp_path):
    run, changes = str(tmp_path / "run"), ["--set=duration_s=2", "--set=mission.ground_m=[1900, 2300]"]
    for command in (["sim", slope, "--out", run, *changes], ["export", run]):
        assert CliRunner().invoke(app, command).exit_code == 0
    page = (tmp_path / "run/export/debrief.html").read_text()
    assert "Only ground from 1900 to 2300 m" in page and "too far below the aircraft" in page
    assert NO_CREDIT in page and NO_CREDIT in (tmp_path / "run/report.html").read_text()


def test_low_ground_is_never_shown_as_searched(slope):
    plan = load_plan(slope)
    grid, prior = prior_of(plan.mission)
    nothing, everything = np.zeros(prior.size, np.float32), np.full(prior.size, 255, np.uint8)
    layout = 0, grid.corner_m, grid.cell_m, grid.shape[1]
    unfound = Unfound(*layout, nothing, everything, np.tile(everything, 4), everything, 1.0)
    low_share = plan.low_ground.shape.area / plan.world.area.area
    assert 0.3 < low_share < 0.9

    history = History(plan)
    history.note(GROUND_ID, topics.PICTURE_MAP, unfound, 0)
    assert history.last_map.detected_share == pytest.approx(1 - low_share, abs=0.02)
    assert history.last_map.values.sum() == pytest.approx(prior.sum() * low_share, rel=0.03)

    world, viewing = plan.world, Viewing.of(plan.scenario.model_dump())
    picture = Picture(Briefing("slope", world.origin, world.airframe, viewing, world.terrain, None))
    picture.take([(topics.PICTURE_MAP.name, unfound), (topics.MISSION.name, plan.mission)], 0)
    shown = views.search(picture, picture.briefing)
    assert shown["unsearched_ha"] == pytest.approx(plan.low_ground.shape.area / 1e4, rel=0.03)
    assert shown["low_ground"] and shown["caveat"] == plan.low_ground.what
