"""The switchboard: takes the aircraft through its flight and the tasks that it wins, under the operator."""

from contextlib import suppress

import numpy as np

from mission_control.allocation.bidders import BATTERY_RESERVE
from mission_control.allocation.dispatcher import NEW_NS, Dispatcher
from mission_control.board import Board, GivenUp, Standing
from mission_control.execution import Execution
from mission_control.journey import Journey, Manoeuvre, Surroundings
from mission_control.lookout import Lookout
from mission_control.modes import AT_WORK, NEXT_MODE, ON_GROUND, Event
from mission_control.mustering import NO_BRIEF, Mustering, next_formation
from mission_control.obedience import Obedience
from mission_control.pilotage import Pilotage
from mission_control.roaming import Roaming
from mission_control.warm_up import warm_up
from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.identity import Identity
from uav_core.messages import (
    NO_TASK,
    Action,
    Alarm,
    Bids,
    Commands,
    Controller,
    Finds,
    FlightMode,
    FormationState,
    Goal,
    LookRequest,
    Mission,
    Neighbours,
    Obstacles,
    Pose,
    Progress,
    Response,
    SafetyStatus,
    SeenLine,
    Tracks,
    Unfound,
)
from uav_core.messages.mission import on_shared_level
from uav_core.plugins import Plugins, load_plugin
from uav_guidance.airspace import BELOW_GROUND_M, Spacing, homeward_s, is_over_home
from uav_guidance.obstacles.quadtree import ObstacleMap
from uav_guidance.paths import NoRouteError

POSE_MAX_AGE_NS = to_ns(2.0)  # then no goal is sent, and the safety filter holds
DECIDE_NS, REPORT_NS = to_ns(1.2), to_ns(2.0)
IDLE_NS = to_ns(10.0)  # with work that its battery cannot take, before it goes for another
LAUNCH_BATTERY = 2 * BATTERY_RESERVE
AT_LEVEL_M = 1.5
EVENT_OF = {Action.HOLD: Event.HELD, Action.RETURN: Event.RECALLED, Action.LAND: Event.TOLD_TO_LAND}


class SwitchboardParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()
    plugins: Plugins = Plugins()


