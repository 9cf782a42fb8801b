"""Formations and following, flown by the flying stack and judged by the simulator's truth. Prints Markdown.

    python benchmarks/formations.py CASE... [--seeds N] [--first-seed N] [--workers N]

Unless a row says otherwise, the weather, radio and RTK positions are those of the `formation` scenario.
"""

import argparse
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from covey.results.scores import Scores
from covey.runners.lockstep import FLYING_NODES, Lockstep
from covey.scenario.loading import as_overrides, load_plan
from covey_sim.ingredients import STEP_S
from formation_control.bank import SMOOTH, TIGHT
from formation_control.shapes import Form
from uav_core import topics
from uav_core.columns import Array

TASK = "mission.tasks.0.formation"
ORDINARY_GPS: dict[str, Any] = {"fleet.navigation": {"gps_bias_m": 1.5}}
PLANES = {
    "fleet.airframe": "plane",
    "fleet.count": 3,
    "mission.height_m": 100,
    "mission.size_m": [3000, 2000],
    "radio.range_m": 8000,
}
CIRCUIT = [[-1500, -900], [1500, -900], [1500, 1000], [-1500, 1000], [-1500, -600]]
Runs = Callable[..., list[Any]]  # maps a function over lists of arguments, in parallel


def formation(points: list[list[int]], **settings: Any) -> dict[str, Any]:
    return {"mission.tasks": [{"kind": "formation", "points": points, "formation": settings}]}


def start(seed: int, settings: dict[str, Any], nodes: Collection[str] = FLYING_NODES) -> Lockstep:
    overrides = as_overrides({"objects.count": 0} | settings)
    return Lockstep(load_plan("formation", seed, overrides), nodes=nodes)


def fly(run: Lockstep, seconds: float) -> None:
    for _ in range(round(seconds / STEP_S)):
        run.step()


def set_off(seed: int, settings: dict[str, Any], then_s: float) -> tuple[Lockstep, list[int]]:
    """A run that has been under way for `then_s`, and its aircraft by slot."""
    run = start(seed, settings)
    copies = run.simulation.history.copies
    while not any(each.underway for each in copies.get(run.simulation.now_ns, {}).values()):
        assert run.simulation.running, "it never set off"
        run.step()
    fly(run, then_s)
    states = copies[run.simulation.now_ns]
    return run, sorted(states, key=lambda aircraft: states[aircraft].slot)


def places_m(run: Lockstep, aircraft: list[int]) -> Array:
    return np.array(
        [complex(*run.simulation.world.vehicles[each].aircraft.position_m[:2]) for each in aircraft]
    )


def spread(values: Any, digits: int = 2) -> str:
    return f"{np.mean(values):.{digits}f} ({np.min(values):.{digits}f} to {np.max(values):.{digits}f})"


def whole_flight(seed: int, settings: dict[str, Any]) -> tuple[Any, ...]:
    run = start(seed, settings, () if settings.get("objects.count") else FLYING_NODES)
    summary, errors = run.run(), Scores(run.simulation.history).formation
    faults = summary.fence_breaches + summary.tasks_total - summary.tasks_done
    faults += (summary.min_separation_m or math.inf) < summary.separation_limit_m
    return errors.rms_m, np.nanmax(errors.error_m), errors.consensus_rms_m, summary.radio_bytes_per_s, faults


def keeping(runs: Runs, seeds: range) -> Iterator[str]:
    planes = PLANES | formation(CIRCUIT, changes=[{"at": 2, "shape": "line"}, {"at": 3, "shape": "column"}])
    yield "Flight | RMS error, m | Peak, m | Consensus error, m | Radio, B/s | Faults"
    for name, settings in {
        "Five multirotors, with cameras": {"objects.count": 6},
        "The same, all on one level": {"objects.count": 6, "mission.ceiling_m": 60},
        "Five multirotors, behavioural": {f"{TASK}.scheme": "behavioural"},
        "Five multirotors, leader-following": {f"{TASK}.scheme": "leader_following"},
        "Five multirotors, ordinary GPS": ORDINARY_GPS,
        "Three fixed-wings": planes,
        "Three fixed-wings, ordinary GPS": planes | ORDINARY_GPS,
    }.items():
        rms_m, peak_m, consensus_m, radio, faults = np.array(runs(whole_flight, seeds, [settings])).T
        figures = f"{peak_m.max():.1f} | {consensus_m.mean():.2f} | {radio.max():.0f} | {faults.sum():.0f}"
        yield f"{name} | {spread(rms_m)} | {figures}"


