"""Trackers and scores."""

from pathlib import Path

import numpy as np

from covey.speed.crowd import CUTOFF_M, SCANS, Frame, crowd, guesses, write_csv
from covey.speed.meters import Trial, Works, again, command
from mot_tracker import metrics
from mot_tracker.boxes.model import BoxModel
from mot_tracker.boxes.rows import Boxes
from mot_tracker.boxes.tracker import BoxTracker
from mot_tracker.particles import FrameModel, FrameTracker
from mot_tracker.region_tracker import RegionTracker
from mot_tracker.sensors import RecordedScan
from uav_core.columns import Array

BOX_PX = np.array([20.0, 40.0])


def track(trial: Trial, method: str) -> Works:
    scene = crowd(trial)

    def run() -> list[Frame]:
        tracker = RegionTracker(scene.model, 1.0, method, late_s=0)
        scans = (RecordedScan(float(time), "a", points) for time, points in enumerate(scene.scans))
        return [(tracks.id, tracks.mean[:, :2]) for tracks in (tracker.update(s).reported() for s in scans)]

    return again(run, scene.judge)


def _detections(scans: list[Array]) -> str:
    return write_csv("seen.csv", "sensor", [("a" * len(points), points) for points in scans])


def track_file(trial: Trial) -> Works:
    scene = crowd(trial)
    Path("model.yaml").write_text(scene.model.model_dump_json(exclude_defaults=True))
    return command(trial, "track", _detections(scene.scans), "--model=model.yaml", "--out=tracks.csv")


def scatter(trial: Trial) -> Works:
    """Nothing but false alarms, and no model to say so."""
    scans = list(trial.rng().uniform(0, 50 * trial.size**0.5, (SCANS // 2, trial.size, 2)))
    return command(trial, "track", _detections(scans), "--out=tracks.csv")


def _box_corners(trial: Trial) -> list[Array]:
    rng = trial.rng()
    return [rng.normal(3 * places_m, 1.0) for _, places_m in crowd(trial).truth]


def boxes(trial: Trial) -> Works:
    frames = [Boxes.detected(np.hstack([each, each + BOX_PX]), 0.99) for each in _box_corners(trial)]

    def run() -> list[Boxes]:
        tracker = BoxTracker(BoxModel())
        return [tracker.update(number, frame) for number, frame in enumerate(frames)]

    return again(run, lambda tracks: f"{len(tracks[-1].id):,} tracks")


def boxes_file(trial: Trial) -> Works:
    frames = enumerate(_box_corners(trial), 1)
    rows = [(number, -1, *corner, *BOX_PX, 0.99, -1, -1, -1) for number, each in frames for corner in each]
    np.savetxt("boxes.txt", rows, "%g", ",")
    return command(trial, "track", "boxes.txt", "--format=mot", "--out=tracks.txt")


def faint_spots(trial: Trial) -> Works:
    side = round((1000 * trial.size) ** 0.5)
    frames = trial.rng().normal(size=(SCANS, side, side))
    for number, frame in enumerate(frames):
        frame[side // 2 : side // 2 + 2, 20 + number : 22 + number] += 3

    def run() -> list[int]:
        tracker = FrameTracker(FrameModel())
        return [len(tracker.update(number, frame).reported()) for number, frame in enumerate(frames)]

    return again(run, lambda counts: f"{counts[-1]} of 1 found")


def score(trial: Trial) -> Works:
    pairs = guesses(trial)
    return again(lambda: metrics.score_run(pairs, CUTOFF_M), lambda score: f"GOSPA {score.gospa:,.1f}")


def score_files(trial: Trial) -> Works:
    truth, tracks = zip(*guesses(trial), strict=True)
    return command(trial, "score", write_csv("truth.csv", "id", truth), write_csv("tracks.csv", "id", tracks))


def identities(trial: Trial) -> Works:
    pairs = guesses(trial)
    return again(
        lambda: metrics.score_identities(metrics.compare_points(*pair, CUTOFF_M) for pair in pairs),
        lambda score: f"HOTA {score.hota:.1f}",
    )
