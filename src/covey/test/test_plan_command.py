"""`covey plan`, and scenarios made of an operator's files and typed positions."""

import json
import subprocess

import numpy as np
import pytest
import shapely

from covey.commands.plan import plan
from covey.scenario.loading import load_plan
from uav_core.errors import InputError
from uav_geo.geodesy import LocalFrame

FRAME = LocalFrame(47.0, 8.0)
SWATH_M = 2 * 50 * np.tan(np.radians(16))  # of the thermal camera, straight down from 50 m


def typed(east_m, north_m):
    return "{:.7f}, {:.7f}".format(*FRAME.to_geodetic(east_m, north_m))


@pytest.fixture
def area(tmp_path):
    corners = [typed(*each) for each in shapely.box(-300, -200, 300, 200).exterior.coords]
    (tmp_path / "area.poly").write_text("\n".join(corners))
    return tmp_path / "area.poly"


def flown(path):
    """A plan's waypoints in metres, their heights, and its fences."""
    content = json.loads(path.read_text())
    points = np.array([item["params"][4:] for item in content["mission"]["items"] if item["command"] == 16])
    points = np.vstack([[*content["mission"]["plannedHomePosition"][:2], points[0, 2]], points])
    return (
        shapely.linestrings(*FRAME.to_map(*points[:, :2].T)),
        set(points[:, 2]),
        content["geoFence"]["polygons"],
    )


def test_three_plans_cover_the_area_at_their_own_heights_and_keep_out_of_a_zone(covey, area, tmp_path):
    zone = f"--set=mission.keep_outs=[{{points: ['{typed(50, 20)}'], radius_m: 40}}]"
    subprocess.run([*covey, "plan", area, "--aircraft=3", f"--out={tmp_path}/out", zone], check=True)
    routes, heights, fences = zip(*(flown(tmp_path / f"out/uav{n}.plan") for n in (1, 2, 3)), strict=True)
    unseen = shapely.box(-300, -200, 300, 200) - shapely.union_all(shapely.buffer(routes, SWATH_M / 2 + 0.1))
    assert heights == ({50}, {65}, {80}) and all(route.is_closed for route in routes)
    assert (unseen - shapely.Point(50, 20).buffer(65)).area < 10
    assert min(route.distance(shapely.Point(50, 20)) for route in routes) > 48
    assert [each["inclusion"] for each in fences[0]] == [True, False]
    assert max(route.length for route in routes) < 1.2 * min(route.length for route in routes)
    kinds = [
        each["properties"]["kind"]
        for each in json.loads((tmp_path / "out/plan.geojson").read_text())["features"]
    ]
    assert kinds == ["fence", "area", *["home"] * 3, *["route"] * 3]


def test_work_beyond_one_battery_takes_several_and_planning_again_leaves_no_stale_plan(area, tmp_path):
    plan(area, tmp_path, 1, ["fleet.airframe.endurance_s=500"])
    lengths_m = [flown(path)[0].length for path in tmp_path.glob("*.plan")]
    assert len(lengths_m) >= 3 and max(lengths_m) / 10 < 0.85 * 500 and sum(lengths_m) > 600 * 400 / SWATH_M
    plan(area, tmp_path, 1, None)
    assert [path.name for path in tmp_path.glob("*.plan")] == ["uav1.plan"]


def test_a_plan_that_was_edited_or_is_the_input_is_never_replaced(area, tmp_path):
    plan(area, tmp_path, 1, None)
    with pytest.raises(InputError, match="is an input"):
        plan(tmp_path / "uav1.plan", tmp_path, 1, None)
    (tmp_path / "uav1.plan").write_text(edited := '{"groundStation": "QGroundControl"}')
    with pytest.raises(InputError, match="has been edited"):
        plan(area, tmp_path, 1, None)
    assert (tmp_path / "uav1.plan").read_text() == edited


