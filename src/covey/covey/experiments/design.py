"""An experiment's file, and the runs that it asks for."""

import hashlib
import itertools
import json
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from covey.scenario.loading import Plan, load_plan, plugins_of
from uav_core.config import Settings, load_config
from uav_core.errors import InputError

MAX_RUNS, MAX_SETTINGS = 100_000, 1000
PACKAGES = (
    "covey", "covey_sim", "formation_control", "mission_control", "mot_tracker", "sensor_mgmt", "uav_core",
    "uav_geo", "uav_guidance", "uav_links", "uav_perception",
)  # fmt: skip
LIBRARIES = ("numpy", "scipy", "numba", "shapely")
Score = Literal[
    "mean_time_to_find_s", "found", "false_finds", "gospa", "tasks_done", "sim_s", "fence_breaches",
    "min_separation_m", "radio_bytes_per_s", "formation_rms_m", "consensus_rms_m", "landed", "claimed_pod",
    "unsearched_m2", "cpu_s",
]  # fmt: skip
MORE_IS_BETTER = ("found", "tasks_done", "min_separation_m", "landed", "claimed_pod")
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Experiment(Settings):
    scenario: str = Field(description="A YAML file, or a shipped name.")
    set: dict[str, Any] = Field({}, description="Keys to change in every run, as `--set` takes them.")
    variants: dict[str, dict[str, Any] | None] = Field(
        {"default": {}}, min_length=1, description="By name, the keys of each. The first is the baseline."
    )
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="Keys with lists of values. Every combination is run."
    )
    seeds: list[Seed] = Field(
        list(range(20)), min_length=1, max_length=MAX_RUNS, description="How many, from 0; or a list."
    )
    scores: list[Score] = Field(
        ["mean_time_to_find_s", "found", "false_finds", "gospa"],
        min_length=1,
        description="Those to compare. The first chooses the worst seeds.",
    )
    folder: str = Field(".", description="From which its file names count; by default, its own.")
    made_with: dict[str, str] = Field({}, description="In a manifest: versions and checksums.")

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, seeds: Any) -> Any:
        if isinstance(seeds, str) and seeds.isdecimal():
            seeds = int(seeds)
        if isinstance(seeds, int) and not 1 <= seeds <= MAX_RUNS:
            raise ValueError(f"use a count from 1 to {MAX_RUNS:,}, or a list")
        return list(range(seeds)) if isinstance(seeds, int) else seeds


class Setting(NamedTuple):
    """One variant at one point of the sweep."""

    variant: str
    swept: tuple[str, ...]  # each value, as it would be typed
    overrides: tuple[str, ...]
    checksum: str  # of all that decides its results but the seed


class Run(NamedTuple):
    setting: Setting
    seed: int

    @property
    def key(self) -> str:
        return f"{self.setting.checksum}-{self.seed}"


@dataclass(frozen=True)
class Design:
    name: str
    experiment: Experiment
    folder: Path
    settings: list[Setting]
    made_with: dict[str, str]
    input_files: list[Path]

    @property
    def runs(self) -> list[Run]:
        """A seed at a time, so that an unfinished experiment has whole pairs."""
        return [Run(each, seed) for seed in dict.fromkeys(self.experiment.seeds) for each in self.settings]

    def command(self, run: Run) -> str:
        """That flies it again, with its log and report."""
        words = ["covey", "sim", self.experiment.scenario, "--seed", str(run.seed)]
        words += [word for override in run.setting.overrides for word in ("--set", override)]
        here = self.folder == Path.cwd()
        return ("" if here else f"cd {shlex.quote(str(self.folder))} && ") + shlex.join(words)


def read_design(path: Path) -> Design:
    """Raises InputError unless each of its settings can be flown."""
    experiment, places = load_config(path, Experiment)
    folder = (
        places.path("folder", experiment.folder).resolve()
        if "folder" in experiment.model_fields_set
        else path.parent.resolve()
    )
    if not folder.is_dir():
        raise InputError(f"{places.of('folder')}: there is no folder {folder}. Name the one with its files.")
    count = len(experiment.variants) * math.prod(map(len, experiment.sweep.values()))
    if count > MAX_SETTINGS or count * len(experiment.seeds) > MAX_RUNS:
        raise InputError(
            f"{path}: {count:,} settings by {len(experiment.seeds):,} seeds. The limits are {MAX_SETTINGS:,} "
            f"settings and {MAX_RUNS:,} runs: split it."
        )
    made_with = {"source": source_checksum(PACKAGES)} | {name: version(name) for name in LIBRARIES}
    settings, files = [], {path.resolve(): None}
    points = itertools.product(*(dict.fromkeys(map(_typed, values)) for values in experiment.sweep.values()))
    for swept, (variant, keys) in itertools.product(points, experiment.variants.items()):
        own, key = dict(_flattened(keys or {})), f"variants.{variant}"
        if shared := own.keys() & experiment.sweep.keys():
            raise InputError(f"{places.of(key)}: {min(shared)} is swept as well. Remove one or the other.")
        pairs = *_flattened(experiment.set), *zip(experiment.sweep, swept, strict=True), *own.items()
        overrides = tuple(f"{name}={value}" for name, value in pairs)
        with places.blamed(key), chdir(folder):
            plan = load_plan(experiment.scenario, experiment.seeds[0], overrides)
            settings.append(Setting(variant, swept, overrides, _checksum(plan, made_with)))
            files |= dict.fromkeys(each.resolve() for each in plan.input_files)
    inputs = hashlib.sha256("".join(each.checksum for each in settings).encode()).hexdigest()[:16]
    return Design(path.stem, experiment, folder, settings, made_with | {"settings": inputs}, list(files))


def _typed(value: Any) -> str:
    is_word = isinstance(value, str) and value.isidentifier() and value.islower()
    return (
        value
        if is_word and value not in ("null", "true", "false")
        else json.dumps(value, ensure_ascii=False, default=str)
    )


def _flattened(keys: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested keys change only what they name, as dotted ones do. A dotted key's value is taken whole."""
    for name, value in keys.items():
        if isinstance(value, dict) and value and "." not in str(name) and "like" not in value:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", _typed(value)


def _checksum(plan: Plan, made_with: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps([plan.scenario.model_dump(mode="json"), made_with]).encode())
    digest.update(
        source_checksum(tuple(re.split("[.:]", name)[0] for _, _, name in plugins_of(plan.scenario))).encode()
    )
    models = filter(Path.is_file, map(Path, plan.world.vision.detector.files.values()))
    for path in (*plan.input_files[1:], *models):  # the first is the scenario, whose comments decide nothing
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def source_checksum(packages: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for spec in filter(None, map(find_spec, packages)):
        folders = spec.submodule_search_locations
        files = (
            [file for each in folders for file in Path(each).rglob("*.py")]
            if folders
            else [Path(str(spec.origin))]
        )
        for file in sorted(files):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
