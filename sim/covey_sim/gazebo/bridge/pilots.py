"""An autopilot's inner loops: they make a body in Gazebo follow the setpoints that come once a step."""

import math
from typing import Any

from gz.math import Pose3d, Vector3d
from gz.msgs.boolean_pb2 import Boolean
from gz.msgs.twist_pb2 import Twist
from gz.sim import Joint, Link

from covey_sim.gazebo.bridge.protocol import (
    GRAVITY_MPS2,
    MASS_KG,
    PHYSICS_STEP_S,
    ROTOR_DRAG_PER_S,
    TAIL_ARM_M,
    TAIL_SLOPE,
    VELOCITY_GAIN_PER_S,
    WING_ARM_M,
    WING_SLOPE,
    Opening,
    Setpoint,
)

CONTROL_EVERY = 2  # physics steps
CONTROL_S = CONTROL_EVERY * PHYSICS_STEP_S
TRIM_GAIN_PER_S2 = 1.5
HEADING_GAIN_PER_S, BANK_GAIN_PER_S, CLIMB_GAIN_PER_S, AIRSPEED_GAIN_PER_S = 3.0, 5.0, 2.0, 2.0
MOST_TRIM_MPS2 = 8.0
MOST_LIFT = 1.3  # a coefficient short of the stall
LEAST_THRUST, MOST_THRUST = -0.5, 1.2  # in weights; air brakes give what is below zero
GLIDE_RATIO = 10.0


class Pilot:
    def __init__(self, name: str, model: Any, ecm: Any, node: Any, opening: Opening) -> None:
        self._model, self.body = model, Link(model.link_by_name(ecm, "body"))
        self.body.enable_velocity_checks(ecm, True)
        self._step_s, self._wind_mps = opening.step_s, Vector3d(*opening.wind_mps)
        self._last = self._next = Setpoint(opening.homes[name])
        self._trim_mps2, self._force_n = Vector3d(), Vector3d()

    def aim(self, ecm: Any, setpoint: Setpoint) -> None:
        self._last, self._next = self._next, setpoint
        if bool(self._last.resting) != bool(setpoint.resting):
            self._trim_mps2 = Vector3d()
            self._switch(ecm, flying=not setpoint.resting)

    def fly(self, ecm: Any, tick: int) -> None:
        """Before each physics step, counted from the step's start."""
        if resting := self._next.resting:
            self._model.set_world_pose_cmd(ecm, Pose3d(*resting))
            self.body.set_linear_velocity(ecm, Vector3d())
            self.body.set_angular_velocity(ecm, Vector3d())
            return
        if tick % CONTROL_EVERY == 0:
            last_mps = Vector3d(*self._last.velocity_mps)
            change_mps, share = Vector3d(*self._next.velocity_mps) - last_mps, self._share(tick)
            # Gazebo has one wind for the whole world, so an aircraft's own gusts are a force.
            self._force_n = Vector3d(*self._next.gust_mps) * (ROTOR_DRAG_PER_S * MASS_KG)
            self._control(ecm, share, last_mps + change_mps * share, change_mps / self._step_s)
        self.body.add_world_force(ecm, self._force_n)

    def _share(self, tick: int) -> float:
        return tick * PHYSICS_STEP_S / self._step_s

    def _trim(self, error_mps: Any) -> None:
        self._trim_mps2 += error_mps * (TRIM_GAIN_PER_S2 * CONTROL_S)
        if (size := self._trim_mps2.length()) > MOST_TRIM_MPS2:
            self._trim_mps2 *= MOST_TRIM_MPS2 / size

    def _switch(self, ecm: Any, flying: bool) -> None:
        raise NotImplementedError

    def _control(self, ecm: Any, share: float, wanted_mps: Any, wanted_mps2: Any) -> None:
        raise NotImplementedError


