"""Whole flights in which the belief steers the cameras and the aircraft."""

import json

import numpy as np
import pytest
import shapely

from covey.runners.lockstep import Lockstep, run_lockstep
from covey.scenario.loading import load_plan
from mission_control.board import Board
from mission_control.roaming import Roaming
from uav_core import topics
from uav_core.messages import LookRequest, Reason

HUT = [{"name": "hut", "points": [[-350, 150]]}, {"name": "tarn", "points": [[350, 150]]}]


@pytest.fixture
def searching(flight):
    """One aircraft, one still person by the hut, and no idea of where."""
    by_the_hut = {"last_known": "hut", "distances_m": [10, 20, 30, 40], "elsewhere": 0.01}
    settings = {
        "fleet__count": 1,
        "mission__size_m": [1000, 700],
        "search__prior": {},
        "mission__places": HUT,
    }
    people = {"objects__count": 1, "objects__moving_share": 0, "objects__prior": by_the_hut}
    return lambda **more: flight(1, (), **settings | people | more)


def found_s(flown):
    while flown.run.simulation.running and not flown.history.finds:
        flown.until(flown.time_s + 1)
    return flown.time_s


def report(at_s, text):
    return {"at_s": at_s, "do": "report", "text": text}


def test_a_report_in_english_brings_the_find_forward_and_a_withdrawn_one_is_not_followed(searching):
    wrong = [report(5, "definitely someone at the tarn"), {"at_s": 15, "do": "withdraw", "report": 1}]
    told = searching(events=[*wrong, report(16, "probably someone near the hut, two minutes ago")])
    assert found_s(told) < 90 and told.path(1)[:, 1].max() < 50
    assert [alert.text[:30] for alert in told.history.alerts] == [
        "Report 1: 1 object at [350, 15", "Report 1: withdrawn.", "Report 2: 1 object within 42 m",
    ]  # fmt: skip
    assert not searching().until(told.time_s + 15).history.finds


def test_a_wrong_report_is_discredited_and_the_search_goes_on_to_the_person(searching):
    flown = searching(events=[report(5, "definitely someone at the tarn")])
    assert found_s(flown) < 600 and flown.path(1, 0, 90)[:, 1].max() > 200
    credences = [each.credence[0] for _, each in flown.said[0, topics.CREDENCES]]
    assert credences[0] == pytest.approx(0.95) and credences[-1] < 0.5


def test_a_report_reaches_an_aircraft_that_restarts_and_a_restarted_station_can_withdraw_it(searching):
    reboots = [{"at_s": 30, "do": "reboot", "aircraft": [1]}, {"at_s": 45, "do": "reboot", "aircraft": [0]}]
    events = [report(5, "someone at the tarn"), *reboots, {"at_s": 60, "do": "withdraw", "report": 1}]
    flown = searching(events=events, fleet__count=2).until(70)
    heard = [(time_s, each.withdrawn) for time_s, each in flown.said[1, topics.REPORT]]
    assert [withdrawn for _, withdrawn in heard] == [False, False, True] and 30 < heard[1][0] < 45


def test_an_aircraft_whose_gimbal_sticks_says_so_and_the_search_is_still_finished(flight):
    stuck = [{"at_s": 40, "do": "gimbal_stuck", "aircraft": [1]}]
    flown = flight(0, (), fleet__count=2, objects__count=4, events=stuck, mission__size_m=[600, 400])
    summary = flown.finish()
    assert (summary.found, summary.landed, summary.tasks_done) == (4, 2, summary.tasks_total)
    assert len(summary.alerts) == 1 and "Aircraft 1's gimbal is stuck" in summary.alerts[0]
    assert [
        name
        for name in (1, 2)
        if any(each.reason == Reason.STUCK for _, each in flown.said[name, topics.LOOK_REASON])
    ] == [1]


