"""Allocation in the air, flown by the whole flying stack over the simulated radio. Prints Markdown tables.

    python benchmarks/allocation.py [central] [rule] [loss] [faults] [swarm] [--seeds N] [--first-seed N]

The central solver's plan is flown too, by naming the aircraft for each task, so both meet the same airframes.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from covey.runners.lockstep import FLYING_NODES, Lockstep
from covey.scenario.loading import Plan, as_overrides, load_plan
from covey.speed.planning import visits
from mission_control.allocation import schedule
from mission_control.allocation.bidders import Fleet
from mission_control.allocation.claims import HOLDER
from mission_control.allocation.costs import Costs
from mission_control.board import Board
from mission_control.switchboard import Switchboard
from uav_core import topics


def plan_of(seed: int, settings: dict[str, Any]) -> Plan:
    return load_plan("search", seed, as_overrides(settings))


class Flight:
    """Runs until every task is flown, noting each aircraft's own progress as it makes it."""

    def __init__(self, plan: Plan) -> None:
        self.run, self.board = Lockstep(plan, nodes=FLYING_NODES), Board(plan.world.airframe)
        for machine in self.run.machines.values():
            machine.tap = lambda *published, hear=machine.tap: (hear(*published), self._note(*published))

    @property
    def time_s(self) -> float:
        return self.run.simulation.now_ns * 1e-9

    def until(self, done: Callable[[], bool]) -> float:
        while self.run.simulation.running and not done():
            self.run.step()
        return self.time_s if done() else math.inf

    def finish(self) -> float:
        return self.until(lambda: self.board.mission is not None and bool(self.board.done.all()))

    def agreed(self) -> bool:
        """Whether all aircraft give every open task to the same one, which knows that it has it."""
        views, now_ns = [], self.run.simulation.now_ns
        for name in self.run.simulation.world.vehicles.keys() - self.run.simulation.world.crashed:
            node = next(each for each in self.run.machines[name].components if isinstance(each, Switchboard))
            if not (node.board.mission and node.dispatcher.bidders):
                return False
            views.append(
                node.dispatcher.claims.holdings(node.board, node.dispatcher.bidders).claim[:, HOLDER]
            )
        rows = self.board.open(now_ns, np.empty(0, int))
        return bool((np.array(views)[:, rows] == views[0][rows]).all() and views[0][rows].all())

    def one_owner_each(self) -> bool:
        """Whether every open task is in exactly one aircraft's own bundle."""
        owners = Counter[int]()
        for name in self.run.simulation.world.vehicles.keys() - self.run.simulation.world.crashed:
            node = next(each for each in self.run.machines[name].components if isinstance(each, Switchboard))
            owners.update(node.dispatcher.bundle)
        return all(owners[task] == 1 for task in self.board.id[~self.board.done].tolist())

    def _note(self, topic: Any, message: Any) -> None:
        if topic is topics.ORDERED_MISSION:
            self.board.start(message)
        elif topic is topics.PROGRESS:
            self.board.note_progress(message, self.run.simulation.now_ns)


def centrally(plan: Plan) -> Plan:
    """The same search as the aircraft's, but with all the news, 30 times the work, and the best of four."""
    board, bidders = Board(plan.world.airframe), Fleet(plan.mission, plan.world.airframe).at_launch()
    board.start(plan.mission)
    problem = Costs(plan.mission, plan.world.airframe).problem(
        board, np.arange(len(board.id)), bidders, 0, True
    )
    tries = [schedule.lay_out(problem, [[] for _ in bidders.id]) for _ in range(4)]
    for routes, heat in zip(tries, (0.3, 0.6, 1.0, 2.0), strict=True):
        schedule.improve(problem, routes, 3000, heat, 30 * schedule.WORK_PER_SEARCH)
    best = min(tries, key=lambda routes: routes.finish_s[np.arange(len(routes.size)), routes.size].max())
    return replace(plan, mission=replace(plan.mission, order_aircraft=bidders.id[best.owner]))


def central(seed: int, aircraft: int, tasks: int) -> list[float]:
    plan = visits(seed, aircraft, tasks)
    ours_s, theirs_s = Flight(plan).finish(), Flight(centrally(plan)).finish()
    return [ours_s, theirs_s, 100 * (ours_s / theirs_s - 1)]


def rule(seed: int, corner: bool) -> list[float]:
    ours_s = Flight(visits(seed, 8, 80, corner)).finish()
    theirs_s = Flight(visits(seed, 8, 80, corner, **{"mission.allocation": "nearest"})).finish()
    return [ours_s, theirs_s, 100 * (1 - ours_s / theirs_s)]


