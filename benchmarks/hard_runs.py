"""Seeded hard flights of the whole flying stack, judged by the simulator's truth. Prints a Markdown table.

    python benchmarks/hard_runs.py [--runs N] [--first-seed N] [--workers N]

Multirotors all share one level, and are sent to one point, head-on or across each other at the same moment.
Each run has up to 8 m/s of wind, hills and a keep-out, and may have pop-up obstacles and radios that die.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from covey.runners.lockstep import FLYING_NODES, Lockstep
from covey.scenario.loading import as_overrides, load_plan
from uav_geo.terrain import Terrain
from uav_guidance.airspace import Spacing

MEETINGS = ("same goal", "head-on", "crossing")
RADIOS = ("poor", "all die", "one dies", "all die after a command")


class Outcome(NamedTuple):
    seed: int
    kind: str
    separation: float  # the closest approach, over its limit
    ground_m: float  # the least height above it, away from home
    obstacle_m: float
    wide: bool  # an aircraft dodged so far off its line that the scores do not count it as flown
    faults: list[str]


def overrides(seed: int) -> tuple[str, dict[str, Any]]:
    rng, plane = np.random.default_rng(seed), seed % 5 == 4
    meeting, radio = MEETINGS[seed % 3], RADIOS[seed // 15 % 4]
    count, size, meet_s = int(rng.integers(2, 4 if plane else 5)), 6 if plane else 1, 150 if plane else 65
    first = rng.uniform(0, math.tau)
    turns = first + (np.arange(count) * math.pi + np.arange(count) // 2 * math.pi / 2)
    if meeting != "head-on":
        turns = first + np.cumsum(rng.uniform(0.7, math.tau / count, count))
    tasks = []
    for aircraft, turn in enumerate(turns, 1):
        start = (70 * size * np.array([math.cos(turn), math.sin(turn)])).round().tolist()
        points = [start, [0, 0] if meeting == "same goal" else [-start[0], -start[1]]]
        tasks.append({"kind": "line", "points": points, "aircraft": aircraft, "earliest_s": meet_s})
    dies_s = meet_s + rng.uniform(-25, 15)
    events = {
        "poor": [],
        "all die": [{"at_s": dies_s, "do": "radio_off"}],
        "one dies": [{"at_s": dies_s, "do": "radio_off", "aircraft": [1]}],
        "all die after a command": [
            {"at_s": dies_s, "do": str(rng.choice(["return", "land"]))},
            {"at_s": dies_s + rng.uniform(0.4, 6), "do": "radio_off"},
        ],
    }[radio]
    return f"{'fixed-wing' if plane else 'multirotor'}, {radio}", {
        "duration_s": 900,
        "objects.count": 0,
        "fleet": {"count": count, "airframe": "plane" if plane else "quad"},
        "wind": {
            "speed_mps": 8 if seed % 2 else rng.uniform(0, 8),
            "from_deg": rng.uniform(0, 360),
            "gust_mps": 1.2,
        },
        "radio": {"loss": rng.uniform(0, 0.3), "delay_s": 0.3, "range_m": 10_000},
        "terrain.relief_m": 20,
        "obstacles": {"pop_up": 2 * (rng.random() < 0.4)},
        "mission": {
            "size_m": [220 * size, 220 * size],
            "ceiling_m": 160 if plane else 75,
            "search_area": False,
            "tasks": tasks,
            "keep_outs": [
                {"points": [(rng.uniform((-60, -100), (60, -85)) * size).tolist()], "radius_m": 8 * size}
            ],
        },
        "events": events,
    }


def fly(seed: int) -> Outcome:
    kind, settings = overrides(seed)
    plan = load_plan("search", seed, as_overrides(settings))
    run = Lockstep(plan, nodes=FLYING_NODES)
    summary, mission, terrain = run.run(), plan.mission, Terrain(plan.world.terrain)
    flown_m = np.vstack([truth.aircraft_m for truth in run.simulation.history.truths])
    column_m = Spacing.of(plan.world.airframe, mission.separation_m).keep_out_m
    away_m = flown_m[
        np.linalg.norm(flown_m[:, None, :2] - mission.homes_m[:, :2], axis=2).min(axis=1) > column_m
    ]
    lands_away = any(event.do == "land" for event in plan.scenario.events)
    ground_m = math.inf if lands_away else (away_m - terrain.drape(away_m))[:, 2].min(initial=math.inf)
    separation = (summary.min_separation_m or math.inf) / summary.separation_limit_m
    finished = run.simulation.history.status.done.sum()
    undone = summary.tasks_total - finished - sum("given up" in text for text in summary.alerts)
    faults = {
        "separation": separation < 1,
        "fence": summary.fence_breaches > 0,
        "terrain": ground_m < mission.clearance_m - 3,
        "strike": summary.failure is not None,
        "deadlock": summary.landed < len(mission.aircraft) or (kind.endswith("poor") and undone > 0),
    }
    wide = kind.endswith("poor") and summary.tasks_done < finished
    obstacle_m = run.simulation.world.obstacles.least_clearance_m
    return Outcome(
        seed, kind, separation, ground_m, obstacle_m, wide, [name for name in faults if faults[name]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option, default in (("--runs", 1000), ("--first-seed", 0), ("--workers", 2)):
        parser.add_argument(option, type=int, default=default)
    args, outcomes = parser.parse_args(), []
    with ProcessPoolExecutor(args.workers) as pool:
        for outcome in pool.map(fly, range(args.first_seed, args.first_seed + args.runs)):
            outcomes.append(outcome)
            if outcome.faults:
                print(outcome, flush=True)
    print(
        "| Aircraft, radios | Runs | With a fault | Closest, of the limit | Lowest, m | Nearest obstacle, m |"
    )
    print("|---|---|---|---|---|---|")
    for kind in sorted({outcome.kind for outcome in outcomes}):
        runs = [outcome for outcome in outcomes if outcome.kind == kind]
        least = " | ".join(f"{value:.1f}" for value in np.min([run[2:5] for run in runs], axis=0))
        print(f"| {kind} | {len(runs)} | {sum(bool(run.faults) for run in runs)} | {least} |")
    print(f"\nIn {sum(outcome.wide for outcome in outcomes)} runs, a dodge left part of a line unflown.")


if __name__ == "__main__":
    main()
