"""CPHD's spooky effect: when one object is missed, its weight moves to another that is far away."""

import numpy as np
from matplotlib.figure import Figure

from mot_tracker import Mode, Motion, Scan, Tracker

SCANS, MISSED_AT = 20, 12
PLACES_M = np.array([[0.0, 0.0], [10_000.0, 0.0]])
MOTION = Motion((Mode(0.01),), sojourn_s=1.0, birth_speed_sigma_mps=1.0, lifetime_s=1000.0)


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    scans = [rng.normal(PLACES_M, 1)[int(step == MISSED_AT) :] for step in range(SCANS)]
    scores: dict[str, float] = {}
    panels = figure.subplots(1, 3, sharey=True)
    for method, axes in zip(("cphd", "phd", "pmb"), panels, strict=True):
        tracker, counts = Tracker(MOTION, method), np.empty((SCANS, 2))
        for step, points in enumerate(scans):
            tracks = tracker.update(Scan(step, points, np.eye(2), 0.9, 1e-6, 1e-9 if step else 1e-5))
            counts[step] = np.bincount(tracks.mean[:, 0] > 5000, tracks.expected_count, 2)
        axes.plot(counts, ".-", label=[f"missed at scan {MISSED_AT}", "10 km away, always seen"])
        axes.set(title=method, xlabel="scan", xticks=range(0, SCANS, 4))
        scores |= {f"{method}_missed": counts[MISSED_AT, 0], f"{method}_far_away": counts[MISSED_AT, 1]}
    panels[0].set(ylabel="expected objects", ylim=(0, 1.6))
    panels[-1].legend()
    return scores
