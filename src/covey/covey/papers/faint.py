"""Track-before-detect, beside the default tracker on the same frames at its best threshold."""

import time

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.special import ndtr

from mot_tracker import Mode, Motion, Scan, Tracker, Tracks
from mot_tracker.arrays import Floats
from mot_tracker.metrics import score_run
from mot_tracker.particles import FrameModel, FrameTracker

SIDE_PX, FRAMES, OBJECTS, RUNS, CUTOFF_PX = 128, 60, 4, 4, 4.0
SNRS, THRESHOLDS = (1.0, 1.25, 1.5, 2.0, 3.0), (1.5, 2.0, 2.5, 3.0, 3.5)


def scene(rng: np.random.Generator, snr: float) -> tuple[Floats, Floats]:
    """Places (frames, objects, 2), and frames in which each is a spot that peaks at `snr` over unit noise."""
    start, end = rng.uniform(0.25 * SIDE_PX, 0.75 * SIDE_PX, (2, OBJECTS, 2))
    truth, pixels = np.linspace(start, end, FRAMES), np.arange(SIDE_PX)
    across, down = (np.exp(-0.5 * (pixels - truth[..., axis, None]) ** 2) for axis in (0, 1))
    return truth, rng.normal(snr * np.einsum("for,foc->frc", down, across), 1)


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    scores: dict[str, float] = {}
    curves, spent_s, (picture, paths, plot) = [], 0.0, figure.subplots(1, 3)
    for snr in SNRS:
        results = []
        for trial in range(RUNS):
            (truth, frames), tracker = scene(rng, snr), FrameTracker(FrameModel(snr=snr))
            began_s = time.process_time()
            tracks = [tracker.update(step, frame).reported() for step, frame in enumerate(frames)]
            spent_s = time.process_time() - began_s
            rivals = [_after_detection(frames, snr, threshold) for threshold in THRESHOLDS]
            results.append([_gospa(truth, each) for each in (tracks, *rivals)])
            if (snr, trial) == (1.5, 0):
                picture.imshow(frames[-1], cmap="gray")
                picture.plot(*truth[-1].T, "C1o", mfc="none", ms=14)
                paths.plot(truth[..., 0], truth[..., 1], "k", lw=1)
                paths.plot(*np.vstack([each.mean[:, :2] for each in tracks]).T, "C0.", ms=4)
        before, *after = np.mean(results, axis=0)
        curves.append((before, min(after)))
        scores |= {f"snr_{snr:g}_before_detection": before, f"snr_{snr:g}_best_threshold": min(after)}
    picture.set_title("One frame at a peak SNR of 1.5")
    paths.set(title="Truth and tracks", xlim=(0, SIDE_PX), ylim=(SIDE_PX, 0), aspect="equal")
    plot.plot(SNRS, curves, "o-", label=["track-before-detect", "best threshold, then pmb"])
    plot.set(xlabel="peak over one pixel's noise", ylabel="GOSPA, px", ylim=(0, None), box_aspect=1)
    plot.legend()
    return scores | {"ms_per_frame": 1e3 * spent_s / FRAMES}


def _gospa(truth: Floats, tracks: list[Tracks]) -> float:
    steps = (((range(OBJECTS), real), (x.id, x.mean[:, :2])) for real, x in zip(truth, tracks, strict=True))
    return score_run(steps, CUTOFF_PX).gospa


def _after_detection(frames: Floats, snr: float, threshold: float) -> list[Tracks]:
    """Peaks of the matched filter, with the detection probability and clutter that the threshold gives."""
    model, strength, results = FrameModel(), snr * np.sqrt(np.pi), []
    motion = Motion((Mode(model.motion_noise),), 1.0, 0.5 * model.max_speed, model.lifetime)
    tracker, noise = Tracker(motion, late_s=0), (2 / strength**2 + 1 / 12) * np.eye(2)
    for step, frame in enumerate(frames):
        response = gaussian_filter(frame, 1.0, mode="constant") * np.sqrt(4 * np.pi)
        points = np.argwhere((response > threshold) & (response == maximum_filter(response, 3)))[:, ::-1]
        clutter, births = max(len(points) - OBJECTS, 0.5) / frame.size, 3e-6 if step else 3e-5
        detected = min(float(ndtr(strength + 0.3 - threshold)), 0.99)  # a peak tops the value at the object
        results.append(tracker.update(Scan(step, points, noise, detected, clutter, births)).reported())
    return results
