"""Multi-object tracking and track fusion: NumPy arrays in and out.

States are [x, y, vx, vy] in metres and seconds. Scores are in `mot_tracker.metrics`, which is not
imported here because it loads SciPy.
"""

from mot_tracker.fusion import Fused, fuse
from mot_tracker.methods import METHODS
from mot_tracker.motion import Mode, Motion, predict
from mot_tracker.polar_scan import PolarScan
from mot_tracker.scan import Scan
from mot_tracker.tracker import Tracker
from mot_tracker.tracks import Tracks
from mot_tracker.warm_up import warm_up

__all__ = [
    "METHODS",
    "Fused",
    "Mode",
    "Motion",
    "PolarScan",
    "Scan",
    "Tracker",
    "Tracks",
    "fuse",
    "predict",
    "warm_up",
]
