"""The path of a formation's centre: the operator's points or a sweep, round keep-outs, with rounded turns."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from formation_control.settings import FormationError
from uav_core.columns import Array
from uav_guidance.coverage import sweep_legs
from uav_guidance.paths import FlightPath, NoRouteError, Router, dubins_path


class Way(NamedTuple):
    path: FlightPath
    marks_m: Array  # along it, where the turn at each of the operator's points ends


def through(points_m: Array, radii_m: Sequence[float], rigid: bool, space: Any | None, berth_m: float) -> Way:
    """Turns have the radius of their point or, unless that is `rigid`, as much of it as fits.

    A leg that leaves `space` goes round, `berth_m` clear of its edge.
    """
    corners, numbers = [points_m[0]], [0]
    for number, leg_m in enumerate(pairwise(points_m), 1):
        bends_m = _bends(np.array(leg_m), number, space, max(berth_m, radii_m[number] * rigid))
        corners += [*bends_m, leg_m[1]]
        numbers += [number] * (len(bends_m) + 1)
    at_m = np.array(corners) @ (1, 1j)
    legs_m = np.diff(at_m)
    turns_rad = np.concatenate([[0.0], np.angle(legs_m[1:] / legs_m[:-1]), [0.0]])
    slopes = np.maximum(np.tan(np.abs(turns_rad) / 2), 1e-12)
    cuts_m = np.array(radii_m)[numbers] * slopes
    fits = np.abs(legs_m) / (cuts_m[:-1] + cuts_m[1:])
    if rigid and fits.min() < 1:
        leg = int(fits.argmin())
        corner = leg + int(cuts_m[leg + 1] > cuts_m[leg])
        raise FormationError(
            f"cannot turn at point {numbers[corner] + 1}: that needs a radius of "
            f"{radii_m[numbers[corner]]:.0f} m, and its legs leave room for "
            f"{radii_m[numbers[corner]] * fits[leg]:.0f}. Spread the points, or use a narrower shape."
        )
    cuts_m *= np.minimum(np.minimum(np.append(fits, 1), np.append(1, fits)), 1)
    pieces = []
    for i, leg_m in enumerate(legs_m.tolist()):
        length_m, heading_rad = cmath.polar(leg_m)
        start_m, end_m = (at_m[i] + cmath.rect(d, heading_rad) for d in (cuts_m[i], length_m - cuts_m[i + 1]))
        radius_m, turn_rad = max(cuts_m[i + 1] / slopes[i + 1], 1e-6), turns_rad[i + 1]
        pieces += [
            (start_m.real, start_m.imag, heading_rad, 0.0, abs(end_m - start_m)),
            (
                end_m.real,
                end_m.imag,
                heading_rad,
                math.copysign(1 / radius_m, turn_rad),
                radius_m * abs(turn_rad),
            ),
        ]
    ends_m = np.append(0.0, np.cumsum([piece[-1] for piece in pieces])[1::2])
    last_corners = np.searchsorted(numbers, np.arange(len(points_m)), side="right") - 1
    return Way(FlightPath.joining([np.array(pieces)]), ends_m[last_corners])


def lanes_m(corners_m: Array, width_m: float) -> Array:
    """Lanes (n, 2, 2) that sweep a polygon, each begun at its end nearer to the last."""
    lanes = sweep_legs(shapely.Polygon(corners_m), width_m)
    for before, lane in pairwise(lanes):
        if math.dist(before[1], lane[1]) < math.dist(before[1], lane[0]):
            lane[:] = lane[::-1].copy()
    return lanes


def along_lanes(lanes: Array, radius_m: float) -> Way:
    """With turns that start beyond each lane's end."""
    parts = [FlightPath.through(lanes[0]).pieces]
    for before, lane in pairwise(lanes):
        straight = FlightPath.through(lane).pieces
        turn = dubins_path((*before[1], parts[-1][0, 2]), straight[0, :3], radius_m)
        parts += [turn.pieces, straight]
    return Way(FlightPath.joining(parts), np.zeros(1))


def _bends(leg_m: Array, number: int, space: Any | None, berth_m: float) -> Array:
    if space is None or space.covers(shapely.linestrings(leg_m)):
        return np.empty((0, 2))
    try:
        return Router(space, margin_m=berth_m).route(leg_m[0], leg_m[1]).waypoints_m[1:-1]
    except NoRouteError:
        raise FormationError(
            f"has no way from point {number} to point {number + 1} that keeps clear of the fence, the "
            "keep-outs and the homes. Move the points, or add some that lead through a gap."
        ) from None
