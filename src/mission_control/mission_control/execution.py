"""Flies one task: chooses its controller, counts its progress, and says when it is done or hopeless."""

import math

import numpy as np

from mission_control.board import WHOLE, Board, GivenUp, Standing
from mission_control.journey import Journey, Manoeuvre, Surroundings
from mission_control.orders import Kind
from mission_control.tasks import reach_m
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Controller, Pose, SeenLine, Tracks
from uav_core.messages.vision import MAX_LINE_OFFSET_M, SEEN_LINE_LIFE_NS
from uav_guidance.airspace import homeward_s
from uav_guidance.paths import NoRouteError

PATIENCE_S = 60.0  # beyond twice the slowest flight, before a task is given up as blocked
COMMITTED_S = 4.0  # this near, a task counts as begun
MOST_STANDOFF_M, STANDOFF_LOOK_S = 45.0, 3.0  # for a visit to a place that may not be overflown
REJOINING_NS = to_ns(10.0)  # to fly back to the map's line, once the camera has lost its own
TRACK_PATIENCE_S = 30.0
TRACK_GATE_M = 100.0  # from the place given, and then from the track's last


class Execution:
    def __init__(self, board: Board, row: int, backwards: bool, airframe: Airframe) -> None:
        self.task, self._airframe, self._reach_m = board.tasks[row], airframe, reach_m(airframe)
        self.lap, self._shares = int(board.lap[row]), board.left(row)
        self.backwards, self.given_up = backwards and self.task.is_line, GivenUp.NO
        self.bid, self._work_s = 1.0, float(board.work_s[row])
        self._share = 0.0  # of what was left when we took it
        line_m = self.task.stretch_m(*self._shares[:: 1 - 2 * self.backwards]) if self.task.is_line else None
        self._journey = Journey(self.task.points_m[:1] if line_m is None else line_m, airframe)
        self._leeway_until_ns = 0
        self._radius_m = max(self.task.order.radius_m, airframe.loiter_radius_m)
        self._standoff_m = 0.0
        self._place_m, self._velocity_mps = self.task.points_m[0], np.zeros(2)
        self._last_ns: int | None = None
        self._allowed_s: float | None = None
        self._arrived, self._has_restarted, self._track, self._untracked_s = False, False, 0, 0.0

    @property
    def standing(self) -> Standing:
        (start, end), flown = self._shares, self._share * (self._shares[1] - self._shares[0])
        if self._share >= 1:
            return Standing(self.lap + 1)
        if self.backwards:
            return Standing(self.lap, 0, int(WHOLE * (1 - end + flown)))
        return Standing(self.lap, int(WHOLE * (start + flown)), 0)

    def advance(
        self, pose: Pose, around: Surroundings, tracks: Tracks | None, wait_s: float, held: bool, now_ns: int
    ) -> Manoeuvre:
        """`wait_s` is the time until its window opens. While safety has it `held`, no patience is spent."""
        step_s, self._last_ns = (now_ns - (self._last_ns or now_ns)) * 1e-9, now_ns
        here_m, journey, speed_mps = pose.position_m[:2], self._journey, self._airframe.cruise_speed_mps
        if wait_s > 0:
            task = self.task
            entry_m = task.stretch_m(*self._shares)[-self.backwards] if task.is_line else self._place_m
            if math.dist(here_m, entry_m) < min(wait_s * speed_mps, 3 * self._reach_m):
                self.bid = -math.ceil(wait_s + self._work_s)
                journey.pause()
                return Manoeuvre(Controller.ORBIT, here_m, around.wayfinder.nearest_free(entry_m))
        try:
            if self.task.is_line:
                manoeuvre = self._along(pose, around, now_ns)
            else:
                manoeuvre = self._at_place(pose, around, tracks, step_s * (wait_s <= 0), now_ns)
        except NoRouteError:
            self.given_up = GivenUp.NO_WAY
            return Manoeuvre(Controller.ORBIT, here_m, here_m)
        away_s = 0.0 if self._arrived else min(journey.to_line_m, 1e6) / speed_mps
        # Whole seconds cross the radio exactly, so both rivals compare the same numbers.
        left_s = away_s + (1 - self._share) * self._work_s
        # In its last turn a fixed-wing is a hair from needing a whole loop, and would choose other work.
        is_near = away_s < COMMITTED_S + math.pi * self._airframe.loiter_radius_m / speed_mps
        self.bid = -math.ceil(left_s + 1e-3) if is_near or self.bid < 0 else math.ceil(away_s)
        if self._allowed_s is None:
            self._allowed_s = (
                2 * (homeward_s(self._airframe, away_s * speed_mps, 0.0) + self._work_s) + PATIENCE_S
            )
        self._allowed_s -= step_s * (not held and not around.has_silent and wait_s <= 0)
        if self._allowed_s < 0:
            self.given_up = GivenUp.NO_WAY
        return manoeuvre

    def note(self, line: SeenLine, now_ns: int) -> None:
        if line.stands_for(self.task.id, now_ns):
            self._leeway_until_ns = line.stamp_ns + SEEN_LINE_LIFE_NS + REJOINING_NS

    def wait(self, pose: Pose) -> None:
        """While the aircraft flies something else in its place, the task is held but not begun."""
        away_s = math.dist(pose.position_m[:2], self.task.points_m[0]) / self._airframe.cruise_speed_mps
        self.bid, self._allowed_s, self._last_ns = math.ceil(max(away_s, COMMITTED_S)), None, None
        self._journey.pause()

    def _along(self, pose: Pose, around: Surroundings, now_ns: int) -> Manoeuvre:
        journey = self._journey
        journey.leeway_m = MAX_LINE_OFFSET_M * (now_ns < self._leeway_until_ns)
        manoeuvre = journey.advance(pose, around, now_ns)
        self._share = 1.0 if self._is_there(pose) else min(journey.flown_m / max(journey.line_m, 1.0), 0.999)
        return (
            manoeuvre._replace(controller=Controller.LINE) if self.task.order.kind == Kind.LINE else manoeuvre
        )

    def _is_there(self, pose: Pose) -> bool:
        journey = self._journey
        return (
            journey.left_m < self._reach_m / 2
            and math.dist(pose.position_m[:2], journey.end_m) < self._reach_m + journey.leeway_m
        )

    def _at_place(
        self, pose: Pose, around: Surroundings, tracks: Tracks | None, step_s: float, now_ns: int
    ) -> Manoeuvre:
        order, here_m, loop_m = self.task.order, pose.position_m[:2], self.task.points_m
        if order.kind == Kind.FOLLOW:
            self._find_track(tracks, step_s, now_ns)
        else:
            self._follow_find(loop_m[0])
        radius_m = self._radius_m if order.kind != Kind.VISIT and len(loop_m) == 1 else self._standoff_m
        away_m = math.dist(here_m, self._place_m)
        strayed_m = 2 * (self._radius_m + 2 * self._reach_m) + self._standoff_m
        if self._arrived and len(loop_m) == 1 and away_m > strayed_m:
            self._arrived, self._journey = False, Journey(self._place_m[None], self._airframe)
        if not self._arrived:
            if math.dist(self._journey.end_m, self._place_m) > radius_m + self._reach_m:
                self._journey = Journey(self._place_m[None], self._airframe)
            manoeuvre = self._journey.advance(pose, around, now_ns)
            if (short_m := math.dist(self._journey.end_m, self._place_m)) > radius_m + self._reach_m:
                if order.kind != Kind.VISIT or short_m > MOST_STANDOFF_M:
                    raise NoRouteError("the place is too near something that must be avoided")
                self._standoff_m = radius_m = short_m
                self._work_s = max(self._work_s, STANDOFF_LOOK_S)
            self._arrived = self._is_there(pose) or (away_m < radius_m + self._reach_m / 2 and radius_m > 0)
            if not self._arrived:
                return manoeuvre._replace(watch=order.kind == Kind.VISIT and away_m < 4 * self._reach_m)
        tracking = order.kind != Kind.FOLLOW or self._untracked_s == 0
        near_m = self._radius_m + self._standoff_m + self._reach_m
        near_m += 0.0 if order.kind == Kind.ORBIT else self._radius_m / 2 + self._reach_m
        if tracking and (len(loop_m) > 1 or away_m < near_m):
            self._share += step_s / self._work_s if self._work_s else float(step_s > 0)
        if len(loop_m) > 1:
            return Manoeuvre(Controller.ORBIT, here_m, loop_m.mean(axis=0), watch=True, path_m=loop_m)
        controller = Controller.FOLLOW if order.kind == Kind.FOLLOW else Controller.ORBIT
        return Manoeuvre(controller, here_m, self._place_m, radius_m, True, velocity_mps=self._velocity_mps)

    def _follow_find(self, place_m: Array) -> None:
        """If a find turns up outside the circle, the orbit was of empty ground, and starts again."""
        if math.dist(place_m, self._place_m) > self._radius_m and self._share and not self._has_restarted:
            self._share, self._allowed_s, self._has_restarted = 0.0, None, True  # once, lest it never end
            self._arrived, self._journey = False, Journey(place_m[None], self._airframe)
        self._place_m = place_m

    def _find_track(self, tracks: Tracks | None, step_s: float, now_ns: int) -> None:
        """The one that we follow or, if that has gone, the nearest to where it was."""
        apart_m: Array = np.empty(0)
        if tracks is not None:
            apart_m = np.hypot(*(tracks.mean[:, :2] - self._place_m).T) * (tracks.id != self._track)
            apart_m[(tracks.existence < 0.5) | (now_ns - tracks.seen_ns > TRACK_PATIENCE_S * 1e9)] = np.inf
        if tracks is None or apart_m.min(initial=np.inf) > max(TRACK_GATE_M, self._radius_m):
            self._untracked_s = self._untracked_s + step_s * self._arrived + 1e-9
            self._velocity_mps = np.zeros(2)
            self.given_up = GivenUp.NO_TRACK if self._untracked_s > TRACK_PATIENCE_S else GivenUp.NO
            return
        row = apart_m.argmin()
        self._track, self._untracked_s, self._velocity_mps = tracks.id[row], 0.0, tracks.mean[row, 2:]
        self._place_m = tracks.mean[row, :2] + self._velocity_mps * (now_ns - tracks.stamp_ns) * 1e-9
