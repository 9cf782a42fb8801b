"""Caveney's lane change: 20 runs of one car, tracked by the IMM-PDAF and by each of its models alone."""

import numpy as np
from matplotlib.figure import Figure

from mot_tracker import Mode, Motion, Scan, Tracker

RUNS, SIGMA_M, LANE_M = 20, 0.25, 3.5
TIMES_S, CHANGE_S = np.arange(0, 20, 0.1), (8.0, 12.0)
CRUISING, CHANGING = Mode.constant_velocity(0.001), Mode.constant_acceleration(2.0)
MODELS = {"imm": (CRUISING, CHANGING), "constant_velocity": (CRUISING,), "constant_acceleration": (CHANGING,)}


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    share = np.interp(TIMES_S, CHANGE_S, (0, 1))
    truth = np.column_stack([30 + 2 * TIMES_S, LANE_M * (share - np.sin(2 * np.pi * share) / (2 * np.pi))])
    seen = rng.normal(truth, SIGMA_M, (RUNS, *truth.shape))
    errors, changing = np.empty((len(MODELS), *seen.shape[:2])), np.empty(seen.shape[:2])
    for model, modes in enumerate(MODELS.values()):
        for trial, detections in enumerate(seen):
            tracker = Tracker(Motion(modes, 8.0, 3.0, acceleration_sigma_mps2=0.7), "pdaf", late_s=0)
            for step, (time_s, point) in enumerate(zip(TIMES_S, detections, strict=True)):
                tracks = tracker.update(Scan(time_s, [point], SIGMA_M**2 * np.eye(2), 0.99, 1e-6, 1e-7))
                best = tracks.existence.argmax()
                errors[model, trial, step] = np.linalg.norm(tracks.mean[best, :2] - truth[step])
                if model == 0:
                    changing[trial, step] = tracks.mode_probability[best, 1]
    rms_m, (left, right) = np.sqrt((errors**2).mean(axis=1)), figure.subplots(1, 2)
    left.plot(TIMES_S, rms_m.T, label=[name.replace("_", " ") for name in MODELS])
    left.set(title=f"Position error over {RUNS} runs", ylabel="RMS, m", ylim=(0, None))
    right.plot(TIMES_S, changing.mean(axis=0))
    right.set(title="The IMM's probability of a manoeuvre", ylim=(0, 1))
    for axes in (left, right):
        axes.axvspan(*CHANGE_S, color="0.92", label="lane change")
        axes.set_xlabel("time, s")
    left.legend()
    during, settled = (share > 0) & (share < 1), TIMES_S > 2
    scores = {f"{name}_rms_m": np.sqrt((rms_m[i, settled] ** 2).mean()) for i, name in enumerate(MODELS)}
    return scores | {
        "manoeuvre_probability_cruising": changing[:, settled & (share == 0)].mean(),
        "manoeuvre_probability_changing": changing[:, during].mean(),
    }