class MultirotorPilot(Pilot):
    """Gazebo's controller sets the rotors' speeds. It is proportional only, so this adds the rest."""

    def __init__(self, name: str, model: Any, ecm: Any, node: Any, opening: Opening) -> None:
        super().__init__(name, model, ecm, node, opening)
        self._twist = node.advertise(f"/{name}/twist", Twist)
        self._enable = node.advertise(f"/{name}/enable", Boolean)

    def _switch(self, ecm: Any, flying: bool) -> None:
        self._enable.publish(Boolean(data=flying))

    def _control(self, ecm: Any, share: float, wanted_mps: Any, wanted_mps2: Any) -> None:
        attitude = self.body.world_pose(ecm).rot()
        self._trim(wanted_mps - self.body.world_linear_velocity(ecm))
        air_mps = wanted_mps - self._wind_mps
        push_mps2 = wanted_mps2 + Vector3d(air_mps.x(), air_mps.y(), 0) * ROTOR_DRAG_PER_S + self._trim_mps2
        asked_mps = attitude.rotate_vector_reverse(wanted_mps + push_mps2 / VELOCITY_GAIN_PER_S)
        twist = Twist()
        twist.linear.x, twist.linear.y, twist.linear.z = asked_mps.x(), asked_mps.y(), asked_mps.z()
        turn_rad = math.remainder(self._next.heading_rad - attitude.yaw(), math.tau)
        twist.angular.z = HEADING_GAIN_PER_S * turn_rad
        self._twist.publish(twist)


class FixedWingPilot(Pilot):
    """Ailerons hold the bank, the elevator the rate of climb, and thrust the airspeed."""

    def __init__(self, name: str, model: Any, ecm: Any, node: Any, opening: Opening) -> None:
        super().__init__(name, model, ecm, node, opening)
        assert opening.wing
        self._wing = opening.wing
        self._ailerons, self._elevator = (
            Joint(model.joint_by_name(ecm, joint)) for joint in ("ailerons", "elevator")
        )

    def _switch(self, ecm: Any, flying: bool) -> None:
        if flying:  # from a catapult
            self._last = self._next
            attitude = self.body.world_pose(ecm).rot()
            self.body.set_linear_velocity(
                ecm, attitude.rotate_vector_reverse(Vector3d(*self._next.velocity_mps))
            )

    def _control(self, ecm: Any, share: float, wanted_mps: Any, wanted_mps2: Any) -> None:
        wing, attitude = self._wing, self.body.world_pose(ecm).rot()
        air_mps = self.body.world_linear_velocity(ecm) - self._wind_mps
        if (airspeed_mps := air_mps.length()) < wing.cruise_mps / 3:  # the launch has yet to take effect
            return
        wanted_air_mps = wanted_mps - self._wind_mps
        slow_mps, low_mps = wanted_air_mps.length() - airspeed_mps, wanted_air_mps.z() - air_mps.z()
        self._trim(Vector3d(slow_mps, 0, low_mps))

        banking_rad = self._next.bank_rad - self._last.bank_rad
        bank_error_rad = self._last.bank_rad + share * banking_rad + attitude.roll()
        rolling_radps = banking_rad / self._step_s + BANK_GAIN_PER_S * bank_error_rad
        self._set(ecm, self._ailerons, rolling_radps * WING_SLOPE * WING_ARM_M / airspeed_mps)

        up_mps2 = GRAVITY_MPS2 + wanted_mps2.z() + CLIMB_GAIN_PER_S * low_mps + self._trim_mps2.z()
        weights = up_mps2 / GRAVITY_MPS2 / max(math.cos(attitude.roll()), 0.3)
        lift = min(wing.cruise_lift * weights * (wing.cruise_mps / airspeed_mps) ** 2, MOST_LIFT)
        pitching_radps = GRAVITY_MPS2 * (weights - math.cos(attitude.roll())) / airspeed_mps
        tail_rad = (lift - wing.cruise_lift) / WING_SLOPE + pitching_radps * TAIL_ARM_M / airspeed_mps
        self._set(ecm, self._elevator, -TAIL_SLOPE * tail_rad)  # the tail settles where it lifts nothing

        thrust = weights / GLIDE_RATIO + air_mps.z() / airspeed_mps
        thrust += (AIRSPEED_GAIN_PER_S * slow_mps + self._trim_mps2.x()) / GRAVITY_MPS2
        thrust_n = min(max(thrust, LEAST_THRUST), MOST_THRUST) * MASS_KG * GRAVITY_MPS2
        self._force_n += attitude.rotate_vector(Vector3d(thrust_n, 0, 0))

    @staticmethod
    def _set(ecm: Any, surface: Any, lift: float) -> None:
        """A radian of deflection changes a surface's lift coefficient by one."""
        surface.reset_position(ecm, [min(max(lift, -1.0), 1.0)])
        surface.reset_velocity(ecm, [0.0])
