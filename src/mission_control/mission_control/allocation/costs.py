"""What some tasks would cost some aircraft: flight times in wind, with turns and detours, and urgencies."""

import math

import numpy as np

from mission_control.allocation.bidders import Bidders
from mission_control.allocation.schedule import Legs, Problem
from mission_control.board import Board
from mission_control.orders import Kind
from mission_control.tasks import strip_points_m
from mot_tracker.map_grid import read_raster
from mot_tracker.prior import prior_of
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import kernel
from uav_core.messages import Mission, Pattern, Unfound
from uav_geo.rings import from_rings
from uav_guidance.airspace import Spacing, homeward_s
from uav_guidance.paths import Router
from uav_guidance.paths.dubins import shortest

# A second's delay to a task of priority p costs as much as 3^p - 1 to the mission's end.
PRIORITY_FACTOR = 3.0
MOST_ROUTED = 300  # with more tasks than this, detours are left out of the costs


class Costs:
    def __init__(self, mission: Mission, airframe: Airframe) -> None:
        self._mission, self._airframe = mission, airframe
        fence = from_rings(mission.fence_m, mission.fence_ring_ends)
        margin_m = Spacing.of(airframe, mission.separation_m).route_margin_m
        self._router = (
            Router(fence, margin_m=margin_m) if fence.area < 0.999 * fence.convex_hull.area else None
        )
        self.wind_mps, self._prior = 0j, prior_of(mission)
        self.search_map: Unfound | None = None

    def problem(
        self, board: Board, rows: Array, bidders: Bidders, now_ns: int, afresh: bool = False
    ) -> Problem:
        """`afresh` leaves out the wind and the map, which no two aircraft know alike."""
        airframe, count, ends_m = self._airframe, 2 * len(rows), board.ends_m[rows]
        turned_rad = board.headings_rad[rows] + np.array([0.0, math.pi])
        entries = np.column_stack([ends_m.reshape(-1, 2), turned_rad.ravel()])
        exits = entries.reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3) + np.array([0.0, 0.0, math.pi])
        starts = np.vstack([exits, np.column_stack([bidders.place_m, bidders.course_rad])])
        wind_mps = self.wind_mps if airframe.fixed_wing and not afresh else 0j
        stop_s = 0.0 if airframe.fixed_wing else 0.7 * airframe.cruise_speed_mps / airframe.acceleration_mps2
        speed_mps, few = float(airframe.cruise_speed_mps), len(rows) <= MOST_ROUTED
        # Turns are too dear to work out as they are needed, and have no close bound.
        tabled = starts if few or airframe.fixed_wing else starts[:0]
        times_s = travel_s(tabled, entries, speed_mps, airframe.loiter_radius_m, wind_mps, stop_s)
        homes_m = self._mission.homes_m[bidders.member, :2]
        back_m = np.hypot(homes_m[:, :1] - exits[:, 0], homes_m[:, 1:] - exits[:, 1])
        if self._router and few and len(rows):
            from_m = np.vstack([starts[:, :2], homes_m])
            straight_m = np.linalg.norm(from_m[:, None] - entries[:, :2], axis=2)
            routed_m = self._router.lengths_m(from_m, entries[:, :2])
            extra_m = np.where(np.isfinite(routed_m), routed_m - straight_m, 0.0)
            times_s += extra_m[: len(starts)] / speed_mps
            back_m += extra_m[len(starts) :, np.arange(count) ^ 1]
        elapsed_s, is_line = board.elapsed_s(now_ns), np.isfinite(turned_rad[:, 0])
        return Problem(
            Legs(times_s, starts, speed_mps, stop_s),
            homeward_s(airframe, back_m, 0.0),
            board.work_s[rows],
            board.earliest_s[rows] - elapsed_s,
            board.latest_s[rows] - elapsed_s,
            PRIORITY_FACTOR ** board.priority[rows] - 1 + self._urgency(board, rows, now_ns, afresh),
            np.ascontiguousarray(board.able[bidders.member][:, rows]),
            1 + (is_line & (board.kind[rows] != Kind.LINE)),
            bidders.free_s.astype(float),
            bidders.battery_s.astype(float),
        )

    def _urgency(self, board: Board, rows: Array, now_ns: int, afresh: bool) -> Array:
        """Ground counts by the unfound objects on it, or on later laps by its wait. Each sums to 1."""
        every = np.flatnonzero(~board.done)
        value = np.zeros(len(board.id))
        again = every[board.lap[every] > 0]
        value[again] = _shares((now_ns - board.lap_began_ns[again]) * 1e-9)
        legs = every[board.kind[every] == Kind.SEARCH]
        if self._mission.pattern != Pattern.LAWNMOWER and len(legs):
            grid, unfound = read_raster(self.search_map) if self.search_map and not afresh else self._prior
            points_m = strip_points_m(board.ends_m[legs], self._mission.lane_spacing_m)
            value[legs] = _shares(board.work_s[legs] * grid.sample(unfound, points_m).mean(axis=1))
        return value[rows]


def _shares(values: Array) -> Array:
    return np.asarray(values / (values.sum() + 1e-12))


@kernel
def travel_s(starts: Array, goals: Array, speed: float, radius: float, wind: complex, stop_s: float) -> Array:
    """Between poses, whose heading is NaN where it is free. A multirotor loses `stop_s` at each."""
    times = np.empty((len(starts), len(goals)), np.float32)
    for i in range(len(starts)):
        for j in range(len(goals)):
            east, north = goals[j, 0] - starts[i, 0], goals[j, 1] - starts[i, 1]
            length, over_ground = math.sqrt(east * east + north * north), speed
            if radius > 0.0:
                bearing = math.atan2(north, east)
                along = wind * complex(math.cos(bearing), -math.sin(bearing))
                over_ground = along.real + math.sqrt(max(speed**2 - along.imag**2, 1.0))
                a = starts[i, 0], starts[i, 1], bearing + 1.5 if math.isnan(starts[i, 2]) else starts[i, 2]
                b = goals[j, 0], goals[j, 1], bearing if math.isnan(goals[j, 2]) else goals[j, 2]
                turns = (
                    shortest(a, b, radius)[0] - length if length > 1.0 or math.cos(a[2] - b[2]) < 0.9 else 0.0
                )
                times[i, j] = length / max(over_ground, 1.0) + turns / speed
            else:
                times[i, j] = length / speed + stop_s
    return times
