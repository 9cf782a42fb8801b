"""Objects that travel abreast keep their order.

When a group closes up to within the sensor's noise, its tracks slide through one another, because each
track's motion knows nothing of its neighbours. Real objects would have collided. So where two members
of a group change sides while level with each other, they exchange ids instead. Lone pairs, objects that
overtake and objects that cross at a wide angle are left alone.
"""

import math

import numpy as np

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.gaussian import Gaussian, Vector, dot, shift
from mot_tracker.grid import build_grid, find_in_box
from mot_tracker.tracks import REPORTED_EXISTENCE
from uav_core.kernels import inlined, kernel

GROUP_SIZE = 4  # fewer tracks are too often abreast by chance
_REACH_SIGMAS = 8.0
_LEVEL_SIGMAS = 3.0  # in position and in speed, along the common course
_MOVING_SIGMAS = 2.0
_CLOSING_SHARE = 1.2  # of the common speed: courses up to about 60° apart
_MAX_LINKS = 16  # per track, on average


@inlined
def _across(a: Gaussian, b: Gaussian) -> Vector:
    """A vector across the common course of two tracks that are abreast; otherwise zero."""
    offset, closing = shift(b.position, -1.0, a.position), shift(b.velocity, -1.0, a.velocity)
    course = shift(a.velocity, 0.5, closing)
    speed2, position_m2 = dot(course, course), min(a.pp[0] + a.pp[3], b.pp[0] + b.pp[3])
    velocity2 = (a.vv[0] + a.vv[3] + b.vv[0] + b.vv[3]) / 2.0
    abreast = (
        dot(offset, offset) < _REACH_SIGMAS**2 * position_m2
        and dot(closing, closing) < _CLOSING_SHARE**2 * speed2
        and speed2 > _MOVING_SIGMAS**2 * velocity2 / 2.0
        and dot(offset, course) ** 2 < _LEVEL_SIGMAS**2 * position_m2 * speed2
        and dot(closing, course) ** 2 < _LEVEL_SIGMAS**2 * velocity2 * speed2
    )
    return (-course[1], course[0]) if abreast else (0.0, 0.0)


@kernel
def keep_order(existence: Floats, mean: Floats, covariance: Floats, origin: Ints, before: Floats) -> Ints:
    """For each track, the row whose state it should take; nothing if all keep their own.

    Track i was at before[origin[i]] after the last scan, unless its origin is -1.
    """
    sure, points, count, sharpness = np.empty(len(mean), np.int64), np.empty((len(mean), 2)), 0, 0.0
    for i in range(len(mean)):
        if existence[i] > REPORTED_EXISTENCE and origin[i] >= 0:
            sure[count], points[count, 0], points[count, 1] = i, mean[i, 0], mean[i, 1]
            count = count + 1
            sharpness = sharpness + 1.0 / math.sqrt(covariance[i, 0, 0] + covariance[i, 1, 1])
    if count < GROUP_SIZE:
        return sure[:0]
    points = points[:count]
    grid, found = build_grid(points, 2.0 * _REACH_SIGMAS * count / sharpness), np.empty(count + 1, np.int64)
    links = np.empty((_MAX_LINKS * count, 2), np.int64)
    link_count = 0
    companions = np.zeros(len(mean), np.int64)
    for place in range(count):
        i = sure[place]
        a = gauss.from_moments(mean, covariance, i)
        (x, y), reach = a.position, _REACH_SIGMAS * math.sqrt(a.pp[0] + a.pp[3])
        for candidate in range(
            find_in_box(grid, points, (x - reach, x + reach, y - reach, y + reach), found)
        ):
            j = sure[found[candidate]]
            if j > i and link_count < len(links):
                across = _across(a, gauss.from_moments(mean, covariance, j))
                if dot(across, across) > 0.0:
                    links[link_count, 0], links[link_count, 1], link_count = i, j, link_count + 1
                    companions[i], companions[j] = companions[i] + 1, companions[j] + 1
    # `holder` is the track that will hold each row's state.
    holder, changed = np.arange(len(mean)), False
    for _ in range(GROUP_SIZE):
        for link in range(link_count):
            i, j = links[link, 0], links[link, 1]
            if max(companions[i], companions[j]) >= GROUP_SIZE - 1:
                a, b = gauss.from_moments(mean, covariance, i), gauss.from_moments(mean, covariance, j)
                across, p, q = _across(a, b), origin[holder[i]], origin[holder[j]]
                was = dot(across, (before[q, 0] - before[p, 0], before[q, 1] - before[p, 1]))
                if was * dot(across, shift(b.position, -1.0, a.position)) < 0.0:
                    holder[i], holder[j], changed = holder[j], holder[i], True
    for row in range(len(mean)):
        sure[holder[row]] = row
    return sure if changed else sure[:0]