class Switchboard(Component[SwitchboardParams]):
    name = "switchboard"
    Params = SwitchboardParams
    outputs = (topics.GOAL, topics.PROGRESS, topics.BIDS, topics.RECEIPT, topics.WAY_HOME, topics.BRIEF)
    period_s = 0.4

    def __init__(self, params: SwitchboardParams) -> None:
        super().__init__(params)
        self._me, self._airframe, self.board = params.identity, params.airframe, Board(params.airframe)
        rule = load_plugin("allocator", params.plugins.allocator)
        self.dispatcher = Dispatcher(self._me, self._airframe, self.board, rule)
        self._obedience, self._roaming = Obedience(self._me), Roaming(self.board, self._airframe)
        self._obstacles, self._safety = ObstacleMap(), SafetyStatus(0, Response.NONE, 0)
        self._mode, self._cause = FlightMode.WAITING, "no mission yet"
        self._pose: Pose | None = None
        self._neighbours: Neighbours | None = None
        self._tracks: Tracks | None = None
        self._work: Execution | Mustering | None = None
        self._brief, self._lookout = NO_BRIEF, Lookout()
        self._homeward: Journey | None = None
        self._waits_at_m: np.ndarray | None = None
        self._reported: dict[tuple[int, int], tuple[int, ...]] = {}  # by mission and task
        self._decide_ns = self._report_ns = self._busy_ns = 0
        self._first_launch, self._spent_battery = False, 0.0
        warm_up(params.airframe)

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        held = self.board.mission
        if self._me.id not in mission.aircraft or (
            held and (mission.start_ns, mission.revision) <= (held.start_ns, held.revision)
        ):
            return
        if held and held.id != mission.id and self._mode not in ON_GROUND:
            return  # its levels and columns may differ from those that it is flying in
        self._row = row = mission.aircraft.tolist().index(self._me.id)
        self._home_m, self._level_m = mission.homes_m[row], float(mission.levels_m[row])
        self._spacing = Spacing.of(self._airframe, mission.separation_m)
        self._pilotage = Pilotage(mission, self._airframe, row, self._obstacles)
        self.board.start(mission)
        self._roaming.start(mission, now_ns)
        fresh = now_ns - mission.start_ns < NEW_NS and not mission.revision and self._mode in ON_GROUND
        if not held or held.id != mission.id:
            self._first_launch, self._spent_battery = fresh, 0.0
            self._lookout.forget()
        self.dispatcher.start(mission, fresh, now_ns)
        self._decide_ns = 0
        self.publish(topics.RECEIPT, self._obedience.receipt(mission))

    @on(topics.COMMANDS)
    def on_commands(self, commands: Commands, now_ns: int) -> None:
        if self._obedience.hear(
            commands, self._mode not in ON_GROUND, self._safety.response > Response.HOLD, now_ns
        ):
            self._decide_ns = 0
            self.publish(topics.RECEIPT, self._obedience.receipt(self.board.mission))

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose
        if pose.airborne and self._mode == FlightMode.WAITING:
            self._mode, self._cause = FlightMode.HOLD, "restarted in flight"
            self._busy_ns = now_ns

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._neighbours = neighbours

    @on(topics.SAFETY_STATUS)
    def on_safety_status(self, status: SafetyStatus, now_ns: int) -> None:
        self._safety = status

    @on(topics.BELIEVED_MAP)
    def on_search_map(self, search_map: Unfound, now_ns: int) -> None:
        self.dispatcher.search_map = search_map
        self._roaming.note_map(search_map, now_ns)

    @on(topics.LOOK_REQUEST)
    def on_look_request(self, request: LookRequest, now_ns: int) -> None:
        self._roaming.note_request(request, now_ns)

    @on(topics.BELIEVED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        self._tracks = tracks

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self.board.note_finds(finds)
        for find in self._lookout.turned_up(finds):
            self._report(find, Standing(), GivenUp.NOT_THERE, now_ns)

    @on(topics.OBSTACLES)
    def on_obstacles(self, obstacles: Obstacles, now_ns: int) -> None:
        if self.board.mission:
            self._pilotage.note_obstacles(obstacles, now_ns)

    @on(topics.FORMATION_STATE)
    def on_formation_state(self, state: FormationState, now_ns: int) -> None:
        if isinstance(self._work, Mustering):
            self._work.note(state)

    @on(topics.SEEN_LINE)
    def on_seen_line(self, line: SeenLine, now_ns: int) -> None:
        if isinstance(self._work, Execution):
            self._work.note(line, now_ns)

    @on(topics.PEER_PROGRESS)
    def on_progress(self, progress: Progress, now_ns: int) -> None:
        self.board.note_progress(progress, now_ns)

    @on(topics.PEER_BIDS)
    def on_bids(self, bids: Bids, now_ns: int) -> None:
        self.dispatcher.claims.hear(bids)
        if self._me.id in bids.holder or not set(self.dispatcher.bundle).isdisjoint(bids.task.tolist()):
            self._decide_ns = 0

    def tick(self, now_ns: int) -> None:
        pose, mission = self._pose, self.board.mission
        if pose is None or now_ns - pose.stamp_ns > POSE_MAX_AGE_NS:
            return
        manoeuvre, height_m = Manoeuvre(Controller.IDLE, pose.position_m[:2], pose.position_m[:2]), 0.0
        if mission:
            action = self._obedience.standing(mission, self.board.returns, now_ns)
            self._watch_flight(pose, action)
            around = self._pilotage.surroundings(pose, self._neighbours, now_ns)
            flown = self._fly_task(pose, around, mission, now_ns)
            if now_ns >= self._decide_ns:
                self._decide(pose, action, now_ns)
                flown = self._fly_task(pose, around, mission, now_ns)
            manoeuvre = flown or self._between_tasks(pose, around, mission, action, now_ns)
            height_m = self._home_m[2] - BELOW_GROUND_M if self._mode == FlightMode.DESCEND else self._level_m
            if way := self._pilotage.way_home(pose, now_ns):
                self.publish(topics.WAY_HOME, way)
        if (brief := self._work.brief if isinstance(self._work, Mustering) else NO_BRIEF) is not self._brief:
            self._brief = brief
            self.publish(topics.BRIEF, brief)
        controller, start_m, end_m, *how = manoeuvre
        claim = (self._work.task.id, float(self._work.bid)) if self._work else (NO_TASK, 0.0)
        place = start_m, np.array([end_m[0], end_m[1], height_m])
        self.publish(topics.GOAL, Goal(now_ns, self._mode, self._cause, *claim, controller, *place, *how))  # type: ignore[arg-type]

    def _happen(self, event: Event) -> None:
        mode = NEXT_MODE.get((self._mode, event))
        if mode is not None and (mode, event) != (self._mode, self._cause):
            self._mode, self._cause, self._homeward, self._waits_at_m = mode, event.value, None, None
            self.debug(f"{mode.name.lower()}: {event.value}")
            self._decide_ns = 0

    def _watch_flight(self, pose: Pose, action: Action) -> None:
        if not pose.airborne:
            self._happen(Event.DOWN)
            if self._safety.alarms & (Alarm.GROUNDED | Alarm.OVERRIDDEN):
                self._happen(Event.GROUNDED)
            return
        if self._safety.alarms & Alarm.OVERRIDDEN:
            self._happen(Event.OVERRIDDEN)
            return
        if abs(pose.position_m[2] - self._level_m) < AT_LEVEL_M:
            self._happen(Event.AT_LEVEL)
        needed_s = homeward_s(
            self._airframe, self._pilotage.home_m(pose), pose.position_m[2] - self._home_m[2]
        )
        if pose.battery * self._airframe.endurance_s - self.dispatcher.fleet.kept_s[self._row] < needed_s:
            self._spent_battery = max(self._spent_battery, pose.battery)
        if self._safety.response > Response.HOLD and self._mode != FlightMode.LAND:
            self._happen(Event.CONTINGENCY)
        elif action == Action.LAND or (action != Action.RESUME and not self._is_spent(pose)):
            self._happen(EVENT_OF[action])
        elif self._is_spent(pose):
            self._happen(Event.BATTERY)
        if self._mode == FlightMode.RETURN and is_over_home(
            pose, self._home_m, self._airframe, self._spacing
        ):
            self._happen(Event.OVER_HOME)

    def _is_spent(self, pose: Pose) -> bool:
        """Until it has a fuller battery than the one that it turned home on."""
        return pose.battery <= self._spent_battery + 0.01

    def _decide(self, pose: Pose, action: Action, now_ns: int) -> None:
        dispatcher, response, grounded = self.dispatcher, self._safety.response, self._mode in ON_GROUND
        fit = (
            pose.battery >= LAUNCH_BATTERY and response == Response.NONE
            if grounded
            else response <= Response.HOLD
        )
        available = fit and action == Action.RESUME and not self._is_spent(pose)
        available &= self._mode not in (FlightMode.DESCEND, FlightMode.LAND)
        available &= not self._safety.alarms & Alarm.OVERRIDDEN
        claim = (self._work.task.id, self._work.bid) if self._work else (NO_TASK, 0.0)
        for leg in self._roaming.searched([claim[0], *dispatcher.bundle]):
            self._report(leg, Standing(1), GivenUp.NO, now_ns)
        state = pose.position_m, pose.velocity_mps, pose.battery, self._mode
        beacon = self._me.id, now_ns, *state, *claim, Response.NONE, 0, 0.0
        own, wind_mps = Neighbours(*(np.array([value]) for value in beacon)), complex(*pose.wind_mps)
        dispatcher.roamed = set(self._roaming.legs) if self._may_roam(now_ns) else set()
        is_ready = available and now_ns >= dispatcher.ready_ns
        formation = next_formation(self.board, self._row, now_ns) if is_ready else None
        bidding = available and formation is None
        if bids := dispatcher.decide(own, self._neighbours, wind_mps, bidding, now_ns):
            self.publish(topics.BIDS, bids)
        choice = dispatcher.choice if formation is None else (formation, False)
        is_new = choice and choice[0] != claim[0] and self._may_roam(now_ns)
        if choice and is_new and self._roaming.outweighs(choice[0], dispatcher.bundle, now_ns):
            choice = None
        if choice or not len(dispatcher.unheld) or self._mode not in AT_WORK:
            self._busy_ns = now_ns
        if grounded and available and (choice or self._first_launch):
            self._happen(Event.MISSION if self._first_launch else Event.REJOINED)
            self._first_launch = False
        elif choice:
            self._happen(Event.TASK_TAKEN)
        elif available and self._mode in AT_WORK and self._roaming.is_wanted(self._row, now_ns):
            self._happen(Event.SCOUTING)
        elif is_ready:
            self._happen(Event.NONE_FREE if dispatcher.work_remains else Event.ALL_DONE)
            if now_ns - self._busy_ns > IDLE_NS:
                self._spent_battery = pose.battery
        if self._work and (not choice or choice[0] != self._work.task.id or self._mode != FlightMode.WORK):
            self._report(self._work.task.id, self._work.standing, self._work.given_up, now_ns)
            self._work = None
        turned = choice and self._work and self._work.bid > 0 and self._work.backwards != choice[1]
        if choice and self._mode == FlightMode.WORK and (self._work is None or turned):
            row, airframe = self.board.rows[choice[0]], self._airframe
            self._work = (
                Execution(self.board, row, choice[1], airframe)
                if formation is None
                else Mustering(self.board, row, airframe)
            )
            self.debug(f"took task {choice[0]}, of the {self._work.task.order.label}")
        self._decide_ns = now_ns + DECIDE_NS

    def _fly_task(self, pose: Pose, around: Surroundings, mission: Mission, now_ns: int) -> Manoeuvre | None:
        work, board = self._work, self.board
        if work is None:
            return self._roaming.advance(pose, around, now_ns) if self._may_roam(now_ns) else None
        row, manoeuvre = board.rows.get(work.task.id), None
        if row is not None and board.lap[row] == work.lap and self._mode == FlightMode.WORK:
            work.task = board.tasks[row]
            wait_s, held = work.task.order.earliest_s - board.elapsed_s(now_ns), self._safety.response > 0
            if isinstance(work, Mustering):
                manoeuvre = work.advance(pose, around, held, now_ns) if work.suits(mission) else None
            else:
                if work.bid > 0 and work.task.id in self._roaming.legs and self._may_roam(now_ns):
                    work.wait(pose)
                    manoeuvre = self._roaming.advance(pose, around, now_ns)
                manoeuvre = manoeuvre or work.advance(pose, around, self._tracks, wait_s, held, now_ns)
        if is_flown := work.standing.lap > work.lap:
            self._lookout.note_flown(work.task, now_ns)
        over = manoeuvre is None or work.given_up or is_flown
        if over or now_ns >= self._report_ns:
            self._report(work.task.id, work.standing, work.given_up, now_ns)
        if over:
            self._work, self._decide_ns = None, 0
        return None if over else manoeuvre

    def _may_roam(self, now_ns: int) -> bool:
        return self._mode == FlightMode.WORK and self._roaming.is_wanted(self._row, now_ns)

    def _report(self, task: int, reached: Standing, given_up: GivenUp, now_ns: int) -> None:
        assert self.board.mission
        key, standing = (self.board.mission.id, task), self.board.standing(task)
        if given_up or standing.merged(reached) != standing:
            *before, why = self._reported.get(key, (0, 0, 0, 0))
            # A row replaces our last, which some may never have heard.
            self._reported[key] = *Standing(*before).merged(reached), given_up or why
            self._report_ns = now_ns + REPORT_NS
            columns = np.array([(*key, *values) for key, values in self._reported.items()]).T
            self.board.note_progress(
                Progress(self._me.id, self._me.boot, *np.array([key + self._reported[key]]).T), now_ns
            )
            self.publish(topics.PROGRESS, Progress(self._me.id, self._me.boot, *columns))

    def _between_tasks(
        self, pose: Pose, around: Surroundings, mission: Mission, action: Action, now_ns: int
    ) -> Manoeuvre:
        home_m, here_m = self._home_m[:2], pose.position_m[:2]
        if self._mode in ON_GROUND:
            return Manoeuvre(Controller.IDLE, home_m, home_m)
        # On a shared level an idle aircraft would be in the way, so it waits above its home.
        idle = self._mode in AT_WORK and action == Action.RESUME and on_shared_level(mission)[self._row]
        if self._mode == FlightMode.RETURN or idle:
            self._homeward = self._homeward or Journey(home_m[None], self._airframe)
            # With no route it heads straight there, and the safety filter does what it can.
            with suppress(NoRouteError):
                if self._homeward.left_m > 2 * self._airframe.loiter_radius_m + 2:
                    return self._homeward.advance(pose, around, now_ns)
        elif self._mode in (*AT_WORK, FlightMode.LAND):
            if self._waits_at_m is None:
                stopping_s = self._airframe.cruise_speed_mps / self._airframe.acceleration_mps2 / 2 + 1
                stop_m = around.wayfinder.nearest_free(here_m + pose.velocity_mps[:2] * stopping_s)
                self._waits_at_m = here_m if np.isnan(stop_m).any() else stop_m
            return Manoeuvre(Controller.ORBIT, here_m, self._waits_at_m)
        return Manoeuvre(Controller.ORBIT, here_m, home_m)