def straggle(seed: int, trouble: tuple[float, float], settings: dict[str, Any]) -> float:
    speed_mps, strength = trouble
    run, members = set_off(seed, formation([[-250, 0], [450, 0]], speed_mps=speed_mps, **settings), 15.0)
    run.simulation.world.impair([members[1 + seed % 4]], strength, 1.0)
    fly(run, 20.0)
    run.simulation.world.impair(members, 1.0, 1.0)
    fly(run, 25.0)
    return float(np.nanmax(Scores(run.simulation.history).formation.error_m))


def straggler(runs: Runs, seeds: range) -> Iterator[str]:
    """The baseline has the same station keeper, with the best of its gains on the first seed."""
    plain = [
        {"scheme": "leader_following", "waits": False, "consensus_per_s": consensus, "gains": gains}
        for consensus, gains in product((1, 3), (None, {"surface_per_s": 1.0, "reach_per_s": 2.0}))
    ]
    yield "For 20 s | Peak error, m | Plain leader-following, m | Ratio"
    for name, trouble in {
        "Motors a third weaker, at 8 m/s": (8.0, 2 / 3),
        "Held to two thirds of the formation's 6 m/s": (6.0, 0.4),
    }.items():
        tuned = plain[int(np.argmin(runs(straggle, seeds[:1], [trouble], plain)))]
        ours, theirs = (np.array(runs(straggle, seeds, [trouble], [each])) for each in ({}, tuned))
        yield f"{name} | {spread(ours, 1)} | {spread(theirs, 1)} | {ours.mean() / theirs.mean():.2f}"


def regain_s(seed: int, shape: Any, slot: int, planes: bool) -> float:
    """Until the rest stay within a twentieth of the spacing of the smaller shape, wherever that is."""
    way = (
        PLANES | formation([[-1500, 0], [1500, 0]], shape=shape)
        if planes
        else formation([[-250, 0], [250, 0]], shape=shape)
    )
    run, members = set_off(seed, way, 30.0 if planes else 12.0)
    run.simulation.world.upset("crash", [members.pop(slot)])
    spacing_m, wrong_s = 60.0 if planes else 20.0, 0.0
    shapes = [Form(len(members) + 1, spacing_m, shape).slots(len(members), each) for each in (False, True)]
    for step in range(1, 200 if planes else 100):
        run.step()
        flown_m = places_m(run, members)
        apart_m = [abs((flown_m - flown_m.mean())[:, None] - each) for each in shapes]
        errors_m = [each[linear_sum_assignment(each**2)].max() for each in apart_m]
        wrong_s = step * STEP_S if min(errors_m) > spacing_m / 20 else wrong_s
    return wrong_s + STEP_S


def loss(runs: Runs, seeds: range) -> Iterator[str]:
    yield "Shape | Leader lost, s | Another lost, s"
    for shape, planes in [*product(("wedge", "line", "column", "grid", "circle"), [False]), ("wedge", True)]:
        times_s = np.reshape(
            runs(regain_s, seeds, [shape], range(3 if planes else 5), [planes]), (len(seeds), -1)
        )
        fleet = "Three fixed-wings" if planes else "Five multirotors"
        yield f"{fleet}, {shape} | {spread(times_s[:, 0], 1)} | {spread(times_s[:, 1:], 1)}"


