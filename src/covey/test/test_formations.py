"""Formations and following, flown in gusts on a poor radio, and judged by the simulator's truth."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from covey.results.scores import Scores
from covey.scenario.loading import load_plan
from mission_control.checks import check_mission
from uav_core import topics
from uav_core.errors import InputError

ROUGH = {
    "fleet__count": 5,
    "fleet__navigation": {
        "gps_noise_m": 0.02,
        "gps_bias_m": 0.02,
        "height_noise_m": 0.03,
        "height_bias_m": 0.03,
    },
    "terrain__relief_m": 0,
    "wind": {"speed_mps": 5, "gust_mps": 1.5},
    "radio": {"loss": 0.2, "delay_s": 0.2, "range_m": 8000},
    "mission__search_area": False,
}
PLANES = {"fleet__airframe": "plane", "fleet__count": 3, "mission__ceiling_m": 200, "duration_s": 1500}
ONE_LEVEL = {"mission__ceiling_m": 60}
EAST = [[-100, 0], [500, 0]]


def formation(points=EAST, task=None, **settings):
    return {"kind": "formation", "points": points, "formation": settings, **(task or {})}


@pytest.fixture
def fly(flight):
    return lambda *tasks, **settings: flight(mission__tasks=tasks, **ROUGH | settings)


def under_way(flown, then_s):
    """Flies until `then_s` after it sets off, and gives the aircraft by slot."""
    while not any(each.underway for each in flown.history.copies.get(flown.world.now_ns, {}).values()):
        assert flown.run.simulation.running
        flown.run.step()
    states = flown.until(flown.time_s + then_s).history.copies[flown.world.now_ns]
    return sorted(states, key=lambda name: states[name].slot)


def places_m(flown, aircraft):
    return np.array([flown.world.vehicles[name].aircraft.position_m[:2] for name in aircraft])


def assert_abreast(flown, aircraft, spacing_m=20, within_m=1.0):
    east_m, north_m = places_m(flown, aircraft).T
    np.testing.assert_allclose(east_m, east_m.mean(), atol=within_m)
    np.testing.assert_allclose(np.diff(np.sort(north_m)), spacing_m, atol=within_m)


def peak_m(flown):
    return np.nanmax(Scores(flown.history).formation.error_m)


@pytest.mark.parametrize("scheme", ["virtual_structure", "behavioural", "leader_following"])
def test_five_multirotors_keep_their_shape_through_a_turn_and_a_change(fly, scheme):
    changes = [{"at": 2, "shape": "line"}]
    flown = fly(formation([[0, -100], [0, 100], [300, 100]], changes=changes, scheme=scheme))
    members = under_way(flown, 15)
    arms_m = np.sort(pdist(places_m(flown, members)))[:4]
    assert_abreast(flown.until(flown.time_s + 50), members)
    summary = flown.finish()
    assert summary.formation_rms_m < 0.5 and (summary.tasks_done, summary.landed, summary.alerts) == (
        1,
        5,
        [],
    )
    np.testing.assert_allclose(arms_m, 20, atol=1)


def test_three_fixed_wings_keep_their_shape_within_their_airspeeds(fly):
    flown = fly(formation([[-1000, -1200], [-1000, 0], [1200, 0]], shape="line"), **PLANES)
    members = under_way(flown, 110)
    assert_abreast(flown, members, 60, within_m=7)
    summary = flown.finish()
    airspeeds_mps = [each.airspeed_mps for name in members for _, each in flown.said[name, topics.COMMAND]]
    assert summary.formation_rms_m < 3 and summary.tasks_done == 1
    assert (min(airspeeds_mps), max(airspeeds_mps)) == pytest.approx((17.6, 26.4))


def test_the_score_is_of_the_truth_so_a_gps_bias_shows(fly):
    summary = fly(formation([[-100, 0], [100, 0]]), fleet__navigation={"gps_bias_m": 1.5}).finish()
    assert 1.0 < summary.formation_rms_m < 3.5


def test_a_formation_waits_for_a_straggler_that_plain_leader_following_leaves_behind(fly):
    peaks_m = []
    for settings in ({}, {"scheme": "leader_following", "waits": False}):
        slowed = under_way(flown := fly(formation(speed_mps=8, **settings)), 10)[2]
        flown.world.impair([slowed], 2 / 3, 1.0)
        strength = flown.until(flown.time_s + 20).said[slowed, topics.DEMAND][-1][1].strength
        flown.world.impair([slowed], 1.0, 1.0)
        peaks_m.append(peak_m(flown.until(flown.time_s + 15)))
        assert strength == pytest.approx(2 / 3, abs=0.08)
    assert peaks_m[0] < 5 and peaks_m[1] > 20


@pytest.mark.parametrize("slot", [0, 2])
def test_the_rest_close_up_within_ten_seconds_of_losing_any_member(fly, slot):
    members = under_way(flown := fly(formation(shape="line", scheme="leader_following")), 10)
    flown.world.upset("crash", [members.pop(slot)])
    assert_abreast(flown.until(flown.time_s + 10), members)
    assert flown.finish().tasks_done == 1


def test_a_member_that_restarts_is_dropped_and_taken_in_again(fly):
    members = under_way(flown := fly(formation(shape="line")), 5)
    flown.world.upset("reboot", [1])
    assert_abreast(flown.until(flown.time_s + 50), members)
    assert [len(each.aircraft) for _, each in flown.said[2, topics.LINEUP]].count(4) == 1


def test_a_member_that_is_heard_again_just_after_it_was_dropped_keeps_its_slot(fly):
    members = under_way(flown := fly(formation(shape="line"), radio={"loss": 0}), 5)
    flown.world.upset("radio_off", [quiet := next(name for name in members[1:4] if name != 1)])
    while len(flown.last(1, topics.LINEUP).aircraft) == 5:
        flown.run.step()
    flown.world.upset("radio_on", [quiet])
    assert_abreast(flown.until(flown.time_s + 8), members)
    assert flown.last(1, topics.LINEUP).aircraft.tolist() == members and peak_m(flown) < 1.5


def test_a_radio_that_loses_half_its_packets_does_not_break_the_formation_up(fly):
    summary = (flown := fly(formation(), radio={"loss": 0.5, "delay_s": 0.2})).finish()
    lineups = {each.id for name in range(1, 6) for _, each in flown.said[name, topics.LINEUP]}
    assert summary.tasks_done == 1 and summary.formation_rms_m < 0.5 and len(lineups) < 10


def test_the_two_sides_of_a_partition_fly_on_and_become_one_again(fly):
    members = under_way(flown := fly(formation(shape="line")), 5)
    flown.world.upset("partition", [1, 2])
    assert_abreast(flown.until(flown.time_s + 30), [3, 4, 5])
    assert_abreast(flown, [1, 2])
    flown.world.upset("radio_on", [])
    assert_abreast(flown.until(flown.time_s + 35), members)


def test_a_held_formation_gathers_again_where_it_stopped(fly):
    flown = fly(formation(), events=[{"at_s": 120, "do": "hold"}, {"at_s": 140, "do": "resume"}])
    summary, east_m = flown.finish(), flown.path(1, 120, flown.modes(1)["RETURN"])[:, 1]
    assert summary.tasks_done == 1 and 0 < east_m[0] < 400 and east_m.min() > east_m[0] - 40


def test_formations_split_and_merge_as_tasks_and_then_do_other_work(fly):
    flown = fly(
        formation([[-100, 0], [0, 0]]),
        formation([[50, 50], [150, 150]], members=[1, 3, 5]),
        formation([[50, -50], [350, -100]], members=[2, 4], shape="column"),
        formation([[300, 50], [450, 50]], shape="line"),
        {"kind": "visit", "points": [[0, 100]]},
    )
    summary = flown.finish()
    tasks = {
        name: [goal.task for goal in goals if 0 <= goal.task < 4]
        for name, goals in flown.history.goals.items()
    }
    assert summary.tasks_done == 5 and summary.alerts == [] and summary.formation_rms_m < 0.5
    assert tasks == {1: [0, 1, 3], 2: [0, 2, 3], 3: [0, 1, 3], 4: [0, 2, 3], 5: [0, 1, 3]}
    assert len([each for _, each in flown.said[1, topics.LINEUP] if each.start_s < np.inf][-1].aircraft) == 5


def test_on_one_level_they_pass_a_gap_and_change_shape_with_no_breach(fly):
    keep_outs = [{"points": [[250, side * 70]], "radius_m": 20} for side in (-1, 1)]
    task = formation([[-150, 0], [600, 0], [600, 300]], shape="line", changes=[{"at": 2, "shape": "circle"}])
    summary = (flown := fly(task, mission__keep_outs=keep_outs, **ONE_LEVEL)).finish()
    paths = [
        flown.path(name, flown.said[1, topics.LINEUP][-1][0], flown.modes(name)["RETURN"])
        for name in range(1, 6)
    ]
    assert summary.tasks_done == 1 and summary.min_separation_m > 18 and summary.formation_rms_m < 0.5
    assert all(abs(path[abs(path[:, 1] - 250) < 20, 2]).max() < 30 for path in paths)


def test_on_one_level_a_member_whose_radio_dies_is_kept_clear_of(fly):
    under_way(flown := fly(formation(shape="column"), **ONE_LEVEL), 10)
    flown.world.upset("radio_off", [3])
    summary = flown.finish()
    assert (summary.tasks_done, summary.landed) == (1, 5)


def test_a_disturbance_shrinks_down_a_column(fly):
    gaps_m = []
    for strength in (0.3, 1.0):
        members = under_way(flown := fly(formation(shape="column", scheme="behavioural")), 10)
        start_s = flown.time_s
        flown.world.impair(members[:1], strength, 1.0)
        flown.until(start_s + 4).world.impair(members[:1], 1.0, 1.0)
        flown.until(start_s + 25)
        gaps_m.append(np.diff([flown.path(name, start_s)[:, 1] for name in members], axis=0))
    peaks_m = abs(gaps_m[0] - gaps_m[1]).max(axis=1)
    assert peaks_m[0] > 3 and peaks_m[1:].max() < peaks_m[0] / 2


def test_a_line_abreast_sweep_finds_what_is_in_the_area(fly):
    sweep = {"kind": "formation", "formation": {"sweep": True}}
    summary = fly(sweep, nodes=(), fleet__count=2, objects__count=4, mission__orbit_finds=False).finish()
    assert (summary.tasks_done, summary.found) == (1, 4) and summary.claimed_pod > 0.85


def test_a_formation_waits_for_its_window_and_flies_its_laps(fly):
    flown = fly(formation([[-100, 0], [50, 0]], {"earliest_s": 100, "laps": 2}), fleet__count=2)
    assert flown.finish().tasks_done == 1 and flown.history.status.laps.tolist() == [2]
    assert min(time_s for time_s, state in flown.said[1, topics.FORMATION_STATE] if state.underway) > 100


def test_a_formation_that_nobody_flies_is_reported(fly):
    summary = fly(formation(members=[2]), events=[{"at_s": 30, "do": "crash", "aircraft": [2]}]).finish()
    assert summary.tasks_done == 0 and "No aircraft has taken all of the formation" in summary.alerts[-1]


def test_the_bank_follows_a_stop_and_go_vehicle_as_closely_as_the_tight_controller_and_more_gently(
    fly, tmp_path
):
    times_s = np.arange(0, 200, 0.2)
    speeds_mps = np.interp((times_s - 60).clip(0) % 40, [0, 4, 22, 26, 40], [0, 6, 6, 0, 0])
    east_m = np.cumsum(speeds_mps) * 0.2 - 150
    rows = "".join(f"{t:.1f},1,{x:.2f},0\n" for t, x in zip(times_s, east_m, strict=True))
    (car := tmp_path / "car.csv").write_text("time,id,x,y\n" + rows)
    world = {"objects": {"kind": "car", "file": str(car)}, "fleet__count": 1, "mission__orbit_finds": False}
    world |= {
        "mission__area": [[-200, -60], [500, -60], [500, 60], [-200, 60]],
        "fleet__aircraft": [{"id": 1, "home_m": [-150, -120]}],
    }
    results = []
    for bank in ([], [{"surface_per_s": 1.0, "reach_per_s": 2.4}]):
        task = {"kind": "follow", "points": [[-150, 0]], "duration_s": 300}
        flown = fly(task, nodes=(), mission__follow={"bank": bank}, **world).until(190)
        t, x, *_ = flown.path(1, 55).T
        off_m = x - np.interp(t, times_s, east_m)
        results.append((abs(off_m - off_m[:20].mean()).max(), np.std(np.diff(x, 2))))
        if not bank:
            tight = np.array(
                [(time_s, each.weights[1]) for time_s, each in flown.said[1, topics.DEMAND] if time_s > 60]
            )
    phase_s = (tight[:, 0] - 60) % 40
    assert results[0][0] < 1.2 * results[1][0] and results[0][1] < 0.75 * results[1][1]
    assert tight[phase_s < 4, 1].max() > 0.5 and np.median(tight[(phase_s > 10) & (phase_s < 22), 1]) < 0.05


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("tasks.0.formation.spacing_m", 5, "formation 'circuit' has overlapping slots"),
        ("tasks.0.formation.turn_radius_m", 10, "cannot turn on a radius of 10 m"),
        ("tasks.0.formation.links", [[1, 2], [3, 4], [4, 5]], "disconnected graph"),
        ("tasks.0.formation.gains", {"surface_per_s": 6, "reach_per_s": 6}, "controller 1 is unstable"),
        ("tasks.0.formation.members", [1, 9], "lists aircraft 9"),
        ("tasks.0.formation.shap", "line", "Did you mean"),
        ("tasks.0.kind", "patrol", "only a formation can have"),
        (
            "follow.bank",
            [{"surface_per_s": 9, "reach_per_s": 9}],
            "mission.follow: the bank has no certificate",
        ),
    ],
)
def test_a_scenario_that_cannot_be_flown_is_refused_with_the_reason(key, value, reason):
    with pytest.raises(InputError, match=reason):
        load_plan("formation", 0, [f"mission.{key}={json.dumps(value)}"])


def test_mission_control_refuses_settings_that_it_cannot_read():
    plan = load_plan("formation")
    for changes in ({"order_formations": '{"shape": "blob"}'}, {"follow": "{"}):
        [problem] = check_mission(replace(plan.mission, **changes), plan.world.airframe)
        assert "cannot be read" in problem.text


def test_a_dwell_time_reaches_the_aircraft_with_the_mission(fly):
    bank = [{"surface_per_s": 0.1, "reach_per_s": 0.1}, {"surface_per_s": 1.5, "reach_per_s": 1.5}]
    flown = fly(formation(), fleet__count=1, mission__follow={"bank": bank}).until(5)
    assert flown.said[1, topics.MISSION][0][1].follow_dwell_s > 1


def test_flight_loads_no_solver(tmp_path):
    program = """
import sys
from covey.wiring import AIRCRAFT_PROCESSES, components_in
for kind in components_in(*AIRCRAFT_PROCESSES):
    kind(kind.Params())
assert "cvxpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)


def test_a_formation_flies_as_ros_nodes(covey, ros_network, tmp_path):
    task = formation([[-100, -100], [0, -100], [0, 0]], changes=[{"at": 2, "shape": "column"}])
    sets = [
        "fleet.count=3",
        "mission.size_m=[250, 250]",
        "objects.count=0",
        f"mission.tasks=[{json.dumps(task)}]",
    ]
    command = [*covey, "sim", "formation", "--ros", f"--out={tmp_path}", *(f"--set={each}" for each in sets)]
    subprocess.run(command, check=True, timeout=900)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["tasks_done"], summary["landed"]) == (1, 3) and 0 < summary["formation_rms_m"] < 0.5
