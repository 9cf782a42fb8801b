"""A quadrotor on Gazebo's motor model, and an aeroplane on its lift and drag. Each carries a GPS receiver."""

import math
from xml.etree.ElementTree import Element

from covey_sim.gazebo.bridge.protocol import (
    GRAVITY_MPS2,
    MASS_KG,
    ROTOR_DRAG_PER_S,
    TAIL_ARM_M,
    TAIL_SLOPE,
    VELOCITY_GAIN_PER_S,
    WING_ARM_M,
    WING_SLOPE,
    Placing,
    Vector,
    Wing,
)
from covey_sim.gazebo.sdf import element, link, plugin, visual
from covey_sim.ingredients import STEP_S
from uav_core.equipment import Airframe

HULL, BLADE = (0.3, 0.3, 0.32), (0.1, 0.1, 0.1)
PART_KG, PART_KG_M2 = 0.01, 2e-5  # a rotor or a control surface
ARM_M, HOVER_RADPS, TORQUE_M = 0.18, 650.0, 0.03  # the last is a rotor's torque over its thrust
AIR_KG_PER_M3 = 1.2
SLOWEST_LIFT, STALL_RAD = 0.6, 0.3  # the wing is sized for this coefficient at the least airspeed
TAIL_SHARE, FIN_SHARE = 0.2, 0.12  # of the wing's area


def multirotor(name: str, home: Placing) -> Element:
    thrust = MASS_KG * GRAVITY_MPS2 / 4 / HOVER_RADPS**2
    parts, rotors = [], []
    for number, (x, y, way) in enumerate([(1, -1, 1), (-1, 1, 1), (1, 1, -1), (-1, -1, -1)]):
        rotor, joint = f"rotor{number}", f"shaft{number}"
        blade = visual("box", BLADE, 0, 0, 0.12, size=(0.3, 0.03, 0.005))
        parts += _hinged(rotor, joint, (ARM_M * x, ARM_M * y, 0), (0, 0, 1), blade)
        motor = plugin(
            "MulticopterMotorModel", library="multicopter-motor-model", robotNamespace=name,
            jointName=joint, linkName=rotor, actuator_number=number, motorType="velocity",
            turningDirection="ccw" if way > 0 else "cw", timeConstantUp=0.0125, timeConstantDown=0.025,
            maxRotVelocity=2 * HOVER_RADPS, motorConstant=thrust, momentConstant=TORQUE_M,
            rotorDragCoefficient=ROTOR_DRAG_PER_S * MASS_KG / 4 / HOVER_RADPS, rollingMomentCoefficient=1e-6,
            rotorVelocitySlowdownSim=20, commandSubTopic="motors",
        )  # fmt: skip
        parts.append(motor)
        rotors.append(
            element("rotor", jointName=joint, forceConstant=thrust, momentConstant=TORQUE_M, direction=way)
        )
    controller = plugin(
        "MulticopterVelocityControl", element("rotorConfiguration", *rotors), library="multicopter-control",
        robotNamespace=name, commandSubTopic="twist", enableSubTopic="enable", comLinkName="body",
        velocityGain=[VELOCITY_GAIN_PER_S * MASS_KG] * 3, attitudeGain=(6, 6, 0.15),
        angularRateGain=(0.7, 0.7, 0.2), maximumLinearAcceleration=(20, 20, 6),
    )  # fmt: skip
    looks = [
        visual("box", HULL, 0, 0, 0.1, 0, 0, way * math.pi / 4, size=(0.52, 0.03, 0.02)) for way in (1, -1)
    ]
    looks.append(visual("box", HULL, 0, 0, 0.06, size=(0.22, 0.14, 0.12)))
    body = _body(name, MASS_KG - 4 * PART_KG, (0.03, 0.03, 0.05), looks)
    return element("model", body, *parts, controller, name=name, pose=home)


def wing_of(airframe: Airframe) -> Wing:
    return Wing(airframe.cruise_speed_mps, SLOWEST_LIFT * (1 - airframe.airspeed_range) ** 2)


def fixed_wing(name: str, home: Placing, wing: Wing) -> Element:
    area_m2 = MASS_KG * GRAVITY_MPS2 / (wing.cruise_lift * AIR_KG_PER_M3 * wing.cruise_mps**2 / 2)

    def surface(share: float, at_m: Vector, slope: float, up: Vector = (0, 0, 1), **more: object) -> Element:
        return plugin(
            "LiftDrag", library="lift-drag", link_name="body", air_density=AIR_KG_PER_M3,
            area=share * area_m2, cp=at_m, forward=(1, 0, 0), upward=up, cla=slope, cda=0.5, cma=0,
            alpha_stall=STALL_RAD, cla_stall=-2, cda_stall=2, cma_stall=0, **{"a0": 0} | more,
        )  # fmt: skip

    surfaces = [
        surface(
            0.5, (0, side * WING_ARM_M, 0), WING_SLOPE, a0=wing.cruise_lift / WING_SLOPE,
            control_joint_name="ailerons", control_joint_rad_to_cl=-side,
        )
        for side in (1, -1)
    ]  # fmt: skip
    tail_m = (-TAIL_ARM_M, 0.0, 0.0)
    surfaces += [
        surface(TAIL_SHARE, tail_m, TAIL_SLOPE, control_joint_name="elevator", control_joint_rad_to_cl=1),
        surface(FIN_SHARE, tail_m, TAIL_SLOPE, up=(0, 1, 0)),
    ]
    looks = [
        visual("box", HULL, -0.25, 0, 0.06, size=(1.2, 0.1, 0.1)),
        visual("box", HULL, 0, 0, 0.12, size=(0.22, 4 * WING_ARM_M, 0.02)),
        visual("box", HULL, -TAIL_ARM_M, 0, 0.1, size=(0.14, 0.55, 0.01)),
        visual("box", HULL, -TAIL_ARM_M, 0, 0.22, size=(0.14, 0.01, 0.25)),
    ]
    controls = [_hinged(f"{joint}_horn", joint, (0, 0, 0), (0, 1, 0)) for joint in ("ailerons", "elevator")]
    body = _body(name, MASS_KG - 2 * PART_KG, (0.2, 0.17, 0.33), looks)
    return element("model", body, *controls[0], *controls[1], *surfaces, name=name, pose=home)


def _body(name: str, mass_kg: float, inertia: Vector, looks: list[Element]) -> Element:
    gps = element("sensor", name="gps", type="navsat", topic=f"/{name}/gps", update_rate=1 / STEP_S)
    return link("body", _inertial(mass_kg, inertia), *looks, gps)


def _hinged(name: str, joint: str, at_m: Vector, axis: Vector, *looks: Element) -> list[Element]:
    return [
        link(name, _inertial(PART_KG, (PART_KG_M2,) * 3), *looks, pose=(*at_m, 0, 0, 0)),
        element("joint", element("axis", xyz=axis), name=joint, type="revolute", parent="body", child=name),
    ]


def _inertial(mass_kg: float, inertia: Vector) -> Element:
    ixx, iyy, izz = inertia
    return element("inertial", element("inertia", ixx=ixx, iyy=iyy, izz=izz), mass=mass_kg)
