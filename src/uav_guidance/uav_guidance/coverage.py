"""Cuts an area into the straight legs that sweep it."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from uav_core.columns import Array


def sweep_legs(area: Any, spacing_m: float, max_length_m: float) -> Array:
    """Legs (n, 2, 2) that pass within half of `spacing_m` of every point of a shapely area.

    Lanes run along the area's longer side, for fewest turns. Each is flown wherever its strip holds ground.
    """
    corners = shapely.get_coordinates(shapely.oriented_envelope(area))
    along = max(np.diff(corners[:3], axis=0), key=lambda side: side @ side)
    along = along / np.hypot(*along)
    axes = np.array([along, [-along[1], along[0]]])
    turned = shapely.transform(area, lambda points: points @ axes.T)
    west, south, east, north = turned.bounds
    edges = np.linspace(south, north, _parts(north - south, spacing_m) + 1)
    strips = shapely.intersection(turned, shapely.box(west, edges[:-1], east, edges[1:]))
    legs = []
    for strip, y in zip(strips, (edges[:-1] + edges[1:]) / 2, strict=True):
        for start, end in _spans(strip, spacing_m):
            cuts = np.linspace(start, end, _parts(end - start, max_length_m) + 1)
            legs += [[[x0, y], [x1, y]] for x0, x1 in pairwise(cuts)]
    return np.array(legs).reshape(-1, 2, 2) @ axes


def _parts(length_m: float, longest_m: float) -> int:
    # The slack keeps rounding from giving two machines different counts for a round length.
    return max(math.ceil(length_m / longest_m - 1e-6), 1)


def _spans(strip: Any, bridge_m: float) -> list[list[float]]:
    """Where along x a strip holds ground. Gaps shorter than `bridge_m` are flown over."""
    spans: list[list[float]] = []
    for west, _, east, _ in sorted(part.bounds for part in shapely.get_parts(strip) if part.area > 0):
        if spans and west - spans[-1][1] < bridge_m:
            spans[-1][1] = max(spans[-1][1], east)
        else:
            spans.append([west, east])
    return spans
