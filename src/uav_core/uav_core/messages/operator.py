"""Messages between the operator and the fleet."""

from enum import IntEnum

from uav_core.columns import Floats, Integers
from uav_core.messages.base import message


class Action(IntEnum):
    RESUME = 0
    HOLD = 1
    RETURN = 2
    LAND = 3


class Outcome(IntEnum):
    SENT = 0
    DONE = 1
    REFUSED = 2
    SILENT = 3  # no answer, and still being repeated
    FAILED = 4  # no answer, and too late for the aircraft to obey it


@message
class OperatorCommand:
    """What the operator tells some aircraft to do."""

    action: Action
    aircraft: Integers  # empty for all
    life_s: float  # it is refused if heard later; 0 for the action's default


@message
class Verdict:
    """Mission control's answer to a mission or a command."""

    accepted: bool
    problems: str  # one a line


@message
class Commands:
    """The newest command to each aircraft that has had one."""

    aircraft: Integers
    issued_ns: Integers  # identifies it
    expires_ns: Integers
    action: Integers  # OperatorCommand's


@message
class Receipt:
    """The mission and the command that an aircraft has acted on."""

    sender: int
    boot: int
    mission: int
    revision: int
    issued_ns: int  # of the command, or 0
    refusal: str  # empty if it was obeyed


@message
class CommandStatus:
    """What has become of the newest command to each aircraft."""

    stamp_ns: int
    aircraft: Integers
    issued_ns: Integers
    action: Integers  # OperatorCommand's
    outcome: Integers  # 0 sent, 1 done, 2 refused, 3 no answer yet, 4 expired with no answer


@message
class MissionStatus:
    """The mission as the ground knows it."""

    stamp_ns: int
    task: Integers
    laps: Floats  # flown so far, with the part of one under way
    done: Integers  # 1 once all of its laps are flown
    holder: Integers  # the aircraft that is to fly it, or 0
    behind: Integers  # aircraft that have not acknowledged this revision


@message
class Alert:
    """News for the operator."""

    stamp_ns: int
    text: str
