"""The scout: asks the switchboard for the way from which the camera would see most, and tells the others."""

import cmath
import math

import numpy as np

from sensor_mgmt.chart import Chart, Start, View, warm_up
from sensor_mgmt.gimbal_watch import camera_angles
from sensor_mgmt.objectives import OBJECTIVES
from sensor_mgmt.outlook import FIND_DELAY_NS, hits_wanted
from sensor_mgmt.settings import ScoutParams
from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.errors import MessageError
from uav_core.identity import is_find
from uav_core.messages import (
    Finds,
    FlightMode,
    Goal,
    LookRequest,
    Looks,
    Mission,
    Pattern,
    Pose,
    Raster,
    Tracks,
    Unfound,
)
from uav_geo.terrain import Terrain
from uav_guidance.airspace import working_space

PLANS_PER_STEP = 2.5
REQUEST_LIFE_NS = to_ns(15.0)
HOLD_PATIENCE_NS = to_ns(4.0)  # then it is being held, and the others must not count on it
UNDER_WAY_MPS = 2.0
WELL_IN_REACH, DOUBT_S = 0.9, 3.0
MAX_REACH_M = 50_000.0


class Scout(Component[ScoutParams]):
    name = "scout"
    Params = ScoutParams
    outputs = (topics.LOOK_REQUEST,)

    def __init__(self, params: ScoutParams) -> None:
        super().__init__(params)
        self._optics = Optics(params.camera, params.objects.size_m)
        self._mission: Mission | None = None
        self._terrain: Terrain | None = None
        self._map: Unfound | None = None
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._finds: Finds | None = None
        self._peers: dict[int, LookRequest] = {}
        self._stuck, self._asking, self._working_ns = False, False, -HOLD_PATIENCE_NS
        self._is_due = True
        self._doubts: dict[tuple[int, int], float] = {}  # by track and seen_ns
        warm_up()

    def retune(self, params: ScoutParams) -> None:
        super().retune(params)
        if self._mission:
            self.on_mission(self._mission, 0)

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        self._mission = None
        if (
            mission.pattern == Pattern.ADAPTIVE
            and mission.area_order >= 0
            and self.params.identity.id in mission.aircraft
        ):
            space, watching = (
                working_space(mission, self.params.airframe),
                not mission.order_laps[mission.area_order],
            )
            self._mission, self._chart = mission, Chart(self.params, space, watching)

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain = Terrain(raster)

    @on(topics.BELIEVED_MAP)
    def on_map(self, unfound: Unfound, now_ns: int) -> None:
        self._map = unfound

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._finds = finds

    @on(topics.LOOKS)
    def on_looks(self, looks: Looks, now_ns: int) -> None:
        self._stuck = looks.stuck

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._is_due |= bool(self._goal and self._goal.watch and not goal.watch)
        if goal.mode in (FlightMode.CLIMB, FlightMode.WORK):
            self._working_ns = now_ns
        self._goal = goal

    @on(topics.PEER_LOOK_REQUEST)
    def on_request(self, request: LookRequest, now_ns: int) -> None:
        if not (math.isfinite(request.way_m.sum()) and 0 <= request.reach_m < MAX_REACH_M):
            raise MessageError(f"machine {request.sender}'s way must be finite, and its reach under 50 km")
        self._peers[request.sender] = request

    @on(topics.BELIEVED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        mission, pose, goal, params = self._mission, self._pose, self._goal, self.params
        if not (pose and goal and self._map and self._terrain):
            return
        if not (mission and pose.airborne and now_ns - self._working_ns < HOLD_PATIENCE_NS):
            if self._asking:
                self.publish(
                    topics.LOOK_REQUEST, LookRequest(params.identity.id, now_ns, np.empty((0, 2)), 0.0)
                )
            self._asking, self._is_due = False, True
            return
        row = mission.aircraft.tolist().index(params.identity.id)
        view = self._view(
            pose, max(mission.levels_m[row] - (self._terrain.lowest_m + self._terrain.highest_m) / 2, 1.0)
        )
        # Aircraft plan in different seconds, so that each has heard the others' last answer.
        turns = min(max(round(self._chart.step_s(view) / PLANS_PER_STEP), 2), 5)
        if (now_ns // 10**9 - row) % turns and not self._is_due:
            return
        self._asking, self._is_due, start = True, False, self._start(mission, pose, goal, row, now_ns)
        others = [
            each
            for each in self._peers.values()
            if len(each.way_m) and now_ns - each.stamp_ns < REQUEST_LIFE_NS
        ]
        cameras = [(each.way_m[0], each.reach_m) for each in others if each.stamp_ns <= now_ns]
        unconfirmed = self._unconfirmed(tracks, [(pose.position_m[:2], view.reach_m), *cameras], turns)
        # A glimpse of a walker is soon too vague for a narrow view to meet them again.
        spread_m2 = tracks.covariance[:, 0, 0] + tracks.covariance[:, 1, 1]
        unconfirmed *= 1 - tracks.moving * np.exp(-(view.reach_m**2) / spread_m2)
        way_m = self._chart.way_m(start, view, self._map, tracks, unconfirmed, others)
        likely = round(float(unconfirmed @ (tracks.existence * (tracks.existence > 0.5))), 2)
        request = LookRequest(params.identity.id, start.time_ns, way_m.round(), round(view.reach_m), likely)
        self.publish(topics.LOOK_REQUEST, request)

    def _unconfirmed(self, tracks: Tracks, cameras: list[tuple[Array, float]], step_s: float) -> Array:
        """The share of each track that is worth a visit to make it a find.

        Our misses never reach another aircraft's track, so one fades while any camera has it well in reach.
        """
        params, keys = self.params, list(zip(tracks.id.tolist(), tracks.seen_ns.tolist(), strict=True))
        wanted = hits_wanted(tracks, self._finds, params.objects.speed_mps, params.pointing.cutoff_m) > 0
        wanted &= tracks.stamp_ns - tracks.seen_ns > FIND_DELAY_NS
        wanted &= (tracks.hits > 0) | (not self._chart.watching)  # a ship under watch will report again
        before, self._doubts, shares = self._doubts, {}, np.zeros(len(keys))
        for row in np.flatnonzero(wanted).tolist():
            near = any(
                math.dist(at_m, tracks.mean[row, :2]) < WELL_IN_REACH * reach_m for at_m, reach_m in cameras
            )
            shares[row] = before.get(keys[row], 1.0) * math.exp(-near * step_s / DOUBT_S)
            self._doubts[keys[row]] = shares[row]
        return shares

    def _view(self, pose: Pose, height_m: float) -> View:
        pointing, optics = self.params.pointing, self._optics
        if pointing.policy in OBJECTIVES and not self._stuck:
            return View(
                max(optics.reach_m(height_m, math.sqrt(optics.camera.max_zoom)), height_m / 4), 0j, height_m
            )
        tilt_rad, pan_rad = math.radians(pointing.tilt_deg), 0.0
        if self._stuck:
            tilt_rad, azimuth_rad = camera_angles(pose)
            pan_rad = azimuth_rad - cmath.phase(complex(*pose.velocity_mps[:2]))
        range_m = height_m / math.sin(max(tilt_rad, optics.min_depression_rad))
        half_width_m, away_m = (
            range_m * optics.centre_px[0] / optics.focal_px,
            math.sqrt(range_m**2 - height_m**2),
        )
        if pointing.policy == "sweep":
            return View(half_width_m + away_m, 0j, height_m)
        return View(half_width_m, cmath.rect(away_m, pan_rad), height_m)

    def _start(self, mission: Mission, pose: Pose, goal: Goal, row: int, now_ns: int) -> Start:
        here_m, velocity_mps = complex(*pose.position_m[:2]), complex(*pose.velocity_mps[:2])
        if goal.mode == FlightMode.CLIMB:
            climb_s = max(mission.levels_m[row] - pose.position_m[2], 0.0) / self.params.airframe.climb_mps
            return Start(here_m, math.nan, now_ns + to_ns(climb_s))
        if is_find(goal.task):
            busy_s = -goal.bid if goal.bid < 0 else goal.bid + mission.orbit_s
            return Start(complex(*goal.end_m[:2]), math.nan, now_ns + to_ns(busy_s))
        return Start(
            here_m, cmath.phase(velocity_mps) if abs(velocity_mps) > UNDER_WAY_MPS else math.nan, now_ns
        )
