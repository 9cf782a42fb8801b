"""Timed, smooth, level trajectories that an airframe can follow, with a margin that covers its errors."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline, CubicSpline
from scipy.ndimage import convolve1d

from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_guidance.paths.cells import cells_along
from uav_guidance.paths.flight_path import FlightPath, as_points
from uav_guidance.paths.mixed_integer import Limits, fly_through
from uav_guidance.paths.routes import NoRouteError, Router
from uav_guidance.paths.tracking_error import TrackingBound, tracking_bound

SHORTEST_M, LONGEST_M = 1.0, 100_000.0
SOLVER_SLACK_M = 0.01
SPEED_SHARE = 0.9  # of a multirotor's cruise; the rest is for catching up
WIDER_MARGINS = (0.05, 0.15)  # as shares of the turn radius at full speed
WORTH_TRYING = 0.97  # of the best time so far
ROLL_LAGS = 3.0  # half the time in which a fixed-wing rolls into a turn
ROLL_OVERSHOOT = 1.15  # of the command, which leads the bank: 1 + 1 / ROLL_LAGS², and the corner that is cut
ROLL_SAMPLES = 12


@dataclass(frozen=True, slots=True, eq=False)
class Trajectory:
    spline: Any  # of SciPy: position against time
    duration_s: float
    margin_m: float  # kept from the fence and the keep-outs
    tracking: TrackingBound

    def at(self, time_s: ArrayLike, derivative: int = 0) -> Array:
        """Positions (n, 2), or their rates, at times (n,), which stop at the ends."""
        return self.spline(np.clip(time_s, 0.0, self.duration_s), derivative)

    def times_s(self, step_s: float) -> Array:
        """Every `step_s` from the start, and the end."""
        return np.append(np.arange(0.0, self.duration_s - 1e-3, step_s), self.duration_s)


def plan_trajectory(
    allowed: Any,
    start_m: ArrayLike,
    goal_m: ArrayLike,
    airframe: Airframe,
    *,
    gust_mps: float,
    clearance_m: float = 0.0,
    wind_mps: ArrayLike = (0.0, 0.0),
    start_heading_rad: float | None = None,
) -> Trajectory:
    """Through a shapely area, so that the aircraft stays `clearance_m` inside it in gusts. Or NoRouteError.

    A multirotor starts and ends at rest. The heading and the steady wind count only for a fixed-wing.
    This runs solvers for up to seconds: never call it in a control tick.
    """
    ends_m, wind = as_points(np.array([start_m, goal_m])), np.asarray(wind_mps, np.float64)
    if not SHORTEST_M <= math.dist(*ends_m) <= LONGEST_M:
        raise NoRouteError(f"the goal must be {SHORTEST_M:g} m to {LONGEST_M / 1000:g} km from the start")
    if not math.hypot(*wind) <= airframe.max_wind_mps + 1e-9:
        raise ValueError(f"the wind is over the airframe's limit of {airframe.max_wind_mps:g} m/s")
    tracking = tracking_bound(airframe, gust_mps)
    margin_m = clearance_m + tracking.error_m
    spare_mps2 = airframe.acceleration_mps2 - tracking.acceleration_mps2
    if airframe.fixed_wing:
        points_m = _rolled(allowed, ends_m, start_heading_rad, airframe, spare_mps2, margin_m)
        spline = _timed(points_m, airframe.cruise_speed_mps, wind)
        return Trajectory(spline, spline.x[-1], margin_m, tracking)
    limits = Limits(SPEED_SHARE * airframe.cruise_speed_mps, spare_mps2, spare_mps2 / (2 * airframe.lag_s))
    spline = _quickest(_router(allowed, ends_m, margin_m + SOLVER_SLACK_M), ends_m, limits)
    return Trajectory(spline, spline.t[-4], margin_m, tracking)


def _router(allowed: Any, ends_m: Array, margin_m: float) -> Router:
    """Unlike a route, a trajectory promises its margin at the ends too."""
    router = Router(allowed, margin_m=margin_m)
    for name, end, free in zip(
        ("start", "goal"), shapely.points(ends_m), router.contains(ends_m), strict=True
    ):
        if not free and allowed.intersects(end):
            raise NoRouteError(
                f"the {name} is {allowed.boundary.distance(end):.1f} m from the fence or a keep-out, "
                f"too near for a margin of {margin_m:.1f} m"
            )
    return router


def _quickest(router: Router, ends_m: Array, limits: Limits) -> BSpline:
    """By the shortest route, or by a more open one that saves time."""
    ways_m = [router.route(*ends_m).waypoints_m]
    if FlightPath.through(ways_m[0]).length_m > LONGEST_M:
        raise NoRouteError(f"the way is over the limit of {LONGEST_M / 1000:g} km")
    stopping_s = limits.speed_mps / limits.acceleration_mps2
    room_m = limits.speed_mps * stopping_s
    best = fly_through(cells_along(router.free, ways_m[0], room_m), ends_m[0], limits)
    for extra in WIDER_MARGINS:
        with suppress(NoRouteError):
            route = Router(router.free, margin_m=extra * room_m).route(*ends_m)
            loops = (shapely.Polygon([*route.waypoints_m, *way_m[::-1]]) for way_m in ways_m)
            is_new = not any(router.free.covers(shapely.make_valid(loop)) for loop in loops)
            if is_new and route.length_m / limits.speed_mps + stopping_s < WORTH_TRYING * best.t[-4]:
                ways_m.append(route.waypoints_m)
                other = fly_through(cells_along(router.free, ways_m[-1], room_m), ends_m[0], limits)
                best = min(best, other, key=lambda spline: spline.t[-4])
    return best


def _rolled(
    allowed: Any,
    ends_m: Array,
    heading_rad: float | None,
    airframe: Airframe,
    spare_mps2: float,
    margin_m: float,
) -> Array:
    """Points (n, 2) of a route of legs and arcs, averaged along its length so that the bank has no jumps."""
    fastest_mps = airframe.cruise_speed_mps + airframe.max_wind_mps
    # A crabbing aircraft's lift is not square to its track, but it is slower by more than that costs.
    radius_m, roll_m = ROLL_OVERSHOOT * fastest_mps**2 / spare_mps2, ROLL_LAGS * airframe.lag_s * fastest_mps
    router = _router(allowed, ends_m, margin_m + 1.2 * roll_m**2 / (12 * radius_m))
    lead = FlightPath(np.array([[*ends_m[0], heading_rad or 0.0, 0.0, roll_m * (heading_rad is not None)]]))
    rolled_in_m = lead.waypoints_m[-1]
    if router.contains(ends_m[0])[0] and not (router.is_clear(lead) and router.contains(rolled_in_m)[0]):
        raise NoRouteError("there is no room ahead of the start to roll into a turn")
    path = FlightPath.joining(
        [lead.pieces, router.route(rolled_in_m, ends_m[1], radius_m, heading_rad).pieces]
    )
    along_m, step_m = np.linspace(
        0, path.length_m, math.ceil(ROLL_SAMPLES * path.length_m / roll_m) + 4, retstep=True
    )
    half = round(roll_m / step_m)
    weights = np.bartlett(2 * half + 1) / half
    points_m = np.pad(path.at(along_m)[:, :2], ((half, half), (0, 0)), "reflect", reflect_type="odd")
    return convolve1d(points_m, weights, axis=0)[half:-half]


def _timed(points_m: Array, airspeed_mps: float, wind_mps: Array) -> CubicSpline:
    steps_m = np.diff(points_m, axis=0)
    lengths_m = np.hypot(*steps_m.T)
    tailwind_mps = steps_m @ wind_mps / lengths_m
    speeds_mps = tailwind_mps + np.sqrt(airspeed_mps**2 - wind_mps @ wind_mps + tailwind_mps**2)
    return CubicSpline(np.append(0.0, np.cumsum(lengths_m / speeds_mps)), points_m, bc_type="natural")
