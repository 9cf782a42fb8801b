"""Keeps a survey of the line that the aircraft is flying, and says where to fly instead of the map's line."""

from typing import Any

import numpy as np
import shapely

from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.messages import Controller, Goal, Mission, SeenLine
from uav_core.messages.vision import MAX_LINE_OFFSET_M
from uav_geo.rings import from_rings, split_rings
from uav_geo.terrain import Terrain
from uav_guidance.airspace import Spacing
from uav_perception.lines.ribbons import ALONG_M, find_ribbon
from uav_perception.lines.survey import LineSurvey
from uav_perception.views import View

BEHIND_M, AHEAD_M, AHEAD_S = 20.0, 200.0, 12.0  # of the line that is published
NEAR_M = 2 * MAX_LINE_OFFSET_M  # further from the line, the aircraft is still on its way there
ON_ROUTE_M = 3.0
POINT_STEP = 5  # rows
NO_LINE = np.empty((0, 2))


class LineFinder:
    def __init__(self, optics: Optics, airframe: Airframe) -> None:
        self._optics, self._airframe = optics, airframe
        self._mission: Mission | None = None
        self._space: Any = None
        self._goal: Goal | None = None
        self._survey: LineSurvey | None = None
        self._row: int | None = None
        self._last_m = np.zeros(2)
        # Compiles the kernels, before take-off.
        find_ribbon(np.zeros((16, 16), np.uint8), np.ones((16, 16), bool), np.ones((16, 16)))

    def take_mission(self, mission: Mission) -> None:
        margin_m = Spacing.of(self._airframe, mission.separation_m).route_margin_m
        self._space = from_rings(mission.fence_m, mission.fence_ring_ends).buffer(-margin_m)
        shapely.prepare(self._space)
        if self._mission is None or mission.id != self._mission.id:
            self._goal = self._survey = None
        self._mission = mission

    def take_goal(self, goal: Goal) -> None:
        if goal.controller != Controller.LINE or (mission := self._mission) is None:
            self._survey = None
        elif not (self._survey and self._goal and self._goal.task == goal.task):
            rings = split_rings(mission.order_points_m, mission.order_ring_ends)
            ends = mission.order_rings.cumsum()[mission.order_first_task == goal.task]
            has_length = len(ends) and ends[-1] and np.ptp(rings[ends[-1] - 1], axis=0).any()
            self._survey, self._row = LineSurvey(rings[ends[-1] - 1]) if has_length else None, None
        self._goal = goal

    def look(self, pixels: Array, stamp_ns: int, view: View, terrain: Terrain) -> SeenLine | None:
        survey, goal = self._survey, self._goal
        if survey is None or goal is None:
            return None
        self._row = row = self._row_at(survey, view.camera_m[:2])
        if row is None:
            return SeenLine(stamp_ns, goal.task, NO_LINE)
        survey.observe(pixels, view, self._optics, terrain, row)
        stretch = survey.rows_about(row, BEHIND_M, max(AHEAD_S * self._airframe.cruise_speed_mps, AHEAD_M))
        if (points_m := survey.points_m(stretch)) is None:
            return SeenLine(stamp_ns, goal.task, NO_LINE)
        kept = np.unique(np.append(np.arange(0, len(points_m), POINT_STEP), len(points_m) - 1))
        # Where the route leaves the line, it is going round something.
        route = shapely.linestrings(np.vstack([goal.start_m, goal.path_m, goal.end_m[:2]]))
        ahead = kept[kept >= min(row - stretch.start + NEAR_M / ALONG_M / 2, kept[-1])]
        on_route = shapely.dwithin(route, shapely.points(survey.map_m[stretch][ahead]), ON_ROUTE_M).all()
        allowed = on_route and shapely.contains_xy(self._space, *points_m[kept].T).all()
        return SeenLine(stamp_ns, goal.task, points_m[kept].round(1) if allowed else NO_LINE)

    def _row_at(self, survey: LineSurvey, here_m: Array) -> int | None:
        """The nearest row that runs the aircraft's way, near the last one if there was one."""
        moved_m, self._last_m = here_m - self._last_m, here_m
        rows = slice(0, None) if self._row is None else survey.rows_about(self._row, NEAR_M, NEAR_M)
        away_m = np.hypot(*(survey.map_m[rows] - here_m).T)
        away_m[survey.forward[rows] @ moved_m < 0.5 * np.hypot(*moved_m) - 0.2] = np.inf
        return rows.start + int(away_m.argmin()) if away_m.min() < NEAR_M else None
