"""The fault campaign: seeded whole-stack missions with random faults, judged by the simulator's truth.

    python benchmarks/faults.py RESULTS.jsonl [--runs N] [--first-seed N] [--workers N]
    python benchmarks/faults.py --seed N [--out DIR]

The first adds a line to RESULTS for each seed that it lacks, and prints a Markdown table of them all. The
second flies one seed again and tells its story; with --out it also writes a run's report and log.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

from covey.faults.missions import draw
from covey.faults.trial import Outcome, Trial
from uav_core.errors import InputError


def fly(seed: int) -> Outcome:
    try:
        return Trial(seed).fly()
    except InputError as error:
        return Outcome(seed, draw(seed).kind, [], {"refused": str(error)}, 0.0)


def replay(seed: int, out: Path | None) -> Outcome:
    if out:
        out.mkdir(parents=True, exist_ok=True)
    trial = Trial(seed, out=out)
    for key, value in trial.drawn.settings.items():
        print(f"{key}:", *(f"\n  {each}" for each in value) if isinstance(value, list) else [value])
    for at_s, machine, ahead_s in trial.drawn.clocks:
        print(f"From {at_s:g} s, machine {machine}'s clock is {ahead_s:+.1f} s out.")
    outcome = trial.fly()
    print(*(trial.summary.alerts if trial.summary else ()), sep="\n")
    for reason in outcome.past_limits:
        print(f"Past the limits: {reason}.")
    print(*[f"FAILED {kind}: {text}" for kind, text in outcome.failures.items()] or ["Passed."], sep="\n")
    return outcome


def campaign(results: Path, seeds: range, workers: int) -> list[Outcome]:
    with results.open("a+") as file, ProcessPoolExecutor(workers) as pool:
        file.seek(0)
        outcomes = [Outcome(**json.loads(line)) for line in file]
        mapped = pool.map if workers > 1 else map
        for outcome in mapped(fly, sorted(set(seeds) - {each.seed for each in outcomes})):
            outcomes.append(outcome)
            print(json.dumps(asdict(outcome)), file=file, flush=True)
    return outcomes


def show(outcomes: list[Outcome]) -> None:
    print("| Fleet | Missions | Faults | Tasks | Handed back | Confirmed | Failed | Closest | CPU s |")
    print("|---|---|---|---|---|---|---|---|---|")
    groups = defaultdict[str, list[Outcome]](list)
    for each in outcomes:
        groups["past the limits" if each.past_limits else each.kind].append(each)
    for kind, runs in sorted(groups.items(), key=lambda group: (group[0].startswith("past"), group[0])):
        rows = [(1, len(e.faults), e.tasks, e.handed_back, e.confirmed, bool(e.failures)) for e in runs]
        sums = " | ".join(str(sum(column)) for column in zip(*rows, strict=True))
        closest = min((each.closest for each in runs if each.closest), default=0.0)
        print(f"| {kind} | {sums} | {closest:.2f} | {sum(each.cpu_s for each in runs) / len(runs):.1f} |")
    print("\nInjected:", dict(Counter(fault for each in outcomes for fault in each.faults).most_common()))
    for each in outcomes:
        if each.failures:
            print(
                f"Seed {each.seed}: {', '.join(each.failures)};",
                ", ".join(each.past_limits) or "within limits",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("results", nargs="?", type=Path)
    choice.add_argument("--seed", type=int)
    parser.add_argument("--out", type=Path)
    for option, default in (("--runs", 2000), ("--first-seed", 0), ("--workers", 1)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    if args.results:
        seeds = range(args.first_seed, args.first_seed + args.runs)
        show(outcomes := campaign(args.results, seeds, args.workers))
    else:
        outcomes = [replay(args.seed, args.out)]
    sys.exit(any(each.failures for each in outcomes))


if __name__ == "__main__":
    main()
