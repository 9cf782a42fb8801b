"""The switchboard: takes the aircraft through its flight, picks its tasks and switches its controllers."""

import math
from enum import StrEnum

import numpy as np

from mission_control import allocation
from mission_control.board import Board
from mission_control.execution import Execution, Manoeuvre
from mission_control.tasks import homeward_s, orbit_radius_m
from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.identity import Identity
from uav_core.messages import (
    NO_TASK,
    Controller,
    Finds,
    FlightMode,
    Goal,
    Mission,
    Neighbours,
    Pose,
    Progress,
    Raster,
)
from uav_guidance.airspace import Spacing

POSE_MAX_AGE_NS = to_ns(2.0)  # then no goal is sent, and the safety filter holds
BATTERY_RESERVE = 0.15  # left on landing
AT_LEVEL_M = 1.5
BELOW_HOME_M = 40.0  # a descent aims underground, since only touching down ends it


class Event(StrEnum):
    MISSION = "mission received"
    AT_LEVEL = "reached its level"
    TASK_TAKEN = "took a task"
    NONE_FREE = "no task is free"
    ALL_DONE = "no task is left"
    BATTERY = "battery at reserve"
    OVER_HOME = "over home"
    DOWN = "on the ground"


NEXT_MODE = {
    (FlightMode.WAITING, Event.MISSION): FlightMode.CLIMB,
    (FlightMode.LANDED, Event.MISSION): FlightMode.CLIMB,
    (FlightMode.CLIMB, Event.AT_LEVEL): FlightMode.HOLD,
    (FlightMode.CLIMB, Event.BATTERY): FlightMode.DESCEND,
    (FlightMode.HOLD, Event.TASK_TAKEN): FlightMode.WORK,
    (FlightMode.WORK, Event.NONE_FREE): FlightMode.HOLD,
    (FlightMode.WORK, Event.ALL_DONE): FlightMode.RETURN,
    (FlightMode.HOLD, Event.ALL_DONE): FlightMode.RETURN,
    (FlightMode.WORK, Event.BATTERY): FlightMode.RETURN,
    (FlightMode.HOLD, Event.BATTERY): FlightMode.RETURN,
    (FlightMode.RETURN, Event.OVER_HOME): FlightMode.DESCEND,
    (FlightMode.DESCEND, Event.DOWN): FlightMode.LANDED,
}
ON_GROUND = (FlightMode.WAITING, FlightMode.LANDED)
AT_WORK = (FlightMode.WORK, FlightMode.HOLD)


class SwitchboardParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()


