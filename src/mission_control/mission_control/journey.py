"""A flight to a place, or to a line and along it, planned again whenever its way is lost."""

import math
from typing import NamedTuple

import numpy as np

from mission_control.tasks import distances_m, part_of, reach_m
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Controller, Pose
from uav_guidance.course import Course
from uav_guidance.paths import NoRouteError
from uav_guidance.wayfinding import NO_CIRCLES, Wayfinder

BESIDE_REACHES = 1.35  # room to pass an aircraft that hovers on the line
# Guidance sees more poses, and may round a hairpin between two of ours. This much covers flight and noise.
UNSEEN_S, UNSEEN_M = 0.3, 1.5
STUCK_NS = to_ns(8.0)
NO_PATH = np.empty((0, 2))


class Manoeuvre(NamedTuple):
    """The fields of a `Goal` that say how to fly."""

    controller: Controller
    start_m: Array
    end_m: Array  # (2,)
    radius_m: float = 0.0
    watch: bool = False
    path_m: Array = NO_PATH
    velocity_mps: Array = np.zeros(2)


class Surroundings(NamedTuple):
    wayfinder: Wayfinder
    in_the_way: Array = NO_CIRCLES  # other aircraft, to go round if stuck
    has_silent: bool = False  # one of them is only presumed to be there, and that will lapse


class Journey:
    def __init__(self, points_m: Array, airframe: Airframe, wary: bool = False) -> None:
        """A place (1, 2), or a line. If `wary`, it goes round other aircraft without first getting stuck."""
        self.leeway_m = 0.0  # guidance may fly this far beside the line, along what the camera sees
        self._beside_m = BESIDE_REACHES * reach_m(airframe)
        self._points_m, self._airframe, self._wary = points_m, airframe, wary
        self.line_m = float(distances_m(points_m)[-1])
        self.flown_m = 0.0  # of the line
        self.to_line_m = self.left_m = math.inf
        self.end_m = points_m[-1]  # or as near to it as may be flown
        self._course: Course | None = None
        self._wayfinder: Wayfinder | None = None
        self._furthest = 0.0, 0
        self._join_m, self._approach_m = 0j, 0.0  # where the way meets the line, and how far along it
        self._missed_join_m = math.inf

    def advance(self, pose: Pose, around: Surroundings, now_ns: int) -> Manoeuvre:
        """Raises NoRouteError."""
        here_m, speed_mps = complex(*pose.position_m[:2]), math.hypot(*pose.velocity_mps[:2])
        course, circles = self._course, around.in_the_way if self._wary else NO_CIRCLES
        if course:
            self._join_seen_line(course, here_m)
            place = course.advance(here_m, speed_mps, UNSEEN_M + UNSEEN_S * speed_mps)
            along_m = course.along_m * self._way_m[-1] / course.length_m
            astray = self._is_astray(course, here_m, abs(place.point_m - here_m), along_m)
            if not astray:
                self.flown_m = max(self.flown_m, float(np.interp(along_m, self._way_m, self._marks_m)))
            if along_m > self._furthest[0] + 3.0:
                self._furthest = along_m, now_ns
            if now_ns - self._furthest[1] > STUCK_NS:
                course, circles = None, around.in_the_way
            elif astray or not self._still_clear(course, around.wayfinder, along_m):
                course = None
        if course is None:
            course, along_m, self._furthest = self._plan(pose, around.wayfinder, circles), 0.0, (0.0, now_ns)
        self._course, self._wayfinder, way_m = course, around.wayfinder, course.points_m
        self.left_m, self.to_line_m = course.left_m, max(self._approach_m - along_m, 0.0)
        return Manoeuvre(Controller.WAYPOINT, way_m[0], way_m[-1], path_m=way_m[1:-1])

    def pause(self) -> None:
        """Guidance would take an old way from its start, so the next one is planned afresh."""
        self._course = None

    def _join_seen_line(self, course: Course, here_m: complex) -> None:
        """Guidance turns onto the line that the camera sees, without passing the start of the map's."""
        if self.leeway_m and self.to_line_m and abs(self._join_m - here_m) < self._beside_m + self.leeway_m:
            course.skip_to(self._approach_m * course.length_m / self._way_m[-1])
            self.to_line_m = 0.0

    def _is_astray(self, course: Course, here_m: complex, off_m: float, along_m: float) -> bool:
        """A stretch of the line, or its start, that a dodge has passed too far off is flown again."""
        if self.line_m and self.to_line_m == 0:
            return off_m > min(course.lookahead_m, self._beside_m) + self.leeway_m
        self._missed_join_m = min(self._missed_join_m, abs(self._join_m - here_m))
        joins = self.line_m > 0 and along_m >= self._approach_m
        return off_m > course.lookahead_m or (joins and self._missed_join_m > self._beside_m)

    def _still_clear(self, course: Course, wayfinder: Wayfinder, along_m: float) -> bool:
        return wayfinder is self._wayfinder or wayfinder.is_clear(
            part_of(course.points_m, along_m, self._way_m[-1])
        )

    def _plan(self, pose: Pose, wayfinder: Wayfinder, circles: Array) -> Course:
        parts, starts_m = [wayfinder.nearest_free(self._points_m[0])[None]], [0.0]
        if self.line_m:
            # Once on the line, it joins a little ahead rather than turning back.
            ahead_m = self._airframe.cruise_speed_mps * (self._course is not None and self.to_line_m == 0)
            from_m = max(min(self.flown_m + ahead_m, self.line_m - 1.0), 0.0)
            rest_m = part_of(self._points_m, from_m, self.line_m)
            spans = wayfinder.flyable_parts(rest_m)
            parts = [part_of(rest_m, *span) for span in spans]
            starts_m = [from_m + start for start, _ in spans]
        if not parts or np.isnan(parts[0]).any():
            raise NoRouteError("there is no room to fly it")
        way, marks = [pose.position_m[None, :2]], [np.array([self.flown_m])]
        heading_rad = math.atan2(pose.velocity_mps[1], pose.velocity_mps[0])
        for part_m, start_m in zip(parts, starts_m, strict=True):
            steps_m = np.diff(part_m, axis=0)
            bearings_rad = np.arctan2(steps_m[:, 1], steps_m[:, 0]).tolist() or [None]
            headings = (heading_rad, bearings_rad[0]) if len(way) == 1 else None
            link_m = wayfinder.between(way[-1][-1], part_m[0], circles, headings)[1:-1]
            if len(way) == 1:
                self._approach_m = float(distances_m(np.vstack([way[0], link_m, part_m[:1]]))[-1])
                self._join_m = complex(*part_m[0])
                self._missed_join_m = math.dist(pose.position_m[:2], part_m[0])
            way += [link_m, part_m]
            marks += [np.full(len(link_m), marks[-1][-1]), start_m + distances_m(part_m)]
        points_m = np.vstack(way)
        self._way_m, self._marks_m, self.end_m = distances_m(points_m), np.concatenate(marks), points_m[-1]
        return Course(points_m, self._airframe)
