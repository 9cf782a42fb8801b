from dataclasses import replace

import numpy as np
import pytest

from sensor_mgmt.sensor_manager import SensorManager
from sensor_mgmt.settings import PointingParams
from uav_core import topics
from uav_core.messages import Alarm, Controller, FlightMode, Goal, Response, SafetyStatus


@pytest.mark.parametrize(
    ("alarms", "drift_m", "is_blamed"), [(0, 0.0, True), (Alarm.OVERRIDDEN, 0.0, False), (0, 1.0, False)]
)
def test_a_still_gimbal_is_not_blamed_while_a_pilot_has_it_or_the_fix_is_doubted(
    drive, level_ground, make_pose, make_unfound, make_tracks, alarms, drift_m, is_blamed
):
    manager = SensorManager(PointingParams())
    orbit = Goal(
        0, FlightMode.WORK, "", 1, 0.0, Controller.ORBIT, np.zeros(2), np.array([60, 0, 60.0]), 30, True
    )
    drive(manager, 0, (topics.TERRAIN, level_ground), (topics.BELIEVED_MAP, make_unfound(np.zeros((8, 8)))))
    drive(manager, 0, (topics.GOAL, orbit), (topics.SAFETY_STATUS, SafetyStatus(0, Response.HOLD, alarms)))
    for step in range(40):
        drive(manager, step / 5, (topics.POSE, replace(make_pose(step / 5, (0, 0, 60)), drift_m=drift_m)))
    looks = drive(manager, 8, (topics.BELIEVED_TRACKS, make_tracks([]))).get(topics.LOOKS)
    assert bool(looks and looks.stuck) == is_blamed
