"""Routes inside a fence and round keep-outs, with a margin."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from uav_core.columns import Array
from uav_guidance.paths.flight_path import FlightPath, as_points, compass
from uav_guidance.paths.turning import fan, turning_route
from uav_guidance.paths.visibility import SKIN_M, VisibilityGraph
from uav_guidance.paths.walls import pieces_are_clear

UNFENCED_M = 2e7  # from the origin, where a router with no fence has one
CIRCLE_SIDES = 32  # drawn outside the circle, and at most 0.5% of its radius from it
MITRE_LIMIT = 1.1  # unlike a rounded corner's chords, a cut mitre never comes inside the margin
DETAILED_VERTICES = 400  # an outline with more is thinned, at the cost of...
THINNING = 0.05  # ...up to twice this share of the margin, on the safe side
END_HEADINGS = 12
WIDE_SEARCH_PLACES = 150  # each of corners and of open ground


class NoRouteError(ValueError):
    """Its message says why, in words for the operator."""


class Router:
    """Plans inside `fence` (None for anywhere), and outside shapely `keep_outs` and `circles` (x, y, radius).

    Routes keep `margin_m` from all of them, except to leave a start or reach a goal that lies within it.
    """

    def __init__(
        self, fence: Any | None, keep_outs: Sequence[Any] = (), circles: ArrayLike = (), margin_m: float = 0.0
    ) -> None:
        if not 0 <= margin_m < math.inf:
            raise ValueError(f"the margin must be 0 m or more, not {margin_m}")
        self.margin_m = margin_m
        fence = shapely.box(-UNFENCED_M, -UNFENCED_M, UNFENCED_M, UNFENCED_M) if fence is None else fence
        shapes = [shape if shape.area else shape.buffer(SKIN_M, 1) for shape in shapely.make_valid(keep_outs)]
        self.allowed = fence - shapely.union_all([*shapes, *_polygons_round(circles)])
        shapely.prepare(self.allowed)
        self.free = shrunk(self.allowed, margin_m)
        self._graph = VisibilityGraph(self.free)

    def avoiding(self, keep_outs: Sequence[Any] = (), circles: ArrayLike = ()) -> "Router":
        """A router with these obstacles too. This one is unchanged."""
        return Router(self.allowed, keep_outs, circles, self.margin_m)

    def contains(self, points_m: ArrayLike) -> Array:
        """Whether each of points (n, 2) keeps the margin."""
        return shapely.intersects_xy(self._graph.inner, *as_points(points_m).T)

    def nearest_free(self, points_m: ArrayLike) -> Array:
        """The nearest points (n, 2) that keep the margin; NaN if there are none."""
        points = as_points(points_m)
        outside = ~self.contains(points)
        ways = shapely.shortest_line(self._graph.inner, shapely.points(points[outside]))
        points[outside] = np.nan if self._graph.inner.is_empty else shapely.get_coordinates(ways)[::2]
        return points

    def is_clear(self, path: FlightPath) -> bool:
        """Whether every leg and turn keeps the margin."""
        inside = shapely.intersects_xy(self.free, *path.pieces[0, :2])
        return bool(inside and pieces_are_clear(self._graph.walls, np.ascontiguousarray(path.pieces)))

    def lengths_m(self, starts_m: ArrayLike, goals_m: ArrayLike | None = None) -> Array:
        """Lengths (n_starts, n_goals) of routes with no turn limit; infinite where there is none.

        The goals are the starts unless given.
        """
        starts, lead_in_m = self._entries(starts_m)
        goals, lead_out_m = (starts, lead_in_m) if goals_m is None else self._entries(goals_m)
        lengths_m = self._graph.lengths_m(starts, goals)
        lengths_m += lead_in_m[:, None]
        lengths_m += lead_out_m
        if goals_m is None:
            np.fill_diagonal(lengths_m, np.where(np.isfinite(lead_in_m), 0.0, np.inf))
        return lengths_m

    def route(
        self,
        start_m: ArrayLike,
        goal_m: ArrayLike,
        turn_radius_m: float = 0.0,
        start_heading_rad: float | None = None,
        goal_heading_rad: float | None = None,
        thorough: bool = True,
    ) -> FlightPath:
        """The shortest route or, with a turn radius, a short one. Raises NoRouteError.

        Headings count only with a turn radius. If the turns do not fit near the shortest way, a `thorough`
        search tries all the airspace, which can take a second.
        """
        ends_m = as_points(np.array([start_m, goal_m]))
        entries_m, leads_m = self._entries(ends_m)
        for name, end_m, lead_m in zip(("start", "goal"), ends_m, leads_m, strict=True):
            if not shapely.intersects_xy(self.allowed, *end_m):
                raise NoRouteError(f"the {name} is outside the fence or inside a keep-out")
            if lead_m == math.inf:
                raise NoRouteError(f"there is no room at the {name} for a margin of {self.margin_m:.3g} m")
        bends = self._graph.bends(*entries_m)
        if bends is None:
            raise NoRouteError(f"no way from the start to the goal keeps a margin of {self.margin_m:.3g} m")
        corners = self._graph.corners[bends] if bends else np.empty((0, 3, 2))
        taut = FlightPath.through([ends_m[0], entries_m[0], *corners[:, 0], entries_m[1], ends_m[1]])
        if turn_radius_m == 0:
            return taut
        if not 0 < turn_radius_m < math.inf:
            raise ValueError(f"the turn radius must be 0 m or more, not {turn_radius_m}")

        starts, goals = (
            fan(end_m[None], END_HEADINGS, taut_rad)[0] if heading is None else np.array([[*end_m, heading]])
            for end_m, taut_rad, heading in zip(
                ends_m, taut.pieces[[0, -1], 2], (start_heading_rad, goal_heading_rad), strict=True
            )
        )
        walls = self._opened_at(ends_m[leads_m > 0], turn_radius_m).walls
        for between in self._ever_more_poses(taut, corners, turn_radius_m, thorough):
            between = between[self.contains(between[:, :2])]
            places_m, place_of = np.unique(between[:, :2], axis=0, return_inverse=True)
            to_go_m = self._graph.lengths_m(entries_m[1:], places_m)[0, place_of.ravel()]
            if path := turning_route(walls, starts, between, goals, to_go_m, float(turn_radius_m)):
                return path
        raise NoRouteError(f"no way was found with room for turns of {turn_radius_m:.3g} m radius")

    def _entries(self, points_m: ArrayLike) -> tuple[Array, Array]:
        """Where each point joins the free space, and how far off that is: infinite if it cannot."""
        points = as_points(points_m)
        entries_m = self.nearest_free(points)
        entries_m = np.where(np.isnan(entries_m), points, entries_m)
        leads_m = np.hypot(*(entries_m - points).T) + (np.inf if self._graph.inner.is_empty else 0.0)
        moved = np.flatnonzero(leads_m)
        ways = shapely.linestrings(np.stack([points[moved], entries_m[moved]], axis=1))
        # A longer lead would creep along a passage that is too narrow for the margin.
        near = leads_m[moved] <= 2 * (self.margin_m + SKIN_M)
        leads_m[moved[~(near & shapely.covers(self.allowed, ways))]] = np.inf
        return entries_m, leads_m

    def _opened_at(self, ends_m: Array, turn_radius_m: float) -> VisibilityGraph:
        """The free space, with room to turn about ends that lie in the margin, at half their clearance."""
        area = self.free
        for end in shapely.points(ends_m):
            nearby = end.buffer(2 * (turn_radius_m + self.margin_m), 4)
            area |= nearby & shrunk(self.allowed, self.allowed.boundary.distance(end) / 2)
        return VisibilityGraph(area.buffer(0)) if len(ends_m) else self._graph

    def _ever_more_poses(
        self, taut: FlightPath, corners: Array, radius_m: float, thorough: bool
    ) -> Iterator[Array]:
        ends_m = taut.waypoints_m[[0, -1]]
        about_ends_m = (ends_m[:, None] + 2 * radius_m * compass(8)).reshape(-1, 2)
        along = taut.at(np.linspace(0, taut.length_m, 8)[1:-1])[:, :3]
        nearby = np.vstack(
            [along, _grazing(corners, (0.0, 0.3 * radius_m)), fan(about_ends_m, 4).reshape(-1, 3)]
        )
        yield nearby
        if thorough:
            places_m = np.vstack([self._graph.corners[:, 0], ends_m])
            reach = shapely.MultiPoint(places_m).envelope.buffer(4 * radius_m, join_style="mitre") & self.free
            corners = self._graph.corners[:: len(self._graph.corners) // WIDE_SEARCH_PLACES + 1]
            open_ground = fan(_spread_over(reach, WIDE_SEARCH_PLACES), 8, taut.pieces[0, 2]).reshape(-1, 3)
            yield np.vstack([nearby, _grazing(corners, (0.02 * radius_m,)), open_ground])


def shrunk(area: Any, margin_m: float) -> Any:
    """Ground that is at least `margin_m` inside a shapely area."""
    if shapely.get_num_coordinates(area) > DETAILED_VERTICES:
        area, margin_m = area.simplify(THINNING * margin_m), (1 + THINNING) * margin_m
    return area.buffer(-margin_m, join_style="mitre", mitre_limit=MITRE_LIMIT)


def warm_up() -> None:
    """Compile the router's kernels, or load them from the cache."""
    router = Router(None, [shapely.box(-1, -1, 1, 1)])
    router.is_clear(router.route((-5, 0), (5, 0), 1.0))


