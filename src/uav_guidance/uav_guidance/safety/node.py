"""The safety component: obeys the set-point, or flies the stated response to what has gone wrong."""

import math

import numpy as np

from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import AIRSPEED_LAG_S, Airframe, Origin
from uav_core.identity import Identity
from uav_core.messages import (
    Alarm,
    AutopilotStatus,
    FlightCommand,
    FlightMode,
    Mission,
    Neighbours,
    Obstacles,
    Pose,
    Raster,
    Response,
    SafetyStatus,
    Setpoint,
    Telemetry,
    WayHome,
)
from uav_core.messages.autopilot import Stage
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import ring_edges
from uav_geo.terrain import Terrain
from uav_guidance.airspace import HEADROOM_M, Spacing, columns, homeward_s
from uav_guidance.controllers import Controllers
from uav_guidance.safety.contingency import Contingency
from uav_guidance.safety.rollout import HAZARD, HIGH, LOW, MOVES, RADIUS, VX, VY, X, Y
from uav_guidance.safety.steering import Steering, Wish
from uav_guidance.safety.traffic import Outlook, Traffic, warm_up
from uav_guidance.timetable import PATIENCE_S

COMMAND_LIFE_NS = to_ns(1.0)
MAX_AGE_NS = to_ns(1.0)  # of a pose, or nothing is sent; of a set-point, or the aircraft holds
OBSTACLES_MAX_AGE_NS = to_ns(3.0)
PLANNER_START_S = 10.0  # for its first set-point, after a restart in flight
NO_GPS_PATIENCE_S = 10.0
UNHEARD_PATIENCE_S = 60.0  # with no GPS, while it would land through the level of one that may not hear it
LANDING_PATIENCE_S = 15.0  # for the air below to clear; then it lands at home
RETURN_BATTERY, LAND_BATTERY = 0.08, 0.02  # the first is what must be left on landing at home
TERRAIN_AHEAD_S = (0.0, 2.0, 4.0, 8.0)
LEAST_PRESENCE = 0.3
HEIGHT_GAIN_PER_S = 0.4
IN_COLUMN = (FlightMode.CLIMB, FlightMode.DESCEND)


class SafetyParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()
    origin: Origin = Origin()


