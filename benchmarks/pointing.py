"""Paired missions: adaptive search and pointing against tuned baselines, on the same seeds.

    python benchmarks/pointing.py search --seeds 30
    python benchmarks/pointing.py harbour --seeds 30
    python benchmarks/pointing.py traffic --seeds 10

A run of `search` ends once every person is found, since its mean time to find is then settled. Intervals are
95% bootstrap intervals over seeds.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from covey.results.scores import Scores
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import load_plan

# The baselines fly lap after lap, so that a person whom they miss once is not lost for good.
FIXED = [
    "search.pattern=lawnmower",
    "pointing.policy=fixed",
    "search.repeat=true",
    "search.lane_spacing_m=100",
]
SWEEP = [
    "search.pattern=likeliest",
    "pointing.policy=sweep",
    "search.repeat=true",
    "search.lane_spacing_m=235",
]
FLAT = ["search.prior={}"]
# The people are where they were. A Gaussian with these quantiles has a standard deviation of 160 m.
DISPLACED = [
    "objects.prior={last_known: [150, 80], distances_m: [120, 190, 270, 400]}",
    "search.prior.last_known=[-200, 80]",
]
LANES = ["search.pattern=lawnmower", "search.repeat=true", "search.lane_spacing_m=235"]
ARMS = {
    "search": {
        "default": [],
        "lawnmower, fixed": FIXED,
        "likeliest, sweep": SWEEP,
        "flat prior": FLAT,
        "flat prior, lawnmower": FLAT + LANES,
        "displaced prior": DISPLACED,
        "displaced prior, lawnmower": DISPLACED + LANES,
    },
    "harbour": {
        "default": [],
        "fixed": ["pointing.policy=fixed"],
        "sweep": ["pointing.policy=sweep"],
        "sweep on lanes": ["pointing.policy=sweep", "search.pattern=lawnmower", "search.lane_spacing_m=1340"],
    },
    "traffic": {"default": []},
}
CHECK_TIMES_S = (60, 75, 90, 120, 180, 300)


def fly(scenario: str, seed: int, overrides: list[str], whole: bool) -> dict[str, float]:
    run = Lockstep(load_plan(scenario, seed, overrides))
    simulation, history = run.simulation, run.simulation.history
    while simulation.running:
        run.step()
        if scenario == "search" and not whole and simulation.now_ns % 10**10 == 0 and history.finds:
            people = len(history.truths[-1].objects)
            if len(history.finds.id) >= people and len(Scores(history).found_objects) == people:
                break
    summary, scores = simulation.finish(), Scores(history)
    row = {"score": summary.gospa if scenario == "harbour" else summary.mean_time_to_find_s or 0.0}
    row |= {"found": summary.found, "false finds": summary.false_finds}
    row["breaches"] = summary.fence_breaches + (
        (summary.min_separation_m or np.inf) < summary.separation_limit_m
    )
    if scenario == "search" and whole and history.finds:
        found_s = history.finds.found_ns[list(scores.found_objects)] * 1e-9
        for time_s in CHECK_TIMES_S:
            then = min(history.maps, key=lambda each: abs(each.stamp_ns * 1e-9 - time_s))
            row[f"claimed at {time_s} s, %"] = 100 * then.detected_share
            row[f"found at {time_s} s, %"] = 100 * (found_s <= then.stamp_ns * 1e-9).sum() / summary.objects
        row |= {
            "claimed at the end, %": 100 * summary.claimed_pod,
            "mission, s": summary.sim_s,
            "gospa": summary.gospa,
        }
        row |= {
            "tasks not done": summary.tasks_total - summary.tasks_done,
            "times real time": summary.sim_s / summary.cpu_s,
        }
    if scenario == "traffic" and history.flows:
        row = traffic_errors(run)
    print(
        seed,
        overrides,
        {key: round(float(value), 1) for key, value in row.items()},
        file=sys.stderr,
        flush=True,
    )
    return row


def traffic_errors(run: Lockstep) -> dict[str, float]:
    """Against the same quantities for all vehicles, over the whole road, from when the survey began."""
    history, travelled_m, took_s = run.simulation.history, 0.0, 0.0
    assert history.flows
    start_s, end_s = 120.0, history.plan.scenario.duration_s
    for path in history.plan.world.paths:
        during = (path.time_s[1:] > start_s) & (path.time_s[1:] < end_s)
        travelled_m += np.hypot(*np.diff(path.points_m, axis=0).T)[during].sum()
        took_s += np.diff(path.time_s)[during].sum()
    road_m = np.hypot(*np.diff(history.mission.order_points_m, axis=0).T).sum()  # once each way
    flows = history.flows
    return {
        "speed error, %": 100 * (np.nanmean(flows.speed_mps) * took_s / travelled_m - 1),
        "flow error, %": 100 * (np.nanmean(flows.flow_per_s) * road_m * (end_s - start_s) / travelled_m - 1),
        "seconds observed": flows.observed_s.mean(),
    }


def interval(values: np.ndarray, over: np.ndarray | None = None) -> str:
    """Of the mean, or of its ratio to another's mean on the same seeds."""
    picks = np.random.default_rng(0).integers(len(values), size=(10_000, len(values)))
    means = values[picks].mean(axis=1) / (1.0 if over is None else over[picks].mean(axis=1))
    middle, digits = values.mean() / (1.0 if over is None else over.mean()), 1 if over is None else 2
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(middle, *np.quantile(means, [0.025, 0.975]), d=digits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario", choices=ARMS)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--only", action="append", metavar="ARM", help="fly only these")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="in every arm")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    arms = {name: each for name, each in ARMS[args.scenario].items() if not args.only or name in args.only}
    seeds, scores = range(args.first_seed, args.first_seed + args.seeds), {}
    with ProcessPoolExecutor(args.workers) as pool:
        jobs = {
            name: [
                pool.submit(fly, args.scenario, seed, each + args.set, not each + args.set) for seed in seeds
            ]
            for name, each in arms.items()
        }
        for name, each in jobs.items():
            rows = [job.result() for job in each]
            columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            print(
                f"\n{name}",
                *(f"  {key}: {interval(values)}" for key, values in columns.items()),
                sep="\n",
                flush=True,
            )
            scores[name] = columns.get("score")
            ours = name.split(",")[0] if name.split(",")[0] in scores.keys() - {name} else "default"
            if ours in scores and ours != name and "prior" not in name.split(",")[-1]:
                print(f"  {ours} over this: {interval(scores[ours], scores[name])}", flush=True)


if __name__ == "__main__":
    main()
