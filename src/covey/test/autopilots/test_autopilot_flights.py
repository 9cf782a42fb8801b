"""The flying stack against autopilots, over MAVLink. With $COVEY_SITL, against ArduPilot itself too.

The figures that docs/benchmarks/flight.md gives are printed: run with -s.
"""

import math
import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import shapely

from covey.console.checks import reasons
from covey.wiring import PROCESSES, REAL_PROCESSES, components_in
from covey_sim.autopilot import KINDS
from uav_core import topics
from uav_core.messages import (
    Action,
    Alarm,
    FlightCommand,
    FlightMode,
    GimbalCommand,
)
from uav_core.messages.autopilot import Stage
from uav_geo.rings import from_rings
from uav_links.autopilot.wire import Framer, mavlink

# What the flight computer may still send once a pilot has the aircraft.
HARMLESS = {"HEARTBEAT", "TIMESYNC", "PARAM_REQUEST_READ", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
# A pilot's mode, the guided one, and the return.
MODES = {"copter": (17, 4, 6), "plane": (12, 15, 11), "px4": (0x30000, 0x60000, 0x5040000)}
needs_sitl = pytest.mark.skipif(
    "COVEY_SITL" not in os.environ, reason="COVEY_SITL names no ArduPilot binaries"
)
MULTIROTORS = ["copter", "px4", pytest.param("sitl-copter", marks=needs_sitl)]
FIXED_WINGS = ["plane", "px4-wing", pytest.param("sitl-plane", marks=needs_sitl)]
COPTERS = [MULTIROTORS[0], MULTIROTORS[2]]


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_two_aircraft_fly_a_mission_round_a_keep_out_in_wind_and_land(rig, name):
    fleet = rig(name, ids=(2, 7), wind_mps=8 if name.endswith(("plane", "wing")) else 4).launch()
    began_s, mission = fleet.time_s, fleet.mission
    fleet.until(lambda: all(fleet.autopilots[each].armed for each in (2, 7)), 30)
    fleet.until(lambda: not any(fleet.autopilots[each].armed for each in (2, 7)), 700)
    fleet.run(3)
    paths = {each: fleet.path(each, began_s)[:, 1:] for each in (2, 7)}
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    tracks = [shapely.LineString(path[:, :2]) for path in paths.values()]
    apart_m = np.linalg.norm(paths[2] - paths[7], axis=1).min()
    home_m = max(math.dist(paths[each][-1, :2], fleet.homes_m[each][:2]) for each in paths)
    errors_m = np.vstack([pose_errors_m(fleet, each) for each in paths])
    print(
        f"\n{name}: {fleet.time_s - began_s:.0f} s, {apart_m:.0f} m apart, "
        f"{min(fence.boundary.distance(tracks)):.0f} m from the fence, landed {home_m:.1f} m from home, "
        f"pose error {np.sqrt((errors_m**2).sum(axis=1).mean()):.2f} m RMS"
    )
    assert fleet.last(0, topics.MISSION_STATUS).done.all()
    assert fence.contains(tracks).all()
    assert apart_m >= mission.separation_m
    assert max(path[:, 2].max() for path in paths.values()) < mission.ceiling_m
    assert home_m < (200 if fleet.fixed_wing else 3)
    assert np.median(abs(errors_m[:, 2])) < 1  # although the autopilot is out by the geoid
    assert fleet.alerts() == []
    assert [fleet.status(each).stage for each in paths] == [Stage.GROUNDED] * 2
    assert not {43000, 43001, 43002} & fleet.sent_since(0, 2)  # these would outlive their sender


def pose_errors_m(fleet, machine):
    path, poses = fleet.path(machine), [each for each in fleet.said[machine, topics.POSE] if each.airborne]
    times_s = [(each.stamp_ns - fleet.epoch_ns) * 1e-9 for each in poses]
    truth_m = np.column_stack([np.interp(times_s, path[:, 0], path[:, axis]) for axis in (1, 2, 3)])
    return np.array([each.position_m for each in poses]) - truth_m


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_when_the_flight_computer_dies_the_aircraft_stays_near_and_then_returns_at_its_level(rig, name):
    fleet = rig(name).at_work()
    autopilot, killed_s, killed_m = fleet.autopilots[1], fleet.time_s, fleet.position_m(1)
    fleet.kill(1)
    fleet.until(lambda: autopilot.mode == MODES[fleet.kind][2], 40)
    waited_s, strayed_m = (
        fleet.time_s - killed_s,
        np.linalg.norm(fleet.path(1, killed_s)[:, 1:] - killed_m, axis=1).max(),
    )
    fleet.until(
        lambda: math.dist(fleet.position_m(1)[:2], fleet.homes_m[1][:2]) < 30 + 170 * fleet.fixed_wing, 120
    )
    off_level_m = fleet.position_m(1)[2] - fleet.mission.return_levels_m[0]
    fleet.until(lambda: not autopilot.armed, 300)
    print(
        f"\n{name}: strayed {strayed_m:.0f} m, returned in {waited_s:.0f} s, {off_level_m:+.1f} m off level"
    )
    assert strayed_m < (5 * fleet.plan.world.airframe.loiter_radius_m or 35)
    assert abs(off_level_m) < 3
    assert any("silent" in text for text in fleet.alerts())


@pytest.mark.parametrize("name", MULTIROTORS + FIXED_WINGS)
def test_after_a_takeover_nothing_is_commanded_until_the_operator_enables_it(rig, name):
    fleet = rig(name).at_work()
    autopilot, (pilots, guided, _) = fleet.autopilots[1], MODES[fleet.kind]
    fleet.machines[1].deliver(
        topics.GIMBAL_COMMAND, GimbalCommand(0, False, np.zeros(3), 0.0, 1.0), fleet.now_ns
    )
    taken_s = fleet.time_s
    autopilot.set_mode(pilots)
    fleet.until(lambda: fleet.status().stage == Stage.OVERRIDDEN, 1.5)
    seen_s = fleet.time_s
    print(f"\n{name}: silent {seen_s - taken_s:.1f} s after the takeover")
    fleet.order(Action.RESUME)
    fleet.run(40)  # longer than the failsafe's patience
    fleet.start(1)
    fleet.run(15)
    assert autopilot.mode == pilots
    assert fleet.sent_since(seen_s + 0.05) <= HARMLESS
    assert any("until you send enable" in text for text in fleet.alerts())
    fleet.order(Action.ENABLE, 1)
    fleet.until(lambda: fleet.status().stage == Stage.GUIDING and autopilot.mode == guided, 5)
    fleet.until(lambda: fleet.last(0, topics.MISSION_STATUS).done.all(), 400)
    assert "enable" not in fleet.last(0, topics.ALARMS).texts


def test_an_aircraft_that_is_taken_in_its_descent_gives_up_its_work_and_does_not_descend_elsewhere(rig):
    fleet = rig("copter").at_work()
    fleet.order(Action.RETURN)
    fleet.until(lambda: fleet.last(1, topics.GOAL).mode == FlightMode.DESCEND, 60)
    fleet.autopilots[1].set_mode(MODES["copter"][0])
    for _ in range(50):  # all at once, it would be a jump of GPS
        fleet.autopilots[1].body.aircraft.position_m[0] += 2
        fleet.run(0.4)
    fleet.run(5)
    assert (fleet.last(1, topics.GOAL).mode, fleet.last(1, topics.GOAL).task) == (FlightMode.HOLD, -1)
    since_s = fleet.time_s
    fleet.order(Action.ENABLE, 1)
    fleet.run(20)
    assert fleet.path(1, since_s)[:, 3].min() > 25


@pytest.mark.parametrize("name", COPTERS)
def test_a_pilot_who_goes_back_to_the_guided_mode_still_has_the_aircraft_after_a_restart(rig, name):
    fleet = rig(name).at_work()
    for mode in MODES["copter"][:2]:
        fleet.autopilots[1].set_mode(mode)
        fleet.run(2)
    since_s = fleet.time_s - 1
    fleet.start(1, overridden=fleet.status().stage == Stage.OVERRIDDEN)
    fleet.run(15)
    assert (fleet.status().stage, fleet.status().mode) == (Stage.OVERRIDDEN, "GUIDED")
    assert fleet.sent_since(since_s) <= HARMLESS


@pytest.mark.parametrize("name", [*COPTERS, FIXED_WINGS[0], FIXED_WINGS[2]])
def test_a_computer_that_restarts_in_flight_carries_on(rig, name):
    fleet = rig(name).at_work()
    fleet.kill(1)
    fleet.run(8)
    restarted_s = fleet.time_s
    fleet.start(1)
    fleet.until(lambda: fleet.last(0, topics.MISSION_STATUS).done.all(), 400)
    assert fleet.status().mission == fleet.last(0, topics.MISSION).id
    assert not {"MISSION_COUNT", mavlink.MAV_CMD_DO_SET_MODE} & fleet.sent_since(restarted_s)


@pytest.mark.parametrize("name", COPTERS)
def test_on_the_ground_only_the_aircraft_that_is_enabled_arms(rig, name):
    ids = (2, 7, 42)
    fleet = rig(name, ids).launch()
    for each in ids:  # they lose power before they hear the launch, and so learn of it as old news
        fleet.kill(each)
    fleet.run(1)
    for each in ids:
        fleet.start(each)
    fleet.order(Action.RESUME)
    fleet.run(25)
    assert all(
        f"Aircraft {each}: it stays on the ground until you send enable." in fleet.alerts() for each in ids
    )
    for count, each in enumerate(ids):
        assert [i for i in ids if fleet.autopilots[i].armed] == list(ids[:count])
        fleet.order(Action.ENABLE, each)
        fleet.until(lambda: fleet.autopilots[each].armed, 10)  # noqa: B023
        fleet.run(3)


@pytest.mark.parametrize("name", COPTERS)
def test_the_camera_is_where_it_was_told_at_eight_headings(rig, name):
    fleet = rig(name).launch()
    fleet.until(lambda: fleet.position_m(1)[2] > 10, 60)
    machine, offset_m, worst_deg = fleet.machines[1], np.array([3000.0, 4000.0, -5000.0]), 0.0
    machine.start([each for each in machine.components if each.name in ("autopilot", "pose")])
    look = GimbalCommand(fleet.now_ns, True, fleet.position_m(1) + offset_m, 0.0, 0.0)
    machine.deliver(topics.GIMBAL_COMMAND, look, fleet.now_ns)
    for heading_deg in range(0, 360, 45):
        # It turns its nose along its velocity.
        velocity_mps = 3 * np.array(
            [math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg)), 0]
        )
        command = FlightCommand(
            fleet.now_ns, fleet.now_ns + 10**10, velocity_mps, np.zeros(3), 0.0, False, False
        )
        machine.deliver(topics.COMMAND, command, fleet.now_ns)
        fleet.run(6)
        offset_m = look.point_m - fleet.position_m(1)
        w, x, y, z = fleet.last(1, topics.POSE).q_map_camera
        axis = np.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
        worst_deg = max(
            worst_deg, math.degrees(math.acos(min(axis @ offset_m / np.linalg.norm(offset_m), 1)))
        )
        turned_deg = 90 - math.degrees(fleet.last(1, topics.TELEMETRY).heading_rad) - heading_deg
        assert abs((turned_deg + 180) % 360 - 180) < 15
    print(f"\n{name}: the camera is within {worst_deg:.2f} degrees")
    assert worst_deg < 1


