"""Tracks boxes with any of the point trackers, which follows their centres in the image or on the ground.

A detection's size, class and score enter its association. A track is shown while its scores and its
existence together make it likelier right than wrong. Nothing is smoothed or decided in hindsight.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from mot_tracker.arrays import Floats, Ints
from mot_tracker.boxes import memory, rows
from mot_tracker.boxes.memory import BOTTOM, EVIDENCE, KIND, LEFT, LOG_HEIGHT, LOG_WIDTH, RIGHT, SOLID, TOP
from mot_tracker.boxes.model import BoxModel
from mot_tracker.boxes.rows import NO_BOXES, Boxes
from mot_tracker.scan import Scan
from mot_tracker.tracker import Tracker
from uav_core.kernels import inlined, kernel

MAX_EMPTY_FRAMES = 100  # of a gap in a recording, this many are tracked through
_FIRST_BIRTHS = 10.0  # times the usual: the first frame holds everything that was there already
_SUREST_SCORE = 1.0 - 1e-7
_MAX_EVIDENCE = 8.0
_ASSOCIATION_SHARE = 0.5  # of a score's log-odds, since an object's scores repeat from frame to frame
# Doubtful scores are those within a band below neutral. Usually there are this many to each one above.
_DOUBTFUL_BAND, _USUAL_DOUBT, _PRIOR_COUNT = 3.0, 0.3, 30.0
_MIN_SIDE = 1e-3  # px or m
# One row for each class.
_NEUTRAL, _FADE, _BEST, _WORST, _DOUBTFUL, _LIKELY = range(6)


class BoxTracker:
    """Call `update` with each frame's detections, even if there are none. `method` is one of `METHODS`."""

    def __init__(self, model: BoxModel, method: str = "pmb") -> None:
        self.model, self.tracker = model, Tracker(model.motion(), method, late_s=0)
        self._on_ground = model.space == "ground"
        self._unit_px = 0.0  # in the image, the median size in the first frame
        self._started = False
        self._extent_px = np.array([math.inf, -math.inf])  # of all boxes so far, from left to right
        self._kinds: dict[str, int] = {}
        self._kind_names, self._scales = np.empty(0, np.str_), np.empty((0, 6))
        self._ids, self._memory, self._numbered = np.empty(0, np.int64), np.empty((0, memory.MEMORY)), 0

    def update(self, frame: float, detections: Boxes) -> Boxes:
        """The tracks to show, numbered from 1, each with its chance of being right as its score.

        A detection with no area is passed over. A bad one, or an earlier frame, raises ValueError.
        """
        model = self.model
        if not frame > self.tracker.time_s:
            raise ValueError(f"Frame {frame} does not come after frame {self.tracker.time_s}.")
        columns = detections.corners, detections.solid, detections.score, self._number_kinds(detections)
        sightings, points, size = _sight(*columns, self._on_ground, self._extent_px)
        births = model.birth_density
        if not self._started:
            if not len(size):
                return NO_BOXES
            self._started, self._unit_px = True, 0.0 if self._on_ground else float(np.median(size))
            births *= _FIRST_BIRTHS
        _weigh_scores(sightings, self._scales, model.best_score_margin, model.doubt_shift, self._on_ground)
        noise, clutter, birth = _spread(
            sightings, points, size, self._unit_px or 1.0, model.sigma, model.clutter_density, births
        )
        known = self._ids, self._memory, sightings, model.size_sigma

        def affinity(ids: Ints, j: Ints) -> Floats:
            return memory.affinity(ids, j, *known, model.class_confusion)

        scan = Scan(frame, points, noise, model.detection_probability, clutter, birth, affinity=affinity)
        tracks = self.tracker.update(scan)
        self._ids = tracks.id
        self._memory = memory.remember(tracks.id, tracks.detection, *known, model.size_drift)
        shown, self._numbered = memory.show(
            self._memory,
            (tracks.detection, tracks.existence, tracks.mean, tracks.covariance),
            self._unit_px,
            self._extent_px,
            model.existence_weight,
            model.reach,
            self._numbered,
        )
        return Boxes(
            id=shown[:, memory.NUMBER].astype(np.int64),
            corners=shown[:, :SOLID],
            score=shown[:, EVIDENCE],
            kind=self._kind_names[shown[:, memory.LEADING_KIND].astype(np.intp)],
            solid=shown[:, SOLID:LOG_WIDTH],
            ignored=np.zeros(len(shown), np.bool_),
        )

    def _number_kinds(self, detections: Boxes) -> Ints:
        names = detections.kind.tolist()
        for name in sorted(set(names).difference(self._kinds)):
            own = self.model.classes.get(name)
            scale = (own.neutral_log_odds, own.fade_per_m) if own else (self.model.neutral_log_odds, 0.0)
            self._scales = np.vstack(
                [self._scales, (*scale, -math.inf, math.inf, _USUAL_DOUBT * _PRIOR_COUNT, _PRIOR_COUNT)]
            )
            self._kinds[name] = len(self._kinds)
            self._kind_names = np.append(self._kind_names, name)
        return np.array([self._kinds[name] for name in names], np.int64)


