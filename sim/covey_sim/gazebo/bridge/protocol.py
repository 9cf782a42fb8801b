"""What the world and the bridge say to each other, and the facts about the models that both rely on."""

from typing import NamedTuple

PHYSICS_STEP_S = 0.01
GRAVITY_MPS2 = 9.81
MASS_KG = 2.0
ROTOR_DRAG_PER_S = 0.25
VELOCITY_GAIN_PER_S = 3.0  # of a multirotor's controller in Gazebo
WING_SLOPE, TAIL_SLOPE = 5.0, 4.0  # lift coefficient for each radian of attack
WING_ARM_M, TAIL_ARM_M = 0.45, 0.8

Vector = tuple[float, float, float]
Placing = tuple[float, float, float, float, float, float]  # east, north, up, roll, pitch, yaw


class Wing(NamedTuple):
    cruise_mps: float
    cruise_lift: float  # its lift coefficient in level flight at that speed


class Opening(NamedTuple):
    world_file: str
    step_s: float
    homes: dict[str, Placing]  # by aircraft
    cameras: list[str]
    wing: Wing | None  # None for multirotors
    wind_mps: Vector


class Setpoint(NamedTuple):
    """For the end of the coming step."""

    resting: Placing | None  # where it stands, unless it is flying
    velocity_mps: Vector = (0.0, 0.0, 0.0)
    heading_rad: float = 0.0
    bank_rad: float = 0.0  # to the left
    gust_mps: Vector = (0.0, 0.0, 0.0)


class Step(NamedTuple):
    """Models are placed and cameras exposed as the step begins."""

    setpoints: dict[str, Setpoint]
    placings: dict[str, Placing]
    exposures: list[str]


class State(NamedTuple):
    position_m: Vector
    velocity_mps: Vector
    heading_rad: float
    latitude_deg: float
    longitude_deg: float


class Outcome(NamedTuple):
    states: dict[str, State]
    images: dict[str, bytes]  # red, green and blue, row by row
    cpu_s: float
