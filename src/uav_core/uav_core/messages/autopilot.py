"""Messages about the autopilot itself."""

import math
from enum import IntEnum

from uav_core.messages.base import message

AUTOPILOT_SUBJECT = "autopilot.trouble"  # of the bulletin that carries `AutopilotStatus.trouble`
READY = "ready"  # as `Readiness.autopilot`


class Stage(IntEnum):
    """Who has the aircraft, and what for."""

    GROUNDED = 0  # it will not arm
    CLEARED = 1  # the operator has launched it, and it may arm
    LAUNCHING = 2
    GUIDING = 3
    LANDING = 4  # the autopilot's own landing, which we asked for
    OVERRIDDEN = 5  # a pilot or a failsafe has it, and nothing is commanded


@message
class AutopilotStatus:
    """The autopilot's state, and what it has read back."""

    stamp_ns: int
    heard: bool
    stage: Stage = Stage.GROUNDED
    vehicle: str = ""  # such as ArduCopter
    mode: str = ""  # as its maker names it
    armed: bool = False
    mission: int = 0  # whose fence and return height it holds; 0 for none
    trouble: str = ""  # what is wrong and what to do; on the ground, why it would not arm
    clock_error_s: float = math.nan  # its GPS time less ours; NaN while unknown