def test_the_claimed_probability_of_detection_is_the_share_of_objects_that_were_detected(flight):
    # One aircraft cannot confirm so many, so this asks only whether each has had a detection.
    settings = {
        "objects__kind__hidden_share": 0.3,
        "mission__orbit_finds": False,
        "mission__size_m": [1000, 700],
    }
    flown = flight(
        3,
        (),
        fleet__count=1,
        objects__count=300,
        pointing__policy="sweep",
        search__prior={},
        search__pattern="lawnmower",
        **settings,
    ).until(200)
    detected = set()
    for _, scan in flown.said[1, topics.SCAN]:
        truth = flown.history.truths[scan.stamp_ns // 200_000_000]
        apart_m = np.linalg.norm(scan.points_m[:, None] - truth.objects_m, axis=2)
        detected |= set(truth.objects[apart_m.argmin(axis=1)[apart_m.min(axis=1, initial=99) < 6]].tolist())
    claimed = flown.last(1, topics.SEARCH_MAP).detected_share
    assert 0.15 < claimed < 0.85 and claimed == pytest.approx(len(detected) / 300, abs=0.05)


def test_from_too_high_up_a_zoom_lens_finds_the_people_that_a_fixed_one_does_not(flight):
    high = {"mission__height_m": 500, "mission__ceiling_m": 550, "mission__orbit_finds": False}
    high["objects__kind__hidden_share"] = 0
    found = [
        flight(0, (), fleet__count=1, objects__count=6, fleet__camera__max_zoom=zoom, duration_s=240, **high)
        .finish()
        .found
        for zoom in (1, 4)
    ]
    assert found[1] == 6 and found[0] <= 3


def test_the_orbit_of_a_find_waits_only_while_others_are_still_out(flight):
    def wait_s(expected):
        near = {"last_known": [0, -250], "distances_m": [5, 10, 15, 20], "elsewhere": 0.01}
        people = {"objects__count": 1, "objects__prior": near, "mission__expected_objects": expected}
        flown = flight(0, (), fleet__count=1, mission__size_m=[1000, 700], **people).until(110)
        orbit = next(goal for goal in flown.history.goals[1] if goal.task == flown.history.finds.id[0])
        return (orbit.stamp_ns - flown.history.finds.found_ns[0]) * 1e-9

    assert wait_s(1) < 8 and 60 < wait_s(10) < 68


def test_beacons_lower_the_miss_distance_of_a_harbour():
    short = ["duration_s=100", "objects.count=12", "fleet.count=1"]
    silent, heard = (
        Lockstep(load_plan("harbour", 0, [*short, f"objects.beacon_share={share}"])).run()
        for share in (0, 0.5)
    )
    assert heard.gospa < 0.75 * silent.gospa and not heard.alerts


def test_a_search_cut_short_says_what_each_segment_got_and_what_was_not_searched(tmp_path):
    south, north = ([[-500, y], [500, y], [500, y + 200], [-500, y + 200]] for y in (-350, 150))
    places = [
        {"name": "=south", "kind": "segment", "points": south},
        {"name": "north", "kind": "segment", "points": north},
    ]
    area = "mission.area=[[-500, -350], [500, -350], [500, 350], [-500, 350]]"
    plan = load_plan(
        "search", 0, ["duration_s=60", "search.prior={}", area, f"mission.places={json.dumps(places)}"]
    )
    summary = run_lockstep(plan, tmp_path)
    whole, near, far = summary.segments
    assert (near.name, far.pod) == ("=south", 0) and near.pod > whole.pod > 0
    assert summary.unsearched_m2 / 700_000 == pytest.approx(1 - whole.pod, abs=0.04)
    features = json.loads((tmp_path / "search.geojson").read_text())["features"]
    gaps = [each for each in features if each["properties"]["title"] == "not searched"]
    assert sum(each["properties"]["area_m2"] for each in gaps) == pytest.approx(
        summary.unsearched_m2, rel=1e-3
    )
    unsearched = shapely.union_all([shapely.geometry.shape(each["geometry"]) for each in gaps])
    assert unsearched.contains(shapely.geometry.shape(features[2]["geometry"]).centroid)


def test_a_glimpse_holds_a_search_open_only_for_a_while_after_its_goal(make_unfound):
    plan = load_plan("search")
    (board := Board(plan.world.airframe)).start(plan.mission)
    (roaming := Roaming(board, plan.world.airframe)).start(plan.mission, 0)
    wanted = []
    for minute in range(1, 9):  # each leaves a tenth as much unseen
        now_ns = minute * 60 * 10**9
        roaming.note_map(make_unfound([[0.0]], detected_share=1 - 0.1**minute), now_ns)
        roaming.note_request(LookRequest(1, now_ns, np.array([[0.0, 0], [50, 0]]), 100.0, 1.0), now_ns)
        wanted.append(roaming.is_wanted(0, now_ns))
    assert wanted == [True] * 4 + [False] * 4


def test_a_road_survey_gives_true_speeds_and_flows_and_leaves_unseen_sections_empty(tmp_path, table):
    road = {"name": "=A1", "kind": "road", "points": [[-1200, 0], [0, 100], [1200, 0]], "section_m": 800}
    gate = {"name": "gate", "kind": "count_line", "points": [[300, -50], [300, 200]]}
    settings = [f"mission.places={json.dumps([road, gate])}", "objects.flow_per_h=500"]

    def survey(duration_s):
        plan = load_plan("traffic", 1, [*settings, f"duration_s={duration_s}"])
        summary = run_lockstep(plan, tmp_path)
        assert (summary.failure, summary.fence_breaches) == (None, 0)
        return plan, table(tmp_path / "traffic.csv")

    assert {(row["observed_s"], row["vehicles"], row["flow_per_h"]) for row in survey(20)[1]} == {
        ("0.0", "", "")
    }
    plan, rows = survey(500)
    assert {row["road"] for row in rows} == {"'=A1"} and min(float(row["observed_s"]) for row in rows) > 10
    steps = [
        (np.hypot(*np.diff(p.points_m, axis=0).T), np.diff(p.time_s), p.time_s[1:]) for p in plan.world.paths
    ]
    travelled_m, took_s = (
        sum(each[i][(each[2] > 80) & (each[2] < 500)].sum() for each in steps) for i in (0, 1)
    )
    assert np.mean([float(row["speed_mps"]) for row in rows]) == pytest.approx(travelled_m / took_s, rel=0.05)
    assert np.mean([float(row["flow_per_h"]) for row in rows]) == pytest.approx(
        3600 * travelled_m / 2 / 2408 / 420, rel=0.2
    )
    counts = table(tmp_path / "counts.csv")
    assert [row["towards"] for row in counts] == ["east", "west"]
    crossed = sum(len(set(p.points_m[p.time_s < 500, 0] > 300)) == 2 for p in plan.world.paths)
    assert sum(float(row["flow_per_h"]) for row in counts) == pytest.approx(3600 * crossed / 500, rel=0.25)
    events = {row["event"] for row in table(tmp_path / "events.csv")}
    assert events == {"crossed rightwards", "crossed leftwards"}
