"""A report's random region, and the chance g(x) that it holds a point: the report's generalised likelihood.

The region is a figure grown by radius_m and then by a Rayleigh(fade_m) distance. That one form covers a
Gaussian fix (a point with no radius), an imprecise claim (no fade) and a fuzzy one (both).
"""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter

from mot_tracker.map_grid import Grid
from uav_core.columns import Array
from uav_core.messages import Figure, Report
from uav_geo.rings import from_parts

FADES = 4.0  # beyond this many, g is taken for 0
RESPREAD = 0.1  # a spread that has changed by this share is worked out again
_ACROSS_CELL = (np.arange(7) - 3) / 7


def _unit_samples(count: int) -> Array:
    """A sunflower of points whose mean and covariance are exactly a unit Gaussian's."""
    half = np.arange(count // 2)
    points = np.sqrt(-2 * np.log((half + 0.5) / len(half))) * np.exp(1j * half * math.pi * (3 - math.sqrt(5)))
    rows = np.append(points, -points).view(np.float64).reshape(-1, 2)
    return np.asarray(rows @ np.linalg.inv(np.linalg.cholesky(rows.T @ rows / count)).T)


_SAMPLES = _unit_samples(256)


class Moments(NamedTuple):
    """E[g], E[g z] and E[g z zᵀ], for positions m + L z with z a unit Gaussian."""

    mean: Array  # (n,)
    first: Array  # (n, 2)
    second: Array  # (n, 2, 2)


def figure_of(report: Report) -> Any:
    parts = np.split(report.points_m, report.part_ends[:-1])
    if report.figure == Figure.AREA:
        return from_parts(parts)
    return (
        shapely.MultiLineString(parts)
        if report.figure == Figure.LINE
        else shapely.MultiPoint(report.points_m)
    )


class Region:
    def __init__(self, report: Report) -> None:
        self._radius_m, self._fade_m, self._outside = report.radius_m, report.fade_m, report.outside
        self._reach_m = report.radius_m + FADES * report.fade_m
        self._figure, self._is_area = figure_of(report), report.figure == Figure.AREA
        self._edge = self._figure.boundary if self._is_area else self._figure
        shapely.prepare([self._figure, self._edge])
        gaussian = report.figure == Figure.POINT and len(report.points_m) == 1 and not report.radius_m
        self._centre_m = report.points_m[0] if gaussian else None
        self._on_grid: dict[bool, tuple[tuple[float, ...], float, Array]] = {}  # by whether it is spread

    def holds(self, points_m: Array) -> Array:
        """g at points (n, 2)."""
        return self._either(self._by_distance(self._distances_m(points_m, 0.0)))

    def on_grid(self, grid: Grid, spread_m: float = 0.0) -> Array:
        """g's mean over each cell, for objects that have since strayed by `spread_m` on each axis."""
        key, held = (*grid.corner_m, grid.cell_m, *grid.shape), self._on_grid.get(spread_m > 0)
        if held is None or held[0] != key or abs(held[1] - spread_m) > RESPREAD * spread_m:
            held = self._on_grid[spread_m > 0] = key, spread_m, self._either(self._cells(grid, spread_m))
        return held[2]

    def moments(self, mean_m: Array, root_m: Array) -> Moments:
        """For means (n, 2) and the Cholesky factors (n, 2, 2) of their covariances."""
        if self._centre_m is None:
            mean, first, second = self._sampled(mean_m, root_m)
        else:
            offset, scaled = (self._centre_m - mean_m) / self._fade_m, root_m / self._fade_m
            covariance = np.linalg.inv(np.eye(2) + scaled.transpose(0, 2, 1) @ scaled)
            pull = np.einsum("nij,ni->nj", scaled, offset)
            shift = np.einsum("nij,nj->ni", covariance, pull)
            mean = np.sqrt(np.linalg.det(covariance)) * np.exp(
                ((pull * shift).sum(1) - (offset**2).sum(1)) / 2
            )
            first, second = (
                mean[:, None] * shift,
                mean[:, None, None] * (covariance + shift[:, None] * shift[..., None]),
            )
        return (
            Moments(1 - mean, -first, np.eye(2) - second) if self._outside else Moments(mean, first, second)
        )

    def _sampled(self, mean_m: Array, root_m: Array) -> Moments:
        extent_m = FADES * np.linalg.norm(root_m, axis=(1, 2))
        away_m = self._distances_m(mean_m, float(extent_m.max(initial=0.0)))
        mean, first = self._by_distance(away_m), np.zeros((len(mean_m), 2))
        second = mean[:, None, None] * np.eye(2)
        rows = np.flatnonzero(
            self._by_distance(away_m - extent_m) - self._by_distance(away_m + extent_m) > 1e-3
        )
        points_m = mean_m[rows, None] + _SAMPLES @ root_m[rows].transpose(0, 2, 1)
        g = self._by_distance(self._distances_m(points_m.reshape(-1, 2), 0.0)).reshape(
            len(rows), len(_SAMPLES)
        )
        g /= len(_SAMPLES)
        mean[rows], first[rows], second[rows] = (
            g.sum(axis=1),
            g @ _SAMPLES,
            (g[:, None] * _SAMPLES.T) @ _SAMPLES,
        )
        return Moments(mean, first, second)

    def _cells(self, grid: Grid, spread_m: float) -> Array:
        g = np.zeros(grid.shape, np.float32)
        if self._centre_m is not None:
            variance_m2 = self._fade_m**2 + spread_m**2 + grid.cell_m**2 / 4
            window = grid.window(
                *(self._centre_m + sign * FADES * math.sqrt(variance_m2) for sign in (-1, 1))
            )
            away_m2 = ((grid.centres_m(window) - self._centre_m) ** 2).sum(axis=2)
            g[window] = self._fade_m**2 / variance_m2 * np.exp(-away_m2 / variance_m2 / 2)
        elif spread_m:
            sharp = self._either(self.on_grid(grid))
            sigma = spread_m / grid.cell_m
            g[:] = (
                sharp.mean() if sigma > max(grid.shape) / 2 else gaussian_filter(sharp, sigma, truncate=3.0)
            )
        else:
            low_m, high_m = np.reshape(self._figure.bounds, (2, 2))
            window = grid.window(low_m - self._reach_m - grid.cell_m, high_m + self._reach_m + grid.cell_m)
            away_m = self._distances_m(grid.centres_m(window).reshape(-1, 2), grid.cell_m)[:, None]
            across_m = away_m + grid.cell_m * _ACROSS_CELL
            g[window] = (
                self._by_distance(across_m if self._is_area else np.abs(across_m))
                .mean(axis=1)
                .reshape(g[window].shape)
            )
        return g

    def _distances_m(self, points_m: Array, margin_m: float) -> Array:
        """From the figure, and negative inside it. Infinite where g is level for `margin_m` around."""
        points, away_m = shapely.points(points_m), np.full(len(points_m), np.inf)
        near = shapely.dwithin(self._edge, points, self._reach_m + margin_m)
        away_m[near] = shapely.distance(self._edge, points[near])
        return np.where(shapely.contains(self._figure, points), -away_m, away_m) if self._is_area else away_m

    def _by_distance(self, away_m: Array) -> Array:
        beyond_m = np.maximum(away_m - self._radius_m, 0.0)
        return (
            np.exp(-0.5 * (beyond_m / self._fade_m) ** 2) if self._fade_m else (beyond_m == 0).astype(float)
        )

    def _either(self, inside: Array) -> Array:
        return 1 - inside if self._outside else inside
