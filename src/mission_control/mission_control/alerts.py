"""What the operator must be told: aircraft in trouble, unanswered commands and work left undone."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from mission_control.allocation.bidders import CLAIM_LIFE_NS
from mission_control.board import Board, GivenUp
from mission_control.commanding import Commanding
from mission_control.modes import ON_GROUND
from uav_core.columns import Array
from uav_core.messages import Alarm, Neighbours, Outcome, Response

UNHELD_PATIENCE_S = 30.0
WHY = {GivenUp.NO_WAY: "there is no way to it", GivenUp.NO_TRACK: "there is no track there to follow"}
ALARMS = {
    Alarm.LINK_LOST: "has lost its link to the fleet",
    Alarm.GPS_LOST: "has lost GPS",
    Alarm.BATTERY_LOW: "is low on battery",
    Alarm.STALLED: "has a planner that has stopped",
    Alarm.COMMAND_IGNORED: "is not following its commands",
}


class Trouble(NamedTuple):
    key: Hashable
    text: str
    patience_s: float = 0.0  # how long it must last


def aircraft_troubles(fleet: Neighbours, now_ns: int) -> Iterator[Trouble]:
    silent = (now_ns - fleet.stamp_ns > CLAIM_LIFE_NS) & ~np.isin(fleet.mode, ON_GROUND)
    for row in np.flatnonzero(silent | (fleet.alarms > 0) | (fleet.response > Response.HOLD)).tolist():
        name, (east_m, north_m, _) = f"Aircraft {fleet.aircraft[row]}", fleet.position_m[row]
        if silent[row]:
            yield Trouble(
                (name, "silent"), f"{name} has fallen silent. It was last at [{east_m:.0f}, {north_m:.0f}]."
            )
        if fleet.response[row] > Response.HOLD:
            doing = (
                "landing where it is"
                if fleet.response[row] == Response.LAND
                else "returning by its contingency"
            )
            yield Trouble((name, doing), f"{name} is {doing}.")
        for alarm, text in ALARMS.items():
            if fleet.alarms[row] & alarm:
                yield Trouble((name, alarm), f"{name} {text}.")


def gimbal_troubles(stuck: set[int]) -> Iterator[Trouble]:
    for aircraft in sorted(stuck):
        yield Trouble(
            (aircraft, "gimbal"), f"Aircraft {aircraft}'s gimbal is stuck. It searches on as it points."
        )


def command_troubles(commanding: Commanding, now_ns: int) -> Iterator[Trouble]:
    for aircraft, (command, outcome) in commanding.outcomes(now_ns).items():
        about = f"the command to {command.action.name.lower()}"
        if outcome == Outcome.REFUSED:
            text = f"Aircraft {aircraft} refused {about}: {commanding.receipts[aircraft].refusal}."
            yield Trouble((aircraft, command, outcome), text)
        elif outcome >= Outcome.SILENT:
            after = "It is being repeated." if outcome == Outcome.SILENT else "It has expired; send it again."
            yield Trouble(
                (aircraft, command, outcome), f"Aircraft {aircraft} has not answered {about}. {after}"
            )


def work_troubles(board: Board, unheld: Array, now_ns: int) -> Iterator[Trouble]:
    """One for each order. `unheld` are the open rows that no aircraft has taken."""
    for group, row in _one_each(board, np.flatnonzero(board.missed(now_ns) & (board.laps_wanted > 0))):
        yield Trouble((group, "late"), f"The {board.tasks[row].order.label} was not finished in its window.")
    for group, row in _one_each(board, np.flatnonzero(~board.done & ~board.able.any(axis=0))):
        task, (east_m, north_m) = board.tasks[row], board.ends_m[row, 0]
        why = WHY[max(board.refusals(task.id).values(), default=GivenUp.NO_WAY)]
        text = f"The {task.order.label} has been given up at [{east_m:.0f}, {north_m:.0f}]: {why}."
        yield Trouble((group, "given up", task.id), text)
    for row in board.open_formations(now_ns):
        for aircraft in board.refusals(board.tasks[row].id):
            task = board.tasks[row]
            text = f"Aircraft {aircraft} could not reach its slot in the {task.order.label}, and has left it."
            yield Trouble((aircraft, "left", task.id), text)
    for group, row in _one_each(board, unheld):
        text = f"No aircraft has taken all of the {board.tasks[row].order.label}. "
        text += "None that may fly it is at work with the battery and the time."
        yield Trouble((group, "unheld"), text, UNHELD_PATIENCE_S)


def _one_each(board: Board, rows: Array) -> list[tuple[int, int]]:
    groups, firsts = np.unique(board.group[rows], return_index=True)
    return list(zip(board.id[groups].tolist(), rows[firsts].tolist(), strict=True))
