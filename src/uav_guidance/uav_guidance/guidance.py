"""The waypoint and orbit controllers: from the switchboard's goal to a set-point for the safety filter."""

import math

import numpy as np

from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import Controller, FlightCommand, FlightMode, Goal, Pose
from uav_guidance.laws import line_aim, loiter_along, orbit_course

GOAL_MAX_AGE_NS = to_ns(3.0)  # then no set-point is sent, and the safety filter holds
COMMAND_LIFE_NS = to_ns(1.0)
LOOKAHEAD_S = 3.0
# Well damped for the lag of the airframe plus half a second of delay.
POSITION_GAIN = 0.35
ORBIT_ACCELERATION_SHARE = 0.4
LOITER_AHEAD_RADII = 2.5  # far enough that the approach is nearly straight


class GuidanceParams(Settings):
    airframe: Airframe = Airframe()


class Guidance(Component[GuidanceParams]):
    name = "guidance"
    Params = GuidanceParams
    outputs = (topics.SETPOINT,)

    def __init__(self, params: GuidanceParams) -> None:
        super().__init__(params)
        self._airframe = params.airframe
        self._gain_per_s = POSITION_GAIN / max(params.airframe.lag_s, 0.7)
        self._goal: Goal | None = None

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        goal = self._goal
        if goal is None or goal.controller == Controller.IDLE or now_ns - goal.stamp_ns > GOAL_MAX_AGE_NS:
            return
        if self._airframe.fixed_wing:
            velocity_mps, (centre_m, radius_m) = np.zeros(3), self._loiter(pose, goal)
        else:
            velocity_mps, centre_m, radius_m = self._velocity(pose, goal), np.zeros(3), 0.0
        launching, landing = goal.mode == FlightMode.CLIMB, goal.mode == FlightMode.DESCEND
        command = FlightCommand(
            now_ns, now_ns + COMMAND_LIFE_NS, velocity_mps, centre_m, radius_m, launching, landing
        )
        self.publish(topics.SETPOINT, command)

    def _velocity(self, pose: Pose, goal: Goal) -> Array:
        airframe, position_m, end_m = self._airframe, pose.position_m.tolist(), goal.end_m.tolist()
        east_m, north_m = position_m[0] - end_m[0], position_m[1] - end_m[1]
        distance_m = math.hypot(east_m, north_m)
        if goal.controller == Controller.ORBIT and goal.radius_m:
            on_circle_mps = math.sqrt(ORBIT_ACCELERATION_SHARE * airframe.acceleration_mps2 * goal.radius_m)
            speed_mps = on_circle_mps + self._gain_per_s * max(distance_m - 1.5 * goal.radius_m, 0.0)
            # The field is read where the aircraft will be once it has responded.
            lead_m = pose.velocity_mps * airframe.lag_s
            course_rad = orbit_course(east_m + lead_m[0], north_m + lead_m[1], goal.radius_m)
        else:
            braking_mps = math.sqrt(airframe.acceleration_mps2 * distance_m)
            speed_mps = min(self._gain_per_s * distance_m, braking_mps)
            course_rad = self._line_course(position_m, goal)
        speed_mps = min(speed_mps, airframe.cruise_speed_mps)
        up_mps = min(
            max(self._gain_per_s * (end_m[2] - position_m[2]), -airframe.climb_mps), airframe.climb_mps
        )
        return np.array([speed_mps * math.cos(course_rad), speed_mps * math.sin(course_rad), up_mps])

    def _loiter(self, pose: Pose, goal: Goal) -> tuple[Array, float]:
        radius_m = self._airframe.loiter_radius_m
        if goal.controller == Controller.ORBIT:
            return goal.end_m, max(goal.radius_m, radius_m)
        position_m = pose.position_m.tolist()
        east_m, north_m = loiter_along(
            self._line_course(position_m, goal), LOITER_AHEAD_RADII * radius_m, radius_m
        )
        return np.array([position_m[0] + east_m, position_m[1] + north_m, goal.end_m[2]]), radius_m

    def _line_course(self, position_m: list[float], goal: Goal) -> float:
        lookahead_m = max(LOOKAHEAD_S * self._airframe.cruise_speed_mps, self._airframe.loiter_radius_m)
        start_m = goal.start_m if goal.controller == Controller.WAYPOINT else goal.end_m
        east_m, north_m = line_aim(position_m, start_m.tolist(), goal.end_m.tolist(), lookahead_m)
        return math.atan2(north_m, east_m)