def gaps_m(seed: int, settings: dict[str, Any], disturbed: bool) -> Array:
    def column_of(**changes: Any) -> dict[str, Any]:
        way = formation([[-200, 0], [300, 0]], shape="column", **settings | changes)
        return way | {"fleet.count": 30, "mission.ceiling_m": 500}

    # A chain links each to the next, and so must know their order.
    links = list(pairwise(set_off(seed, column_of(links=[]), 0.0)[1])) if "links" in settings else []
    run, members = set_off(seed, column_of(links=links), 15.0)
    rows = []
    for step in range(150):
        run.simulation.world.impair(members[:1], 0.3 if disturbed and step < 20 else 1.0, 1.0)
        run.step()
        rows.append(np.diff(places_m(run, members)))
    return np.array(rows)


def column(runs: Runs, seeds: range) -> Iterator[str]:
    """The head loses most of its power for 4 s. Each run is set against its twin without that."""
    yield "Settings | Gap 1 | 2 | 3 | 4 to 10 | 11 to 20 | 21 to 29 | Worst behind the first"
    for name, settings in {
        "Default": {},
        "Behavioural, in a chain, with no waiting": {"scheme": "behavioural", "waits": False, "links": []},
    }.items():
        pairs = np.array(runs(gaps_m, seeds, [settings], (True, False)))
        peaks_m = abs(pairs[::2] - pairs[1::2]).max(axis=1)
        cells = [f"{part.mean():.2f}" for part in np.split(peaks_m, [1, 2, 3, 10, 20], axis=1)]
        yield " | ".join([name, *cells, f"{peaks_m[:, 1:].max():.2f}"])


def crowd(seed: int, count: int) -> str:
    changes = [{"at": 2, "shape": "circle"}, {"at": 3, "shape": "wedge", "most_in_row": 10}]
    way = formation([[-300, 0], [-250, 0], [50, 0], [350, 0]], shape="grid", changes=changes)
    run, spent_s = (
        start(seed, {"fleet.count": count} | way | {"mission.ceiling_m": 250 if count > 10 else 60}),
        Counter[str](),
    )

    def timed(name: str, work: Any, *arguments: Any) -> None:
        began_s = time.thread_time()
        work(*arguments)
        spent_s[name] += time.thread_time() - began_s  # type: ignore[assignment]

    for machine in list(run.machines.values())[:-1]:
        for each in machine.components:
            each.inputs = {t: partial(timed, each.name, h) for t, h in each.inputs.items()}  # type: ignore[misc]
            each.tick = partial(timed, each.name, each.tick)  # type: ignore[method-assign]
        machine.start(machine.components)
    copies, steps, under_way_s = run.simulation.history.copies, 0, Counter[str]()
    while run.simulation.running and not (steps and run.simulation.now_ns not in copies):
        spent_s.clear()
        run.step()
        if any(each.underway for each in copies.get(run.simulation.now_ns, {}).values()):
            steps += 1
            under_way_s.update(spent_s)
    summary, per_s = run.simulation.finish(), 1e3 / (count * steps * STEP_S)
    ours_ms, link_ms = per_s * (under_way_s["formation"] + under_way_s["keeper"]), per_s * under_way_s["link"]
    return (
        f"{count} | {seed} | {summary.min_separation_m:.1f} | {summary.formation_rms_m:.2f} | "
        f"{summary.radio_bytes_per_s:.0f} | {ours_ms:.2f} | {link_ms:.2f} | {per_s * under_way_s.total():.2f}"
    )


def hundred(runs: Runs, seeds: range) -> Iterator[str]:
    """On shared levels, from a grid to a circle to a wedge. CPU is ms a second, for each aircraft."""
    yield "Aircraft | Seed | Closest, m | RMS error, m | Radio, B/s | Formation and keeper | Link | All"
    yield from runs(crowd, seeds, (10, 100))


