"""Mahler's racetrack: one object on a circle among 40 false alarms a scan, which reverses halfway."""

import numpy as np
from matplotlib.figure import Figure

from mot_tracker.arrays import Floats, Mask
from mot_tracker.particles import ParticleFilter

SCANS, RUNS, PARTICLES = 200, 10, 10_000
DETECTION_PROBABILITY, FALSE_ALARMS = 0.93, 40
SPEED, DITHER = 0.008, 3e-4  # laps per scan, and per root scan
# The witch's hat: a sharp triangle on a wide one.
HALF_WIDTHS, SHARES = np.array([0.003, 0.03]), np.array([0.85, 0.15])
_GRID = np.arange(4000) / 4000


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    held: dict[float, list[Mask]] = {0.01: [], 0.0: []}
    for _ in range(RUNS):
        truth = (
            rng.random() + np.cumsum(np.repeat([SPEED, -SPEED], SCANS // 2) + rng.normal(0, DITHER, SCANS))
        ) % 1
        scans = [_scan(rng, place) for place in truth]
        results = {reversal: _filter(rng, scans, reversal) for reversal in held}
        for reversal, (estimate, _) in results.items():
            held[reversal].append(np.abs(_around(estimate - truth)) < 0.01)
    left, right = figure.subplots(1, 2, sharey=True)
    left.plot(np.repeat(range(SCANS), list(map(len, scans))), np.concatenate(scans), "k.", ms=2)
    left.set(title="Input: detections", xlabel="scan", ylabel="position, laps", ylim=(0, 1))
    right.imshow(
        results[0.01][1].T ** 0.3,
        cmap="Blues",
        origin="lower",
        extent=(-0.5, SCANS - 0.5, 0, 1),
        aspect="auto",
    )
    right.plot(truth, ".", color="C3", ms=1.5, label="truth")
    right.set(title="Output: the branching particle filter's posterior", xlabel="scan")
    right.legend(markerscale=5)
    half = SCANS // 2
    return {
        "held_before_reversal": float(np.mean(np.array(held[0.01])[:, 30:half])),
        "held_after_reversal": float(np.mean(np.array(held[0.01])[:, half:])),
        "held_after_with_no_reversal_in_the_model": float(np.mean(np.array(held[0.0])[:, half:])),
    }


def _around(laps: Floats) -> Floats:
    return (laps + 0.5) % 1 - 0.5


def _scan(rng: np.random.Generator, place: float) -> Floats:
    seen = place + rng.choice(HALF_WIDTHS, p=SHARES) * rng.triangular(-1, 0, 1)
    count = int(rng.random() < DETECTION_PROBABILITY)
    return np.append(rng.random(rng.poisson(FALSE_ALARMS)), [seen % 1] * count)


def _filter(rng: np.random.Generator, scans: list[Floats], reversal: float) -> tuple[Floats, Floats]:
    """The likeliest place, and a histogram, at each scan."""

    def anywhere(count: int) -> Floats:
        return rng.uniform((0, -2 * SPEED), (1, 2 * SPEED), (count, 2))

    particles, histograms = ParticleFilter(anywhere(PARTICLES), rng), []
    for scan in scans:
        states, draw = particles.states, rng.random(len(particles.states))
        states[draw < reversal, 1] *= -1
        states[draw > 0.998] = anywhere(int((draw > 0.998).sum()))  # so that a wrong start is not for good
        states[:, 1] += rng.normal(0, 0.1 * DITHER, len(draw))
        states[:, 0] = (states[:, 0] + states[:, 1] + rng.normal(0, DITHER, len(draw))) % 1
        distance = np.abs(_around(_GRID[:, None] - scan))
        hats = sum(
            s / w * np.maximum(1 - distance / w, 0).sum(axis=1)
            for s, w in zip(SHARES, HALF_WIDTHS, strict=True)
        )
        ratio = 1 - DETECTION_PROBABILITY + DETECTION_PROBABILITY * hats / FALSE_ALARMS
        particles.update(np.log(ratio)[np.rint(states[:, 0] * len(_GRID)).astype(int) % len(_GRID)])
        histograms.append(np.histogram(particles.states[:, 0], 250, (0, 1), weights=particles.weight)[0])
    return (np.argmax(histograms, axis=1) + 0.5) / 250, np.array(histograms)