def test_aircraft_that_would_share_a_height_are_refused(area, tmp_path):
    with pytest.raises(InputError, match="would share heights"):
        plan(area, tmp_path, 8, None)


def test_what_a_plan_cannot_carry_is_named(area, tmp_path, capsys):
    plan(area, tmp_path, 1, ["mission.orbits=[[0, 0]]", "fleet.base=[0, 100]"])
    said = capsys.readouterr().err
    assert "Left out the orbit" in said and "% of the search" in said and "No terrain was given" in said


def test_a_problem_is_put_down_to_the_users_own_file(area, tmp_path):
    with pytest.raises(InputError, match=r"^\S*area.poly: mission.tasks: .* the battery gives"):
        plan(area, tmp_path, 1, ["fleet.airframe.endurance_s=100"])


@pytest.fixture
def slope(geotiff):
    """Rises to the east by one in ten, from 1,000 m at the origin, for 2 km each way."""
    heights_m = np.tile(1000 + 0.1 * np.arange(-1990, 2000, 20), (200, 1)).astype(np.float32)
    return geotiff("dem.tif", heights_m, (-2000, 2000), 20, FRAME.crs)


def test_a_plan_over_real_terrain_is_made_offline_and_clears_its_highest_ground(
    area, slope, tmp_path, monkeypatch
):
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(f"socket.{name}", lambda *_, **__: pytest.fail("It tried the network."))
    plan(
        area, tmp_path, 1, [f"terrain.file={slope}", "mission.ceiling_m=300", f"fleet.base={typed(-350, 0)}"]
    )
    home_m = json.loads((tmp_path / "uav1.plan").read_text())["mission"]["plannedHomePosition"][2]
    assert (
        home_m == pytest.approx(965, abs=0.5) and home_m + min(flown(tmp_path / "uav1.plan")[1]) >= 1030 + 50
    )


def test_missing_terrain_is_named_and_never_taken_as_zero(slope):
    corners = [typed(*each) for each in ((1500, 0), (2500, 0), (2500, 400))]
    with pytest.raises(
        InputError, match=r"dem.tif: no height for \d+\.\d% of the ground .* as at 4[67]\.\d+, 8\.02"
    ):
        load_plan("search", 0, [f"terrain.file={slope}", f"mission.area={json.dumps(corners)}"])


def test_typed_positions_land_in_the_frame_that_a_file_sets(area):
    sets = [
        f"mission.area={area}",
        f"mission.visits=['{typed(100, -50)}']",
        f"search.prior.last_known={typed(5, 6)}",
    ]
    scenario = load_plan("search", 0, sets).scenario
    assert [*scenario.mission.visits[0], *scenario.search.prior.last_known] == pytest.approx(
        [100, -50, 5, 6], abs=0.05
    )


@pytest.mark.parametrize(
    ("text", "reason"), [("47 61, 8 2", "60 or more minutes"), ("-47.0, 8.0", "km from the rest")]
)
def test_a_mistyped_position_is_refused_at_its_key(text, reason):
    with pytest.raises(InputError, match=f"mission.visits.1: .*{reason}"):
        load_plan("search", 0, [f"mission.visits=['47.0, 8.0', '{text}']"])


def test_a_ground_stations_plan_is_flown_within_its_own_fence_and_keep_outs(flight, shared):
    path = shared / "data/operator/qgc_plan/hku_fence_polygon_circles.plan"
    summary = (flown := flight(fleet__count=2, mission__area=str(path))).finish()
    origin = flown.history.plan.world.origin
    frame, paths_m = (
        LocalFrame(origin.latitude_deg, origin.longitude_deg),
        np.vstack([flown.path(n) for n in (1, 2)]),
    )
    assert summary.tasks_done >= summary.tasks_total - 1 > 3
    for each in json.loads(path.read_text())["geoFence"]["circles"]:
        assert (
            np.hypot(*(paths_m[:, 1:3] - frame.to_map(*each["circle"]["center"])).T).min()
            > each["circle"]["radius"]
        )