def looks(frames: Mapping[int, Boxes]) -> Iterator[tuple[int, float, Boxes]]:
    """A recording's frames, the empty ones too, as frame number, time for `update`, and detections.

    If the numbers go up in steps, the detector is taken to have run only at those.
    """
    numbers = sorted(frames)
    step = int(np.gcd.reduce(np.diff(numbers))) if len(numbers) > 10 else 1
    for frame, following in zip(numbers, [*numbers[1:], 0], strict=False):
        yield frame, frame / step, frames[frame]
        for empty in range(frame + step, following, step)[:MAX_EMPTY_FRAMES]:
            yield empty, empty / step, NO_BOXES


@kernel
def _sight(
    corners: Floats, solid: Floats, score: Floats, kind: Ints, on_ground: bool, extent_px: Floats
) -> tuple[Floats, Floats, Floats]:
    """Sightings with raw scores as their evidence, their centres and their sizes. Widens the extent."""
    n, m = len(score), 0
    sightings, points, size = np.empty((n, memory.SIGHTING)), np.empty((n, 2)), np.empty(n)
    for j in range(n):
        row = sightings[m]
        for column in range(LOG_WIDTH):
            row[column] = corners[j, column] if column < SOLID else solid[j, column - SOLID]
        width, height = row[RIGHT] - row[LEFT], row[BOTTOM] - row[TOP]
        points[m, 0], points[m, 1] = row[LEFT] + width / 2, row[TOP] + height / 2
        if on_ground and min(width, height) >= _MIN_SIDE:
            width, height = solid[j, rows.LENGTH], solid[j, rows.HEIGHT]
            points[m, 0], points[m, 1] = solid[j, rows.X], solid[j, rows.Z]
        if min(width, height) >= _MIN_SIDE:
            row[LOG_WIDTH] = math.log(width)
            row[LOG_HEIGHT] = math.log(height)
            size[m] = math.sqrt(width * height)
            row[KIND], row[EVIDENCE], m = kind[j], score[j], m + 1
            extent_px[0], extent_px[1] = min(extent_px[0], row[LEFT]), max(extent_px[1], row[RIGHT])
    return sightings[:m], points[:m], size[:m]


@kernel
def _weigh_scores(sightings: Floats, scales: Floats, margin: float, shift: float, on_ground: bool) -> None:
    """Turn raw scores into log-odds above the neutral score, noting each class's so far in `scales`.

    Many doubtful scores mean a scene that fools the detector, where any score is worth less.
    """
    for row in sightings:
        scale = scales[int(row[KIND])]
        scale[_BEST], scale[_WORST] = max(scale[_BEST], row[EVIDENCE]), min(scale[_WORST], row[EVIDENCE])
    for row in sightings:
        scale, score = scales[int(row[KIND])], row[EVIDENCE]
        neutral, best = scale[_NEUTRAL], scale[_BEST]
        if on_ground:
            neutral -= scale[_FADE] * row[SOLID + rows.Z]
        if scale[_WORST] >= 0 and best <= 1:
            score, neutral = _log_odds(score), min(neutral, _log_odds(best) - margin)
        elif not on_ground or best == scale[_WORST]:
            neutral = min(neutral, best - margin)
        if score > neutral - _DOUBTFUL_BAND:
            scale[_LIKELY if score > neutral else _DOUBTFUL] += 1
        neutral += min(max(math.log(scale[_DOUBTFUL] / scale[_LIKELY] / _USUAL_DOUBT), -shift), shift)
        row[EVIDENCE] = min(max(score - neutral, -_MAX_EVIDENCE), _MAX_EVIDENCE)


@inlined
def _log_odds(probability: float) -> float:
    p = min(max(probability, 1.0 - _SUREST_SCORE), _SUREST_SCORE)
    return math.log(p / (1.0 - p))


@kernel
def _spread(
    sightings: Floats, points: Floats, size: Floats, unit: float, sigma: float, clutter: float, births: float
) -> tuple[Floats, Floats, Floats]:
    """Each detection's covariance, clutter density and birth density. Divides the points by the unit."""
    m = len(size)
    covariance, clutter_density, birth_density = np.zeros((m, 2, 2)), np.empty(m), np.empty(m)
    for j in range(m):
        area = (size[j] / unit) ** 2
        for axis in range(2):
            points[j, axis] /= unit
            covariance[j, axis, axis] = sigma**2 * area
        clutter_density[j] = clutter / area * math.exp(-_ASSOCIATION_SHARE * sightings[j, EVIDENCE])
        birth_density[j] = births / area
    return covariance, clutter_density, birth_density
