"""Messages between the operator and the fleet."""

from enum import IntEnum

from uav_core.columns import Floats, Integers, Rows2, Vector2
from uav_core.messages.base import message


class Action(IntEnum):
    RESUME = 0
    HOLD = 1
    RETURN = 2
    LAND = 3
    ENABLE = 4  # resume, and take the aircraft back from its pilot or let it arm again


class Outcome(IntEnum):
    SENT = 0
    DONE = 1
    REFUSED = 2
    SILENT = 3  # no answer, and still being repeated
    FAILED = 4  # no answer, and too late for the aircraft to obey it


class Ruling(IntEnum):
    NONE = 0
    CONFIRMED = 1
    REJECTED = 2
    LOOK_AGAIN = 3


class Urgency(IntEnum):
    ADVICE = 0
    CAUTION = 1  # the mission suffers
    DANGER = 2  # an aircraft may be lost, or is not under command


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


@message
class Alarms:
    """The troubles that stand now, most urgent first."""

    urgency: Integers  # 0 advice, 1 caution, 2 danger
    since_ns: Integers
    texts: str  # one a line


@message
class Judgement:
    """The operator's ruling on a find."""

    find: int
    ruling: Ruling
    made_ns: int  # 0 for now; otherwise it is one being told again, and...
    position_m: Vector2  # ...this is where the find then was


@message
class Rulings:
    """The newest ruling on each find, from one boot of the ground station."""

    sender: int
    boot: int
    made_ns: Integers
    find: Integers
    ruling: Integers  # Judgement's
    looks: Integers  # further orbits asked for so far
    position_m: Rows2
