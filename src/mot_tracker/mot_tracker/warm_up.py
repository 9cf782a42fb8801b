"""Compiles every kernel, or loads it from the cache, so that the first real scan is not late."""

import numpy as np

from mot_tracker.motion import Mode, Motion
from mot_tracker.scan import Scan
from mot_tracker.tracker import MAX_DETECTIONS_PER_SPOT, Tracker


def warm_up(method: str = "pmb", with_affinity: bool = False) -> None:
    affinity = (lambda ids, rows: np.ones(len(ids))) if with_affinity else None
    motion = Motion((Mode(1.0),), sojourn_s=1.0, birth_speed_sigma_mps=1.0)
    tracker = Tracker(motion, method, max_tracks=MAX_DETECTIONS_PER_SPOT)  # the scans pass both limits
    points = np.outer(np.arange(MAX_DETECTIONS_PER_SPOT + 1), [100.0, 0.0])
    for time_s in (0.0, 1.0):
        looked = time_s, points, np.eye(2), lambda mean, _: np.ones(len(mean)), 1.0, 1.0
        tracker.update(Scan(*looked, affinity=affinity, steering=lambda ids, mean, P, dt_s: (mean, P)))
