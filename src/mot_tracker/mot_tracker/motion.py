"""How objects move: linear modes, discretised exactly, and IMM switching between them.

With velocity as a complex number, every four-state mode is dv = λ v dt + dw with λ = -1/τ + iω.
A mode with constant acceleration adds two states, which all modes then carry.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker import acceleration, component
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, as_rows, one_each
from mot_tracker.gaussian import Block, Gaussian, add, apply, diagonal, product, shift, transpose
from uav_core.kernels import inlined, kernel

# F = [[I, A], [0, B]] and Q = [[q_pp I, q_pv], [q_pvᵀ, q_vv I]], as (A, B, q_pp, q_pv, q_vv).
Transition = tuple[complex, complex, float, complex, float]
_SERIES_LIMIT = 1e-5  # |λ dt| below which a first-order series is exact to about ten digits


@dataclass(frozen=True, slots=True)
class Mode:
    """White-noise acceleration, with optional decay of velocity and a known turn rate.

    A finite `velocity_time_s` makes velocity an Ornstein-Uhlenbeck process of variance
    noise * time / 2 per axis, so an unseen object spreads by diffusion. Turns are anticlockwise.
    With `jerk_m2ps5`, acceleration is a state, driven by white jerk of that density.
    """

    noise_m2ps3: float
    velocity_time_s: float = math.inf
    turn_rate_radps: float = 0.0
    jerk_m2ps5: float | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.noise_m2ps3 < math.inf and self.velocity_time_s > 0):
            raise ValueError(f"{self} needs a finite noise of 0 or more and a positive velocity time.")
        if not math.isfinite(self.turn_rate_radps):
            raise ValueError(f"{self} needs a finite turn rate.")
        if self.jerk_m2ps5 is not None and not (0 <= self.jerk_m2ps5 < math.inf and self.pole == 0):
            raise ValueError(
                f"{self} needs a finite jerk of 0 or more, and no turn or velocity time with it."
            )

    @staticmethod
    def constant_velocity(noise_m2ps3: float) -> "Mode":
        return Mode(noise_m2ps3)

    @staticmethod
    def constant_acceleration(jerk_m2ps5: float) -> "Mode":
        return Mode(0.0, jerk_m2ps5=jerk_m2ps5)

    @staticmethod
    def coordinated_turn(rate_radps: float, noise_m2ps3: float) -> "Mode":
        return Mode(noise_m2ps3, turn_rate_radps=rate_radps)

    @staticmethod
    def stopped(drift_m2ps: float = 0.01, braking_s: float = 0.5) -> "Mode":
        """Any speed dies away in `braking_s`, and then the position's variance grows by `drift_m2ps`."""
        return Mode(drift_m2ps / braking_s**2, braking_s)

    @property
    def pole(self) -> complex:
        """λ, per second."""
        return complex(-1.0 / self.velocity_time_s, self.turn_rate_radps)


@dataclass(frozen=True, slots=True)
class Motion:
    """An object stays in a mode for `sojourn_s` on average, then takes any other with equal chance."""

    modes: tuple[Mode, ...]
    sojourn_s: float
    birth_speed_sigma_mps: float  # per axis
    lifetime_s: float = math.inf
    acceleration_sigma_mps2: float = 1.0  # per axis, at birth and on entering a mode with acceleration

    def __post_init__(self) -> None:
        if not self.modes:
            raise ValueError("Motion needs at least one mode.")
        if not (self.sojourn_s > 0 and self.lifetime_s > 0 and 0 <= self.birth_speed_sigma_mps < math.inf):
            raise ValueError(f"{self} needs positive times and a finite birth speed of 0 or more.")
        if not 0 <= self.acceleration_sigma_mps2 < math.inf:
            raise ValueError(f"{self} needs a finite acceleration sigma of 0 or more.")

    @property
    def accelerates(self) -> bool:
        return any(mode.jerk_m2ps5 is not None for mode in self.modes)

    def table(self) -> Floats:
        """One row per mode for the kernels: noise, λ's two parts, jerk (or -1) and acceleration sigma."""
        return np.array(
            [
                (m.noise_m2ps3, m.pole.real, m.pole.imag, -1 if m.jerk_m2ps5 is None else m.jerk_m2ps5, sigma)
                for m, sigma in zip(self.modes, repeat(self.acceleration_sigma_mps2))
            ],
            np.float64,
        )

    def mode_memory(self, dt_s: float) -> float:
        """The e of the mode transition matrix e I + (1 - e) / k."""
        k = len(self.modes)
        return math.exp(-dt_s * k / ((k - 1) * self.sojourn_s)) if k > 1 else 1.0


