"""An adaptive search: the aircraft flies its look requests in place of the area's legs.

The legs remain as the account of the work. One is done when the map says that its strip has been seen, and
the last waits for the mission's goal. With no requests, or no progress, the legs are flown as they are.
"""

import math

import numpy as np
import shapely

from mission_control.board import Board
from mission_control.journey import Journey, Manoeuvre, Surroundings
from mission_control.tasks import LOOK_AGAIN_PRIORITY, is_roamed, strip_points_m
from mot_tracker.map_grid import read_raster
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.identity import is_find
from uav_core.messages import LookRequest, Mission, Pose, Unfound
from uav_geo.rings import from_rings
from uav_guidance.paths import NoRouteError

DOUBT = 0.3  # of an object that has been glimpsed, which keeps the search open
STILL_OUT = 1.0  # while more objects than this are undetected, the orbit of a find waits...
LONGEST_WAIT_NS = to_ns(60.0)  # ...but no longer than this
SEEN_SHARE = 0.9  # of a strip
REQUEST_LIFE_NS = to_ns(8.0)
STEPS_FLOWN = 3  # of a request, which is made again long before then
PATIENCE_NS = to_ns(90.0)  # for what is left to fall by...
PROGRESS = 0.05  # ...this share


class Roaming:
    def __init__(self, board: Board, airframe: Airframe) -> None:
        self._board, self._airframe = board, airframe
        self.legs: dict[int, Array] = {}  # points on each one's strip
        self._map: Unfound | None = None
        self._journey: Journey | None = None
        self._asked_ns = self._progress_ns = 0
        self._left, self._least_left, self._unconfirmed = math.inf, 0.0, 0.0

    def start(self, mission: Mission, now_ns: int) -> None:
        """Call after the board's own start."""
        self._mission, self.legs, self._progress_ns = mission, {}, now_ns
        self._least_left = (1 - mission.search_goal) / 10  # below it, a fall is no progress
        area = from_rings(mission.area_m, mission.area_ring_ends)
        for task in self._board.tasks:
            if is_roamed(task, mission):
                points_m = strip_points_m(task.points_m[None], mission.lane_spacing_m)[0]
                self.legs[task.id], self._watching = (
                    points_m[shapely.contains_xy(area, *points_m.T)],
                    not task.order.laps,
                )

    def note_request(self, request: LookRequest, now_ns: int) -> None:
        way_m = request.way_m[1 : 1 + STEPS_FLOWN]
        self._unconfirmed = request.unconfirmed
        usable = len(way_m) and np.isfinite(way_m).all()
        self._journey, self._asked_ns = Journey(way_m, self._airframe) if usable else None, now_ns

    def note_map(self, unfound: Unfound, now_ns: int) -> None:
        self._map, left = unfound, max(1 - unfound.detected_share, self._least_left)
        if abs(left - self._left) > PROGRESS * left:  # a report can raise it
            self._left, self._progress_ns = left, now_ns

    def is_wanted(self, member: int, now_ns: int) -> bool:
        """Whether the aircraft in this row of the mission has a request, and search left to fly it for."""
        if not (self.legs and self._journey and now_ns - self._asked_ns < REQUEST_LIFE_NS):
            return False
        board, first = self._board, self._board.rows[next(iter(self.legs))]
        in_window = board.opens_s[first] <= board.elapsed_s(now_ns) <= board.latest_s[first]
        hopeful = self._watching or now_ns - self._progress_ns < PATIENCE_NS
        is_left = (board.able[member, row] and not board.done[row] for row in map(board.rows.get, self.legs))
        return bool(in_window and hopeful and any(is_left))

    def outweighs(self, task: int, bundle: list[int], now_ns: int) -> bool:
        """Whether the orbit of a find should wait, because others are still to be found."""
        if not (is_find(task) and all(is_find(each) or each in self.legs for each in bundle)):
            return False  # an operator's task must not wait behind it
        if self._board.priority[self._board.rows[task]] >= LOOK_AGAIN_PRIORITY:
            return False
        waited_ns = now_ns - self._board.found_ns(task)
        return waited_ns < LONGEST_WAIT_NS and self._left * self._mission.expected_objects > STILL_OUT

    def advance(self, pose: Pose, around: Surroundings, now_ns: int) -> Manoeuvre | None:
        try:
            return self._journey.advance(pose, around, now_ns) if self._journey else None
        except NoRouteError:
            self._journey = None
            return None

    def searched(self, held: list[int]) -> list[int]:
        """Those of the tasks `held` that are legs whose first lap the map shows to be done."""
        unfound, board = self._map, self._board
        legs = [leg for leg in held if leg in self.legs and board.standing(leg).lap == 0]
        if not (legs and unfound):
            return []
        grid, _ = read_raster(unfound)
        is_open = unfound.detected_share < self._mission.search_goal or self._unconfirmed > DOUBT
        if is_open and not self._watching:
            legs = [leg for leg in legs if leg != max(self.legs)]
        seen = unfound.seen.reshape(grid.shape)
        return [leg for leg in legs if (grid.sample(seen, self.legs[leg]) - 255 * SEEN_SHARE).sum() >= 0]
