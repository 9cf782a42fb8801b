"""Lays out the belief, the airspace and the others' intentions on coarse cells, and finds the best way."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from mot_tracker.map_grid import Grid, pooled, read_raster
from mot_tracker.nodes.models import moving_mode
from sensor_mgmt.settings import ScoutParams
from sensor_mgmt.ways import Flyer, Ground, best_way, leave_to_others
from uav_core.camera import SIDES, Optics
from uav_core.columns import Array
from uav_core.messages import LookRequest, Tracks, Unfound

STEPS = 10
DISCOUNT = 0.85  # for each step
STEP_REACHES, CELLS_PER_REACH = 0.6, 3
MOVER_WORTH = 0.15  # of a fresh look at a mover under watch, beside finding an object that will stay
TURNS_RAD = np.radians([0, -25, 25, -55, 55, -90, 90, -135, 135])
MOST_BEYOND = 64


class Start(NamedTuple):
    """Where and when an aircraft is free to search. Places are east + i north."""

    place_m: complex
    heading_rad: float  # NaN from a hover
    time_ns: int


class View(NamedTuple):
    """The ground that a camera can cover."""

    reach_m: float
    offset_m: complex  # of its middle, forwards and to the left
    height_m: float


class Chart:
    def __init__(self, params: ScoutParams, space: Any, watching: bool) -> None:
        """`space` is where it may fly. While `watching`, moving objects are worth seeing again and again."""
        self._params, self._space, self.watching = params, space, watching
        self._optics = Optics(params.camera, params.objects.size_m)
        # A mover is worth another look once its error has grown to about half of the cutoff.
        self._held_s = (
            3 * (params.pointing.cutoff_m / 2.5) ** 2 / moving_mode(params.objects).noise_m2ps3
        ) ** (1 / 3)

    def step_s(self, view: View) -> float:
        airframe = self._params.airframe
        return max(
            max(STEP_REACHES * view.reach_m, 2.5 * airframe.loiter_radius_m) / airframe.cruise_speed_mps, 3.0
        )

    def way_m(
        self,
        start: Start,
        view: View,
        unfound: Unfound,
        tracks: Tracks,
        unconfirmed: Array,
        others: Sequence[LookRequest],
    ) -> Array:
        """Points (n, 2) from the start, or none if there is nothing to gain.

        `unconfirmed` is the share of each track that has yet to be made a find.
        """
        airframe, step_s = self._params.airframe, self.step_s(view)
        step_m, times_s = step_s * airframe.cruise_speed_mps, step_s * np.arange(1, STEPS + 1)
        grid, ground = self._ground(unfound, start, view, step_m)
        cell_m, origin_m = grid.cell_m, complex(*grid.corner_m) + grid.cell_m * (0.5 + 0.5j)
        self._add_tracks(
            ground.worth, grid, tracks, unconfirmed, (start.time_ns - tracks.stamp_ns) * 1e-9 + times_s
        )
        # Further off than this, two aircraft cannot come to see the same ground.
        others = [
            each
            for each in others
            if np.abs(each.way_m @ (1, 1j) - start.place_m).min() < STEPS * step_m + 3 * view.reach_m
        ]
        places_m = [_along(each, airframe.cruise_speed_mps, start.time_ns, times_s) for each in others]
        profiles = self._profiles([view.reach_m, *(each.reach_m for each in others)], view.height_m, cell_m)
        regrowth, clear = -math.expm1(-step_s / self._held_s), 1 - self._params.objects.hidden_share
        views = (np.array(places_m, complex).reshape(-1, STEPS) - origin_m) / cell_m
        leave_to_others(ground.worth, views, clear * profiles[1:], DISCOUNT, regrowth)

        turns_rad = TURNS_RAD[np.abs(TURNS_RAD) * airframe.loiter_radius_m < 0.7 * step_m]
        lost_s = np.abs(np.sin(turns_rad / 2)) * airframe.cruise_speed_mps / airframe.acceleration_mps2
        seeing = np.trim_zeros(profiles[0], "b"), view.offset_m / cell_m
        flyer = Flyer(step_m / cell_m, *seeing, turns_rad, DISCOUNT ** (lost_s / step_s), DISCOUNT, regrowth)
        places, gain = best_way(ground, flyer, (start.place_m - origin_m) / cell_m, start.heading_rad)
        way_m = np.append(start.place_m, origin_m + cell_m * places) if gain > 1e-9 else np.empty(0, complex)
        return np.column_stack([way_m.real, way_m.imag])

    def _ground(self, unfound: Unfound, start: Start, view: View, step_m: float) -> tuple[Grid, Ground]:
        """The cells that these steps can reach, which may lie off the map."""
        fine, values = read_raster(unfound)
        pool = max(round(max(view.reach_m, step_m) / CELLS_PER_REACH / fine.cell_m), 1)
        cell_m, total = pool * fine.cell_m, pooled(values, pool).astype(np.float64)
        worth = total[None]
        if self.watching:
            moving = np.minimum(pooled(values * unfound.moving.reshape(fine.shape), pool) / 255, total)
            worth = np.array([total - moving, MOVER_WORTH * moving])
        sides = unfound.in_sight.reshape(SIDES, *fine.shape)
        in_sight = (np.array([pooled(values * side, pool) for side in sides]) / 255 + 1e-20) / (total + 1e-20)

        here = ((np.array([start.place_m.real, start.place_m.imag]) - fine.corner_m) // cell_m).astype(int)
        radius, margin = (
            math.ceil((each + abs(view.offset_m)) / cell_m)
            for each in (STEPS * step_m + view.reach_m, 2 * step_m)
        )
        low = np.maximum(here - radius, np.minimum(here, 0) - margin)
        high = np.minimum(here + radius + 1, np.maximum(here + 1, total.shape[::-1]) + margin)
        grid = Grid(fine.corner_m + low * cell_m, cell_m, (int(high[1] - low[1]), int(high[0] - low[0])))
        each_step = np.repeat(_cropped(worth, low, high, 0.0)[None], STEPS, axis=0)
        free = shapely.contains_xy(self._space, *grid.centres_m().transpose(2, 0, 1))
        return grid, Ground(
            each_step, _cropped(in_sight, low, high, 1.0), free, _beyond(worth.sum(axis=0), low, high)
        )

    def _profiles(self, reaches_m: list[float], height_m: float, cell_m: float) -> Array:
        """The chance of a detection in one step, by distance. A camera gets round its view about once."""
        optics, away_m = self._optics, cell_m * np.arange(math.ceil(4 * max(reaches_m) / cell_m) + 3) / 4
        range_m2 = (away_m**2 + height_m**2) / optics.camera.max_zoom
        within = np.clip((np.array(reaches_m)[:, None] - away_m) / cell_m + 0.5, 0.0, 1.0)
        return np.asarray(
            within * optics.camera.detection_probability / (1 + (range_m2 / optics.half_range_m**2) ** 2)
        )

    def _add_tracks(
        self, worth: Array, grid: Grid, tracks: Tracks, unconfirmed: Array, ahead_s: Array
    ) -> None:
        """Those that are not yet finds and, under watch, those that are going stale."""
        unseen_s, course_s = (tracks.stamp_ns - tracks.seen_ns) * 1e-9, self._params.objects.course_time_s
        stale = MOVER_WORTH * tracks.moving * -np.expm1(-(unseen_s + ahead_s[:, None]) / self._held_s)
        carried_s = -course_s * np.expm1(-ahead_s / course_s)
        row, column, on_grid = grid.cells_at(
            tracks.mean[:, :2] + carried_s[:, None, None] * tracks.mean[:, 2:]
        )
        for layer, each in zip(worth.swapaxes(0, 1), (unconfirmed, stale), strict=False):
            np.add.at(layer, (np.arange(STEPS)[:, None], row, column), each * tracks.existence * on_grid)


def warm_up() -> None:
    """Compiles the kernels, before take-off."""
    one = np.ones((1, 1, 1, 1))
    leave_to_others(one, np.zeros((1, 1), complex), one[0, 0], 1.0, 0.0)
    ground = Ground(one, np.ones((SIDES, 1, 1)), one[0, 0] > 0, np.zeros((0, 3)))
    best_way(ground, Flyer(1.0, np.ones(1), 0j, TURNS_RAD, TURNS_RAD, 1.0, 0.0), 0j, math.nan)


def _along(request: LookRequest, speed_mps: float, start_ns: int, times_s: Array) -> Array:
    """Where another aircraft means to be at those times; NaN once its way has ended."""
    way_m = request.way_m @ (1, 1j)
    flown_m = speed_mps * ((start_ns - request.stamp_ns) * 1e-9 + times_s)
    return np.asarray(
        np.interp(flown_m, np.append(0.0, np.abs(np.diff(way_m)).cumsum()), way_m, right=np.nan)
    )


def _cropped(values: Array, low: Array, high: Array, outside: float) -> Array:
    """The cells (..., rows, columns) from one east and north index to another, which may lie off the grid."""
    result = np.full((*values.shape[:-2], *(high - low)[::-1]), outside)
    (west, south), (east, north) = np.maximum(low, 0), np.minimum(high, values.shape[:-3:-1])
    if west < east and south < north:
        result[..., south - low[1] : north - low[1], west - low[0] : east - low[0]] = values[
            ..., south:north, west:east
        ]
    return result


def _beyond(worth: Array, low: Array, high: Array) -> Array:
    """The richest patches of about one view beyond the steps: east and north from `low`, and worth."""
    side = round(1.5 * CELLS_PER_REACH)
    west, south = np.maximum(low + CELLS_PER_REACH * (low > 0), 0)
    east, north = np.maximum(high - CELLS_PER_REACH * (high < worth.shape[::-1]), 0)
    worth[south:north, west:east] = 0.0
    patches = pooled(worth, side)
    order = np.argsort(-patches, axis=None, kind="stable")[: min(MOST_BEYOND, int(np.count_nonzero(patches)))]
    row, column = np.unravel_index(order, patches.shape)
    return np.column_stack(
        [side * (column + 0.5) - low[0], side * (row + 0.5) - low[1], patches[row, column]]
    )
