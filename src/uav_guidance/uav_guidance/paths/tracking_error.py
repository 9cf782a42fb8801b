"""How far gusts can push an aircraft off a trajectory, from linear matrix inequalities.

On each axis the error x obeys x' = A x + B u + D w, with |w| ≤ 1 and feedback u = Y Q⁻¹ x. If

    A Q + Q Aᵀ + B Y + Yᵀ Bᵀ + α Q + D Dᵀ / α ⪯ 0,

then x never leaves the ellipsoid xᵀ Q⁻¹ x ≤ 1, so the position error is at most √Q₀₀ (Boyd, El Ghaoui, Feron
& Balakrishnan, "Linear matrix inequalities in system and control theory", 1994). Two more inequalities limit
the feedback's acceleration and bandwidth. Both axes share Q, so the bound is on distance.
"""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from uav_core.equipment import Airframe

FEEDBACK_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # of the airframe's acceleration: the first that will do
BANDWIDTH = 1.5  # over the lag: faster feedback would stir up what this model leaves out
GUST_DRAG_PER_S = 0.25  # a multirotor's acceleration for each m/s of gust
DECAYS = np.geomspace(0.02, 2.0, 15)  # the values of α that are tried, times the lag


@dataclass(frozen=True, slots=True)
class TrackingBound:
    error_m: float
    # A multirotor adds gains · (position error, velocity error) to its velocity command. A fixed-wing adds
    # gains · (cross-track error, its rate without the gust, acceleration error) to its sideways acceleration.
    gains: tuple[float, ...]
    acceleration_mps2: float  # the most that this feedback uses


@lru_cache(maxsize=16)
def tracking_bound(airframe: Airframe, gust_mps: float) -> TrackingBound:
    """The least bound, and its feedback, for gusts of any shape up to `gust_mps` about a steady wind."""
    import cvxpy as cp

    if not 0 <= gust_mps < math.inf:
        raise ValueError(f"gusts must be 0 m/s or more, not {gust_mps}")
    size = 3 if airframe.fixed_wing else 2
    A, B = np.eye(size, k=1), np.eye(size)[:, -1:] / airframe.lag_s
    A[-1, -1] = -1 / airframe.lag_s
    D = np.array([1.0, 0, 0] if airframe.fixed_wing else [0, GUST_DRAG_PER_S])  # for 1 m/s; the bound scales
    Q, Y = cp.Variable((size, size), symmetric=True), cp.Variable((1, size))
    decay, per_decay, gust_per_effort = (cp.Parameter(nonneg=True) for _ in range(3))
    flow, fastest = A @ Q + B @ Y, BANDWIDTH / airframe.lag_s
    effort = gust_per_effort * (Y if airframe.fixed_wing else flow[1:])
    inequalities = [
        flow + flow.T + decay * Q + per_decay * np.outer(D, D) << 0,
        cp.bmat([[np.ones((1, 1)), effort], [effort.T, Q]]) >> 0,
        cp.bmat([[fastest * Q, flow], [flow.T, fastest * Q]]) >> 0,
    ]
    problem, found = cp.Problem(cp.Minimize(Q[0, 0]), inequalities), []
    for share in FEEDBACK_SHARES:
        effort_mps2 = share * airframe.acceleration_mps2
        gust_per_effort.value = gust_mps / effort_mps2
        for decay.value in DECAYS / airframe.lag_s:
            per_decay.value = 1 / decay.value
            # At the edge of feasibility the solver warns or gives up. Such a value of α is passed over.
            with suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
                problem.solve(solver=cp.CLARABEL)
                if problem.status == cp.OPTIMAL:
                    gains = tuple(np.linalg.solve(Q.value, Y.value[0]).tolist())
                    found.append(TrackingBound(gust_mps * math.sqrt(Q.value[0, 0]), gains, effort_mps2))
        if found:
            return min(found, key=lambda bound: bound.error_m)
    raise ValueError(f"the airframe cannot bank far enough to hold a path in gusts of {gust_mps:g} m/s")
