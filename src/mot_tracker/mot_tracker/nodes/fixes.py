"""Each track as it was at its last detection, which is what an aircraft shares.

Left unseen, an object is either just where it was or somewhere in a growing cloud. One Gaussian over both
would lose a person who is lying still. So we keep the last fix with the chance that it has moved, and let
whoever reads it predict the two cases apart. One that is missed from a new side may also be behind cover.
"""

import numpy as np

from mot_tracker.tracks import Tracks
from uav_core.camera import COVER_SIZES, SIDES, sides_of
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.messages import Scan

# Of a detection's covariance: the part from drifting biases, which a run of frames does not average away.
BIAS_SHARE = 0.5
NEAR_SIGMAS = 3.0
MIN_MOVING = 0.02  # however still it seemed, it may have set off since


class Fixes:
    def __init__(self, objects: ObjectKind) -> None:
        self._clear, self._cover_m = 1 - objects.hidden_share, COVER_SIZES * objects.size_m
        self._in_sight = np.empty((0, SIDES))  # the chance that nothing hides it from each side
        self.id, self.seen_s = np.empty(0, np.int64), np.empty(0)
        self.moving, self.mean, self.covariance = np.empty(0), np.empty((0, 4)), np.empty((0, 4, 4))

    def update(self, tracks: Tracks, time_s: float, scan: Scan) -> None:
        """Follow the tracker's tracks, in order of id, after it has taken the scan.

        The tracks are those at `time_s`. If the scan is older, what it detected is fixed at `time_s` too.
        """
        moving = tracks.mode_probability[:, -1].copy()
        mean = tracks.mean.copy()
        covariance = tracks.covariance.copy()
        detected = tracks.last_seen_s == scan.stamp_ns * 1e-9
        seen_s = np.where(detected, time_s, tracks.last_seen_s)
        in_sight = np.full((len(mean), SIDES), self._clear)
        if len(self.id):
            old = np.minimum(self.id.searchsorted(tracks.id), len(self.id) - 1)
            known = self.id[old] == tracks.id
            stayed = known & (~detected | (moving < 0.5))
            in_sight[stayed], kept = self._in_sight[old[stayed]], known & ~detected
            old = old[kept]
            seen_s[kept] = self.seen_s[old]
            moving[kept] = self.moving[old]
            mean[kept] = self.mean[old]
            covariance[kept] = self.covariance[old]
        if detected.any() and len(scan.points_m):
            nearest = _squared_distances(mean[detected], scan).argmin(axis=1)
            covariance[detected, :2, :2] += BIAS_SHARE * scan.covariance_m2[nearest]
            sides = sides_of(scan.camera_m, mean[detected])
            in_sight[detected, sides] = 1 - (1 - self._clear) * np.maximum(moving[detected], MIN_MOVING)
        self.id, self.seen_s, self._in_sight = tracks.id, seen_s, in_sight
        self.moving, self.mean, self.covariance = moving, mean, covariance

    def in_sight(self, camera_m: Array, points_m: Array) -> Array | float:
        """The chance that cover does not hide an object at each of the points (n, 2)."""
        if self._clear == 1 or not len(self.id):
            return self._clear
        apart_m2 = ((points_m[:, None] - self.mean[:, :2]) ** 2).sum(axis=2)
        at_fix = self._in_sight[apart_m2.argmin(axis=1), sides_of(camera_m, points_m)]
        return np.where(apart_m2.min(axis=1) < self._cover_m**2, at_fix, self._clear)

    def note_look(self, detection_probability: Array, scan: Scan) -> None:
        """Seeing nothing at a fix makes it likelier that the object has left."""
        if not detection_probability.any():
            return
        spread_m2 = np.trace(self.covariance[:, :2, :2], axis1=1, axis2=2)[:, None]
        spread_m2 = (spread_m2 + np.trace(scan.covariance_m2, axis1=1, axis2=2)) / 2
        empty = (_squared_distances(self.mean, scan) > NEAR_SIGMAS**2 * spread_m2).all(axis=1)
        empty &= self.seen_s <= scan.stamp_ns * 1e-9
        moving = np.maximum(self.moving, MIN_MOVING)
        missed, side = (
            detection_probability * empty,
            (np.arange(len(empty)), sides_of(scan.camera_m, self.mean)),
        )
        in_sight = self._in_sight[side]
        self.moving = np.where(missed > 0, moving / (1 - (1 - moving) * missed * in_sight), self.moving)
        self._in_sight[side] = in_sight * (1 - missed) / (1 - in_sight * missed)


def _squared_distances(mean: Array, scan: Scan) -> Array:
    return np.asarray(((mean[:, None, :2] - scan.points_m) ** 2).sum(axis=2))