def predict(mode: Mode, mean: ArrayLike, covariance: ArrayLike, dt_s: ArrayLike) -> tuple[Floats, Floats]:
    """Move means (n, 4) and covariances (n, 4, 4) forward by dt_s, which is (n,) or one number."""
    if mode.jerk_m2ps5 is not None:
        raise ValueError(f"{mode} has six states; predict takes four.")
    x = as_rows("mean", mean, 4)
    P = one_each("covariance", covariance, len(x), 4, 4)
    if not _predict_in_place(x, P, one_each("dt_s", dt_s, len(x)), float(mode.noise_m2ps3), mode.pole):
        raise ValueError("dt_s must be finite and not negative.")
    return x, P


@kernel
def _predict_in_place(mean: Floats, covariance: Floats, dt_s: Floats, noise: float, pole: complex) -> bool:
    for i, dt in enumerate(dt_s):
        if not 0.0 <= dt < math.inf:
            return False
        moved = advance(gauss.from_moments(mean, covariance, i), discretise(noise, pole, dt))
        gauss.to_moments(mean, covariance, i, moved)
    return True


@kernel
def discretise(noise: float, pole: complex, dt_s: float) -> Transition:
    """Start from a tiny step and double it: Q(2h) = F Q Fᵀ + Q.

    The closed forms cancel badly when |λ dt| is small; doubling is accurate everywhere.
    """
    h, doublings = dt_s, 0
    while abs(pole) * h > _SERIES_LIMIT:
        h, doublings = h / 2.0, doublings + 1
    z = pole * h
    A, B = h * (1.0 + z / 2.0), cmath.exp(z)
    q_pp = noise * h**3 * (1.0 / 3.0 + z.real / 4.0)
    q_pv = noise * h**2 * (0.5 + z / 6.0 + z.conjugate() / 3.0)
    q_vv = noise * h * (1.0 + z.real)
    for _ in range(doublings):
        q_pp = 2.0 * q_pp + 2.0 * (A.conjugate() * q_pv).real + (A * A.conjugate()).real * q_vv
        q_pv += (q_pv + A * q_vv) * B.conjugate()
        q_vv *= 1.0 + (B * B.conjugate()).real
        A, B = A * (1.0 + B), B * B
    return A, B, q_pp, q_pv, q_vv


@inlined
def _as_block(z: complex) -> Block:
    return z.real, -z.imag, z.imag, z.real


@inlined
def advance(g: Gaussian, transition: Transition) -> Gaussian:
    """F x and F P Fᵀ + Q."""
    a, b, q_pp, q_pv, q_vv = transition
    A, B = _as_block(a), _as_block(b)
    cross = add(g.pv, product(A, g.vv))
    return Gaussian(
        shift(g.position, 1.0, apply(A, g.velocity)),
        apply(B, g.velocity),
        add(add(g.pp, product(A, transpose(g.pv))), add(product(cross, transpose(A)), diagonal(q_pp))),
        add(product(cross, transpose(B)), _as_block(q_pv)),
        add(product(product(B, g.vv), transpose(B)), diagonal(q_vv)),
    )


@kernel
def _accelerate(rows: Floats, i: int, jerk: float, sigma: float, dt_s: float) -> None:
    if jerk < 0.0:
        acceleration.store(rows, i, acceleration.unknown(sigma))
    else:
        a, g = acceleration.advance(acceleration.load(rows, i), gauss.load(rows, i), jerk, dt_s)
        acceleration.store(rows, i, a)
        gauss.store(rows, i, g)


@kernel
def predict_banks(
    weight: Floats, rows: Floats, modes: Floats, memory: float, dt_s: float, new_rows: Floats
) -> Floats:
    """IMM mixing and prediction into new_rows; returns the new weights. `modes` is `Motion.table()`.

    A bank is k consecutive weighted components, one per mode.
    Blom & Bar-Shalom, IEEE Trans. Automatic Control, 1988. All switches are equally likely,
    so each mode mixes with the bank's overall moments and the cost is linear in k.
    """
    k = len(modes)
    transitions = [discretise(modes[i, 0], complex(modes[i, 1], modes[i, 2]), dt_s) for i in range(k)]
    new_weight, overall = np.empty_like(weight), np.empty((1, rows.shape[1]))
    for first in range(0, len(weight), k):
        arriving = (1.0 - memory) * component.collapse(weight, rows, first, first + k, 1, overall, 0) / k
        for mode in range(k):
            i = first + mode
            new_weight[i] = memory * weight[i] + arriving
            share = arriving / new_weight[i] if arriving > 0.0 else 0.0
            component.blend(rows, i, overall, 0, share, new_rows, i)
            gauss.store(new_rows, i, advance(gauss.load(new_rows, i), transitions[mode]))
    if component.is_wide(rows):
        for i in range(len(weight)):
            _accelerate(new_rows, i, modes[i % k, 3], modes[i % k, 4], dt_s)
    return new_weight
