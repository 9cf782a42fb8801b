"""Each track as it was at its last detection, which is what an aircraft shares.

Left unseen, an object is either just where it was or somewhere in a growing cloud. One Gaussian over both
would lose a person who is lying still. So we keep the last fix with the chance that it has moved, and let
whoever reads it predict the two cases apart. One that is missed from a new side may also be behind cover.

Each fix also tallies how often its place yields a detection. If that is well above the camera's model,
several tracks would explain it better than one, and would share its detections so that none was ever renewed.
"""

import math

import numpy as np

from mot_tracker.tracks import Tracks
from uav_core.camera import COVER_SIZES, SIDES, side_of
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.kernels import inlined, typed
from uav_core.messages import Scan
from uav_geo.sight import SAMPLES

# Of a detection's covariance: the part from drifting biases, which a run of frames does not average away.
BIAS_SHARE = 0.5
NEAR_SIGMAS = 3.0
MIN_MOVING = 0.02  # however still it seemed, it may have set off since
TALLY_KEPT = 0.98  # from one look to the next
CROWD_PENALTY = 2.0  # a frame with several detections shows that neighbours account for the rate
MOST_RAISED_PD = 0.9
DETECTED, EXPECTED = range(2)

type Table = tuple[Array, Array, Array, Array, Array, Array, Array]


class Fixes:
    def __init__(self, objects: ObjectKind) -> None:
        self._clear, self._cover_m = 1 - objects.hidden_share, COVER_SIZES * objects.size_m
        self._in_sight = np.empty((0, SIDES))  # the chance that nothing hides it from each side
        self._tally = np.empty((0, 2))
        self.id, self.seen_s = np.empty(0, np.int64), np.empty(0)
        self.moving, self.mean, self.covariance = np.empty(0), np.empty((0, 4)), np.empty((0, 4, 4))

    def update(self, tracks: Tracks, time_s: float, scan: Scan) -> None:
        """Follow the tracker's tracks, in order of id, after it has taken the scan.

        The tracks are those at `time_s`. If the scan is older, what it detected is fixed at `time_s` too.
        """
        was = self._table()
        self.id, self.seen_s, self.moving = (
            tracks.id,
            tracks.last_seen_s.copy(),
            tracks.mode_probability[:, -1].copy(),
        )
        self.mean, self.covariance = tracks.mean.copy(), tracks.covariance.copy()
        self._in_sight, self._tally = np.empty((len(self.id), SIDES)), np.zeros((len(self.id), 2))
        _follow(self._table(), was, *_parts(scan), time_s, self._clear)

    def weights_of_a_miss(self, camera_m: Array, points_m: Array, samples: Array) -> Array:
        """The pD of tracks at points (n, 2), from their samples', scaled by the share of those in view.

        A Gaussian cannot be hollowed out where we have looked, so frame after frame of the same part of a
        wide track would otherwise count as fresh evidence, and kill it.
        """
        return _weights(self._table(), camera_m, points_m, samples, self._clear, self._cover_m)

    def note_look(self, detection_probability: Array, scan: Scan) -> None:
        """Seeing nothing at a fix makes it likelier that the object has left."""
        _note_looks(self._table(), *_parts(scan), detection_probability)

    def _table(self) -> Table:
        return self.id, self.seen_s, self.moving, self.mean, self.covariance, self._in_sight, self._tally


def _parts(scan: Scan) -> tuple[Array, Array, Array, float]:
    return scan.camera_m, scan.points_m, scan.covariance_m2, scan.stamp_ns * 1e-9


_FIXES = "Tuple((i8[:], f8[::1], f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1]))"
_SCAN = "f8[:], f8[:, :], f8[:, :, :], f8"


@inlined
def _nearest(points_m: Array, east_m: float, north_m: float) -> tuple[int, float]:
    """Its row or -1, and its squared distance."""
    nearest, least_m2 = -1, math.inf
    for k in range(len(points_m)):
        apart_m2 = (points_m[k, 0] - east_m) ** 2 + (points_m[k, 1] - north_m) ** 2
        if apart_m2 < least_m2:
            nearest, least_m2 = k, apart_m2
    return nearest, least_m2


