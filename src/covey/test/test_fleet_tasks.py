"""Each kind of task, flown by the whole stack and judged by the simulator's truth."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist

from uav_core import topics
from uav_core.messages import Controller

WINDY = {"wind__speed_mps": 8, "wind__gust_mps": 1}
PLANES = {"fleet__airframe": "plane", "fleet__count": 2, "mission__size_m": [2400, 1800], "duration_s": 1500}


def only(*tasks):
    return {"mission__search_area": False, "mission__tasks": tasks}


def visit(*place_m, **how):
    return {"kind": "visit", "points": [place_m], **how}


def near(flown, place_m, within_m=12):
    """The times at which each aircraft that came near a place was there."""
    paths = {name: flown.path(name) for name in flown.world.vehicles}
    times = {name: path[np.hypot(*(path[:, 1:3] - place_m).T) < within_m, 0] for name, path in paths.items()}
    return {name: times_s for name, times_s in times.items() if len(times_s)}


def of_every_kind(scale):
    def task(kind, *points, **how):
        return {"kind": kind, "points": (scale * np.array(points)).tolist(), **how}

    return only(
        task("visit", (150, 100)),
        task("patrol", (-180, -100), (-180, 120), (0, 120), laps=2),
        task("search", (40, -100), (180, -100), (180, 0), (40, 0)),
        task("corridor", (-120, -60), (0, -40), width_m=60 * scale),
        task("orbit", (-60, 40), duration_s=40),
        task("orbit", (40, 30), (120, 30), (120, 90), (40, 90), duration_s=60),
        task("line", (-150, 0), (-50, 60), (50, 0), (150, 60)),
    )


@pytest.mark.parametrize(("fleet", "scale"), [({}, 1), (PLANES, 6)], ids=["multirotors", "fixed-wings"])
def test_every_kind_of_task_is_flown_in_wind_with_no_jump_between_controllers(flight, fleet, scale):
    summary = (flown := flight(**WINDY, **fleet, **of_every_kind(scale))).finish()
    assert summary.tasks_done == summary.tasks_total >= 7 and summary.alerts == []
    airframe, used = flown.history.plan.world.airframe, set()
    for name in flown.world.vehicles:
        used |= {goal.controller for _, goal in flown.said[name, topics.GOAL]}
        asked = np.array([complex(*each.velocity_mps) for _, each in flown.said[name, topics.SETPOINT]])
        if airframe.fixed_wing:
            assert np.abs(np.angle(asked[1:] / asked[:-1]))[5:].max() < 0.15
            # The simulator would clip what is outside the envelope, so the commands are judged.
            for _, command in flown.said[name, topics.COMMAND]:
                assert abs(command.bank_rad) <= np.radians(40) + 1e-9 and 17.6 <= command.airspeed_mps <= 26.4
                assert abs(command.radius_m) >= (22 + 8) ** 2 / (9.81 * np.tan(np.radians(40)))
        else:
            assert np.abs(np.diff(asked)).max() <= 0.2 * airframe.acceleration_mps2 + 1e-9
    assert used >= {Controller.WAYPOINT, Controller.ORBIT, Controller.LINE}


@pytest.mark.parametrize(("fleet", "scale"), [({}, 1), (PLANES, 6)], ids=["multirotors", "fixed-wings"])
def test_legs_and_turns_never_enter_a_keep_outs_true_circle(flight, fleet, scale):
    circle = {"points": [[20 * scale, 10 * scale]], "radius_m": 50 * scale}
    summary = (flown := flight(**WINDY, **fleet, mission__keep_outs=[circle])).finish()
    assert summary.tasks_done == summary.tasks_total
    assert not near(flown, circle["points"][0], 50 * scale) and near(flown, circle["points"][0], 110 * scale)


def test_a_moving_track_is_followed_at_its_stand_off(flight, tmp_path):
    (walk := tmp_path / "walk.csv").write_text(
        "time,id,x,y\n" + "".join(f"{t},1,{-150 + 1.3 * t},20\n" for t in range(0, 251, 5))
    )
    follow = {"kind": "follow", "points": [[-100, 20]], "duration_s": 100, "radius_m": 40}
    settings = {"fleet__count": 1, "objects__file": str(walk), "mission__orbit_finds": False}
    summary = (flown := flight(nodes=(), **settings, **only(follow))).finish()
    times_s = [t for t, goal in flown.said[1, topics.GOAL] if goal.controller == Controller.FOLLOW]
    t, east_m, north_m, _ = flown.path(1, times_s[0] + 25, times_s[-1]).T
    assert summary.tasks_done == 1 and np.ptp(t) > 70
    np.testing.assert_allclose(np.hypot(east_m + 150 - 1.3 * t, north_m - 20), 40, atol=15)


def test_a_follow_with_nothing_to_follow_is_reported(flight):
    summary = flight(fleet__count=1, **only({"kind": "follow", "points": [[0, 0]]})).finish()
    assert summary.tasks_done == 0 and "no track there to follow" in summary.alerts[0]


def test_windows_and_capabilities_are_kept(flight):
    fleet = [{"id": 2}, {"id": 7, "capabilities": ["Lamp"]}, {"id": 42}]
    tasks = visit(-150, 100, needs=["lamp"]), visit(150, 100, earliest_s=200, latest_s=230, duration_s=10)
    flown = flight(fleet__aircraft=fleet, **only(*tasks))
    assert flown.finish().tasks_done == 2 and list(near(flown, (-150, 100))) == [7]
    done_s = [t for t, status in flown.said[0, topics.MISSION_STATUS] if status.done[1]]
    assert 210 <= done_s[0] <= 233


def test_an_aircraft_that_is_early_waits_in_the_air_and_then_flies_its_line(flight):
    line = {"kind": "line", "points": [[150, 120], [-150, 100]], "earliest_s": 140}
    flown = flight(fleet__count=1, **only(line))
    assert flown.finish().tasks_done == 1 and flown.modes(1)["DESCEND"] > 170
    assert np.abs(flown.path(1, 135, 168)[:, 2] - 110).max() < 15


def test_an_order_to_return_ends_a_patrol_that_has_no_end(flight):
    patrol = {"kind": "patrol", "points": [[-150, 100], [150, 100]], "laps": 0}
    flown = flight(fleet__count=2, **only(patrol, {"kind": "return", "earliest_s": 200}))
    summary = flown.finish()
    assert (summary.landed, summary.alerts) == (2, []) and flown.history.status.laps.min() >= 3
    assert round(flown.modes(1)["RETURN"]) == 201


@pytest.mark.parametrize("seed", range(3))
def test_a_change_in_flight_reaches_each_aircraft_whole_and_keeps_finished_work(flight, seed):
    places_m = np.random.default_rng(seed).uniform((-190, -90), (190, 140), (60, 2)).round().tolist()
    old, new = [visit(*at) for at in places_m[:30]], [visit(*at) for at in places_m[15:]]
    flown = flight(seed, radio__loss=0.4, events=[{"at_s": 60, "do": "change", "tasks": new}], **only(*old))
    summary = flown.finish()
    assert summary.tasks_done == summary.tasks_total == 45
    for name in (1, 2, 3):
        held = [mission.order_points_m.tolist() for _, mission in flown.said[name, topics.MISSION]]
        assert held == [places_m[:30], places_m[15:]]


def test_a_survey_resumes_where_a_rebooted_aircraft_stopped(flight):
    settings = {"fleet__count": 1, "mission__size_m": [900, 500], "wind__speed_mps": 0}
    (whole := flight(**settings)).finish()
    start_s, end_s = whole.modes(1)["WORK"], whole.modes(1)["RETURN"]
    reboot = {"at_s": start_s + 0.4 * (end_s - start_s), "do": "reboot", "aircraft": [1]}
    summary = (flown := flight(events=[reboot], **settings)).finish()
    before, after = flown.path(1, start_s, reboot["at_s"] - 1), flown.path(1, reboot["at_s"] + 1)
    after = after[after[:, 0] < flown.modes(1)["RETURN"]]
    twice = cdist(before[:, 1:3], after[:, 1:3]).min(axis=1) < 10
    length_m = [shapely.LineString(each.path(1)[:, 1:3]).length for each in (whole, flown)]
    assert summary.tasks_done == summary.tasks_total
    assert twice.mean() * 0.4 < 0.05 and length_m[1] < 1.05 * length_m[0]


def test_an_aircraft_rejoins_after_each_change_of_battery(flight):
    settings = {"fleet__airframe__endurance_s": 330, "fleet__swap_s": 30, "mission__size_m": [900, 500]}
    summary = (flown := flight(fleet__count=1, duration_s=3000, **WINDY, **settings)).finish()
    assert summary.tasks_done == summary.tasks_total
    assert sum(goal.mode.name == "CLIMB" for goal in flown.history.goals[1]) >= 2
    assert min(pose.battery for _, pose in flown.said[1, topics.POSE]) > 0.1


def test_work_that_turns_impossible_is_reported(flight):
    tasks = visit(-150, 100, aircraft=2, name="mast"), visit(150, 100)
    summary = flight(events=[{"at_s": 15, "do": "crash", "aircraft": [2]}], **only(*tasks)).finish()
    assert summary.tasks_done == 1
    assert "Aircraft 2 has fallen silent" in summary.alerts[0] and "visit 'mast'" in summary.alerts[1]
