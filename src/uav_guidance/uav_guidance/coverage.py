"""Cuts an area, or a corridor along a line, into the lanes that sweep it."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from shapely.ops import substring

from uav_core.columns import Array
from uav_geo.terrain import Terrain

TURN_SPACINGS = 3.0  # what a change of lane costs, unless the caller knows better
DIRECTIONS_TRIED = 4
MAX_LANES = 10_000
ROWS_PER_SPACING = 32  # of ground samples
MAX_SAMPLES_ALONG = 400
SLIVER_M = 0.001


@dataclass(frozen=True, slots=True)
class Swath:
    """What a downward camera sees of uneven ground. Give `altitude_m` or `above_ground_m`."""

    terrain: Terrain
    width_per_height: float  # 2 tan(half the field of view), less any overlap
    altitude_m: float | None = None  # level flight, at this z
    above_ground_m: float | None = None  # flight that follows the ground


def sweep_legs(
    area: Any,
    spacing_m: float,
    max_length_m: float = math.inf,
    *,
    turn_m: float | None = None,
    swath: Swath | None = None,
    within: Any | None = None,
) -> Array:
    """Legs (n, 2, 2), lane by lane, that pass within half of `spacing_m` of every point of a shapely area.

    Lanes run the way that is shortest to fly, with `turn_m` for each change of lane. With a `swath` they
    close up wherever the camera would miss ground. Legs are cut to `within`; see `edge_passes`.
    """
    if not (0 < spacing_m < math.inf and max_length_m > 0):
        raise ValueError("lanes need a spacing and a length above 0")
    if area.area == 0:
        return np.empty((0, 2, 2))
    turn_m = TURN_SPACINGS * spacing_m if turn_m is None else turn_m
    plans = [_lanes(area, along, spacing_m, swath) for along in _directions(area, spacing_m)]
    # Rounded, so that two machines settle a tie alike.
    lanes = min(plans, key=lambda plan: round(float(_lengths_m(plan).sum()) + turn_m * len(plan), 2))
    if within is not None:
        parts = shapely.get_parts(
            shapely.line_merge(shapely.intersection(shapely.linestrings(lanes), within))
        )
        lanes = np.array([shapely.get_coordinates(part)[[0, -1]] for part in parts]).reshape(-1, 2, 2)
    cuts = (
        np.linspace(lane[0], lane[1], _parts(length_m, max_length_m) + 1)
        for lane, length_m in zip(lanes, _lengths_m(lanes), strict=True)
    )
    return np.array([leg for points in cuts for leg in pairwise(points)]).reshape(-1, 2, 2)


def edge_passes(area: Any, legs_m: Array, spacing_m: float, within: Any) -> list[Array]:
    """Lines (n, 2) along the edge of `within` that see the ground which legs cut to it have missed."""
    missed = (area & within) - _seen_from(shapely.linestrings(legs_m), spacing_m)
    passes = shapely.line_merge(within.boundary & missed.buffer(0.51 * spacing_m))
    return [shapely.get_coordinates(line) for line in shapely.get_parts(passes) if line.length]


def corridor_lanes(
    centreline_m: Array, width_m: float, spacing_m: float, max_length_m: float = math.inf
) -> list[Array]:
    """Lines (n, 2) beside a centreline (n, 2), to and fro, that sweep a corridor `width_m` wide in all.

    Inner lanes cut a sharp bend short. A patch that they miss gets legs of its own, last, unless it is
    smaller than a square of a quarter of the spacing.
    """
    centreline = shapely.LineString(centreline_m)
    if not (0 < spacing_m < math.inf and 0 < width_m <= MAX_LANES * spacing_m and centreline.length > 0):
        raise ValueError(f"a corridor needs a length, a spacing and a width of up to {MAX_LANES:,} lanes")
    count = _parts(width_m, spacing_m)
    lanes = []
    for index in range(count):
        offset_m = (index - (count - 1) / 2) * width_m / count
        beside = centreline.offset_curve(offset_m, quad_segs=4) if offset_m else centreline
        parts = [part for part in shapely.get_parts(shapely.line_merge(beside, directed=True)) if part.length]
        lanes += list(shapely.reverse(parts[::-1])) if index % 2 else parts
    if count > 1:
        missed = centreline.buffer(width_m / 2, cap_style="flat") - _seen_from(lanes, 1.02 * spacing_m)
        for patch in shapely.get_parts(missed):
            if patch.area > (spacing_m / 4) ** 2:
                lanes += list(shapely.linestrings(sweep_legs(patch, spacing_m)))
    return [
        shapely.get_coordinates(substring(lane, start_m, end_m))
        for lane in lanes
        for start_m, end_m in pairwise(np.linspace(0, lane.length, _parts(lane.length, max_length_m) + 1))
    ]


def _seen_from(lines: Any, spacing_m: float) -> Any:
    return shapely.union_all(shapely.buffer(lines, spacing_m / 2 + SLIVER_M))


def _lengths_m(legs: Array) -> Array:
    return np.hypot(*(legs[:, 1] - legs[:, 0]).T)


def _directions(area: Any, spacing_m: float) -> list[Array]:
    """Unit vectors along which lanes would meet the outline least often, and along the area's longer side."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(area))
    longer = max(np.diff(corners[:3], axis=0), key=lambda side: round(side @ side, 2))
    rings = shapely.get_rings(shapely.get_parts(area.simplify(spacing_m / 4)))
    edges = np.vstack([np.diff(shapely.get_coordinates(ring), axis=0) for ring in rings])
    # The count is concave between the edges' own directions, so its least is at one of them.
    longest = edges[np.argsort(-np.hypot(*edges.T).round(3), kind="stable")[:200]]
    angles = np.arctan2(longest[:, 1], longest[:, 0])
    crossings = np.abs(edges @ np.array([-np.sin(angles), np.cos(angles)])).sum(axis=0)
    chosen = [math.atan2(longer[1], longer[0])]
    for angle in angles[np.argsort(crossings.round(3), kind="stable")]:
        if len(chosen) < DIRECTIONS_TRIED and all(abs(math.sin(angle - other)) > 0.02 for other in chosen):
            chosen.append(angle)
    return [np.array([math.cos(angle), math.sin(angle)]) for angle in chosen]


