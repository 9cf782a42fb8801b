"""Tracks as clouds of particles, laid out as `Mixtures` are: a track's weights sum to its existence."""

import math

import numpy as np
from numpy.random import Generator

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.motion import discretise
from mot_tracker.particles.branching import MOST_OFFSPRING, branch
from uav_core.kernels import inlined, kernel

Clouds = tuple[Ints, Floats, Floats]  # start (n + 1,), weight (c,) and particles (c, WIDTH)
X, Y, VX, VY, AX, AY, MODE, WIDTH = range(8)
_PER_TRACK = 32, 500  # the fewest and the most
_IN_ALL = 1_000_000  # beyond which tracks get fewer than the most
# The square root of white jerk's covariance over unit time.
_JERK = np.linalg.cholesky([[1 / 20, 1 / 8, 1 / 6], [1 / 8, 1 / 3, 1 / 2], [1 / 6, 1 / 2, 1]])
_JITTER = 0.35  # of a cloud's deviation, given to a copy so that it parts from its parent


def no_clouds() -> Clouds:
    return np.zeros(1, np.int64), np.empty(0), np.empty((0, WIDTH))


def particles_each(tracks: int) -> int:
    return min(max(_IN_ALL // max(tracks, 1), _PER_TRACK[0]), _PER_TRACK[1])


@inlined
def _normal(rng: Generator) -> complex:
    return complex(rng.standard_normal(), rng.standard_normal())


@kernel
def move(particles: Floats, modes: Floats, memory: float, dt_s: float, rng: Generator) -> Floats:
    """Draw each particle's next mode and state. `modes` is `Motion.table()`."""
    k, moved = len(modes), np.empty_like(particles)
    steps = np.empty((k, 5), np.complex128)
    for mode in range(k):
        A, B, q_pp, q_pv, q_vv = discretise(modes[mode, 0], complex(modes[mode, 1], modes[mode, 2]), dt_s)
        shared = q_pv.conjugate() / math.sqrt(q_pp) if q_pp > 0.0 else 0j
        steps[mode, 0], steps[mode, 1], steps[mode, 2], steps[mode, 3] = A, B, math.sqrt(q_pp), shared
        steps[mode, 4] = math.sqrt(max(q_vv - abs(shared) ** 2, 0.0))
    for i in range(len(particles)):
        p, v = complex(particles[i, X], particles[i, Y]), complex(particles[i, VX], particles[i, VY])
        a, mode, draw = complex(particles[i, AX], particles[i, AY]), int(particles[i, MODE]), rng.random()
        if draw > memory:
            was, mode = mode, min(int(k * (draw - memory) / (1.0 - memory)), k - 1)
            a = modes[mode, 4] * _normal(rng) if modes[was, 3] < 0.0 else a
        first, second = _normal(rng), _normal(rng)
        if modes[mode, 3] < 0.0:
            p += steps[mode, 0] * v + steps[mode, 2] * first
            v, a = steps[mode, 1] * v + steps[mode, 3] * first + steps[mode, 4] * second, 0j
        else:
            size = math.sqrt(modes[mode, 3] * dt_s)
            p += dt_s * (v + dt_s * (a / 2.0 + size * _JERK[0, 0] * first))
            v += dt_s * (a + size * (_JERK[1, 0] * first + _JERK[1, 1] * second))
            a += size * (_JERK[2, 0] * first + _JERK[2, 1] * second + _JERK[2, 2] * _normal(rng))
        moved[i, X], moved[i, Y], moved[i, VX], moved[i, VY] = p.real, p.imag, v.real, v.imag
        moved[i, AX], moved[i, AY], moved[i, MODE] = a.real, a.imag, mode
    return moved


@kernel
def survivors(weight: Floats, particles: Floats, survival: float, region: Floats) -> Floats:
    left = np.empty_like(weight)
    for c in range(len(weight)):
        inside = region[0] <= particles[c, X] <= region[1] and region[2] <= particles[c, Y] <= region[3]
        left[c] = weight[c] * (survival if inside else 1e-12)
    return left


@kernel
def moments(clouds: Clouds, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Each cloud's weight, mean with acceleration (n, 6), covariance (n, 4, 4) and mode probabilities."""
    (start, weight, particles), n = clouds, len(clouds[0]) - 1
    total, mean, P, modes = np.zeros(n), np.zeros((n, MODE)), np.zeros((n, 4, 4)), np.zeros((n, k))
    for i in range(n):
        total[i] = weight[start[i] : start[i + 1]].sum()
        scale = 1.0 / max(total[i], 1e-300)
        for c in range(start[i], start[i + 1]):
            modes[i, int(particles[c, MODE])] += weight[c] * scale
            for a in range(MODE):
                mean[i, a] += weight[c] * scale * particles[c, a]
        for c in range(start[i], start[i + 1]):
            for a in range(4):
                weighted = weight[c] * scale * (particles[c, a] - mean[i, a])
                for b in range(4):
                    P[i, a, b] += weighted * (particles[c, b] - mean[i, b])
    return total, mean, P, modes


@kernel
def as_gaussians(mean: Floats, covariance: Floats) -> Floats:
    rows = np.empty((len(mean), gauss.WIDTH))
    for i in range(len(mean)):
        gauss.store(rows, i, gauss.from_moments(mean, covariance, i))
    return rows


@kernel
def _square_root(P: Floats) -> Floats:
    """Cholesky's factor, which LAPACK refuses for a cloud that has collapsed."""
    L = np.zeros((4, 4))
    for a in range(4):
        for b in range(a + 1):
            rest = P[a, b]
            for c in range(b):
                rest -= L[a, c] * L[b, c]
            if a == b:
                L[a, a] = math.sqrt(max(rest, 1e-12 * P[a, a]))
            elif L[b, b] > 0.0:
                L[a, b] = rest / L[b, b]
    return L


@inlined
def _scatter(particles: Floats, c: int, L: Floats, size: float, rng: Generator) -> None:
    for b in range(4):
        draw = size * rng.standard_normal()
        for a in range(b, 4):
            particles[c, a] += L[a, b] * draw


@kernel
def regrow(
    clouds: Clouds,
    kept: Ints,
    existence: Floats,
    spread: tuple[Floats, Floats],
    newborn: tuple[Floats, Floats, Floats],
    modes: Floats,
    count: int,
    rng: Generator,
) -> Clouds:
    """Branch the `kept` clouds, scaled to their `existence`, and add the newborn.

    `spread` is every cloud's mean and covariance, and `newborn` the existence, mean and covariance of those.
    Copies shrink toward the mean as they are jittered, which keeps the covariance (Liu and West's rule).
    """
    (start, weight, particles), (mean, covariance), n = clouds, spread, len(kept) + len(newborn[0])
    room = count * (MOST_OFFSPRING * len(kept) + len(newborn[0]))
    new_start, parent, new_weight = np.zeros(n + 1, np.int64), np.empty(room, np.int64), np.empty(room)
    for place, i in enumerate(kept):
        at = new_start[place]
        size = branch(weight[start[i] : start[i + 1]], count, rng.random(), parent[at:], new_weight[at:])
        new_weight[at : at + size] *= existence[place] / new_weight[at : at + size].sum()
        new_start[place + 1] = at + size
    new_start[len(kept) :] = new_start[len(kept)] + count * np.arange(len(newborn[0]) + 1)
    out, shrink = np.zeros((new_start[n], WIDTH)), 1.0 - math.sqrt(1.0 - _JITTER**2)
    for place, i in enumerate(kept):
        L = _square_root(covariance[i])
        for c in range(new_start[place], new_start[place + 1]):
            for a in range(WIDTH):
                out[c, a] = particles[start[i] + parent[c], a]
            if c > new_start[place] and parent[c] == parent[c - 1]:
                for a in range(4):
                    out[c, a] += shrink * (mean[i, a] - out[c, a])
                _scatter(out, c, L, _JITTER, rng)
    for birth in range(len(newborn[0])):
        L = _square_root(newborn[2][birth])
        for c in range(new_start[len(kept) + birth], new_start[len(kept) + birth + 1]):
            for a in range(4):
                out[c, a] = newborn[1][birth, a]
            _scatter(out, c, L, 1.0, rng)
            new_weight[c], out[c, MODE] = newborn[0][birth] / count, c % len(modes)
            if modes[c % len(modes), 3] >= 0.0:
                acceleration = modes[0, 4] * _normal(rng)
                out[c, AX], out[c, AY] = acceleration.real, acceleration.imag
    return new_start, new_weight[: len(out)].copy(), out
