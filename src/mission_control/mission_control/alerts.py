"""What the operator must be told: aircraft in trouble, unanswered commands and work left undone."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mission_control.allocation.bidders import CLAIM_LIFE_NS
from mission_control.board import Board, GivenUp
from mission_control.commanding import Commanding
from mission_control.modes import ON_GROUND
from mission_control.orders import Kind
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.controls import adjustments_of
from uav_core.messages import (
    Alarm,
    Alarms,
    Alert,
    Bulletin,
    Controls,
    FlightMode,
    Mission,
    Neighbours,
    Outcome,
    Response,
    Urgency,
)

UNHELD_PATIENCE_S, JOINING_S = 30.0, 5.0
WHY = {GivenUp.NO_WAY: "there is no way to it", GivenUp.NO_TRACK: "there is no track there to follow"}
ALARMS = {
    Alarm.LINK_LOST: "has lost its link to the fleet",
    Alarm.GPS_LOST: "has lost GPS",
    Alarm.BATTERY_LOW: "is low on battery",
    Alarm.STALLED: "has a planner that has stopped",
    Alarm.COMMAND_IGNORED: "is not following its commands",
    Alarm.SHUT_IN: "stays down while a silent aircraft may be over its home",
}
MILD = (Alarm.LINK_LOST, Alarm.BATTERY_LOW, Alarm.SHUT_IN)  # the aircraft has these in hand


class Trouble(NamedTuple):
    key: Hashable
    text: str
    urgency: Urgency
    patience_s: float = 0.0  # how long it must last


def aircraft_troubles(fleet: Neighbours, now_ns: int) -> Iterator[Trouble]:
    heard, down = now_ns - fleet.stamp_ns <= CLAIM_LIFE_NS, np.isin(fleet.mode, ON_GROUND)
    silent = ~heard & ~down
    for row in np.flatnonzero(silent | (fleet.alarms > 0) | (fleet.response > Response.HOLD)).tolist():
        name, (east_m, north_m, _) = f"Aircraft {fleet.aircraft[row]}", fleet.position_m[row]
        if silent[row]:
            yield Trouble(
                (name, "silent"),
                f"{name} has fallen silent. It was last at [{east_m:.0f}, {north_m:.0f}].",
                Urgency.DANGER,
            )
        if fleet.response[row] > Response.HOLD:
            doing = (
                "landing where it is"
                if fleet.response[row] == Response.LAND
                else "returning by its contingency"
            )
            yield Trouble((name, doing), f"{name} is {doing}.", Urgency.DANGER)
        for alarm, text in ALARMS.items():
            # The first to get a fix has nobody to hear, and the next takes a moment to be heard.
            may_be_early = alarm == Alarm.LINK_LOST and down[row]
            if fleet.alarms[row] & alarm and not (may_be_early and len(heard) == 1):
                urgency = Urgency.CAUTION if alarm in MILD else Urgency.DANGER
                yield Trouble((name, alarm), f"{name} {text}.", urgency, JOINING_S * bool(may_be_early))


def stranded_troubles(fleet: Neighbours, mission: Mission, launch_m: float) -> Iterator[Trouble]:
    for row in np.flatnonzero((fleet.mode == FlightMode.LANDED) & (fleet.response == Response.HOLD)).tolist():
        aircraft, (east_m, north_m, _) = int(fleet.aircraft[row]), fleet.position_m[row]
        if (
            np.hypot(*(mission.homes_m[mission.aircraft == aircraft, :2] - (east_m, north_m)).T) > launch_m
        ).any():
            text = f"Aircraft {aircraft} is down at [{east_m:.0f}, {north_m:.0f}]. It launches only at home."
            yield Trouble((aircraft, "stranded"), text, Urgency.CAUTION)


def gimbal_troubles(stuck: set[int]) -> Iterator[Trouble]:
    for aircraft in sorted(stuck):
        yield Trouble(
            (aircraft, "gimbal"),
            f"Aircraft {aircraft}'s gimbal is stuck. It searches on as it points.",
            Urgency.CAUTION,
        )


def autopilot_troubles(bulletins: Iterable[Bulletin]) -> Iterator[Trouble]:
    for each in bulletins:
        if each.text:
            yield Trouble((each.sender, each.text), f"Aircraft {each.sender}: {each.text}", Urgency.DANGER)


def switch_troubles(controls: Controls | None) -> Iterator[Trouble]:
    """What the operator has turned off, lest it be forgotten."""
    off: dict[tuple[int, str], bool] = {}
    for aircraft, _, key, value in adjustments_of(controls) if controls else ():
        if key == "logging" or key.endswith(".enabled"):
            off = {each: was for each, was in off.items() if aircraft or each[1] != key}
            off[aircraft, key] = value == "false"
    for (aircraft, key), is_off in off.items():
        if is_off:
            who = f"Aircraft {aircraft}" if aircraft else "The fleet"
            text = f"{who} has had its {key.partition('.')[0]} turned off."
            yield Trouble((aircraft, key), text, Urgency.ADVICE)


def command_troubles(commanding: Commanding, now_ns: int) -> Iterator[Trouble]:
    for aircraft, (command, outcome) in commanding.outcomes(now_ns).items():
        about = f"the command to {command.action.name.lower()}"
        if outcome == Outcome.REFUSED:
            text = f"Aircraft {aircraft} refused {about}: {commanding.receipts[aircraft].refusal}."
            yield Trouble((aircraft, command, outcome), text, Urgency.DANGER)
        elif outcome >= Outcome.SILENT:
            after = "It is being repeated." if outcome == Outcome.SILENT else "It has expired; send it again."
            yield Trouble(
                (aircraft, command, outcome),
                f"Aircraft {aircraft} has not answered {about}. {after}",
                Urgency.DANGER,
            )


def work_troubles(board: Board, unheld: Array, now_ns: int) -> Iterator[Trouble]:
    """One for each order. `unheld` are the open rows that no aircraft has taken."""
    for group, row in _one_each(board, np.flatnonzero(board.missed(now_ns) & (board.laps_wanted > 0))):
        yield Trouble(
            (group, "late"),
            f"The {board.tasks[row].order.label} was not finished in its window.",
            Urgency.CAUTION,
        )
    for group, row in _one_each(board, np.flatnonzero(~board.done & ~board.able.any(axis=0))):
        yield _given_up(board, group, row)
    for row in board.open_formations(now_ns):
        for aircraft in board.refusals(board.tasks[row].id):
            task = board.tasks[row]
            text = f"Aircraft {aircraft} could not reach its slot in the {task.order.label}, and has left it."
            yield Trouble((aircraft, "left", task.id), text, Urgency.CAUTION)
    for group, row in _one_each(board, unheld):
        if board.kind[row] != Kind.FORMATION and board.refusals(board.tasks[row].id):
            yield _given_up(board, group, row)._replace(patience_s=UNHELD_PATIENCE_S)
        text = f"No aircraft has taken all of the {board.tasks[row].order.label}. "
        text += "None that may fly it is at work with the battery and the time."
        yield Trouble((group, "unheld"), text, Urgency.CAUTION, UNHELD_PATIENCE_S)


def _given_up(board: Board, group: int, row: int) -> Trouble:
    task, (east_m, north_m) = board.tasks[row], board.ends_m[row, 0]
    why = WHY[max(board.refusals(task.id).values(), default=GivenUp.NO_WAY)]
    text = f"The {task.order.label} has been given up at [{east_m:.0f}, {north_m:.0f}]: {why}."
    return Trouble((group, "given up", task.id), text, Urgency.CAUTION)


def _one_each(board: Board, rows: Array) -> list[tuple[int, int]]:
    groups, firsts = np.unique(board.group[rows], return_index=True)
    return list(zip(board.id[groups].tolist(), rows[firsts].tolist(), strict=True))


class Annunciator:
    """Tells of each trouble once, when it has lasted, and lists those that stand."""

    def __init__(self) -> None:
        self._since_ns: dict[Hashable, int] = {}
        self._told: dict[Hashable, Trouble] = {}

    def update(self, troubles: list[Trouble], most_patience_s: float, now_ns: int) -> list[Alert]:
        before, self._since_ns = (
            self._told,
            {each.key: self._since_ns.get(each.key, now_ns) for each in troubles},
        )
        self._told = {
            each.key: each
            for each in troubles
            if each.key in before
            or now_ns - self._since_ns[each.key] >= to_ns(min(each.patience_s, most_patience_s))
        }
        news = (each.text for key, each in self._told.items() if key not in before)
        return [Alert(now_ns, text) for text in dict.fromkeys(news)]  # a road's two ways read the same

    def alarms(self) -> Alarms:
        by_text = {each.text: (-each.urgency, self._since_ns[key]) for key, each in self._told.items()}
        rows = sorted((*rank, text) for text, rank in by_text.items())
        columns = np.array([(-urgency, since_ns) for urgency, since_ns, _ in rows], int).reshape(-1, 2).T
        return Alarms(columns[0], columns[1], "\n".join(text for _, _, text in rows))
