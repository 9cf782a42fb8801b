import numpy as np
import pytest
import shapely

from uav_core.equipment import Airframe
from uav_guidance.paths import NoRouteError
from uav_guidance.paths.tracking_error import GUST_DRAG_PER_S, tracking_bound
from uav_guidance.paths.trajectory import plan_trajectory

QUAD, PLANE = Airframe(), Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40)
SLALOM = shapely.box(0, 0, 120, 60) - shapely.box(35, -1, 45, 42) - shapely.box(75, 18, 85, 61)


def sampled(flight):
    times_s = flight.times_s(0.02)
    points_m = flight.at(times_s)
    velocity_mps = np.gradient(points_m, times_s, axis=0)
    return points_m, velocity_mps, np.gradient(velocity_mps, times_s, axis=0)[2:-2]


def test_the_bound_covers_the_worst_gust_and_is_not_far_above_it():
    bound, state, worst_m, dt = tracking_bound(QUAD, 2.0), np.array([0, 2 * GUST_DRAG_PER_S]), 0.0, 1e-3
    for _ in range(60_000):  # the worst case of a linear system is the area under its impulse response
        worst_m += abs(state[0]) * dt
        state = state + dt * np.array([state[1], (bound.gains @ state - state[1]) / QUAD.lag_s])
    assert worst_m <= bound.error_m <= 2 * worst_m


def test_a_multirotor_threads_a_slalom_within_its_limits():
    flight = plan_trajectory(SLALOM, (10, 10), (110, 50), QUAD, gust_mps=2, clearance_m=2)
    points_m, velocity_mps, acceleration_mps2 = sampled(flight)
    np.testing.assert_allclose(points_m[[0, -1]], [(10, 10), (110, 50)], atol=0.01)
    np.testing.assert_allclose(velocity_mps[[0, -1]], 0, atol=0.01)
    assert SLALOM.boundary.distance(shapely.LineString(points_m)) >= 2 + flight.tracking.error_m
    assert np.hypot(*velocity_mps.T).max() <= QUAD.cruise_speed_mps
    spare_mps2 = QUAD.acceleration_mps2 - flight.tracking.acceleration_mps2
    assert np.hypot(*acceleration_mps2.T).max() <= 1.01 * spare_mps2
    assert flight.duration_s < 40


def test_a_fixed_wing_keeps_its_airspeed_and_bank_in_wind():
    allowed = shapely.affinity.scale(SLALOM, 40, 40, origin=(0, 0))
    flight = plan_trajectory(allowed, (400, 400), (4400, 2000), PLANE, gust_mps=2, wind_mps=(0, 7))
    points_m, velocity_mps, acceleration_mps2 = sampled(flight)
    np.testing.assert_allclose(np.hypot(*(velocity_mps - (0, 7)).T), 22, rtol=0.02)
    assert np.hypot(*acceleration_mps2.T).max() <= PLANE.acceleration_mps2
    assert allowed.boundary.distance(shapely.LineString(points_m)) >= flight.margin_m


def test_a_gap_narrower_than_the_margins_is_no_way():
    with pytest.raises(NoRouteError):
        plan_trajectory(SLALOM, (17, 30), (103, 30), QUAD, gust_mps=2, clearance_m=9)
