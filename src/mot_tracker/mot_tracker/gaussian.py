"""Gaussians over [x, y, vx, vy], and the Kalman steps that every method shares.

Inside a kernel a Gaussian is a tuple of 2 x 2 blocks, so its algebra allocates nothing.
Between kernels it is one row of WIDTH floats, which holds each symmetric entry once.
"""

import math
from typing import NamedTuple

from mot_tracker.arrays import Floats
from uav_core.kernels import inlined

Vector = tuple[float, float]
Block = tuple[float, float, float, float]  # row-major 2 x 2
WIDTH = 14


class Gaussian(NamedTuple):
    position: Vector
    velocity: Vector
    pp: Block  # the covariance is [[pp, pv], [pvᵀ, vv]]
    pv: Block
    vv: Block


@inlined
def diagonal(value: float) -> Block:
    return value, 0.0, 0.0, value


@inlined
def transpose(a: Block) -> Block:
    return a[0], a[2], a[1], a[3]


@inlined
def add(a: Block, b: Block) -> Block:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@inlined
def scale(s: float, a: Block) -> Block:
    return s * a[0], s * a[1], s * a[2], s * a[3]


@inlined
def product(a: Block, b: Block) -> Block:
    return (
        a[0] * b[0] + a[1] * b[2],
        a[0] * b[1] + a[1] * b[3],
        a[2] * b[0] + a[3] * b[2],
        a[2] * b[1] + a[3] * b[3],
    )


@inlined
def determinant(a: Block) -> float:
    return a[0] * a[3] - a[1] * a[2]


@inlined
def inverse(a: Block) -> Block:
    return scale(1.0 / determinant(a), (a[3], -a[1], -a[2], a[0]))


@inlined
def apply(a: Block, u: Vector) -> Vector:
    return a[0] * u[0] + a[1] * u[1], a[2] * u[0] + a[3] * u[1]


@inlined
def shift(u: Vector, s: float, v: Vector) -> Vector:
    """u + s v."""
    return u[0] + s * v[0], u[1] + s * v[1]


@inlined
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1]


@inlined
def outer(u: Vector, v: Vector) -> Block:
    return u[0] * v[0], u[0] * v[1], u[1] * v[0], u[1] * v[1]


@inlined
def mahalanobis2(d: Vector, S: Block) -> float:
    return (S[3] * d[0] * d[0] - (S[1] + S[2]) * d[0] * d[1] + S[0] * d[1] * d[1]) / determinant(S)


@inlined
def block_at(matrices: Floats, i: int, row: int, column: int) -> Block:
    return (
        matrices[i, row, column],
        matrices[i, row, column + 1],
        matrices[i, row + 1, column],
        matrices[i, row + 1, column + 1],
    )


@inlined
def load(rows: Floats, i: int) -> Gaussian:
    return Gaussian(
        (rows[i, 0], rows[i, 1]),
        (rows[i, 2], rows[i, 3]),
        (rows[i, 4], rows[i, 5], rows[i, 5], rows[i, 6]),
        (rows[i, 7], rows[i, 8], rows[i, 9], rows[i, 10]),
        (rows[i, 11], rows[i, 12], rows[i, 12], rows[i, 13]),
    )


@inlined
def store(rows: Floats, i: int, g: Gaussian) -> None:
    rows[i, 0], rows[i, 1] = g.position
    rows[i, 2], rows[i, 3] = g.velocity
    rows[i, 4], rows[i, 5], _, rows[i, 6] = g.pp
    rows[i, 7], rows[i, 8], rows[i, 9], rows[i, 10] = g.pv
    rows[i, 11], rows[i, 12], _, rows[i, 13] = g.vv


@inlined
def from_moments(mean: Floats, covariance: Floats, i: int) -> Gaussian:
    return Gaussian(
        (mean[i, 0], mean[i, 1]),
        (mean[i, 2], mean[i, 3]),
        block_at(covariance, i, 0, 0),
        block_at(covariance, i, 0, 2),
        block_at(covariance, i, 2, 2),
    )


