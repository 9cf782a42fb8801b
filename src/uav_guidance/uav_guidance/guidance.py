"""Guidance: from the switchboard's goal to a set-point for the safety filter.

Whichever controller is in charge, the set-point moves no faster than the airframe can follow. So a switch
makes no jump. While the station keeper speaks, its demands take the place of the controllers here.
"""

import cmath
import math

from uav_core import topics
from uav_core.columns import pair
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import Controller, Demand, FlightMode, Goal, Pose, SeenLine, Setpoint
from uav_core.plugins import Plugins, load_plugin
from uav_guidance.controllers import Controllers, Motion, limited
from uav_guidance.course import Course

GOAL_MAX_AGE_NS = to_ns(3.0)  # then no set-point is sent, and the safety filter holds
DEMAND_LIFE_NS = to_ns(0.5)
KEPT = (Controller.FOLLOW, Controller.FORMATION)
RESTART_S = 1.0  # after a longer gap, the set-point starts again from the aircraft's own velocity
COURSE_SLEW_RADPS = 0.7  # takes a fixed-wing from level to full bank in about a second


class GuidanceParams(Settings):
    airframe: Airframe = Airframe()
    plugins: Plugins = Plugins()


def is_sound(goal: Goal) -> bool:
    numbers = goal.start_m.tolist() + goal.end_m.tolist() + goal.velocity_mps.tolist()
    return math.isfinite(sum(numbers) + goal.radius_m + (goal.path_m.sum() if len(goal.path_m) else 0.0))


class Guidance(Component[GuidanceParams]):
    name = "guidance"
    Params = GuidanceParams
    outputs = (topics.SETPOINT,)

    def __init__(self, params: GuidanceParams) -> None:
        super().__init__(params)
        self._airframe, self._controllers = params.airframe, Controllers(params.airframe)
        make = load_plugin("controller", params.plugins.controller)
        self._plugin = make(params.airframe) if make else None
        self._goal: Goal | None = None
        self._end_m = 0j
        self._course: Course | None = None
        self._motion = Motion(0j, 0j, 0j)
        self._asked_mps, self._asked_ns = 0j, -to_ns(2 * RESTART_S)
        self._demanded_until_ns = 0
        self._seen: tuple[SeenLine, Course] | None = None

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        if not is_sound(goal):
            return
        course, end_m = Course.of(goal, self._airframe, self._course), complex(*goal.end_m.tolist()[:2])
        if course and course is not self._course and course.closed:
            course.join(self._motion.position_m)
        self._goal, self._course, self._end_m = goal, course, end_m

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        goal, self._motion = self._goal, Motion.of(pose)
        if goal is None or goal.controller == Controller.IDLE or now_ns - goal.stamp_ns > GOAL_MAX_AGE_NS:
            return
        if now_ns >= self._demanded_until_ns or goal.controller not in KEPT:
            wanted_mps = self._wanted_mps(goal, self._motion, now_ns)
            if self._plugin and goal.mode == FlightMode.WORK:
                wanted_mps = complex(*self._plugin(goal, pose, pair(wanted_mps)))
            if cmath.isfinite(wanted_mps):
                self._ask(goal, wanted_mps, 0.0, now_ns)

    @on(topics.SEEN_LINE)
    def on_seen_line(self, line: SeenLine, now_ns: int) -> None:
        self._seen = None
        if line.stands_for(line.task, now_ns):
            self._seen = line, Course(line.points_m, self._airframe)
            self._seen[1].join(self._motion.position_m)

    @on(topics.DEMAND)
    def on_demand(self, demand: Demand, now_ns: int) -> None:
        goal, wanted_mps = self._goal, complex(*demand.velocity_mps.tolist())
        wanted = goal and goal.controller in KEPT and now_ns - goal.stamp_ns <= GOAL_MAX_AGE_NS
        if goal and wanted and cmath.isfinite(wanted_mps):
            self._demanded_until_ns = demand.stamp_ns + DEMAND_LIFE_NS
            self._ask(goal, wanted_mps, demand.airspeed_mps, now_ns)

    def _ask(self, goal: Goal, wanted_mps: complex, airspeed_mps: float, now_ns: int) -> None:
        self._asked_mps, self._asked_ns = self._slewed(wanted_mps, self._motion, now_ns), now_ns
        circling = goal.controller == Controller.ORBIT and not self._course
        settled = (
            self._airframe.fixed_wing
            and circling
            and not self._plugin
            and abs(self._asked_mps - wanted_mps) < 1e-6
        )
        setpoint = Setpoint(
            now_ns,
            goal.mode,
            pair(self._asked_mps),
            float(goal.end_m[2]),
            goal.end_m[:2],
            self._controllers.flyable_radius_m(goal.radius_m) if settled else 0.0,
            airspeed_mps,
        )
        self.publish(topics.SETPOINT, setpoint)

    def _wanted_mps(self, goal: Goal, motion: Motion, now_ns: int) -> complex:
        controllers = self._controllers
        if self._course:
            # The map's course is kept up with, so that it can take over at any moment.
            by_map_mps, seen = controllers.along(self._course, motion), self._seen
            if seen and goal.controller == Controller.LINE and seen[0].stands_for(goal.task, now_ns):
                return controllers.along(seen[1], motion)
            return by_map_mps
        if goal.controller == Controller.ORBIT:
            return controllers.orbit(self._end_m, goal.radius_m, motion)
        target_mps = complex(*goal.velocity_mps.tolist())
        target_m = self._end_m + target_mps * (now_ns - goal.stamp_ns) * 1e-9
        return controllers.stand_off(target_m, target_mps, goal.radius_m, motion)

    def _slewed(self, wanted_mps: complex, motion: Motion, now_ns: int) -> complex:
        last_mps, step_s = self._asked_mps, (now_ns - self._asked_ns) * 1e-9
        if step_s > RESTART_S:
            last_mps, step_s = motion.velocity_mps, 0.0
        if not self._airframe.fixed_wing:
            return last_mps + limited(wanted_mps - last_mps, self._airframe.acceleration_mps2 * step_s)
        # Through the present course, never round behind it.
        course_rad = cmath.phase(motion.velocity_mps)
        last_rad, wanted_rad = (
            math.remainder(cmath.phase(each) - course_rad, math.tau) for each in (last_mps, wanted_mps)
        )
        turn_rad = last_rad + limited(wanted_rad - last_rad, COURSE_SLEW_RADPS * step_s).real
        return cmath.rect(abs(wanted_mps), course_rad + turn_rad)
