"""Formations as tasks. They are not auctioned: each member flies its first open one before other work."""

import math
import zlib

import numpy as np

from mission_control.board import WHOLE, Board, GivenUp, Standing
from mission_control.journey import Journey, Manoeuvre, Surroundings
from mission_control.orders import Kind
from mission_control.tasks import distances_m, members_of, part_of, reach_m
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Airframe
from uav_core.messages import Brief, Controller, FormationState, Mission, Pose
from uav_guidance.airspace import homeward_s
from uav_guidance.paths import NoRouteError

STATE_LIFE_NS = to_ns(2.0)
NEAR_REACHES = 3.0  # nearer to its slot than this, the station keeper flies it
PATIENCE_S = 180.0  # to reach a slot, beyond twice the slowest flight there
REPORTERS = 2  # of the progress, which is the same for all
NO_BRIEF = Brief(0, -1, "", np.empty((0, 2)), np.empty(0, int), np.empty(0, int), 0.0, 0)


def next_formation(board: Board, member: int, now_ns: int) -> int | None:
    """The id of the task, for the aircraft in this row of the mission."""
    rows = board.open_formations(now_ns)
    return next((int(board.id[row]) for row in rows if board.able[member, row]), None)


class Mustering:
    """Flies to the slot, and counts the formation's progress for the switchboard as `Execution` does."""

    backwards = False

    def __init__(self, board: Board, row: int, airframe: Airframe) -> None:
        assert board.mission
        mission, self.task, self._airframe = board.mission, board.tasks[row], airframe
        self.lap, self.given_up, self.bid = int(board.lap[row]), GivenUp.NO, -1.0
        self._share = board.left(row)[0]
        key = zlib.crc32(np.array([mission.id, self.task.id, self.lap]).tobytes() + mission.fence_m.tobytes())
        earlier, points_m = board.id[:row][board.kind[:row] == Kind.FORMATION], self.task.points_m
        order, members = self.task.order, members_of(self.task.order, mission)
        when = self._share, mission.start_ns + to_ns(order.earliest_s)
        self.brief = Brief(key or 1, self.task.id, order.formation, points_m, members, earlier, *when)
        self._fence_m = mission.fence_m
        self._slot_m: Array = part_of(points_m, self._share * distances_m(points_m)[-1], math.inf)[0]
        self._state: FormationState | None = None
        self._journey: Journey | None = None
        self._last_ns: int | None = None
        self._allowed_s: float | None = None

    @property
    def standing(self) -> Standing:
        if self._state and self._state.left_s <= 0 and self._state.slot >= 0:
            return Standing(self.lap + 1)
        return Standing(self.lap, min(int(WHOLE * self._share), WHOLE - 1), 0)

    def suits(self, mission: Mission) -> bool:
        """New keep-outs may change the trajectories, so the formation then gathers again."""
        return mission.fence_m is self._fence_m or np.array_equal(mission.fence_m, self._fence_m)

    def note(self, state: FormationState) -> None:
        if state.key == self.brief.key:
            self._state, self._slot_m, self.bid = state, state.slot_m, -math.ceil(max(state.left_s, 1.0))
            if state.underway and state.placed and state.slot < REPORTERS:
                self._share = max(self._share, state.share)

    def advance(self, pose: Pose, around: Surroundings, held: bool, now_ns: int) -> Manoeuvre:
        """While safety has it `held`, no patience is spent."""
        step_s, self._last_ns = (now_ns - (self._last_ns or now_ns)) * 1e-9, now_ns
        here_m, near_m = pose.position_m[:2], NEAR_REACHES * reach_m(self._airframe)
        away_m, state = math.dist(here_m, self._slot_m), self._state
        state = state if state and now_ns - state.stamp_ns < STATE_LIFE_NS else None
        if self._allowed_s is None or (state and state.placed):
            self._allowed_s = PATIENCE_S + 2 * homeward_s(self._airframe, away_m, 0.0)
        self._allowed_s -= step_s * (not held)
        if self._allowed_s < 0:
            self.given_up = GivenUp.NO_WAY
        if state and (state.placed or away_m < near_m * (1.0 if self._journey else 1.5)):
            self._journey = None
            return Manoeuvre(Controller.FORMATION, here_m, self._slot_m)
        meeting_m = state.meeting_m if state else self._slot_m
        if self._journey is None or math.dist(self._journey.end_m, meeting_m) > max(near_m, away_m / 2) / 3:
            self._journey = Journey(meeting_m[None], self._airframe, wary=bool(state and state.underway))
        try:
            return self._journey.advance(pose, around, now_ns)
        except NoRouteError:
            self._journey = None
            return Manoeuvre(Controller.ORBIT, here_m, here_m)