def loss(seed: int, kind: str) -> list[float]:
    results = []
    for radio in ({"radio.loss": 0, "radio.delay_s": 0}, {"radio.loss": 0.3, "radio.delay_s": 0.3}):
        area = {"fleet.count": 6, "mission.size_m": [1500, 1100], "objects.count": 0}
        flight = Flight(visits(seed, 8, 80, **radio) if kind == "visits" else plan_of(seed, area | radio))
        results.append(flight.finish())
    return [*results, 100 * (results[1] / results[0] - 1), 100 * done_twice(flight)]


def done_twice(flight: Flight) -> float:
    """The share of the tasks' ground that a second aircraft flew too, while it claimed that task."""
    history, twice = flight.run.simulation.history, []
    flown_m = {name: {} for name in history.goals}
    for truth in history.truths:
        for name, position_m in zip(truth.aircraft.tolist(), truth.aircraft_m, strict=True):
            flown_m[name][truth.stamp_ns] = position_m[:2]
    for task in flight.board.tasks:
        marks_m = np.linspace(*task.stretch_m(*task.span)[[0, -1]], 30) if task.is_line else task.points_m
        passes = 0
        for name, goals in history.goals.items():
            ends_ns = [goal.stamp_ns for goal in goals[1:]] + [math.inf]
            spans = [(g.stamp_ns, end) for g, end in zip(goals, ends_ns, strict=True) if g.task == task.id]
            path_m = [at for first, last in spans for t, at in flown_m[name].items() if first <= t <= last]
            passes += (np.linalg.norm(marks_m[:, None] - np.reshape(path_m, (-1, 2)), axis=2) < 10).any(
                axis=1
            )
        twice.append(np.mean(passes > 1))
    return float(np.mean(twice))


def faults(seed: int, aircraft: int) -> list[float]:
    """Half the fleet is cut off for 40 s. Later one aircraft crashes and another restarts."""
    half, heal_s = list(range(1, aircraft + 1, 2)), 100 + seed % 7
    events = [
        {"at_s": heal_s - 40, "do": "partition", "aircraft": half},
        {"at_s": heal_s, "do": "radio_on"},
        {"at_s": heal_s + 20, "do": "crash", "aircraft": [2]},
        {"at_s": heal_s + 30, "do": "reboot", "aircraft": [3]},
    ]
    flight = Flight(visits(seed, aircraft, 10 * aircraft, events=events))
    flight.until(lambda: flight.time_s > heal_s + 0.3)
    healed_s = flight.until(flight.one_owner_each) - heal_s
    flight.finish()
    return [healed_s, (~flight.board.done).sum()]


def swarm(seed: int) -> list[float]:
    flight = Flight(visits(seed, 100, 1000))
    ordered_s = flight.until(lambda: flight.board.mission is not None)
    agreed_s = flight.until(lambda: flight.time_s > 90 or (flight.time_s % 1 < 0.1 and flight.agreed()))
    flight.until(lambda: flight.time_s > 60)
    return [agreed_s - ordered_s, flight.run.simulation.finish().radio_bytes_per_s]


PARTS: dict[str, tuple[Callable[..., list[float]], str, Iterable[tuple[Any, ...]]]] = {
    "central": (
        central,
        "Aircraft, tasks | Auction, s | Central, s | Longer, %",
        [(4, 20), (4, 200), (8, 80), (20, 20), (20, 200)],
    ),
    "rule": (rule, "From a corner | Auction, s | Nearest, s | Shorter, %", [(False,), (True,)]),
    "loss": (
        loss,
        "Tasks | Perfect radio, s | Poor radio, s | Longer, % | Flown twice, %",
        [("visits",), ("legs",)],
    ),
    "faults": (faults, "Aircraft | One owner each after, s | Tasks lost", [(4,), (10,), (20,)]),
    "swarm": (swarm, " | Agreed after, s | Busiest radio, B/s", [()]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    print("Cells are the mean (least to most).")
    with ProcessPoolExecutor(2) as pool:
        for measure, heading, cases in (PARTS[name] for name in args.parts):
            print(f"\n| {heading} |\n|{'---|' * (heading.count('|') + 1)}")
            for case in cases:
                runs = [pool.submit(measure, args.first_seed + i, *case) for i in range(args.seeds)]
                columns = np.array([run.result() for run in runs]).T
                cells = " | ".join(f"{c.mean():.1f} ({c.min():.1f} to {c.max():.1f})" for c in columns)
                print(f"| {', '.join(map(str, case))} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