def _polygons_round(circles: ArrayLike) -> Array:
    rows = np.reshape(np.asarray(circles, np.float64), (-1, 1, 3))
    reach_m = np.maximum(rows[..., 2:], SKIN_M) / math.cos(math.pi / CIRCLE_SIDES)
    return shapely.polygons(rows[..., :2] + reach_m * compass(CIRCLE_SIDES))


def _grazing(corners: Array, stand_offs_m: tuple[float, ...]) -> Array:
    """Poses (n, 3) that pass each corner both ways, square to its bisector."""
    tangent = corners[:, 1] - corners[:, 2]
    outward = -corners[:, 1] - corners[:, 2]
    outward /= np.maximum(np.hypot(*outward.T), 1e-12)[:, None]
    headings = np.arctan2(tangent[:, 1], tangent[:, 0])
    return np.vstack(
        [fan(corners[:, 0] + (off_m + SKIN_M) * outward, 2, headings) for off_m in stand_offs_m]
    ).reshape(-1, 3)


def _spread_over(area: Any, count: int) -> Array:
    """About `count` points (n, 2) of a grid inside an area."""
    west, south, east, north = area.bounds
    step_m = math.sqrt(max(area.area, area.envelope.area / 1000) / count)
    x, y = np.meshgrid(
        np.arange(west + step_m / 2, east, step_m), np.arange(south + step_m / 2, north, step_m)
    )
    inside = shapely.contains_xy(area, x, y)
    return np.column_stack([x[inside], y[inside]])
