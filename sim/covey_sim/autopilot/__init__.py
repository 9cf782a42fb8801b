"""A stand-in autopilot that speaks real MAVLink, with the habits of ArduCopter, ArduPlane or PX4.

It shares only framing with the component that it tests: its numbers and signs are its own.
"""

from covey_sim.autopilot.ardupilot import ArduCopter, ArduPlane
from covey_sim.autopilot.px4 import Px4
from covey_sim.autopilot.stand_in import StandIn

KINDS: dict[str, type[StandIn]] = {"copter": ArduCopter, "plane": ArduPlane, "px4": Px4}