class Switchboard(Component[SwitchboardParams]):
    name = "switchboard"
    Params = SwitchboardParams
    outputs = (topics.GOAL, topics.PROGRESS)
    period_s = 0.4

    def __init__(self, params: SwitchboardParams) -> None:
        super().__init__(params)
        self._id, self._airframe = params.identity.id, params.airframe
        self._board = Board(params.airframe)
        self._mode, self._cause = FlightMode.WAITING, "no mission yet"
        self._mode_began_m = np.zeros(2)
        self._home_m, self._level_m, self._over_home_m = np.zeros(3), 0.0, 0.0
        self._pose: Pose | None = None
        self._neighbours: Neighbours | None = None
        self._search_map: Raster | None = None
        self._execution: Execution | None = None
        self._given_up: set[int] = set()
        self._finished: dict[tuple[int, int], int] = {}

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if self._mode not in ON_GROUND or self._id not in mission.aircraft:
            return
        row = mission.aircraft.tolist().index(self._id)
        self._home_m, self._level_m = mission.homes_m[row], float(mission.levels_m[row])
        column_m = Spacing.of(self._airframe, mission.separation_m).column_radius_m
        self._over_home_m = (column_m + self._airframe.loiter_radius_m) / 2
        self._board.start(mission)
        self._given_up.clear()
        self._happen(Event.MISSION)

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._neighbours = neighbours

    @on(topics.SEARCH_MAP)
    def on_search_map(self, search_map: Raster, now_ns: int) -> None:
        self._search_map = search_map

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._board.note_finds(finds)

    @on(topics.PEER_PROGRESS)
    def on_progress(self, progress: Progress, now_ns: int) -> None:
        self._board.note_progress(progress)

    def tick(self, now_ns: int) -> None:
        pose, mission = self._pose, self._board.mission
        if pose is None or now_ns - pose.stamp_ns > POSE_MAX_AGE_NS:
            return
        self._watch_flight(pose)
        if self._mode in AT_WORK and mission:
            self._allocate(mission, pose, now_ns)
        else:
            self._execution = None
        work = self._execution
        manoeuvre = work.advance(pose.position_m, now_ns) if work else self._manoeuvre_between_tasks()
        height_m = self._home_m[2] - BELOW_HOME_M if self._mode == FlightMode.DESCEND else self._level_m
        goal = Goal(
            now_ns,
            self._mode,
            self._cause,
            work.task.id if work else NO_TASK,
            work.bid if work else 0.0,
            manoeuvre.controller,
            manoeuvre.start_m,
            np.array([*manoeuvre.end_m, height_m]),
            manoeuvre.radius_m,
            manoeuvre.watch,
        )
        self.publish(topics.GOAL, goal)

    def _happen(self, event: Event) -> None:
        if (self._mode, event) in NEXT_MODE:
            self._mode, self._cause = NEXT_MODE[self._mode, event], event.value
            self._mode_began_m = self._pose.position_m[:2] if self._pose else self._home_m[:2]

    def _watch_flight(self, pose: Pose) -> None:
        if not pose.airborne:
            self._happen(Event.DOWN)
        east_m, north_m, up_m = (pose.position_m - self._home_m).tolist()
        from_home_m = math.hypot(east_m, north_m)
        if abs(pose.position_m[2] - self._level_m) < AT_LEVEL_M:
            self._happen(Event.AT_LEVEL)
        usable_s = (pose.battery - BATTERY_RESERVE) * self._airframe.endurance_s
        if usable_s < homeward_s(self._airframe, from_home_m, up_m):
            self._happen(Event.BATTERY)
        if from_home_m < self._over_home_m and self._has_settled(pose):
            self._happen(Event.OVER_HOME)

    def _has_settled(self, pose: Pose) -> bool:
        return self._airframe.fixed_wing or math.hypot(*pose.velocity_mps[:2]) < 1.5

    def _allocate(self, mission: Mission, pose: Pose, now_ns: int) -> None:
        if self._execution and self._keeps(self._execution, mission, now_ns):
            return
        self._execution = None
        tasks = allocation.open_tasks(self._board, self._given_up)
        speed_mps = self._airframe.cruise_speed_mps
        choice = allocation.choose(
            tasks, self._board, pose.position_m, speed_mps, self._neighbours, self._search_map, now_ns
        )
        if choice:
            passes, radius_m = self._board.passes(choice[0].id), orbit_radius_m(mission, self._airframe)
            self._execution = Execution(*choice, passes, pose.position_m, self._airframe, radius_m, now_ns)
        self._happen(Event.TASK_TAKEN if choice else Event.NONE_FREE if tasks else Event.ALL_DONE)

    def _keeps(self, work: Execution, mission: Mission, now_ns: int) -> bool:
        task_id = work.task.id
        if work.done:
            self._finished[mission.id, task_id] = work.passes + 1
            columns = np.array([(*key, passes) for key, passes in self._finished.items()]).T
            progress = Progress(self._id, self.params.identity.boot, *columns)
            self._board.note_progress(progress)
            self.publish(topics.PROGRESS, progress)
            return False
        if now_ns > work.deadline_ns:
            self._given_up.add(task_id)
            return False
        if task_id not in self._board.tasks or self._board.passes(task_id) > work.passes:
            return False
        work.task = self._board.tasks[task_id]  # a find moves
        return not (
            self._neighbours and allocation.outbid(task_id, work.bid, self._id, self._neighbours, now_ns)
        )

    def _manoeuvre_between_tasks(self) -> Manoeuvre:
        home_m, began_m = self._home_m[:2], self._mode_began_m
        if self._mode in ON_GROUND:
            return Manoeuvre(Controller.IDLE, home_m, home_m)
        return Manoeuvre(Controller.ORBIT, began_m, began_m if self._mode == FlightMode.HOLD else home_m)
