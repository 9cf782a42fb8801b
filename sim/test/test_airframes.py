"""The airframes alone, then flown by the real guidance and safety filter."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from covey_sim.airframes import FixedWing, Multirotor
from uav_core import topics
from uav_core.equipment import Airframe
from uav_core.identity import Identity
from uav_core.messages import Controller, FlightCommand, FlightMode, Goal
from uav_geo.terrain import Terrain
from uav_guidance.guidance import Guidance, GuidanceParams
from uav_guidance.safety.node import Safety, SafetyParams

QUAD, PLANE = Airframe(), Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40, lag_s=0.5)
CALM, WIND_MPS, STEP_S = np.zeros(3), np.array([8.0, 0.0, 0.0]), 0.2


@pytest.fixture
def aloft(level_ground):
    def aloft(airframe, east_m=0.0, north_m=0.0):
        kind = FixedWing if airframe.fixed_wing else Multirotor
        aircraft = kind(airframe, np.array([east_m, north_m, 50.0]), Terrain(level_ground))
        aircraft.airborne = True
        return aircraft

    return aloft


def coast(aircraft, seconds, velocity_mps=(0, 0, 0), centre_m=(0, 0, 50), life_s=1e6, may_land=False):
    vectors = np.array(velocity_mps, float), np.array(centre_m, float)
    aircraft.command = FlightCommand(0, round(life_s * 1e9), *vectors, 120.0, False, may_land)
    path_m = []
    for step in range(round(seconds / STEP_S)):
        aircraft.advance(round(step * STEP_S * 1e9), STEP_S, CALM, CALM, CALM)
        path_m.append(list(aircraft.position_m))
    return np.array(path_m)


def test_a_multirotor_follows_a_small_step_with_its_lag(aloft):
    coast(quad := aloft(QUAD), 0.6, (1, 0, 0))
    assert quad.velocity_mps[0] == pytest.approx(1 - math.exp(-1))


def test_a_multirotor_keeps_its_speed_climb_and_bank_limits(aloft):
    velocity_mps = np.diff(coast(aloft(QUAD), 10, (50, 0, 50)), axis=0) / STEP_S
    assert_allclose(velocity_mps.max(axis=0), (10, 0, 3), atol=1e-3)
    assert np.diff(velocity_mps[:, 0]).max() / STEP_S == pytest.approx(9.81 * math.tan(math.radians(20)))


def test_when_its_command_expires_a_multirotor_stops_and_a_fixed_wing_loiters(aloft):
    coast(quad := aloft(QUAD), 20, (10, 0, 0), life_s=5)
    assert_allclose(quad.velocity_mps, 0, atol=1e-3)
    path_m = coast(aloft(PLANE), 30, centre_m=(-120, 0, 50), life_s=1)[-75:]
    assert_allclose(np.linalg.norm(path_m - (-120, 0, 50), axis=1), 120, atol=3)


def test_a_hover_lasts_the_endurance_and_then_strikes_the_ground(aloft):
    coast(quad := aloft(Airframe(endurance_s=60)), 30)
    assert quad.battery == pytest.approx(0.5)
    coast(quad, 60)
    assert (quad.airborne, quad.ground_strikes) == (False, 1)


@pytest.mark.parametrize("may_land", [True, False])
def test_touching_the_ground_is_a_strike_unless_a_landing_was_allowed(aloft, may_land):
    coast(quad := aloft(QUAD), 30, (0, 0, -3), may_land=may_land)
    assert (quad.airborne, quad.ground_strikes) == (False, not may_land)


@pytest.fixture
def fly(aloft, drive, make_mission, make_pose, make_neighbours, level_ground):
    """Paths (steps, aircraft, 3) along routes of (start, end), in wind, all on one level."""

    def fly(airframe, routes_m, seconds, radius_m=0.0, homes_m=None):
        ids, scale = range(1, len(routes_m) + 1), 5 if airframe.fixed_wing else 1
        mission = make_mission(
            fence_m=make_mission().fence_m * scale, separation_m=30.0 if airframe.fixed_wing else 10.0,
            aircraft=np.array(ids), levels_m=np.full(len(ids), 50.0), return_levels_m=np.full(len(ids), 50.0),
            homes_m=np.full((len(ids), 3), 9e3) if homes_m is None else np.array(homes_m, float),
        )  # fmt: skip
        fleet = [aloft(airframe, *start_m) for start_m, _ in routes_m]
        guidance = [Guidance(GuidanceParams(airframe=airframe)) for _ in ids]
        safety = [Safety(SafetyParams(identity=Identity(id=i), airframe=airframe)) for i in ids]
        for each in safety:
            drive(each, 0, (topics.MISSION, mission), (topics.TERRAIN, level_ground))
        controller, history = Controller.ORBIT if radius_m else Controller.WAYPOINT, []
        for step in range(round(seconds / STEP_S)):
            time_s, now_ns = step * STEP_S, round(step * STEP_S * 1e9)
            history.append(np.array([[each.position_m, each.velocity_mps] for each in fleet]))
            late = max(step - 3, 0)
            for row, (aircraft, (start_m, end_m)) in enumerate(zip(fleet, routes_m, strict=True)):
                line_m = np.array(start_m, float), np.array([*end_m, 50.0])
                goal = Goal(now_ns, FlightMode.WORK, "", 0, 0.0, controller, *line_m, radius_m, False)
                inputs = [(topics.POSE, replace(make_pose(time_s, *history[-1][row]), wind_mps=WIND_MPS[:2]))]
                setpoint = drive(guidance[row], time_s, (topics.GOAL, goal), *inputs)[topics.SETPOINT]
                if others := {i: history[late][i - 1, 0] for i in ids if i - 1 != row}:
                    velocities_mps = np.delete(history[late][:, 1], row, axis=0)
                    heard = replace(make_neighbours(late * STEP_S, others), velocity_mps=velocities_mps)
                    inputs.append((topics.NEIGHBOURS, heard))
                aircraft.command = drive(safety[row], time_s, *inputs, (topics.SETPOINT, setpoint))[
                    topics.COMMAND
                ]
                aircraft.advance(now_ns, STEP_S, WIND_MPS, CALM, CALM)
        return np.array(history)[:, :, 0]

    return fly


def closest_m(paths_m):
    return min(np.linalg.norm(a - b, axis=1).min() for a, b in combinations(paths_m.swapaxes(0, 1), 2))


def test_a_multirotor_holds_its_line_in_a_crosswind_and_stops_at_the_end(fly):
    path_m = fly(QUAD, [((0, -100), (0, 100))], 40)[:, 0]
    assert np.abs(path_m[:, 0]).max() < 0.5 and path_m[:, 1].max() < 101
    assert_allclose(path_m[-1], (0, 100, 50), atol=0.5)


def test_a_fixed_wing_holds_its_line_in_a_crosswind(fly):
    path_m = fly(PLANE, [((0, -900), (0, 900))], 70)[150:, 0]
    assert np.abs(path_m[:, 0]).max() < 10 and path_m[-1, 1] > 400


@pytest.mark.parametrize(("airframe", "radius_m"), [(QUAD, 30.0), (PLANE, 150.0)])
def test_an_orbit_is_held_to_a_tenth_of_its_radius_in_wind(fly, airframe, radius_m):
    path_m = fly(airframe, [((-200, 0), (0, 0))], 140, radius_m)[-300:, 0]
    assert_allclose(np.hypot(*path_m[:, :2].T), radius_m, rtol=0.1)
    assert np.ptp(path_m[:, :2], axis=0).min() > 1.8 * radius_m


@pytest.mark.parametrize(("airframe", "fence_m"), [(QUAD, 300), (PLANE, 1500)])
@pytest.mark.parametrize("goal_m", [(9e3, 0), (9e3, 9e3), (-9e3, 2e3)])
def test_a_goal_beyond_the_fence_never_takes_an_aircraft_across_it(fly, airframe, fence_m, goal_m):
    assert 0.8 * fence_m < np.abs(fly(airframe, [((0, 0), goal_m)], 200)[..., :2]).max() < fence_m


@pytest.mark.parametrize(("airframe", "ring_m", "limit_m"), [(QUAD, 120, 10), (PLANE, 700, 30)])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_aircraft_that_swap_places_on_one_level_stay_apart_and_arrive(fly, airframe, ring_m, limit_m, count):
    angles = np.arange(count) * math.tau / count
    starts_m = ring_m * np.column_stack([np.cos(angles), np.sin(angles)])
    paths_m = fly(airframe, list(zip(starts_m, -starts_m, strict=True)), 140)
    assert closest_m(paths_m) > limit_m
    assert (np.linalg.norm(paths_m[..., :2] + starts_m, axis=2).min(axis=0) < 0.15 * ring_m).all()


@pytest.mark.parametrize("seed", range(10))
def test_multirotors_that_cross_at_any_angle_keep_their_whole_margin(fly, seed):
    rng = np.random.default_rng(seed)
    angles = np.cumsum(rng.uniform(0.7, 1.5, 4))
    starts_m = rng.uniform(60, 80, (4, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    assert closest_m(fly(QUAD, list(zip(starts_m, -starts_m, strict=True)), 40)) > 18


def test_multirotors_sent_to_one_point_stay_apart(fly):
    starts_m = [(-100, 0), (100, 3), (0, 100), (30, -100)]
    assert closest_m(fly(QUAD, [(start_m, (0, 0)) for start_m in starts_m], 80)) > 10


def test_the_column_above_anothers_home_is_flown_round(fly):
    routes_m = [((-100, 0), (100, 0)), ((250, 250), (250, 250))]
    path_m = fly(QUAD, routes_m, 60, homes_m=[(-100, 0, 0), (0, 0, 0)])[:, 0]
    assert np.hypot(*path_m[:, :2].T).min() > 18 and math.dist(path_m[-1, :2], (100, 0)) < 2
