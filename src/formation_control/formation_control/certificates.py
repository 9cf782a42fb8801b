"""Proof that a bank of controllers is stable however it is mixed, or how slowly it must be switched.

Each controller closes the loop as x⁺ = A x, with A anywhere in the hull of a few matrices. A semidefinite
program looks for P > 0 with AᵀPA < P for all of them. Then every blend and every switching is stable. Failing
that, each controller has its own P, and a switch can raise xᵀPx by a factor that a dwell time makes up for:
the multiple Lyapunov functions of Hespanha & Morse, 1999.

The solver only proposes P. Each claim rests on the eigenvalues computed here.
"""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from uav_core.columns import Array

MARGIN = 1e-6  # by which a decay must be below 1, well clear of rounding
MAX_DWELL_S = 120.0  # any longer, and the bank could not follow the probabilities


class UnstableError(ValueError):
    """The gains have no certificate. The message says why."""


class Certificate(NamedTuple):
    dwell_s: float  # between switches; 0 if the controllers may be blended
    lyapunov: list[Array]  # one P for all, or one for each


def certify(loops: Sequence[Sequence[Array]], step_s: float, must_blend: bool = False) -> Certificate:
    """`loops` holds each controller's matrices. Raises UnstableError."""
    for number, matrices in enumerate(loops, 1):
        if (radius := max(map(spectral_radius, matrices))) >= 1:
            raise UnstableError(
                f"controller {number} is unstable: errors grow by {radius ** (1 / step_s) - 1:.0%} a second"
            )
    if (common := lyapunov_matrix([A for matrices in loops for A in matrices])) is not None:
        return Certificate(0.0, [common])
    own = []
    for number, matrices in enumerate(loops, 1):
        if (P := lyapunov_matrix(matrices)) is None:
            raise UnstableError(
                f"controller {number} is not proved stable while the aircraft's response varies"
            )
        own.append(P)
    if must_blend:
        raise UnstableError(
            "the controllers have no common Lyapunov function, so a blend of them may diverge"
        )
    # In logarithms: how far xᵀPx can rise at a switch from i to j, and how far it falls in each step with i.
    rises = np.log([[eigh(Q, P, eigvals_only=True)[-1] for Q in own] for P in own])
    falls = -np.log([[decay(P, matrices)] for P, matrices in zip(own, loops, strict=True)])
    for steps in range(1, round(MAX_DWELL_S / step_s) + 1):
        if _worst_cycle(rises - steps * falls) < -MARGIN:
            return Certificate(steps * step_s, own)
    raise UnstableError(
        "the controllers have no common Lyapunov function, and are not proved stable even with "
        f"{MAX_DWELL_S:g} s between switches"
    )


def _worst_cycle(gains: Array) -> float:
    """The greatest sum round any cycle of switches. Every endless switching is made of such cycles."""
    for via in range(len(gains)):
        gains = np.maximum(gains, gains[:, via, None] + gains[via])
    return float(gains.diagonal().max())


def spectral_radius(A: Array) -> float:
    return float(np.abs(np.linalg.eigvals(A)).max())


def decay(P: Array, matrices: Sequence[Array]) -> float:
    """The most of xᵀPx that is left after a step; infinite unless P is positive definite."""
    if not np.isfinite(P).all() or np.linalg.eigvalsh(P)[0] <= MARGIN * np.abs(P).max():
        return math.inf
    return max(max(float(eigh(A.T @ P @ A, P, eigvals_only=True)[-1]) for A in matrices), MARGIN)


def lyapunov_matrix(matrices: Sequence[Array]) -> Array | None:
    """A verified P for all the matrices, with a trace of 1 and the widest margin; None if none is found."""
    import cvxpy as cp  # an aircraft never loads it

    size = len(matrices[0])
    P, margin = cp.Variable((size, size), symmetric=True), cp.Variable()
    falls = [P - A.T @ P @ A for A in matrices]
    limits = [cp.trace(P) == 1, P >> 0, *((fall + fall.T) / 2 >> margin * np.eye(size) for fall in falls)]
    try:
        with warnings.catch_warnings(action="ignore"):  # of an inaccurate answer, which is checked below
            cp.Problem(cp.Maximize(margin), limits).solve(cp.CLARABEL)
    except cp.SolverError:
        return None
    return P.value if P.value is not None and decay(P.value, matrices) < 1 - MARGIN else None
