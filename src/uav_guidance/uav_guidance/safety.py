"""The safety filter: the last stage, through which every command passes. It knows no tasks.

A set-point whose predicted path keeps the fence, the other aircraft's columns and the neighbours at a
distance goes out as it came. Otherwise the filter sends the nearest alternative that does, or failing that
the one that intrudes least. It prefers right turns, so that two aircraft meeting head-on agree.
"""

import math
from dataclasses import replace

import numpy as np

from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.identity import Identity
from uav_core.messages import (
    Alarm,
    FlightCommand,
    FlightMode,
    Mission,
    Neighbours,
    Pose,
    Response,
    SafetyStatus,
)
from uav_geo.rings import ring_edges
from uav_guidance.airspace import Spacing
from uav_guidance.guidance import COMMAND_LIFE_NS, LOITER_AHEAD_RADII
from uav_guidance.rollout import depth_inside, fixed_wing_paths, intrusions, multirotor_paths

POSE_MAX_AGE_NS = to_ns(1.0)  # then nothing is sent, and the last command expires
SETPOINT_MAX_AGE_NS = to_ns(1.0)  # then the aircraft holds
NEIGHBOUR_MAX_AGE_S = 30.0  # then only levels and columns keep it away
EXTRAPOLATION_S = 4.0  # an older report is no guide to where a neighbour has gone since
DOUBT_SHARE = 0.3  # of cruise speed: how fast the distance kept grows with a report's age
LEVEL_TOLERANCE_M = 2.5
INTRUSION_COST = 10.0  # against a deviation of the whole speed, or of a quarter turn
LEFT_TURN_COST = 0.15
TURNS_RAD = np.radians(
    [0, *(side * angle for angle in (10, 20, 35, 50, 70, 90, 120, 150) for side in (-1, 1)), 180]
)
SPEED_SHARES = (1.0, 0.6, 0.3)


class SafetyParams(Settings):
    identity: Identity = Identity()
    airframe: Airframe = Airframe()


