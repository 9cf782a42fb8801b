"""The scene of the trackers and scores: one object in 2,500 m², and a false alarm for every four."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from covey.speed.meters import Trial
from mot_tracker.metrics import score_run
from mot_tracker.model import Model
from uav_core.columns import Array

SCANS, SIGMA_M, DETECTED, MOTION_NOISE, MAX_SPEED_MPS, CUTOFF_M = 20, 2.0, 0.9, 0.1, 10.0, 10.0
Frame = tuple[Any, Array]  # ids and positions


class Crowd(NamedTuple):
    model: Model
    truth: list[Frame]  # each second
    scans: list[Array]

    def judge(self, tracks: Sequence[Frame]) -> str:
        return f"GOSPA {score_run(zip(self.truth, tracks, strict=True), CUTOFF_M).gospa:,.1f}"


def crowd(trial: Trial) -> Crowd:
    """An object that leaves the square is replaced, so that every scan is as full."""
    rng, count, side_m = trial.rng(), trial.size, 50 * trial.size**0.5
    ids, (places_m, speeds_mps) = np.zeros(count, int), np.full((2, count, 2), -1.0)
    truth, scans = [], []
    for scan in range(SCANS):
        new = np.flatnonzero(((places_m < 0) | (places_m > side_m)).any(axis=1))
        ids[new], places_m[new] = scan * count + new, rng.uniform(0, side_m, (len(new), 2))
        speeds_mps[new] = rng.uniform(-0.6, 0.6, (len(new), 2)) * MAX_SPEED_MPS
        truth.append((ids.copy(), places_m.copy()))
        seen_m = rng.normal(places_m[rng.random(count) < DETECTED], SIGMA_M)
        scans.append(
            rng.permutation(np.vstack([seen_m, rng.uniform(0, side_m, (rng.poisson(count / 4), 2))]))
        )
        speeds_mps += rng.normal(0, MOTION_NOISE**0.5, (count, 2))
        places_m += speeds_mps
    model = {
        "region": {"x": (0, side_m), "y": (0, side_m)},
        "sensors": {
            "a": {"sigma": SIGMA_M, "detection_probability": DETECTED, "clutter_per_scan": count / 4}
        },
        "motion_noise": MOTION_NOISE,
        "max_speed": MAX_SPEED_MPS,
        "survival_probability": 0.999,
        "births_per_scan": 0.6 * MAX_SPEED_MPS * count / side_m,
        "initial_count": count,
    }
    return Crowd(Model.model_validate(model), truth, scans)


def guesses(trial: Trial) -> list[tuple[Frame, Frame]]:
    """The truth, each time with tracks that are a little off and lack one object in ten."""
    rng, pairs = trial.rng(), []
    for ids, places_m in crowd(trial).truth:
        held = rng.random(len(ids)) < DETECTED
        pairs.append(((ids, places_m), (ids[held], rng.normal(places_m[held], SIGMA_M))))
    return pairs


def write_csv(name: str, heading: str, frames: Sequence[Frame]) -> str:
    """Each row is a time, an id or a sensor, and a position."""
    rows = (
        f"{time},{label},{x:.3f},{y:.3f}\n"
        for time, (labels, places_m) in enumerate(frames)
        for label, (x, y) in zip(labels, places_m.tolist(), strict=True)
    )
    Path(name).write_text(f"time,{heading},x,y\n{''.join(rows)}")
    return name
