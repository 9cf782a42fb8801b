"""One machine's view of the tasks, and of how far anyone has taken each. Arrays have a row for each."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mission_control.orders import Kind, Order, orders_of
from mission_control.tasks import Task, able, find_tasks, members_of, mission_tasks
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import typed
from uav_core.messages import Finds, Mission, Progress

WHOLE = 10_000
MOST_REFUSALS = 3  # aircraft that give a task up before the others leave it too


class GivenUp(IntEnum):
    NO = 0
    NO_WAY = 1
    NO_TRACK = 2
    NOT_THERE = 3  # no refusal: its find had left the ground that was circled, so one more lap is wanted


class Standing(NamedTuple):
    """The fields of a row of `Progress`."""

    lap: int = 0
    head: int = 0
    tail: int = 0

    def merged(self, other: "Standing") -> "Standing":
        if self.lap != other.lap:
            return max(self, other)
        head, tail = max(self.head, other.head), max(self.tail, other.tail)
        return Standing(self.lap + 1) if head + tail >= WHOLE else Standing(self.lap, head, tail)


class Board:
    def __init__(self, airframe: Airframe) -> None:
        self._airframe = airframe
        self.mission: Mission | None = None
        self.tasks: list[Task] = []
        self.rows: dict[int, int] = {}
        self.returns: list[Order] = []
        self._planned: list[Task] = []
        self._opened: Array = np.empty(0, int)  # the lap of each group
        self._finds: Finds | None = None
        # By mission and task, since they may precede the mission.
        self._standings: dict[tuple[int, int], Standing] = {}
        self._refusals: dict[tuple[int, int], dict[int, GivenUp]] = {}
        self._lap_began_ns: dict[tuple[int, int], int] = {}
        self._in_vain: set[tuple[int, int]] = set()

    def start(self, mission: Mission) -> None:
        self.mission, self._planned = mission, mission_tasks(mission, self._airframe)
        self.returns = [order for order in orders_of(mission) if order.kind == Kind.RETURN]
        self._list_tasks(mission)

    def note_finds(self, finds: Finds) -> None:
        self._finds = finds
        if self.mission is None:
            return
        tasks, first = self._find_tasks(self.mission), len(self._planned)
        if [(t.id, t.order.laps) for t in tasks] != [(t.id, t.order.laps) for t in self.tasks[first:]]:
            self._list_tasks(self.mission)
        elif tasks:
            self.tasks[first:], self.ends_m[first:] = tasks, [task.points_m for task in tasks]

    def note_progress(self, progress: Progress, now_ns: int) -> None:
        columns = (
            progress.mission,
            progress.task,
            progress.given_up,
            progress.lap,
            progress.head,
            progress.tail,
        )
        for mission, task, given_up, *values in zip(*(column.tolist() for column in columns), strict=True):
            key, heard = (mission, task), Standing(*values)
            before = self._standings.get(key, Standing())
            after = self._standings[key] = before.merged(heard).merged(heard)
            if after.lap > before.lap:
                self._lap_began_ns[key] = now_ns
            if given_up == GivenUp.NOT_THERE:
                self._want_again(key)
            elif given_up:
                self._refusals.setdefault(key, {})[progress.sender] = GivenUp(min(given_up, GivenUp.NO_TRACK))
            if (
                (given_up or after != before)
                and self.mission
                and mission == self.mission.id
                and task in self.rows
            ):
                self._refresh(self.mission, self.rows[task])

    def standing(self, task_id: int) -> Standing:
        return self._standings.get((self.mission.id if self.mission else 0, task_id), Standing())

    def refusals(self, task_id: int) -> dict[int, GivenUp]:
        return self._refusals.get((self.mission.id if self.mission else 0, task_id), {})

    def found_ns(self, find: int) -> int:
        return int(self._finds.found_ns[self._finds.id == find].sum()) if self._finds else 0

    def left(self, row: int) -> tuple[float, float]:
        """The shares between which a task's present lap is still to be flown."""
        task, (_, head, tail) = self.tasks[row], self.standing(self.tasks[row].id)
        start = min(max(head / WHOLE, task.span[0]), task.span[1])
        return start, max(min(1 - tail / WHOLE, task.span[1]), start)

    def missed(self, now_ns: int) -> Array:
        return np.asarray(~self.done & (self.latest_s < self.elapsed_s(now_ns)))

    def elapsed_s(self, now_ns: int) -> float:
        return (now_ns - self.mission.start_ns) * 1e-9 if self.mission else 0.0

    def open(self, now_ns: int, begun: Array) -> Array:
        """The rows that want an aircraft. An order's next lap opens when all of this one has been `begun`."""
        wanted = self._is_wanted(now_ns) & (self.kind != Kind.FORMATION)
        if (self.laps_wanted != 1).any():
            lap = self.lap.copy()
            lap[begun] += 1
            least = np.full(len(lap), 1 << 30)
            np.minimum.at(least, self.group[wanted], lap[wanted])
            # For good, since a beacon may say that a task is left before the news that it is done arrives.
            self._opened = np.maximum(self._opened, np.where(least < 1 << 30, least, 0))
            wanted &= self.lap <= self._opened[self.group]
        return np.flatnonzero(wanted)

    def open_formations(self, now_ns: int) -> list[int]:
        """Their rows, in the order of flying."""
        return (
            list(self._formations[self._is_wanted(now_ns)[self._formations]].tolist())
            if len(self._formations)
            else []
        )

    def find_rows(self, ids: Array) -> Array:
        """-1 for an id that is not here."""
        return _find_rows(self.id, self._by_id, ids)

    def _is_wanted(self, now_ns: int) -> Array:
        elapsed_s = self.elapsed_s(now_ns)
        in_window = (self.opens_s <= elapsed_s) & (elapsed_s <= self.latest_s)
        return np.asarray(~self.done & self.able.any(axis=0) & in_window)

    def _want_again(self, key: tuple[int, int]) -> None:
        if key in self._in_vain:
            return
        self._in_vain.add(key)
        if self._finds:
            self.note_finds(self._finds)

    def _find_tasks(self, mission: Mission) -> list[Task]:
        again = {task for each, task in self._in_vain if each == mission.id}
        return find_tasks(mission, self._finds, again) if self._finds else []

    def _list_tasks(self, mission: Mission) -> None:
        self.tasks = tasks = self._planned + self._find_tasks(mission)
        self.rows, count = {task.id: row for row, task in enumerate(tasks)}, len(tasks)

        def column(name: str, kind: type = int) -> Array:
            return np.array([getattr(task.order, name) for task in tasks], kind)

        self.id, self.kind = np.array(list(self.rows), int), column("kind")
        self._by_id, self.priority, self.laps_wanted = self.id.argsort(), column("priority"), column("laps")
        self.earliest_s, self.latest_s = column("earliest_s", float), column("latest_s", float)
        firsts: dict[int, int] = {}
        self.group = np.array([firsts.setdefault(id(task.order), row) for row, task in enumerate(tasks)], int)
        self.able = able(mission, column("needs"), column("aircraft"))
        self._formations = np.flatnonzero(self.kind == Kind.FORMATION)
        for row in self._formations.tolist():
            self.able[:, row] = np.isin(mission.aircraft, members_of(tasks[row].order, mission))
        self.lap, self.lap_began_ns, self.work_s = np.zeros(count, int), np.zeros(count, int), np.zeros(count)
        self._opened, self.done = np.zeros(count, int), np.zeros(count, bool)
        self.ends_m, self.headings_rad = np.zeros((count, 2, 2)), np.full((count, 2), np.nan)
        for row in range(count):
            self._refresh(mission, row)
        # Soon enough to get there from the base.
        away_m = np.linalg.norm(self.ends_m[:, 0] - mission.homes_m[:, :2].mean(axis=0), axis=1)
        climb_s = (mission.levels_m - mission.homes_m[:, 2]).max() / self._airframe.climb_mps
        self.opens_s: Array = self.earliest_s - away_m / self._airframe.cruise_speed_mps - climb_s

    def _refresh(self, mission: Mission, row: int) -> None:
        task, (start, end) = self.tasks[row], self.left(row)
        self.lap[row] = lap = self.standing(task.id).lap
        self.done[row] = 0 < task.order.laps <= lap
        self.lap_began_ns[row] = self._lap_began_ns.get((mission.id, task.id), mission.start_ns)
        self.work_s[row] = (end - start) * (
            task.length_m / self._airframe.cruise_speed_mps + task.order.duration_s
        )
        self.ends_m[row] = task.points_m[0]
        if task.is_line:
            line_m = task.stretch_m(start, end)
            self.ends_m[row], steps_m = line_m[[0, -1]], line_m[[1, -1]] - line_m[[0, -2]]
            self.headings_rad[row] = np.arctan2(steps_m[:, 1], steps_m[:, 0])
        if refusals := self.refusals(task.id):
            hopeful = len(refusals) < MOST_REFUSALS or task.order.kind == Kind.FORMATION
            self.able[:, row] &= ~np.isin(mission.aircraft, list(refusals)) & hopeful


@typed("i8[::1](i8[::1], i8[::1], i8[:])")
def _find_rows(ids: Array, order: Array, wanted: Array) -> Array:
    rows, in_order = np.full(len(wanted), -1), ids[order]
    for i, at in enumerate(np.searchsorted(in_order, wanted)):
        if at < len(ids) and in_order[at] == wanted[i]:
            rows[i] = order[at]
    return rows
