"""The station keeper: from a moving place to a demand on guidance, through the bank and the learnt model."""

import cmath
import math

import numpy as np

from formation_control.adaptation import FixedWingModel, Learnt, MultirotorModel
from formation_control.bank import Bank, follow_gains, formation_gains
from formation_control.settings import Follow, Formation, Gains, read
from uav_core import topics
from uav_core.columns import pair
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import Brief, Controller, Demand, FlightCommand, Goal, Mission, Pose, Station
from uav_guidance.controllers import Motion, limited
from uav_guidance.laws import COURSE_GAIN_PER_S

STATION_LIFE_NS = to_ns(1.5)
LONGEST_STEP_S = 0.5  # between two poses that it learns from
STRAYED_M = 10.0  # from half of this error, the bank tightens whatever the station does
BRAKING_SHARE = 0.4  # of the airframe's acceleration, to come alongside from afar
STEEPEST_APPROACH = 0.7  # a fixed-wing's speed towards its station, over its cruise


class KeeperParams(Settings):
    airframe: Airframe = Airframe()


class Keeper(Component[KeeperParams]):
    name = "keeper"
    Params = KeeperParams
    outputs = (topics.DEMAND,)

    def __init__(self, params: KeeperParams) -> None:
        super().__init__(params)
        self._airframe = airframe = params.airframe
        self._model = FixedWingModel(airframe) if airframe.fixed_wing else MultirotorModel(airframe)
        self._banks: dict[Controller, Bank] = {}
        self._follow: tuple[str, float] | None = None
        self._goal: Goal | None = None
        self._station: Station | None = None
        self._command: FlightCommand | None = None
        self._last: tuple[int, Motion] | None = None

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        # A new bank would forget its last switch.
        if (mission.follow, mission.follow_dwell_s) != self._follow:
            follow, self._follow = read(Follow, mission.follow), (mission.follow, mission.follow_dwell_s)
            bank = Bank(follow_gains(follow), follow.mixing != "switch", mission.follow_dwell_s)
            self._banks[Controller.FOLLOW] = bank

    @on(topics.BRIEF)
    def on_brief(self, brief: Brief, now_ns: int) -> None:
        self._banks[Controller.FORMATION] = Bank(
            formation_gains(read(Formation, brief.settings), self._airframe)
        )

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        self._goal = goal

    @on(topics.STATION)
    def on_station(self, station: Station, now_ns: int) -> None:
        self._station = station

    @on(topics.COMMAND)
    def on_command(self, command: FlightCommand, now_ns: int) -> None:
        self._command = command

    @on(topics.POSE)
    def on_pose(self, pose: Pose, now_ns: int) -> None:
        goal, station = self._goal, self._station
        if not (
            goal and station and station.task == goal.task and now_ns - station.stamp_ns < STATION_LIFE_NS
        ):
            return
        if bank := self._banks.get(goal.controller):
            motion = Motion.of(pose)
            self._learn(motion, pose.stamp_ns)
            self.publish(topics.DEMAND, self._demand(station, bank, motion, pose.stamp_ns))

    def _learn(self, motion: Motion, stamp_ns: int) -> None:
        """From what the safety filter really sent."""
        last, command, self._last = self._last, self._command, (stamp_ns, motion)
        if last and command and 0 < (step_s := (stamp_ns - last[0]) * 1e-9) < LONGEST_STEP_S:
            asked_mps = complex(*command.velocity_mps.tolist()[:2])
            self._model.learn(last[1], asked_mps, command.airspeed_mps, motion, step_s)

    def _demand(self, station: Station, bank: Bank, motion: Motion, stamp_ns: int) -> Demand:
        age_s, learnt = (stamp_ns - station.stamp_ns) * 1e-9, self._model.learnt(motion)
        place_m, then_mps, ahead_mps2 = (
            complex(*each.tolist())
            for each in (station.position_m, station.velocity_mps, station.acceleration_mps2)
        )
        station_mps = then_mps + ahead_mps2 * age_s
        error_m = place_m + (then_mps + station_mps) / 2 * age_s - motion.position_m
        weights = bank.weights(max(station.agitation, abs(error_m) / STRAYED_M - 0.5), stamp_ns * 1e-9)
        wanted_mps2 = ahead_mps2 + sum(
            weight * self._correction_mps2(gains, error_m, station_mps, motion, learnt)
            for weight, gains in zip(weights, bank.gains, strict=True)
            if weight
        )
        velocity_mps, airspeed_mps = self._inverted(wanted_mps2, motion, learnt)
        return Demand(
            stamp_ns,
            pair(velocity_mps),
            airspeed_mps,
            np.array(weights),
            pair(learnt.drift_mps),
            *learnt[1:],
        )

    def _correction_mps2(
        self, gains: Gains, error_m: complex, station_mps: complex, motion: Motion, learnt: Learnt
    ) -> complex:
        """λė + K s. Far from the station, the surface bends to a speed from which the aircraft can brake."""
        airframe, surface, distance_m = self._airframe, gains.surface_per_s, max(abs(error_m), 1e-9)
        braking_mps = math.sqrt(2 * BRAKING_SHARE * airframe.acceleration_mps2 * distance_m)
        closing_mps = limited(surface * error_m, min(braking_mps, 2 * airframe.cruise_speed_mps))
        slope_per_s, slipping_mps = abs(closing_mps) / distance_m, station_mps - motion.velocity_mps
        if slope_per_s < 0.999 * surface:
            slope_per_s /= 2
        if not airframe.fixed_wing:
            wanted_mps = limited(station_mps + closing_mps, airframe.cruise_speed_mps)
            return slope_per_s * slipping_mps + gains.reach_per_s * (wanted_mps - motion.velocity_mps)
        # It cannot stop or back up, so it lets a station behind it catch up, and turns towards any other.
        forward = station_mps / max(abs(station_mps), 1e-9)
        closing = limited(closing_mps, STEEPEST_APPROACH * airframe.cruise_speed_mps) * forward.conjugate()
        closing_mps = complex(max(closing.real, -airframe.spare_airspeed_mps), closing.imag) * forward
        air_mps, wanted_mps = (
            motion.velocity_mps - learnt.drift_mps,
            station_mps + closing_mps - learnt.drift_mps,
        )
        airspeed_mps, heading_rad = cmath.polar(air_mps)
        turn_rad = math.remainder(cmath.phase(wanted_mps) - heading_rad, math.tau)
        off_mps = complex(abs(wanted_mps) - airspeed_mps, airspeed_mps * turn_rad) * cmath.rect(
            1, heading_rad
        )
        return slope_per_s * slipping_mps + gains.reach_per_s * off_mps

    def _inverted(self, wanted_mps2: complex, motion: Motion, learnt: Learnt) -> tuple[complex, float]:
        """The velocity and the airspeed that give an acceleration."""
        airframe, air_mps = self._airframe, motion.velocity_mps - learnt.drift_mps
        if not airframe.fixed_wing:
            flown_mps = air_mps + learnt.lag_s * limited(wanted_mps2, airframe.acceleration_mps2)
            # Guidance would take seconds to come back from more than can be commanded.
            return limited(flown_mps / learnt.strength, airframe.cruise_speed_mps), 0.0
        (airspeed_mps, heading_rad), (speed_mps, course_rad) = (
            cmath.polar(air_mps),
            cmath.polar(motion.velocity_mps),
        )
        wanted_mps2 *= cmath.rect(1, -heading_rad)
        rate_radps = limited(wanted_mps2.imag, airframe.acceleration_mps2).real / max(speed_mps, 1.0)
        asked_mps = max((airspeed_mps + learnt.lag_s * wanted_mps2.real) / learnt.strength, 1.0)
        course_rad += rate_radps / COURSE_GAIN_PER_S
        return cmath.rect(airframe.cruise_speed_mps, course_rad), airframe.flyable_airspeed_mps(asked_mps)
