"""Where objects are likely to be at the start: from a last known point, weighted segments or a GeoTIFF."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from covey.scenario.places import Gazetteer
from covey.scenario.positions import Position
from covey.scenario.work import plain
from mot_tracker.map_grid import Grid
from uav_core.columns import Array
from uav_core.config import Places, Settings
from uav_core.config_problems import did_you_mean
from uav_core.errors import InputError
from uav_core.places import PlaceKind
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import from_parts

RING_SHARES = (0.25, 0.25, 0.25, 0.2, 0.05)  # the last fades as the fourth power of distance


class Prior(Settings):
    last_known: Position | str | None = Field(
        None, union_mode="left_to_right", description="A position, or the name of a point."
    )
    distances_m: tuple[float, float, float, float] | None = Field(
        None, description="From it, within which 25, 50, 75 and 95% are found."
    )
    file: str | None = Field(None, description="A GeoTIFF of relative likelihood.")
    elsewhere: float = Field(
        0.15, ge=0.01, le=1, description="The share that is spread evenly, in case the rest is wrong."
    )

    @model_validator(mode="after")
    def _has_a_profile(self) -> Self:
        if (self.last_known is None) != (self.distances_m is None):
            raise ValueError("needs both last_known and distances_m, or neither")
        if not all(near < far for near, far in pairwise((0, *(self.distances_m or ())))):
            raise ValueError("has distances_m that do not rise. List them from the nearest, above 0")
        return self


def prior_weights(
    prior: Prior, key: str, places: Places, gazetteer: Gazetteer, frame: LocalFrame, grid: Grid, area: Any
) -> tuple[Array, list[Path]]:
    """Relative likelihoods on the grid, 0 outside the area; and the files read. Sources multiply."""
    inside, centres_m = grid.shares_inside(area), grid.centres_m()
    weights, files = np.ones(grid.shape), []
    if prior.distances_m:
        away_m = np.linalg.norm(
            centres_m - _last_known_m(prior, places.of(f"{key}.last_known"), gazetteer), axis=2
        )
        edges_m = np.array([0.0, *prior.distances_m])
        densities = RING_SHARES / (math.pi * np.append(np.diff(edges_m**2), edges_m[-1] ** 2))
        weights *= densities[np.searchsorted(edges_m[1:], away_m)] / np.maximum(away_m / edges_m[-1], 1) ** 4
    if gazetteer.weights:
        shares = [
            (gazetteer.weights[p.name], grid.shares_inside(from_parts(p.parts)))
            for p in gazetteer.places
            if p.name in gazetteer.weights
        ]
        weights *= sum(weight * each / max(each.sum(), 1.0) for weight, each in shares)
    if prior.file:
        from uav_geo.geotiff import read_weights

        files.append(places.path(f"{key}.file", prior.file))
        with places.blamed(f"{key}.file"):
            weights *= read_weights(files[0], frame, grid.corner_m, grid.cell_m, grid.shape)
    if not (total := (weights * inside).sum()) > 0:
        raise InputError(
            f"{places.of(key)}: {key}: no part of the area is likely. Check that the last known point, "
            "the weighted segments and the file overlap it and each other."
        )
    return ((1 - prior.elsewhere) * weights / total + prior.elsewhere / inside.sum()) * (inside > 0), files


def _last_known_m(prior: Prior, place: str, gazetteer: Gazetteer) -> Array:
    if not isinstance(prior.last_known, str):
        return np.array(prior.last_known)
    points = {plain(each.name): each.parts[0][0] for each in gazetteer.places if each.kind == PlaceKind.POINT}
    if plain(prior.last_known) not in points:
        fix = did_you_mean(plain(prior.last_known), points) or "Add it to mission.places."
        raise InputError(f"{place}: no point is called {prior.last_known!r}. {fix}")
    return np.asarray(points[plain(prior.last_known)])