@pytest.mark.parametrize("name", [FIXED_WINGS[0], FIXED_WINGS[2]])
def test_a_fixed_wing_with_no_landing_circles_above_home_and_says_so(rig, name):
    fleet = rig(name, landing=False).at_work()
    fleet.order(Action.RETURN)
    fleet.until(lambda: any("Land it by hand" in text for text in fleet.alerts()), 200)
    since_s = fleet.time_s
    fleet.run(60)
    offsets_m = fleet.path(1, since_s)[:, 1:] - fleet.homes_m[1]
    assert offsets_m[:, 2].min() > 20
    assert np.hypot(*offsets_m[:, :2].T).max() < 200


def test_a_fixed_wing_that_ignores_its_circles_raises_an_alarm(rig):
    fleet, station = rig("plane").at_work(), Framer(255, 190)
    station.send(mavlink.MAVLink_command_int_message(1, 1, 0, 43002, 0, 0, 0, 200, 5, 0, 0, 0, 0))
    fleet.autopilots[1].receive(station.take_frames()[0])
    fleet.autopilots[1].receive = lambda data: None  # the wire to it breaks, with that heading in force
    fleet.until(lambda: fleet.last(1, topics.SAFETY_STATUS).alarms & Alarm.COMMAND_IGNORED, 10)
    fleet.until(lambda: "Aircraft 1 is not following its commands." in fleet.alerts(), 5)


