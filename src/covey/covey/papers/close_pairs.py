"""Two objects that run side by side: JPDA draws their tracks together, and MHT pushes them apart."""

import numpy as np
from matplotlib.figure import Figure

from mot_tracker import Mode, Motion, Scan, Tracker
from mot_tracker.arrays import Floats

RUNS, SCANS, ABREAST = 100, 100, slice(45, 75)
MOTION = Motion((Mode(0.005),), sojourn_s=1.0, birth_speed_sigma_mps=1.0)


def coalescence(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    return _compare(rng, figure, "jpda", 2.0)


def repulsion(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    return _compare(rng, figure, "mht", 0.5)


def _compare(rng: np.random.Generator, figure: Figure, method: str, gap: float) -> dict[str, float]:
    """Lengths are in sigmas of the sensor."""
    times = np.arange(SCANS)
    half = gap / 2 + 0.15 * (np.logaddexp(0, 0.3 * (25 - times)) + np.logaddexp(0, 0.3 * (times - 90))) / 0.3
    truth = np.stack([np.column_stack([times, side * half]) for side in (-1, 1)], axis=1)
    runs = [[_detect(rng, pair) for pair in truth] for _ in range(RUNS)]
    left, right = figure.subplots(1, 2)
    left.plot(times, truth[..., 1], "k--", lw=1)
    right.plot(times, 2 * half, "k--", lw=1, label="truth")
    scores = {"true_gap": 2 * half[ABREAST].mean()}
    for name, colour in ((method, "C1"), ("pmb", "C0")):
        sides = np.array([_track(name, scans) for scans in runs])
        gaps = np.ma.masked_invalid(sides[..., 1] - sides[..., 0])
        left.plot(times, sides[0], colour)
        right.plot(times, gaps.mean(axis=0), colour, label=name)
        scores[f"{name}_gap"] = gaps[:, ABREAST].mean()
    left.set(title="One run", xlabel="scan", ylabel="across, sigmas")
    right.set(title=f"Mean gap between the tracks, over {RUNS} runs", xlabel="scan", ylim=(0, 5))
    right.legend()
    return scores


def _detect(rng: np.random.Generator, pair: Floats) -> Floats:
    false = rng.uniform((-10, -25), (110, 25), (rng.poisson(2), 2))
    return np.vstack([rng.normal(pair, 1)[rng.random(2) < 0.9], false])


def _track(method: str, scans: list[Floats]) -> Floats:
    """The places across of the two likeliest tracks, in rising order."""
    tracker, sides = Tracker(MOTION, method, late_s=0), np.full((len(scans), 2), np.nan)
    for step, points in enumerate(scans):
        tracks = tracker.update(
            Scan(step, points, np.eye(2), 0.9, 2 / 6000, 1e-6 if step > 2 else 3e-4)
        ).reported()
        if len(tracks) >= 2:
            sides[step] = np.sort(tracks.mean[np.argsort(-tracks.existence)[:2], 1])
    return sides
