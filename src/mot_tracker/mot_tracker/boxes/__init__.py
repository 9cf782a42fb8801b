"""Tracking of boxes in video, on the same trackers as points: MOTChallenge and KITTI."""

from mot_tracker.boxes.model import GROUND_MODEL, BoxModel
from mot_tracker.boxes.rows import Boxes
from mot_tracker.boxes.tracker import BoxTracker

__all__ = ["GROUND_MODEL", "BoxModel", "BoxTracker", "Boxes"]