def test_a_launch_that_the_autopilot_holds_up_lapses_and_never_surprises(rig):
    fleet = rig("copter").launch()
    autopilot = fleet.autopilots[1]
    autopilot.failing_check = "Compass not calibrated, and this reason is too long for one message"
    fleet.run(70)
    assert any(autopilot.failing_check in text for text in fleet.alerts())
    autopilot.failing_check = ""
    fleet.run(20)
    assert not autopilot.armed
    fleet.order(Action.ENABLE, 1)
    fleet.until(lambda: autopilot.is_flying, 10)


def test_the_go_no_go_table_shows_what_the_autopilot_has_read_back(rig):
    fleet = rig("copter")
    fleet.autopilots[1].parameters["FENCE_ACTION"] = 0
    fleet.stand_by()
    fleet.run(20)
    [problem] = reasons(fleet.checks())
    assert "fence not read back, return height not read back" in problem
    assert "FENCE_ACTION is 0" in problem
    fleet.autopilots[1].parameters["FENCE_ACTION"] = 1
    fleet.until(lambda: fleet.checks()["go"], 30)
    assert fleet.autopilots[1].parameters["RTL_ALT"] == 3000


def test_two_aircraft_with_one_id_both_stay_on_the_ground(rig):
    fleet = rig("copter", ids=(1, 2))
    fleet.stand_by()
    fleet.until(lambda: fleet.checks()["go"], 60)
    fleet.autopilots[2] = KINDS["copter"](1, fleet.plan.world.origin, fleet.plan.world.airframe)
    first = fleet.machines[1]
    fleet.start(1)  # a computer that has been started once more than the first
    fleet.machines |= {1: first, 2: fleet.machines[1]}
    fleet.machines[2].tap = partial(fleet._hear, 2)
    fleet.run(20)
    assert fleet.checks()["aircraft"][0]["id"] == (False, "used twice")
    fleet.machines[0].deliver(
        topics.ORDERED_MISSION, replace(fleet.mission, id=9, start_ns=fleet.now_ns), fleet.now_ns
    )
    fleet.run(30)
    assert [fleet.status(each).trouble for each in (1, 2)] == [
        "another aircraft has id 1. Give each its own."
    ] * 2
    assert not any(each.armed for each in fleet.autopilots.values())


def test_no_simulation_is_wired_to_an_autopilot():
    assert not any(topics.MAVLINK_OUT in kind.outputs for kind in components_in(*PROCESSES))
    assert "uav_links.autopilot.node:Autopilot" in REAL_PROCESSES["flight"]
