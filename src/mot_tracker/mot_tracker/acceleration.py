"""The two further states of a six-state Gaussian.

No sensor measures acceleration, so an update or a merge treats [x, y, vx, vy] as if it were the whole
state, and the steps here follow along. Each takes the four-state Gaussians as they were before the step.
"""

from typing import NamedTuple

from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats
from mot_tracker.gaussian import (
    Block,
    Gaussian,
    Vector,
    add,
    apply,
    diagonal,
    outer,
    product,
    scale,
    shift,
    transpose,
)
from uav_core.kernels import inlined

FIRST = gauss.WIDTH  # its columns follow the Gaussian's
STOP = FIRST + 13


class Acceleration(NamedTuple):
    mean: Vector
    pa: Block  # covariances with position, with velocity and with itself
    va: Block
    aa: Block


@inlined
def unknown(sigma_mps2: float) -> Acceleration:
    return Acceleration((0.0, 0.0), diagonal(0.0), diagonal(0.0), diagonal(sigma_mps2 * sigma_mps2))


@inlined
def load(rows: Floats, i: int) -> Acceleration:
    return Acceleration(
        (rows[i, 14], rows[i, 15]),
        (rows[i, 16], rows[i, 17], rows[i, 18], rows[i, 19]),
        (rows[i, 20], rows[i, 21], rows[i, 22], rows[i, 23]),
        (rows[i, 24], rows[i, 25], rows[i, 25], rows[i, 26]),
    )


@inlined
def store(rows: Floats, i: int, a: Acceleration) -> None:
    rows[i, 14], rows[i, 15] = a.mean
    rows[i, 16], rows[i, 17], rows[i, 18], rows[i, 19] = a.pa
    rows[i, 20], rows[i, 21], rows[i, 22], rows[i, 23] = a.va
    rows[i, 24], rows[i, 25], _, rows[i, 26] = a.aa


@inlined
def correct(a: Acceleration, g: Gaussian, z: Vector, R: Block) -> Acceleration:
    S_inverse = gauss.inverse(add(g.pp, R))
    gain = product(transpose(a.pa), S_inverse)
    return Acceleration(
        shift(a.mean, 1.0, apply(gain, shift(z, -1.0, g.position))),
        product(product(R, S_inverse), a.pa),
        add(a.va, scale(-1.0, product(product(transpose(g.pv), S_inverse), a.pa))),
        add(a.aa, scale(-1.0, product(gain, a.pa))),
    )


@inlined
def correct_scalar(
    a: Acceleration, g: Gaussian, h: tuple[Vector, Vector], innovation: float, S: float
) -> Acceleration:
    up, uv = gauss.covariance_with(g, h)
    ua = shift(apply(transpose(a.pa), h[0]), 1.0, apply(transpose(a.va), h[1]))
    return Acceleration(
        shift(a.mean, innovation / S, ua),
        add(a.pa, scale(-1.0 / S, outer(up, ua))),
        add(a.va, scale(-1.0 / S, outer(uv, ua))),
        add(a.aa, scale(-1.0 / S, outer(ua, ua))),
    )


@inlined
def blend(a: Acceleration, g: Gaussian, b: Acceleration, h: Gaussian, share: float) -> Acceleration:
    """Of the mixture (1 - share) (g, a) + share (h, b)."""
    dp, dv = shift(h.position, -1.0, g.position), shift(h.velocity, -1.0, g.velocity)
    da = shift(b.mean, -1.0, a.mean)
    return Acceleration(
        shift(a.mean, share, da),
        gauss.blend_block(a.pa, b.pa, dp, da, share),
        gauss.blend_block(a.va, b.va, dv, da, share),
        gauss.blend_block(a.aa, b.aa, da, da, share),
    )


@inlined
def advance(a: Acceleration, coasted: Gaussian, jerk: float, t: float) -> tuple[Acceleration, Gaussian]:
    """Add constant acceleration with white jerk to a Gaussian that has coasted for t seconds."""
    c, pa = t * t / 2.0, add(a.pa, scale(t, a.va))
    new_pa, new_va = add(pa, scale(c, a.aa)), add(a.va, scale(t, a.aa))
    pp = add(scale(c, add(new_pa, transpose(pa))), diagonal(jerk * t**5 / 20.0))
    pv = add(add(scale(t, new_pa), scale(c, transpose(a.va))), diagonal(jerk * t**4 / 8.0))
    vv = add(scale(t, add(new_va, transpose(a.va))), diagonal(jerk * t**3 / 3.0))
    return (
        Acceleration(
            a.mean,
            add(new_pa, diagonal(jerk * t**3 / 6.0)),
            add(new_va, diagonal(jerk * c)),
            add(a.aa, diagonal(jerk * t)),
        ),
        Gaussian(
            shift(coasted.position, c, a.mean),
            shift(coasted.velocity, t, a.mean),
            add(coasted.pp, pp),
            add(coasted.pv, pv),
            add(coasted.vv, vv),
        ),
    )
