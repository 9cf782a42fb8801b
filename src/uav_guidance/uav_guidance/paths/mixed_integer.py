"""A quick, smooth flight from rest to rest through a chain of convex cells.

The flight is a uniform cubic B-spline. Each of its spans lies in the hull of four Bézier points, and its
speed, acceleration and jerk are bounded by differences of its control points, so linear constraints hold for
the whole curve and not just at samples. Binary variables give each span a cell. That program is solved over
a receding horizon which always ends at rest, so the next one is feasible. A cone program then keeps the
cells, and shortens and smooths the whole.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import BSpline

from uav_core.columns import Array
from uav_guidance.paths.cells import Cell
from uav_guidance.paths.flight_path import compass
from uav_guidance.paths.routes import NoRouteError

BEZIER = np.array([[1, 4, 1, 0], [0, 4, 2, 0], [0, 2, 4, 0], [0, 1, 4, 1]]) / 6
SPANS_TO_STOP = 4
HORIZON, KEPT = 16, 9  # spans
MOST_CELLS = 6  # in a horizon
SIDES = 12  # of the polygons that stand for circles
SMOOTHING = 0.02  # the share of the time that is worth paying to avoid full jerk throughout
TOLERANCE_M = 0.001
HIGHS = {"mip_rel_gap": 0.0, "mip_max_nodes": 2000, "threads": 1}


@dataclass(frozen=True, slots=True)
class Limits:
    speed_mps: float
    acceleration_mps2: float
    jerk_mps3: float

    @property
    def span_s(self) -> float:
        ramp_s = self.acceleration_mps2 / self.jerk_mps3
        return (self.speed_mps / self.acceleration_mps2 + ramp_s) / SPANS_TO_STOP

    @property
    def differences_m(self) -> Array:
        """The most that the first, second and third differences of control points may be."""
        return np.array([self.speed_mps, self.acceleration_mps2, self.jerk_mps3]) * self.span_s ** np.arange(
            1, 4
        )


def fly_through(cells: list[Cell], start_m: Array, limits: Limits) -> BSpline:
    """Position against time, from 0 s at `start_m` in the first cell to the last cell, which is a point."""
    controls_m, chosen, last, goal = np.tile(start_m, (3, 1)), np.zeros(0, np.int64), 0, len(cells) - 1
    to_go_m = np.array([cell.to_go_m for cell in cells])
    least_m = math.inf
    while goal not in chosen:
        first = chosen[-1] if len(chosen) else 0
        left_m = to_go_m[first] + math.dist(controls_m[-1], cells[first].exit_m)
        in_reach = int(np.count_nonzero(to_go_m > left_m - HORIZON * limits.differences_m[0]))
        last = max(last, min(in_reach, first + MOST_CELLS - 1))
        last = goal if last >= goal - 1 else last
        ahead_m, ahead, left_m = _horizon(cells[first : last + 1], controls_m[-3:], limits, last == goal)
        if not left_m < least_m:
            raise NoRouteError("no trajectory was found along the shortest route")
        kept = HORIZON if goal in first + ahead else KEPT
        controls_m, chosen = np.vstack([controls_m, ahead_m[:kept]]), np.append(chosen, first + ahead[:kept])
        least_m = left_m + 1e-3
    return _polished(cells, chosen[chosen < goal], start_m, limits)


def _beziers(controls: Any) -> list[Any]:
    """Four arrays (spans, 2)."""
    spans = controls.shape[0] - 3
    return [sum(w * controls[i : i + spans] for i, w in enumerate(row) if w) for row in BEZIER]


def _horizon(cells: list[Cell], past_m: Array, limits: Limits, has_goal: bool) -> tuple[Array, Array, float]:
    """The next control points (HORIZON, 2), the cell of each span, and the cost of what is left."""
    import cvxpy as cp

    origin_m, stride_m = past_m[-1], limits.differences_m[0]
    free = cp.Variable((HORIZON - 2, 2))
    controls = cp.vstack([past_m - origin_m, free, free[-1:], free[-1:]])
    reached = cp.Variable((HORIZON, len(cells)), boolean=True)  # this cell or a later one
    inside = reached @ (np.eye(len(cells)) - np.eye(len(cells), k=-1))
    constraints = [reached[:, 0] == 1, inside >= 0, reached[1:] >= reached[:-1]]
    for order, most_m in enumerate(limits.differences_m, start=1):
        steps = cp.diff(controls[3 - order :], order)
        constraints.append(steps @ compass(SIDES).T <= most_m * math.cos(math.pi / SIDES))
    # Each wall moves out only as far as the chosen cell reaches, which is much tighter than a big M.
    normals = np.vstack([cell.normals for cell in cells])
    reach_m = np.array([((cell.corners_m - origin_m) @ normals.T).max(axis=0) for cell in cells])
    constraints += [points @ normals.T <= inside @ reach_m + TOLERANCE_M for points in _beziers(controls)]

    # The end is split among the cells, and all but one part is zero.
    parts, to_exit_m = cp.Variable((len(cells), 2)), cp.Variable(len(cells))
    constraints.append(cp.sum(parts, axis=0) == free[-1])
    for i, cell in enumerate(cells):
        constraints += [
            cell.normals @ parts[i] <= inside[-1, i] * (cell.offsets_m - cell.normals @ origin_m),
            compass(2 * SIDES) @ (parts[i] - inside[-1, i] * (cell.exit_m - origin_m)) <= to_exit_m[i],
        ]
    left_m = cp.sum(to_exit_m) + inside[-1] @ np.array([cell.to_go_m for cell in cells])
    waiting_m = stride_m * cp.sum(reached[:, -1]) if has_goal else 0
    problem = cp.Problem(cp.Minimize(left_m - waiting_m), constraints)
    problem.solve(solver=cp.HIGHS, mip_abs_gap=0.3 * stride_m, **HIGHS)
    if free.value is None:
        return past_m, np.zeros(0), math.inf
    return controls.value[3:] + origin_m, inside.value.argmax(axis=1), problem.value


def _polished(cells: list[Cell], chosen: Array, start_m: Array, limits: Limits) -> BSpline:
    import cvxpy as cp

    spans, most_m = len(chosen), limits.differences_m
    free, squared = cp.Variable((spans - 3, 2)), cp.Variable()  # the square of the span's share of `span_s`
    controls = cp.vstack([np.zeros((3, 2)), free, np.tile(cells[-1].exit_m - start_m, (3, 1))])
    steps = [cp.diff(controls, order) / most_m[order - 1] for order in (1, 2, 3)]
    allowed = cp.sqrt(squared), squared, 1.5 * squared - 0.5  # the last is a tangent below its power 3/2
    constraints = [cp.norm(step, axis=1) <= share for step, share in zip(steps, allowed, strict=True)]
    rows = np.repeat(np.arange(spans), [len(cells[i].normals) for i in chosen])
    normals = np.vstack([cells[i].normals for i in chosen])
    offsets_m = np.concatenate([cells[i].offsets_m for i in chosen]) - normals @ start_m + 2 * TOLERANCE_M
    constraints += [
        cp.sum(cp.multiply(points[rows], normals), axis=1) <= offsets_m for points in _beziers(controls)
    ]
    cost = squared / 2 + SMOOTHING * cp.sum_squares(steps[2]) / spans
    cp.Problem(cp.Minimize(spans * cost), constraints).solve(solver=cp.CLARABEL)
    share = max(np.hypot(*step.value.T).max() ** (1 / order) for order, step in enumerate(steps, start=1))
    return BSpline(np.arange(-3, spans + 4) * share * limits.span_s, controls.value + start_m, 3)