@inlined
def to_moments(mean: Floats, P: Floats, i: int, g: Gaussian) -> None:
    mean[i, 0], mean[i, 1] = g.position
    mean[i, 2], mean[i, 3] = g.velocity
    P[i, 0, 0], P[i, 0, 1], P[i, 0, 2], P[i, 0, 3] = g.pp[0], g.pp[1], g.pv[0], g.pv[1]
    P[i, 1, 0], P[i, 1, 1], P[i, 1, 2], P[i, 1, 3] = g.pp[1], g.pp[3], g.pv[2], g.pv[3]
    P[i, 2, 0], P[i, 2, 1], P[i, 2, 2], P[i, 2, 3] = g.pv[0], g.pv[2], g.vv[0], g.vv[1]
    P[i, 3, 0], P[i, 3, 1], P[i, 3, 2], P[i, 3, 3] = g.pv[1], g.pv[3], g.vv[1], g.vv[3]


@inlined
def density(d: Vector, S: Block) -> float:
    """N(d; 0, S), per m²."""
    return math.exp(-0.5 * mahalanobis2(d, S)) / (2.0 * math.pi * math.sqrt(determinant(S)))


@inlined
def correct(g: Gaussian, z: Vector, R: Block) -> Gaussian:
    """Kalman update with a position z of covariance R.

    The position rows use I - K = R S⁻¹, which loses no digits when the prior is kilometres wide.
    """
    S_inverse = inverse(add(g.pp, R))
    innovation = shift(z, -1.0, g.position)
    kept, velocity_gain = product(R, S_inverse), product(transpose(g.pv), S_inverse)
    return Gaussian(
        shift(z, -1.0, apply(kept, innovation)),
        shift(g.velocity, 1.0, apply(velocity_gain, innovation)),
        product(kept, g.pp),
        product(kept, g.pv),
        add(g.vv, scale(-1.0, product(velocity_gain, g.pv))),
    )


@inlined
def covariance_with(g: Gaussian, h: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    """P hᵀ, for a row h of position and velocity parts."""
    return (
        shift(apply(g.pp, h[0]), 1.0, apply(g.pv, h[1])),
        shift(apply(transpose(g.pv), h[0]), 1.0, apply(g.vv, h[1])),
    )


@inlined
def correct_scalar(g: Gaussian, h: tuple[Vector, Vector], innovation: float, S: float) -> Gaussian:
    """Kalman update with one measured number h x, whose innovation has variance S."""
    up, uv = covariance_with(g, h)
    return Gaussian(
        shift(g.position, innovation / S, up),
        shift(g.velocity, innovation / S, uv),
        add(g.pp, scale(-1.0 / S, outer(up, up))),
        add(g.pv, scale(-1.0 / S, outer(up, uv))),
        add(g.vv, scale(-1.0 / S, outer(uv, uv))),
    )


@inlined
def blend_block(a: Block, b: Block, du: Vector, dv: Vector, share: float) -> Block:
    """A block of a mixture's covariance, where b's means exceed a's by du and dv."""
    return add(scale(1.0 - share, add(a, scale(share, outer(du, dv)))), scale(share, b))


@inlined
def blend(a: Gaussian, b: Gaussian, share: float) -> Gaussian:
    """The Gaussian with the moments of the mixture (1 - share) a + share b."""
    dp, dv = shift(b.position, -1.0, a.position), shift(b.velocity, -1.0, a.velocity)
    return Gaussian(
        shift(a.position, share, dp),
        shift(a.velocity, share, dv),
        blend_block(a.pp, b.pp, dp, dp, share),
        blend_block(a.pv, b.pv, dp, dv, share),
        blend_block(a.vv, b.vv, dv, dv, share),
    )


@inlined
def separation2(a: Gaussian, b: Gaussian) -> tuple[float, float]:
    """Squared Mahalanobis distances between two independent estimates, in position and in velocity."""
    return (
        mahalanobis2(shift(a.position, -1.0, b.position), add(a.pp, b.pp)),
        mahalanobis2(shift(a.velocity, -1.0, b.velocity), add(add(a.vv, b.vv), diagonal(1e-12))),
    )
