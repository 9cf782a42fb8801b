"""The sensor manager: it plans the next frames each time the picture is renewed, and steps through them."""

import math

import numpy as np
import shapely

from sensor_mgmt.gimbal_watch import GimbalWatch
from sensor_mgmt.look_planner import DECISION_NS, LookPlanner, Planned
from sensor_mgmt.looks import sharp_zoom
from sensor_mgmt.objectives import OBJECTIVES
from sensor_mgmt.settings import PointingParams
from uav_core import topics
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.identity import is_find
from uav_core.messages import (
    Alarm,
    Controller,
    Finds,
    GimbalCommand,
    Goal,
    LookReason,
    Looks,
    Neighbours,
    Pose,
    Raster,
    Reason,
    SafetyStatus,
    Scan,
    SeenLine,
    Tracks,
    Unfound,
)
from uav_core.plugins import load_plugin
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain

FIND_GONE_NS = to_ns(3.0)
LINE_TILT_RAD = math.radians(35)  # the frame then holds a long stretch


class SensorManager(Component[PointingParams]):
    name = "sensor_manager"
    Params = PointingParams
    outputs = (topics.GIMBAL_COMMAND, topics.LOOKS, topics.LOOK_REASON)

    def __init__(self, params: PointingParams) -> None:
        super().__init__(params)
        self._optics, self._period_ns = (
            Optics(params.camera, params.objects.size_m),
            to_ns(params.camera.period_s),
        )
        self._planner, self._gimbal = LookPlanner(params), GimbalWatch(params.camera)
        make = load_plugin("pointing", params.plugins.pointing)
        self._plugin = make(self._optics) if make else None
        self._plugin_aim: tuple[Array, float] | None = None
        self._sight: Sight | None = None
        self._map: Unfound | None = None
        self._pose: Pose | None = None
        self._goal: Goal | None = None
        self._finds: Finds | None = None
        self._seen: SeenLine | None = None
        self._neighbours: Neighbours | None = None
        self._command: GimbalCommand | None = None
        self._told_stuck = self._find_has_gone = self._overridden = False
        self._find_there_ns = 0

    def retune(self, params: PointingParams) -> None:
        super().retune(params)
        self._planner = LookPlanner(params)

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._sight = Sight(self._optics, Terrain(raster))

    @on(topics.BELIEVED_MAP)
    def on_map(self, unfound: Unfound, now_ns: int) -> None:
        self._map = unfound

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.SEEN_LINE)
    def on_seen_line(self, line: SeenLine, now_ns: int) -> None:
        self._seen = line

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._finds = finds

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._neighbours = neighbours

    @on(topics.SCAN)
    def on_scan(self, scan: Scan, now_ns: int) -> None:
        self._planner.scanned_ns = scan.stamp_ns

    @on(topics.PEER_LOOKS)
    def on_looks(self, looks: Looks, now_ns: int) -> None:
        self._planner.hear(looks)

    @on(topics.SAFETY_STATUS)
    def on_safety_status(self, status: SafetyStatus, now_ns: int) -> None:
        self._overridden = bool(status.alarms & Alarm.OVERRIDDEN)

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose
        if pose.airborne and self._sight:
            self._gimbal.note(pose, None if self._overridden else self._command)  # a pilot may point it
            self._point(pose, self._sight, now_ns)

    @on(topics.BELIEVED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        pose, sight = self._pose, self._sight
        if pose is None or sight is None or self._map is None or not pose.airborne:
            return
        planner, stuck = self._planner, self._gimbal.stuck
        self._note_find(tracks, now_ns)
        if self._plugin:
            place_m, zoom = self._plugin(pose, tracks, self._map)
            self._plugin_aim = sight.terrain.drape(np.array([place_m], float))[0], float(zoom)
            reason = LookReason(now_ns, Reason.BASELINE, self._plugin_aim[0][:2], zoom, 0, 0.0, 0.0, 0.0, 0.0)
        elif self.params.pointing.policy not in OBJECTIVES:
            reason = LookReason(now_ns, Reason.BASELINE, pose.position_m[:2], 1.0, 0, 0.0, 0.0, 0.0, 0.0)
        elif held := self._held_by_task(pose, sight):
            planner.plan, why = [], Reason.STUCK if stuck else Reason.TASK
            reason = LookReason(now_ns, why, held[0][:2], held[1], 0, 0.0, 0.0, 0.0, 0.0)
        else:
            reason = planner.decide(tracks, self._finds, self._map, pose, sight, stuck, now_ns)
        aims = [
            each for each in planner.plan if 0 < each.exposure_ns - now_ns <= DECISION_NS + self._period_ns
        ]
        self.publish(topics.LOOK_REASON, reason)
        self._point(pose, sight, now_ns)
        self._share(aims, pose, sight, now_ns)

    def _note_find(self, tracks: Tracks, now_ns: int) -> None:
        """The orbit of a find lets the camera go while nothing is there, so that a walker is found again."""
        goal = self._goal
        if goal and goal.watch and is_find(goal.task):
            there = np.hypot(*(tracks.mean[:, :2] - goal.end_m[:2]).T) < self.params.pointing.cutoff_m
            self._find_there_ns = int(tracks.seen_ns[there].max(initial=self._find_there_ns))
        else:
            self._find_there_ns = now_ns
        self._find_has_gone = now_ns - self._find_there_ns > FIND_GONE_NS

    def _point(self, pose: Pose, sight: Sight, now_ns: int) -> None:
        pointing, last = self.params.pointing, self._command
        if pointing.policy not in OBJECTIVES and not self._plugin:
            swing = 2 * abs(2 * ((now_ns * 1e-9 / pointing.sweep_s - 0.25) % 1) - 1) - 1
            pan_rad = math.radians(pointing.sweep_deg) * swing * (pointing.policy == "sweep")
            command = GimbalCommand(now_ns, False, np.zeros(3), pan_rad, math.radians(pointing.tilt_deg))
        else:
            coming = next(
                (each[1:] for each in self._planner.plan if each.exposure_ns > now_ns + self._period_ns // 4),
                None,
            )
            if not (aim := self._held_by_task(pose, sight) or coming or self._plugin_aim):
                return
            command = GimbalCommand(now_ns, True, aim[0], 0.0, 0.0, aim[1])
        same = last and last.pan_rad == command.pan_rad and last.point_m.tolist() == command.point_m.tolist()
        if not (last and same and now_ns - last.stamp_ns < DECISION_NS):
            self._command = command
            self.publish(topics.GIMBAL_COMMAND, command)

    def _held_by_task(self, pose: Pose, sight: Sight) -> tuple[Array, float] | None:
        """The point and zoom of an orbit's or a visit's place, or of the line ahead."""
        goal, (east_m, north_m, up_m) = self._goal, pose.position_m.tolist()
        if goal and goal.watch and not self._find_has_gone:
            point_m = sight.terrain.drape(goal.end_m[None])[0]
            return point_m, float(sharp_zoom(self._optics, math.dist(point_m, pose.position_m)))
        if goal and goal.controller == Controller.LINE:
            seen = self._seen
            if seen and seen.stands_for(goal.task, pose.stamp_ns):
                line = shapely.linestrings(seen.points_m)
            else:
                line = shapely.linestrings(np.vstack([goal.start_m, goal.path_m, goal.end_m[:2]]))
            ahead_m = (up_m - sight.terrain.height_m(east_m, north_m)) / math.tan(LINE_TILT_RAD)
            point = line.interpolate(line.project(shapely.points(east_m, north_m)) + max(ahead_m, 0.0))
            return sight.terrain.drape(shapely.get_coordinates(point))[0], 1.0
        return None

    def _share(self, plan: list[Planned], pose: Pose, sight: Sight, now_ns: int) -> None:
        """Only while another aircraft is near enough to care, or to say that the gimbal is stuck or free."""
        others, stuck = self._neighbours, self._gimbal.stuck
        offsets_m = others.position_m - pose.position_m if others else np.empty((0, 3))
        away_m = math.sqrt((offsets_m * offsets_m).sum(axis=1).min(initial=np.inf))
        if stuck or self._told_stuck or (plan and away_m < 2 * self._planner.reach_m(pose.position_m, sight)):
            plan, self._told_stuck = plan * (not stuck), stuck
            aims_m, zooms = (
                np.array([each.point_m[:2] for each in plan]).reshape(-1, 2),
                np.array([each.zoom for each in plan]),
            )
            looks = Looks(
                self.params.identity.id,
                now_ns,
                pose.position_m.round(),
                aims_m.round(),
                zooms.round(1),
                stuck,
            )
            self.publish(topics.LOOKS, looks)