def stop_and_go(seed: int, bends: bool, duration_s: float = 420.0) -> tuple[Array, Array]:
    """Times and places of a vehicle that waits for the aircraft, and then drives in town traffic."""
    rng, knots = np.random.default_rng(seed), [(0.0, 0.0), (70.0, 0.0)]
    while knots[-1][0] < duration_s:
        speed_mps = rng.uniform(4, 7)
        for seconds, reached_mps in (
            (speed_mps / rng.uniform(1, 2), speed_mps),
            (rng.uniform(10, 30), speed_mps),
            (speed_mps / rng.uniform(1, 2), 0.0),
            (rng.uniform(5, 20), 0.0),
        ):
            knots.append((knots[-1][0] + seconds, reached_mps))
    times_s = np.arange(0, duration_s, STEP_S)
    steps_m = np.interp(times_s, *np.transpose(knots)) * STEP_S
    headings_rad = bends * 1.2 * np.sin(np.cumsum(steps_m) / 30)  # down to a radius of 25 m
    return times_s, -250 + np.cumsum(steps_m * np.exp(1j * headings_rad))


def follow_errors(seed: int, bends: bool, bank: list[dict[str, float]]) -> tuple[float, float, float]:
    times_s, car_m = stop_and_go(seed, bends)
    with tempfile.TemporaryDirectory() as folder:
        rows = "".join(
            f"{t:.1f},1,{at.real:.3f},{at.imag:.3f}\n" for t, at in zip(times_s, car_m, strict=True)
        )
        (path := Path(folder, "car.csv")).write_text("time,id,x,y\n" + rows)
        settings = {
            "fleet.count": 1,
            "objects": {"kind": "car", "file": str(path)},
            "mission.area": [[-300, -100], [1500, -100], [1500, 100], [-300, 100]],
            "fleet.aircraft": [{"id": 1, "home_m": [-300, -160]}],
            "mission.tasks": [{"kind": "follow", "points": [[-250, 0]], "duration_s": 400}],
            "mission.follow.bank": bank,
        }
        run = start(seed, settings, ())
    tap, stations = run.machines[1].tap, []
    run.machines[1].tap = lambda topic, message: (
        tap(topic, message),
        topic is topics.STATION and stations.append(message),
    )  # type: ignore[assignment, func-returns-value]
    fly(run, 65.0)
    goals, flown_m = run.simulation.history.goals[1], []
    for _ in range(len(times_s) - 330):
        run.step()
        flown_m.append(places_m(run, [1])[0])
    assert goals[-1].task == 0, "it lost the vehicle"
    seen_m = np.interp([each.stamp_ns * 1e-9 for each in stations], times_s, car_m)
    stand_off_m = np.mean([complex(*each.position_m) for each in stations] - seen_m)
    errors_m = abs(np.array(flown_m) - car_m[325 : 325 + len(flown_m)] - stand_off_m)
    accelerations = abs(np.diff(flown_m, 2)) / STEP_S**2
    return errors_m.max(), math.sqrt(np.mean(errors_m**2)), math.sqrt(np.mean(accelerations**2))


def follow(runs: Runs, seeds: range) -> Iterator[str]:
    banks = {"Bank": [], "Tight alone": [TIGHT.model_dump()], "Smooth alone": [SMOOTH.model_dump()]}
    yield "Road | Controller | Peak error, m | RMS error, m | RMS acceleration, m/s²"
    for (bends, road), (name, bank) in product(enumerate(("Straight", "Winding")), banks.items()):
        yield " | ".join(
            [road, name, *map(spread, np.transpose(runs(follow_errors, seeds, [bends], [bank])))]
        )


CASES = {case.__name__: case for case in (keeping, straggler, loss, column, hundred, follow)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="+", choices=list(CASES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with ProcessPoolExecutor(arguments.workers) as pool:

        def runs(function: Callable[..., Any], *lists: Any) -> list[Any]:
            return list(pool.map(function, *zip(*product(*lists), strict=True)))

        for case in arguments.cases:
            heading, *rows = CASES[case](runs, seeds)
            rule = "---|" * (heading.count("|") + 1)
            print(f"| {heading} |\n|{rule}", *(f"| {row} |" for row in rows), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
