"""One component of a mixture, as a row of floats, and the steps that every method applies to it.

A row is a four-state Gaussian. A wide row goes on to the acceleration's moments, and then to the
probability of each class. What only wide rows and polar sensors need is in kernels of its own, so
that the plain case stays short.
"""

from mot_tracker import acceleration, detections, polar
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats
from mot_tracker.gaussian import Gaussian, diagonal
from uav_core.kernels import inlined, kernel

CLASSES = acceleration.STOP  # the first such column
_CLASS_LEAK = 1e-3  # per detection, so that a run of wrong labels can be undone


def width(accelerates: bool, class_count: int) -> int:
    return CLASSES + class_count if accelerates or class_count else gauss.WIDTH


@inlined
def is_wide(rows: Floats) -> bool:
    return rows.shape[1] > gauss.WIDTH


@inlined
def copy(rows: Floats, i: int, out: Floats, at: int) -> None:
    gauss.store(out, at, gauss.load(rows, i))
    for column in range(gauss.WIDTH, rows.shape[1]):
        out[at, column] = rows[i, column]


@inlined
def blend(a: Floats, i: int, b: Floats, j: int, share: float, out: Floats, at: int) -> None:
    """Write the moments of (1 - share) a[i] + share b[j] to out[at], which may be either."""
    if is_wide(a):
        _blend_extras(a, i, b, j, share, out, at)
    gauss.store(out, at, gauss.blend(gauss.load(a, i), gauss.load(b, j), share))


@kernel
def _blend_extras(a: Floats, i: int, b: Floats, j: int, share: float, out: Floats, at: int) -> None:
    first, second = acceleration.load(a, i), acceleration.load(b, j)
    acceleration.store(out, at, acceleration.blend(first, gauss.load(a, i), second, gauss.load(b, j), share))
    for column in range(CLASSES, a.shape[1]):
        out[at, column] = a[i, column] + share * (b[j, column] - a[i, column])


@inlined
def collapse(weight: Floats, rows: Floats, first: int, stop: int, step: int, out: Floats, at: int) -> float:
    """Write the moments of the mixture in rows[first:stop:step] to out[at], and return its weight."""
    total = weight[first]
    copy(rows, first, out, at)
    for i in range(first + step, stop, step):
        if weight[i] > 0.0:
            total += weight[i]
            blend(out, at, rows, i, weight[i] / total, out, at)
    return total


@inlined
def likelihood(rows: Floats, i: int, table: Floats, j: int, gate: float) -> float:
    """Density of detection j given component i; 0 beyond a squared Mahalanobis distance of `gate`."""
    if table.shape[1] > detections.PLAIN:
        return _wide_likelihood(rows, i, table, j, gate)
    return _position_likelihood(gauss.load(rows, i), table, j, gate)


@inlined
def _position_likelihood(g: Gaussian, table: Floats, j: int, gate: float) -> float:
    innovation = gauss.shift(detections.point_at(table, j), -1.0, g.position)
    S = gauss.add(g.pp, detections.noise_at(table, j))
    return gauss.density(innovation, S) if gauss.mahalanobis2(innovation, S) < gate else 0.0


@kernel
def _wide_likelihood(rows: Floats, i: int, table: Floats, j: int, gate: float) -> float:
    g = gauss.load(rows, i)
    if detections.is_polar(table, j):
        _, _, distance2, density = polar.correct(g, acceleration.unknown(0.0), table, j, 0)
        density = density if distance2 < gate else 0.0
    else:
        density = _position_likelihood(g, table, j, gate)
    return density * _class_likelihood(rows, i, table, j)


@inlined
def _class_likelihood(rows: Floats, i: int, table: Floats, j: int) -> float:
    count = table.shape[1] - detections.CLASSES
    total = 0.0 if count > 0 else 1.0
    for label in range(count):
        total += rows[i, CLASSES + label] * table[j, detections.CLASSES + label]
    return total


@inlined
def correct(rows: Floats, i: int, table: Floats, j: int, out: Floats, at: int) -> None:
    """Write component i given detection j to out[at]."""
    if is_wide(rows) or table.shape[1] > detections.PLAIN:
        _correct_wide(rows, i, table, j, out, at, 0)
    else:
        z, R = detections.point_at(table, j), detections.noise_at(table, j)
        gauss.store(out, at, gauss.correct(gauss.load(rows, i), z, R))


@kernel
def _correct_wide(
    rows: Floats, i: int, table: Floats, j: int, out: Floats, at: int, first_quantity: int
) -> None:
    g = gauss.load(rows, i)
    a = acceleration.load(rows, i) if is_wide(rows) else acceleration.unknown(0.0)
    if detections.is_polar(table, j):
        g, a, _, _ = polar.correct(g, a, table, j, first_quantity)
    elif first_quantity == 0:
        z, R = detections.point_at(table, j), detections.noise_at(table, j)
        g, a = gauss.correct(g, z, R), acceleration.correct(a, g, z, R)
    gauss.store(out, at, g)
    if is_wide(rows):
        acceleration.store(out, at, a)
    count, total = rows.shape[1] - CLASSES, _class_likelihood(rows, i, table, j)
    for label in range(count):
        fit = table[j, detections.CLASSES + label] if table.shape[1] > detections.CLASSES else 1.0
        posterior = rows[i, CLASSES + label] * fit / total
        out[at, CLASSES + label] = posterior + _CLASS_LEAK * (1.0 / count - posterior)


@inlined
def begin(table: Floats, j: int, sigmas: tuple[float, float], out: Floats, at: int) -> None:
    """Write a new object first seen as detection j, with the sigmas of its velocity and acceleration."""
    z, R = detections.point_at(table, j), detections.noise_at(table, j)
    gauss.store(out, at, Gaussian(z, (0.0, 0.0), R, diagonal(0.0), diagonal(sigmas[0] ** 2)))
    if is_wide(out):
        acceleration.store(out, at, acceleration.unknown(sigmas[1]))
        for column in range(CLASSES, out.shape[1]):
            out[at, column] = 1.0 / (out.shape[1] - CLASSES)
    if table.shape[1] > detections.PLAIN:
        _correct_wide(out, at, table, j, out, at, polar.RANGE_RATE)  # the position is already in


@inlined
def spread_m2(rows: Floats, i: int) -> float:
    pp = gauss.load(rows, i).pp
    return pp[0] + pp[3]
