"""Whole missions in lockstep, and their outputs, checked by sums that do not use the scoring code."""

import json
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from pyproj import Geod
from rosbags.highlevel import AnyReader
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from covey.results.scores import closest_approach_m
from covey.runners.lockstep import FLYING_NODES, Lockstep, run_lockstep
from covey.scenario.loading import load_plan


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    out = tmp_path_factory.mktemp("search")
    return run_lockstep(load_plan("search", seed=1), out), out


def columns(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def places(rows, time_s):
    rows = rows[rows["time"] == time_s]
    return np.column_stack([rows["x"], rows["y"]])


def test_four_aircraft_find_the_people_orbit_them_and_come_home_apart(search, assert_safe):
    summary, _ = search
    assert_safe(summary)
    assert (summary.objects, summary.landed) == (10, 4)
    assert summary.found >= 9 and summary.false_finds <= 1
    assert summary.tasks_total - 1 <= summary.tasks_done > 24  # 24 legs, then the orbits


def test_the_summarys_gospa_and_separation_follow_from_the_tables(search):
    summary, out = search
    truth, tracks, aircraft = (columns(out / f"{name}.csv") for name in ("truth", "tracks", "aircraft"))
    scores = []
    for time_s in np.unique(truth["time"]):
        apart_m = cdist(places(truth, time_s), places(tracks, time_s)).clip(max=25)
        scores.append(apart_m[linear_sum_assignment(apart_m)].sum() + 12.5 * abs(np.subtract(*apart_m.shape)))
    assert set(tracks["time"]) <= set(truth["time"])
    assert json.loads((out / "summary.json").read_text())["gospa"] == pytest.approx(np.mean(scores), abs=0.01)
    closest_m = np.inf
    for one, other in combinations([aircraft[aircraft["id"] == i] for i in (1, 2, 3, 4)], 2):
        assert np.diff(one["time"]).max() <= 0.5
        _, rows, other_rows = np.intersect1d(one["time"], other["time"], return_indices=True)
        closest_m = min(
            closest_m, np.sqrt(sum((one[a][rows] - other[a][other_rows]) ** 2 for a in "xyz")).min()
        )
    assert summary.min_separation_m == pytest.approx(closest_m, abs=0.2)


def test_each_finds_degrees_lead_to_a_person(search):
    summary, out = search
    (latitude_deg, longitude_deg, _), truth, near = summary.origin, columns(out / "truth.csv"), 0
    features = json.loads((out / "finds.geojson").read_text())["features"]
    for feature in features:
        bearing_deg, _, away_m = Geod(ellps="WGS84").inv(
            longitude_deg, latitude_deg, *feature["geometry"]["coordinates"]
        )
        place_m = away_m * np.array([[np.sin(np.radians(bearing_deg)), np.cos(np.radians(bearing_deg))]])
        near += cdist(place_m, places(truth, round(feature["properties"]["time"]))).min() < 25
    assert summary.found <= near <= len(features) == summary.found + summary.false_finds


def test_the_log_opens_as_a_ros_bag_and_holds_the_radio_traffic_that_was_scored(search):
    summary, out = search
    with AnyReader([out / "flight.mcap"]) as bag:
        assert bag.topics["/uav3/pose"].msgtype == "uav_interfaces/msg/Pose"
        sent = defaultdict(list)
        for connection, time_ns, data in bag.messages():
            message = bag.deserialize(data, connection.msgtype)
            if connection.topic.endswith("radio_out"):
                sent[connection.topic].append((time_ns, len(message.data) + 28))
    busiest = max(
        sizes[(t <= times_ns) & (times_ns < t + 10**10)].sum()
        for times_ns, sizes in map(np.transpose, sent.values())
        for t in times_ns
    )
    assert summary.radio_bytes_per_s == pytest.approx(busiest / 10)


def test_a_pass_between_two_samples_counts_as_the_closest_approach():
    flown_m = np.array([[[-5, 0, 0], [5, 3, 4]], [[5, 0, 0], [-5, 3, 4]], [[5, 0, 0], [np.nan] * 3]])
    assert closest_approach_m(flown_m) == pytest.approx([5, np.sqrt(125), np.inf])


@pytest.mark.parametrize(
    "overrides",
    [
        ["pointing.policy=ospa", "search.pattern=lawnmower"],
        ["pointing.policy=hausdorff", "radio.loss=0.5"],
        [
            "fleet.count=3",
            "fleet.aircraft=[{id: 2}, {id: 7}, {id: 42}]",
            "mission.visits=[[250, 50]]",
            "mission.orbits=[[0, 200]]",
        ],
        ["fleet.count=6", "wind.speed_mps=8"],
        ["fleet.airframe=plane", "mission.size_m=[900, 600]", "mission.orbit_finds=false"],
    ],
    ids=" ".join,
)
def test_other_fleets_and_policies_finish_safely(small_search, overrides, tmp_path, assert_safe):
    plan = load_plan("search", 2, small_search + overrides)
    summary = run_lockstep(plan, tmp_path)
    assert_safe(summary)
    assert (summary.found, summary.landed) == (3, len(plan.mission.aircraft))
    assert summary.tasks_done == summary.tasks_total


def test_with_dead_radios_the_fleet_comes_home_apart_and_the_ground_learns_nothing(
    small_search, tmp_path, assert_safe
):
    summary = run_lockstep(load_plan("search", 2, [*small_search, "fleet.count=4", "radio.loss=1"]), tmp_path)
    assert_safe(summary)
    assert (summary.landed, summary.found, summary.tasks_done) == (4, 0, 0)


def test_a_short_battery_brings_aircraft_home_with_work_undone(tmp_path, assert_safe):
    summary = run_lockstep(
        load_plan("search", 2, ["fleet.count=2", "fleet.airframe.endurance_s=400"]), tmp_path
    )
    assert_safe(summary)
    assert summary.landed == 2 and 0 < summary.tasks_done < 24


def test_a_fleet_that_the_ground_cannot_hear_never_launches(small_search, tmp_path):
    summary = run_lockstep(load_plan("search", 2, [*small_search, "radio.range_m=1"]), tmp_path)
    assert "aircraft 1 has not been heard" in summary.failure
    assert (tmp_path / "aircraft.csv").read_text() == "time,id,x,y,z\n"


def test_a_real_area_in_freetown_is_searched(shared, tmp_path, assert_safe):
    area = shared / "data/operator/geojson/freetown_aoi.geojson"
    summary = run_lockstep(load_plan("search", 0, [f"mission.area={area}"]), tmp_path)
    assert_safe(summary)
    assert summary.origin[:2] == pytest.approx((8.48, -13.23), abs=0.1)
    assert summary.found >= 9 and summary.landed == 4


def test_fixed_wings_track_real_ships(shared, tmp_path, assert_safe):
    ships = shared / "data/trajectories/gps/SolentAIS_20160112_130211.csv.gz"
    summary = run_lockstep(load_plan("harbour", 0, [f"objects.file={ships}", "duration_s=700"]), tmp_path)
    assert_safe(summary)
    with_no_tracks = len(columns(tmp_path / "truth.csv")) / 701 * summary.gospa_cutoff_m / 2
    assert summary.found > 0.8 * summary.objects and summary.gospa < 0.6 * with_no_tracks


@pytest.mark.parametrize("scenario", ["patrol", "obstacles"])
def test_the_patrol_and_the_obstacle_course_are_finished_safely(scenario, tmp_path, assert_safe):
    plan = load_plan(scenario, 1)
    summary = run_lockstep(plan, tmp_path)
    assert_safe(summary)
    assert summary.tasks_done >= summary.tasks_total - 1 and summary.landed == len(plan.mission.aircraft)


def test_a_hundred_aircraft_hear_their_mission_and_take_off_apart(assert_safe):
    run = Lockstep(load_plan("swarm", 0, ["duration_s=12"]), nodes=FLYING_NODES)
    assert_safe(run.run())
    assert len(run.simulation.history.truths[-1].aircraft) == 100