class Safety(Component[SafetyParams]):
    name = "safety"
    Params = SafetyParams
    outputs = (topics.COMMAND, topics.SAFETY_STATUS)

    def __init__(self, params: SafetyParams) -> None:
        super().__init__(params)
        self._airframe, self._steering = params.airframe, Steering(params.airframe)
        self._controllers = Controllers(params.airframe)
        self._mission: Mission | None = None
        self._terrain: Terrain | None = None
        self._pose: Pose | None = None
        self._neighbours: Neighbours | None = None
        self._setpoint: Setpoint | None = None
        self._obstacles, self._obstacles_ns = np.empty((0, HAZARD)), 0
        self._status = SafetyStatus(0, Response.NONE, 0)
        self._since_ns: dict[str, int] = {}  # when each lasting trouble began
        self._battery_low = False
        self._began_ns: int | None = None  # when it first flew with a mission
        self._stage = Stage.GUIDING  # a simulated aircraft always obeys
        self._frame = LocalFrame(params.origin.latitude_deg, params.origin.longitude_deg)
        self._telemetry: Telemetry | None = None
        warm_up()

    @on(topics.TELEMETRY)
    def on_telemetry(self, telemetry: Telemetry, now_ns: int) -> None:
        self._telemetry = telemetry

    @on(topics.AUTOPILOT_STATUS)
    def on_autopilot_status(self, status: AutopilotStatus, now_ns: int) -> None:
        self._stage = status.stage

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        if self.params.identity.id not in mission.aircraft:
            return
        row, airframe = mission.aircraft.tolist().index(self.params.identity.id), self._airframe
        if not self._mission or self._mission.id != mission.id:  # a change in flight keeps the airspace
            self._traffic = Traffic(mission, airframe, row)
            self._contingency = Contingency(mission, airframe, row, self._controllers)
        self._mission, self._row, self._spacing = mission, row, Spacing.of(airframe, mission.separation_m)
        self._fence, self._home_m = (
            ring_edges(mission.fence_m, mission.fence_ring_ends),
            mission.homes_m[row, :2],
        )
        rows = np.zeros((len(mission.aircraft), HAZARD))
        rows[:, [X, Y, HIGH, RADIUS]], rows[:, LOW] = columns(mission, self._spacing), -math.inf
        rows[row, [HIGH, RADIUS]] = mission.levels_m[row] - 2.5, -self._spacing.column_radius_m
        self._with_own_column, self._columns = rows, np.delete(rows, row, 0)

    @on(topics.TERRAIN)
    def on_terrain(self, raster: Raster, now_ns: int) -> None:
        self._terrain = Terrain(raster)

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._neighbours = neighbours

    @on(topics.WAY_HOME)
    def on_way_home(self, way: WayHome, now_ns: int) -> None:
        if self._mission and np.isfinite(way.corners_m).all():
            self._contingency.note_way(way.corners_m)

    @on(topics.OBSTACLES)
    def on_obstacles(self, obstacles: Obstacles, now_ns: int) -> None:
        sigma = np.sqrt(obstacles.covariance[:, (0, 2), (0, 2)] + obstacles.covariance[:, (1, 3), (1, 3)])
        rows = np.zeros((len(sigma), HAZARD))
        rows[:, MOVES] = np.hypot(*obstacles.mean[:, 2:].T) > 1.5 * sigma[:, 1]
        rows[:, [X, Y]], rows[:, [VX, VY]] = obstacles.mean[:, :2], obstacles.mean[:, 2:] * rows[:, [MOVES]]
        rows[:, RADIUS], rows[:, LOW], rows[:, HIGH] = obstacles.radius_m + sigma[:, 0], -math.inf, math.inf
        self._obstacles, self._obstacles_ns = rows[obstacles.presence > LEAST_PRESENCE], obstacles.stamp_ns

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose
        if self._stalled(now_ns):
            self._act(now_ns)

    @on(topics.SETPOINT)
    def on_setpoint(self, setpoint: Setpoint, now_ns: int) -> None:
        numbers = (
            *setpoint.velocity_mps.tolist(),
            *setpoint.centre_m.tolist(),
            setpoint.height_m,
            setpoint.radius_m,
            setpoint.airspeed_mps,
        )
        if now_ns - setpoint.stamp_ns <= MAX_AGE_NS and math.isfinite(sum(numbers)):
            self._setpoint = setpoint
            self._act(now_ns)

    def _stalled(self, now_ns: int) -> bool:
        return self._setpoint is None or now_ns - self._setpoint.stamp_ns > MAX_AGE_NS

    def _act(self, now_ns: int) -> None:
        pose, mission, terrain = self._pose, self._mission, self._terrain
        if mission is None or terrain is None or pose is None or now_ns - pose.stamp_ns > MAX_AGE_NS:
            return
        self._traffic.neighbours = self._neighbours or self._traffic.neighbours
        outlook = self._traffic.outlook(pose.position_m, now_ns)
        if self._stage != Stage.GUIDING:
            self._steering.forget()
        alarms = self._alarms(pose, outlook, mission, now_ns)
        response = self._response(pose, outlook, alarms, now_ns)
        if (response, alarms) != (self._status.response, self._status.alarms):
            self._status = SafetyStatus(now_ns, response, int(alarms))
            self.publish(topics.SAFETY_STATUS, self._status)
            self.debug(f"response {response.name}, alarms {alarms.name or 'none'}".lower())
        if response == Response.NONE:
            self._contingency.release()
        if not pose.airborne and (response != Response.NONE or self._stalled(now_ns)):
            return
        setpoint = self._setpoint
        if response == Response.LAND:
            setpoint = self._contingency.land(pose, terrain.lowest_m, now_ns)
        elif response == Response.RETURN:
            setpoint = self._contingency.go_home(pose, now_ns)
        elif response == Response.HOLD or setpoint is None:
            setpoint = self._contingency.hold(pose, now_ns)
        self.publish(topics.COMMAND, self._command(setpoint, pose, mission, terrain, outlook.hazards, now_ns))

    def _alarms(self, pose: Pose, outlook: Outlook, mission: Mission, now_ns: int) -> Alarm:
        if pose.airborne:
            height_m = pose.position_m[2] - mission.homes_m[self._row, 2]
            needed_s = homeward_s(self._airframe, self._contingency.way_m(pose), height_m)
            self._battery_low |= (pose.battery - RETURN_BATTERY) * self._airframe.endurance_s < needed_s
            self._began_ns = self._began_ns or now_ns
        self._battery_low &= pose.airborne
        is_starting = not self._setpoint and now_ns - (self._began_ns or now_ns) < to_ns(PLANNER_START_S)
        raised = (
            (Alarm.LINK_LOST, self._traffic.is_cut_off(outlook)),
            (Alarm.GPS_LOST, pose.drift_m > 0),
            (Alarm.BATTERY_LOW, self._battery_low),
            (Alarm.STALLED, pose.airborne and self._stalled(now_ns) and not is_starting),
            (Alarm.COMMAND_IGNORED, pose.airborne and self._steering.ignored),
            (Alarm.OVERRIDDEN, self._stage == Stage.OVERRIDDEN),
            (Alarm.GROUNDED, self._stage == Stage.GROUNDED),
            (Alarm.SHUT_IN, self._traffic.is_shut_in(pose, now_ns)),
        )
        return Alarm(sum(alarm for alarm, holds in raised if holds))

    def _response(self, pose: Pose, outlook: Outlook, alarms: Alarm, now_ns: int) -> Response:
        """A return or a landing, once begun, lasts until the aircraft is down."""
        mode = self._setpoint.mode if self._setpoint and not self._stalled(now_ns) else None
        # On its own level it can work on, but nobody could end a hold.
        alone = Alarm.LINK_LOST in alarms and (self._traffic.shares_level or mode == FlightMode.HOLD)
        # In its own column it needs no radio.
        waits = mode is None or ((alone or outlook.must_wait) and mode not in IN_COLUMN)
        lasted_s = {
            name: (now_ns - self._since_ns.setdefault(name, now_ns)) * 1e-9
            for name, now in (
                ("wait", waits),
                ("gps", Alarm.GPS_LOST in alarms),
                ("land", mode == FlightMode.LAND),
            )
            if now and pose.airborne
        }
        self._since_ns = {name: self._since_ns[name] for name in lasted_s}
        if Alarm.OVERRIDDEN in alarms:  # what was begun is chosen afresh, from wherever the pilot leaves it
            self._since_ns = {}
            self._contingency.release()
            return Response.HOLD
        if not pose.airborne:
            astray = math.dist(pose.position_m[:2], self._home_m) > self._spacing.launch_m
            return (
                Response.HOLD
                if alone or astray or alarms & (Alarm.GPS_LOST | Alarm.GROUNDED | Alarm.SHUT_IN)
                else Response.NONE
            )
        begun = self._status.response
        lost_s = lasted_s.get("gps", 0)
        gives_up = lost_s > UNHEARD_PATIENCE_S or (
            lost_s > NO_GPS_PATIENCE_S and self._traffic.hears_below(now_ns)
        )
        if begun == Response.LAND or gives_up or pose.battery < LAND_BATTERY:
            return Response.LAND
        if begun == Response.RETURN or lasted_s.get("wait", 0) > PATIENCE_S:
            return Response.RETURN
        if "land" in lasted_s:
            if self._airframe.fixed_wing or lasted_s["land"] > LANDING_PATIENCE_S:
                return Response.RETURN
            stopped = math.hypot(*pose.velocity_mps[:2]) < 1.5
            return Response.LAND if stopped and self._traffic.clear_below(pose, now_ns) else Response.HOLD
        if Alarm.BATTERY_LOW in alarms and mode not in (FlightMode.RETURN, FlightMode.DESCEND):
            return Response.RETURN
        return Response.HOLD if lasted_s else Response.NONE

    def _command(
        self, setpoint: Setpoint, pose: Pose, mission: Mission, terrain: Terrain, traffic: Array, now_ns: int
    ) -> FlightCommand:
        airframe, mode, (east_m, north_m, up_m) = self._airframe, setpoint.mode, pose.position_m.tolist()
        wanted_mps, height_m = complex(*setpoint.velocity_mps.tolist()), setpoint.height_m
        lands = mode == FlightMode.DESCEND or (
            mode == FlightMode.LAND and self._status.response == Response.LAND
        )
        if not lands and mode != FlightMode.CLIMB:
            vx, vy, _ = pose.velocity_mps.tolist()
            ground_m = max(terrain.height_m(east_m + vx * t, north_m + vy * t) for t in TERRAIN_AHEAD_S)
            height_m = max(height_m, ground_m + mission.clearance_m)
            if not airframe.fixed_wing:  # it slows down for ground that it has yet to rise above
                wanted_mps *= min(max(2 * (up_m - ground_m) / mission.clearance_m - 0.5, 0.1), 1.0)
        height_m = min(height_m, mission.ceiling_m - HEADROOM_M)
        climb_mps = min(max(HEIGHT_GAIN_PER_S * (height_m - up_m), -airframe.climb_mps), airframe.climb_mps)
        hazards = [self._with_own_column if mode in IN_COLUMN else self._columns, traffic]
        if len(self._obstacles) and now_ns - self._obstacles_ns < OBSTACLES_MAX_AGE_NS:
            hazards.append(self._obstacles + self._spacing.margin_m * np.eye(HAZARD)[RADIUS])
        wish = Wish(wanted_mps, climb_mps, complex(*setpoint.centre_m.tolist()), setpoint.radius_m)
        # Paths are tried at the cruise, to which the airspeed returns when a command expires.
        airspeed_mps = airframe.flyable_airspeed_mps(setpoint.airspeed_mps)
        overrun_m = max(airspeed_mps - airframe.cruise_speed_mps, 0.0) * (
            AIRSPEED_LAG_S + COMMAND_LIFE_NS / 1e9
        )
        margin_m = self._spacing.margin_m + pose.drift_m + overrun_m
        x, y, climb_mps, radius_m = self._steering.choose(
            wish, pose, self._fence, margin_m, np.concatenate(hazards)
        )
        chosen = np.array([x, y, (height_m if climb_mps else up_m) if airframe.fixed_wing else climb_mps])
        velocity_mps, centre_m = (np.zeros(3), chosen) if airframe.fixed_wing else (chosen, np.zeros(3))
        if airframe.fixed_wing and pose.drift_m:
            centre_m[:2] += self._fix_error_m(pose)
        return FlightCommand(
            now_ns,
            now_ns + COMMAND_LIFE_NS,
            velocity_mps,
            centre_m,
            radius_m,
            may_launch=mode == FlightMode.CLIMB,
            may_land=lands,
            return_height_m=float(mission.return_levels_m[self._row]),
            airspeed_mps=airspeed_mps * airframe.fixed_wing,
            bank_rad=self._steering.bank_rad,
        )

    def _fix_error_m(self, pose: Pose) -> Array:
        """An autopilot flies to a place by its fix, even one that has jumped from our reckoning."""
        if (fix := self._telemetry) is None or not math.isfinite(fix.latitude_deg + fix.longitude_deg):
            return np.zeros(2)
        reckoned_m = pose.position_m + pose.velocity_mps * (fix.stamp_ns - pose.stamp_ns) * 1e-9
        return np.asarray(self._frame.to_map(fix.latitude_deg, fix.longitude_deg) - reckoned_m[:2])