class Safety(Component[SafetyParams]):
    name = "safety"
    Params = SafetyParams
    outputs = (topics.COMMAND, topics.SAFETY_STATUS)

    def __init__(self, params: SafetyParams) -> None:
        super().__init__(params)
        self._airframe = airframe = params.airframe
        self._mission: Mission | None = None
        self._pose: Pose | None = None
        self._neighbours: Neighbours | None = None
        self._setpoint: FlightCommand | None = None
        self._hold_centre_m = np.zeros(3)
        self._reported = Response.NONE, 0
        stopping_s = airframe.cruise_speed_mps / airframe.acceleration_mps2 + 2 * airframe.lag_s
        # A fixed-wing cannot stop, so its path must reach the loiter and go well round it.
        horizon_s = 6 * airframe.loiter_radius_m / airframe.cruise_speed_mps or stopping_s + 1
        self._step_s = 0.8 if airframe.fixed_wing else 0.4
        self._steps = math.ceil(horizon_s / self._step_s)

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        ours = mission.aircraft == self.params.identity.id
        if not ours.any():
            return
        self._mission, self._spacing = mission, Spacing.of(self._airframe, mission.separation_m)
        self._fence = ring_edges(mission.fence_m, mission.fence_ring_ends)
        self._levels_m = np.full(256, mission.ceiling_m)
        self._levels_m[mission.aircraft] = mission.levels_m
        self._columns = np.column_stack([
            mission.homes_m[:, :2],
            mission.levels_m + np.where(ours, -LEVEL_TOLERANCE_M, self._spacing.above_m),
            np.where(ours, -self._spacing.column_radius_m, self._spacing.keep_out_m),
        ])  # fmt: skip
        self._others_columns = self._columns[~ours]

    @on(topics.NEIGHBOURS)
    def on_neighbours(self, neighbours: Neighbours, now_ns: int) -> None:
        self._neighbours = neighbours

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        self._pose = pose
        setpoint = self._setpoint
        if pose.airborne and setpoint and now_ns - setpoint.stamp_ns > SETPOINT_MAX_AGE_NS:
            hold = FlightCommand(
                now_ns,
                now_ns + COMMAND_LIFE_NS,
                np.zeros(3),
                self._hold_centre_m,
                setpoint.radius_m,
                False,
                False,
            )
            self._send(hold, now_ns)
            self._report(Response.HOLD, Alarm.STALLED, now_ns)

    @on(topics.SETPOINT)
    def on_setpoint(self, setpoint: FlightCommand, now_ns: int) -> None:
        numbers = setpoint.velocity_mps.sum() + setpoint.centre_m.sum() + setpoint.radius_m
        if now_ns <= setpoint.expires_ns and math.isfinite(numbers):
            self._setpoint = setpoint
            self._send(setpoint, now_ns)
            self._report(Response.NONE, 0, now_ns)

    def _report(self, response: Response, alarms: int, now_ns: int) -> None:
        if (response, alarms) != self._reported:
            self._reported = response, alarms
            self.publish(topics.SAFETY_STATUS, SafetyStatus(now_ns, response, int(alarms)))

    def _send(self, setpoint: FlightCommand, now_ns: int) -> None:
        pose = self._pose
        if self._mission is None or pose is None or now_ns - pose.stamp_ns > POSE_MAX_AGE_NS:
            return
        command = self._within_envelope(setpoint, pose, self._mission.ceiling_m)
        if pose.airborne:
            command = self._nearest_safe(command, pose, now_ns)
        # A hold keeps the last safe loiter, but stops climbing or descending.
        self._hold_centre_m = np.array([*command.centre_m[:2], pose.position_m[2]])
        self.publish(topics.COMMAND, command)

    def _within_envelope(self, setpoint: FlightCommand, pose: Pose, ceiling_m: float) -> FlightCommand:
        airframe = self._airframe
        if airframe.fixed_wing:
            centre_m = np.minimum(setpoint.centre_m, (math.inf, math.inf, ceiling_m))
            radius_m = math.copysign(max(abs(setpoint.radius_m), airframe.loiter_radius_m), setpoint.radius_m)
            return replace(setpoint, centre_m=centre_m, radius_m=radius_m)
        east, north, up = setpoint.velocity_mps.tolist()
        scale = airframe.cruise_speed_mps / max(math.hypot(east, north), airframe.cruise_speed_mps)
        up = max(min(up, airframe.climb_mps, 0.3 * (ceiling_m - pose.position_m[2])), -airframe.climb_mps)
        return replace(setpoint, velocity_mps=np.array([scale * east, scale * north, up]))

    def _nearest_safe(self, command: FlightCommand, pose: Pose, now_ns: int) -> FlightCommand:
        fixed_wing, neighbours = self._airframe.fixed_wing, self._neighbours_now(now_ns)
        wanted = command.centre_m if fixed_wing else command.velocity_mps
        if self._intrusions(wanted[None], command, pose, neighbours)[0] == 0:
            return command
        options, deviations = (
            self._loiter_options(wanted, pose) if fixed_wing else self._velocity_options(wanted)
        )
        costs = deviations + INTRUSION_COST * self._intrusions(options, command, pose, neighbours)
        best = options[costs.argmin()]
        return replace(command, centre_m=best) if fixed_wing else replace(command, velocity_mps=best)

    def _velocity_options(self, wanted_mps: Array) -> tuple[Array, Array]:
        cruise_mps = self._airframe.cruise_speed_mps
        courses = math.atan2(wanted_mps[1], wanted_mps[0]) + TURNS_RAD
        speeds_mps = [cruise_mps * share for share in SPEED_SHARES] + [math.hypot(*wanted_mps[:2]), 1.0]
        across = np.vstack([np.outer(speeds_mps, np.exp(1j * courses)).reshape(-1, 1), [[0]]])
        across = np.hstack([across.real, across.imag])
        options = np.vstack(
            [np.column_stack([across, np.full(len(across), up)]) for up in (wanted_mps[2], 0.0)]
        )
        leftward = options[:, 1] * wanted_mps[0] - options[:, 0] * wanted_mps[1] > 1e-6
        # Slowing is dearer than turning by the same amount: two aircraft that both stop never pass.
        lost_mps2 = np.maximum((wanted_mps - options) @ wanted_mps, 0.0)
        deviations = (((options - wanted_mps) ** 2).sum(axis=1) + 2 * lost_mps2) / cruise_mps**2
        return options, deviations * (1 + LEFT_TURN_COST * leftward)

    def _loiter_options(self, wanted_m: Array, pose: Pose) -> tuple[Array, Array]:
        radius_m, here = self._airframe.loiter_radius_m, complex(*pose.position_m[:2])
        wanted = complex(*wanted_m[:2])
        bearings = np.exp(1j * (np.angle(wanted - here) + TURNS_RAD))
        centres = np.append(wanted, here + np.outer([LOITER_AHEAD_RADII * radius_m, radius_m], bearings))
        deviations = np.abs(centres - wanted) ** 2 / (LOITER_AHEAD_RADII * radius_m) ** 2
        deviations[1:] *= 1 + LEFT_TURN_COST * np.tile(TURNS_RAD > 0, 2)
        heights_m = np.repeat([wanted_m[2], pose.position_m[2]], len(centres))
        options = np.column_stack([np.tile(centres.real, 2), np.tile(centres.imag, 2), heights_m])
        return options, np.concatenate([deviations, deviations + 0.05])

    def _intrusions(self, options: Array, command: FlightCommand, pose: Pose, neighbours: Array) -> Array:
        airframe, spacing, state = self._airframe, self._spacing, (pose.position_m, pose.velocity_mps)
        options, timing = np.ascontiguousarray(options), (self._step_s, self._steps)
        if airframe.fixed_wing:
            limits = airframe.acceleration_mps2, airframe.climb_mps
            paths = fixed_wing_paths(*state, options, command.radius_m, *limits, *timing)
        else:
            paths = multirotor_paths(*state, options, airframe.lag_s, airframe.acceleration_mps2, *timing)
        columns = self._columns if command.may_launch or command.may_land else self._others_columns
        totals = intrusions(
            paths, self._step_s, self._fence, spacing.margin_m, columns, neighbours, spacing.above_m
        )
        if airframe.fixed_wing:
            # If no other command follows, it flies this whole circle.
            room_m = abs(command.radius_m) + spacing.margin_m
            totals += [
                max(room_m - depth_inside(self._fence, x, y), 0.0) ** 2 for x, y, _ in options.tolist()
            ]
        return totals

    def _neighbours_now(self, now_ns: int) -> Array:
        heard = self._neighbours
        if heard is None:
            return np.empty((0, 8))
        age_s = (now_ns - heard.stamp_ns) * 1e-9
        known_s = np.minimum(age_s, EXTRAPOLATION_S)
        rows = np.empty((len(age_s), 8))
        rows[:, 3:6] = heard.velocity_mps * (age_s < EXTRAPOLATION_S)[:, None]
        rows[:, :3] = heard.position_m + heard.velocity_mps * known_s[:, None]
        rows[:, 6] = self._levels_m[heard.aircraft]
        rows[:, 2] = np.minimum(rows[:, 2], np.maximum(rows[:, 6], heard.position_m[:, 2]))
        rows[:, 7] = self._spacing.across_m + DOUBT_SHARE * self._airframe.cruise_speed_mps * known_s
        flying = (heard.mode != FlightMode.WAITING) & (heard.mode != FlightMode.LANDED)
        return rows[flying & (age_s < NEIGHBOUR_MAX_AGE_S)]