@typed(f"void({_FIXES}, {_FIXES}, {_SCAN}, f8, f8)")
def _follow(
    now: Table, was: Table, camera_m: Array, points_m: Array, errors_m2: Array, scan_s: float, time_s: float,
    clear: float,
) -> None:  # fmt: skip
    """`now` comes with the tracker's estimates, and leaves with the fixes."""
    ids, seen_s, moving, mean, P, in_sight, tally = now
    old_ids, old_seen_s, old_moving, old_mean, old_P, old_in_sight, old_tally = was
    old = 0
    for i in range(len(ids)):
        while old < len(old_ids) and old_ids[old] < ids[i]:
            old += 1
        known, detected = old < len(old_ids) and old_ids[old] == ids[i], seen_s[i] == scan_s
        for side in range(SIDES):
            in_sight[i, side] = (
                old_in_sight[old, side] if known and (not detected or moving[i] < 0.5) else clear
            )
        if known:
            tally[i, DETECTED], tally[i, EXPECTED] = old_tally[old, DETECTED], old_tally[old, EXPECTED]
        if detected:
            seen_s[i], nearest = time_s, _nearest(points_m, mean[i, 0], mean[i, 1])[0]
            if nearest >= 0:
                for a in range(2):
                    for b in range(2):
                        P[i, a, b] += BIAS_SHARE * errors_m2[nearest, a, b]
                side = side_of(camera_m, mean[i, 0], mean[i, 1])
                in_sight[i, side] = 1 - (1 - clear) * max(moving[i], MIN_MOVING)
        elif known:
            seen_s[i], moving[i] = old_seen_s[old], old_moving[old]
            for a in range(4):
                mean[i, a] = old_mean[old, a]
                for b in range(4):
                    P[i, a, b] = old_P[old, a, b]


@typed(f"f8[::1]({_FIXES}, f8[:], f8[:, :], f8[:], f8, f8)")
def _weights(
    fixes: Table, camera_m: Array, points_m: Array, samples: Array, clear: float, cover_m: float
) -> Array:
    _, _, _, mean, P, in_sight, tally = fixes
    weights = np.zeros(len(points_m))
    for i in range(len(points_m)):
        total, in_view, x, y = 0.0, 0, points_m[i, 0], points_m[i, 1]
        for chance in samples[i * SAMPLES : (i + 1) * SAMPLES]:
            total, in_view = total + chance, in_view + (chance > 0)
        if in_view:
            fix, apart_m2 = _nearest(mean, x, y)
            uncovered = (
                in_sight[fix, side_of(camera_m, x, y)] if clear < 1 and apart_m2 < cover_m**2 else clear
            )
            weights[i] = total * in_view / SAMPLES**2 * uncovered
            if fix >= 0 and apart_m2 < NEAR_SIGMAS**2 * (P[fix, 0, 0] + P[fix, 1, 1]):
                gain = tally[fix, DETECTED] / (tally[fix, EXPECTED] + 1.0)  # so that luck counts for little
                weights[i] = max(weights[i], min(gain * weights[i], MOST_RAISED_PD))
    return weights


@typed(f"void({_FIXES}, {_SCAN}, f8[:])")
def _note_looks(
    fixes: Table, camera_m: Array, points_m: Array, errors_m2: Array, scan_s: float, chances: Array
) -> None:
    _, seen_s, moving, mean, P, in_sight, tally = fixes
    for i, chance in enumerate(chances):
        if not (chance > 0 and seen_s[i] <= scan_s):
            continue
        near = 0
        for k in range(len(points_m)):
            spread_m2 = (P[i, 0, 0] + P[i, 1, 1] + errors_m2[k, 0, 0] + errors_m2[k, 1, 1]) / 2
            apart_m2 = (points_m[k, 0] - mean[i, 0]) ** 2 + (points_m[k, 1] - mean[i, 1]) ** 2
            near += apart_m2 <= NEAR_SIGMAS**2 * spread_m2
        tally[i, DETECTED] = max(
            TALLY_KEPT * tally[i, DETECTED] + (near if near < 2 else -CROWD_PENALTY), 0.0
        )
        tally[i, EXPECTED] = TALLY_KEPT * tally[i, EXPECTED] + chance
        if not near:
            side, left = side_of(camera_m, mean[i, 0], mean[i, 1]), max(moving[i], MIN_MOVING)
            moving[i] = left / (1 - (1 - left) * chance * in_sight[i, side])
            in_sight[i, side] *= (1 - chance) / (1 - in_sight[i, side] * chance)
