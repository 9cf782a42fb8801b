"""Whole missions in the embedded simulator, from loading to the scores."""

import json
import math
from pathlib import Path
from shutil import rmtree
from typing import Any

from covey.runners.lockstep import Lockstep
from covey.scenario.loading import as_overrides, load_plan
from covey.speed.meters import Trial, Work, Works, again, command

# Two aircraft, with more ground than they can search in the time.
LONG = {"fleet.count": 2, "mission.size_m": [1500, 1200]}


def _flights(trial: Trial, scenario: str, settings: dict[str, Any]) -> Works:
    return again(
        lambda: Lockstep(load_plan(scenario, trial.seed, as_overrides(settings))).run(),
        lambda summary: summary.failure or f"{summary.sim_s / summary.cpu_s:.0f}x real time",
    )


def length(trial: Trial) -> Works:
    return _flights(trial, "search", LONG | {"duration_s": trial.size})


def length_command(trial: Trial, *options: str) -> Works:
    settings = (f"--set={each}" for each in as_overrides(LONG | {"duration_s": trial.size}))
    return command(trial, "sim", "search", f"--seed={trial.seed}", "--out=run", *options, *settings)


def as_nodes(trial: Trial) -> Works:
    return length_command(trial._replace(size=30), "--ros")


def area(trial: Trial) -> Works:
    side_m = 1000 * math.sqrt(trial.size)
    return _flights(trial, "search", LONG | {"duration_s": 40, "mission.size_m": [side_m, side_m]})


def objects(trial: Trial) -> Works:
    settings = {"duration_s": 60, "fleet.count": 2, "mission.size_m": [400, 300], "objects.count": trial.size}
    return _flights(trial, "search", settings)


def fleet(trial: Trial) -> Works:
    return _flights(trial, "swarm", {"duration_s": 30, "fleet.count": trial.size})


def shipped(trial: Trial, scenario: str) -> Works:
    return _flights(trial, scenario, {"duration_s": 40})


def experiment(trial: Trial) -> Works:
    variants = {name: {"search.pattern": name} for name in ("lawnmower", "adaptive")}
    seeds = [trial.seed + each for each in range(trial.size // 2)]
    design = {"scenario": "search", "set": {"fleet.count": 1, "duration_s": 15}, "variants": variants}
    Path("paired.yaml").write_text(json.dumps(design | {"seeds": seeds}))
    while True:
        rmtree("paired", ignore_errors=True)
        yield Work(["experiment", "paired.yaml", "--workers=1", "--out=paired"])
