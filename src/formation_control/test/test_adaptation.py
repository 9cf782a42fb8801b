import cmath
import math

import numpy as np
import pytest

from formation_control.adaptation import FixedWingModel, MultirotorModel
from uav_core.equipment import Airframe
from uav_guidance.controllers import Motion

STEP_S = 0.2
PLANE = Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40)


@pytest.mark.parametrize(("strength", "lag_s", "drift_mps"), [(1, 0.6, 0), (0.7, 0.6, 0), (1, 1.1, 1 - 0.5j)])
def test_a_multirotors_strength_lag_and_drift_are_learnt(strength, lag_s, drift_mps):
    model, velocity_mps, response = MultirotorModel(Airframe()), 0j, -math.expm1(-STEP_S / lag_s)
    for step in range(600):
        command_mps = cmath.rect(3, 0.12 * step) + 2 * math.sin(0.05 * step)
        after_mps = velocity_mps + response * (strength * command_mps + drift_mps - velocity_mps)
        model.learn(Motion(0j, velocity_mps, 0j), command_mps, 0.0, Motion(0j, after_mps, 0j), STEP_S)
        velocity_mps = after_mps
    learnt = model.learnt(Motion(0j, 0j, 0j))
    assert learnt == pytest.approx((drift_mps, strength, STEP_S / response), abs=0.05)


def test_a_fixed_wing_learns_the_wind_that_its_autopilot_missed_and_its_lost_airspeed():
    model, wind_mps, told_mps = FixedWingModel(PLANE), 4 + 3j, 3 + 4j
    for step in range(2000):
        motion = Motion(0j, wind_mps + cmath.rect(0.9 * 22, 0.02 * step), told_mps)
        model.learn(motion, 0j, 22.0, motion, STEP_S)
    assert model.learnt(motion)[:2] == pytest.approx((wind_mps, 0.9), abs=0.1)


@pytest.mark.parametrize("model", [MultirotorModel(Airframe()), FixedWingModel(PLANE)])
def test_nonsense_cannot_take_an_estimate_out_of_its_bounds(model):
    for before, change, command in (
        np.random.default_rng(0).normal(0, 1, (2000, 3, 2)) @ (1, 1j) * (30, 0.3, 30)
    ):
        model.learn(Motion(0j, before, 0j), command, abs(command), Motion(0j, before + change, 0j), STEP_S)
        drift_mps, strength, lag_s = model.learnt(Motion(0j, 0j, 0j))
        assert abs(drift_mps) < 4.25 and 0.4 <= strength <= 1.3 and 0.4 < lag_s <= 2