def _lanes(area: Any, along: Array, spacing_m: float, swath: Swath | None) -> Array:
    """Whole lanes (n, 2, 2). Each is flown wherever its strip holds ground."""
    axes = np.array([along, [-along[1], along[0]]])
    turned = shapely.transform(area, lambda points: points @ axes.T)
    west, south, east, north = turned.bounds
    count = _parts(north - south, spacing_m)
    if count > MAX_LANES:
        raise ValueError(f"the area needs {count:,} lanes, over the limit of {MAX_LANES:,}")
    edges = np.linspace(south, north, count + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    if swath:
        edges, middles = _strips_over_terrain(turned, axes, count, swath)
    strips = shapely.intersection(turned, shapely.box(west, edges[:-1], east, edges[1:]))
    lanes = [
        [[start, y], [end, y]]
        for strip, y in zip(strips, middles, strict=True)
        for start, end in _spans(strip, spacing_m)
    ]
    return np.array(lanes).reshape(-1, 2, 2) @ axes


def _strips_over_terrain(turned: Any, axes: Array, level_count: int, swath: Swath) -> tuple[Array, Array]:
    """Where strips meet (n + 1,) and lanes run (n,). Each lane is as far on as still sees the last's edge."""
    west, south, east, north = turned.bounds
    y, row_m = np.linspace(south, north, level_count * ROWS_PER_SPACING + 1, retstep=True)
    x, column_m = np.linspace(
        west, east, min(math.ceil((east - west) / row_m / 4) + 1, MAX_SAMPLES_ALONG), retstep=True
    )
    nearby = turned.buffer(column_m, 2)
    shapely.prepare(nearby)
    half = ROWS_PER_SPACING // 2
    edges, middles = [0], []
    while edges[-1] < len(y) - 1:
        rows_y = y[edges[-1] : edges[-1] + 2 * half + 1]
        points = np.stack(np.meshgrid(x, rows_y), axis=-1)
        ground_m = swath.terrain.drape(points.reshape(-1, 2) @ axes)[:, 2].reshape(len(rows_y), -1)
        wanted_m = np.where(shapely.contains_xy(nearby, points[..., 0], points[..., 1]), ground_m, -np.inf)
        for lane in range(min(half, len(rows_y) // 2), 0, -1):
            flown_m = (
                swath.altitude_m if swath.above_ground_m is None else ground_m[lane] + swath.above_ground_m
            )
            reach_m = (flown_m - wanted_m).min(axis=1) * swath.width_per_height / 2
            seen = (np.abs(rows_y - rows_y[lane]) <= reach_m + SLIVER_M)[: lane + half + 1]
            if seen[: lane + 1].all():
                break
        else:
            raise ValueError("the ground rises too near to the aircraft for its camera to sweep it")
        middles.append(edges[-1] + lane)
        edges.append(edges[-1] + int(np.argmin(np.append(seen, False))) - 1)
    return y[edges], y[middles]


def _parts(length_m: float, longest_m: float) -> int:
    # The slack keeps rounding from giving two machines different counts for a round length.
    return max(math.ceil(length_m / longest_m - 1e-6), 1)


def _spans(strip: Any, bridge_m: float) -> list[list[float]]:
    """Where along x a strip holds ground. Gaps shorter than `bridge_m` are flown over."""
    spans: list[list[float]] = []
    for west, _, east, _ in sorted(part.bounds for part in shapely.get_parts(strip) if part.area > 1e-6):
        if spans and west - spans[-1][1] < bridge_m:
            spans[-1][1] = max(spans[-1][1], east)
        else:
            spans.append([west, east])
    return spans
