"""A recorded frame with its pose, checked against the ground that it shares with the frame before.

Tags can be wrong: a picture may have been turned upside down since, and a compass may be out. Where two
frames show the same corners, those must fall on the same ground.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
from pydantic import Field

from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.equipment import Camera
from uav_geo.geodesy import LocalFrame
from uav_perception.detectors.spots import Spots, eight_bit
from uav_perception.files.media import Frame
from uav_perception.geolocation import meet_ground
from uav_perception.lens import Lens
from uav_perception.survey.ground import Patch
from uav_perception.survey.viewpoints import Viewpoint

LEAST_FALL = math.sin(math.radians(Camera().min_depression_deg))
CENTRE_PX = 2.0  # the error of a detection's centre
MATCH_SIDE_PX, CORNERS, LEAST_MATCHES = 1200, 1500, 25
# A frame is turned over only if that mends a misfit this large, and leaves no more than this share of it.
TURNING_M, TURNED_SHARE = 8.0, 0.3


class Errors(Settings):
    """Standard deviations on each axis."""

    position_m: float = Field(2.0, ge=0, le=1000)
    height_m: float = Field(3.0, ge=0, le=1000)  # over the ground, so the terrain's error too
    angle_deg: float = Field(2.0, ge=0, le=30)


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    frame: Frame
    spots: Spots
    viewpoint: Viewpoint
    lens: Lens
    patch: Patch
    camera_m: Array  # in the patch's frame
    is_upside_down: bool = False
    misfit_m: float | None = None  # against a neighbour, if any overlaps it

    def placed(self, pixels: Array, errors: Errors, onto: LocalFrame) -> tuple[Array, Array, Array]:
        """The rows that meet known ground steeply enough, with their places and covariances."""
        lens, patch, rotation = self.lens, self.patch, self.viewpoint.r_map_camera
        assert rotation is not None
        rays = lens.rays(pixels) * ((-1, -1, 1) if self.is_upside_down else 1) @ rotation.T
        if not len(rows := np.flatnonzero(-rays[:, 2] >= LEAST_FALL)):
            return rows, np.empty((0, 2)), np.empty((0, 2, 2))
        # A misfit is the sum of two frames' errors on two axes.
        across_m2 = max(errors.position_m**2 + self.viewpoint.rounding_m**2, (self.misfit_m or 0) ** 2 / 4)
        direction_rad2 = math.radians(errors.angle_deg) ** 2 + lens.error_rad**2
        direction_rad2 += (CENTRE_PX / lens.matrix[0, 0]) ** 2
        points_m, covariances_m2, _, _ = meet_ground(
            self.camera_m, rays[rows], patch.terrain, across_m2, errors.height_m**2, direction_rad2
        )
        known = patch.covers(points_m)
        east_m, north_m = points_m[known].T.copy()
        return (
            rows[known],
            np.column_stack(onto.to_map(*patch.frame.to_geodetic(east_m, north_m))),
            covariances_m2[known],
        )


def cross_checked(shots: Iterable[Shot]) -> Iterator[Shot]:
    """Each one frame late, when it has met the next."""
    before: Shot | None = None
    corners_before: tuple[Array, Array | None] = np.empty((0, 2)), None
    for shot in shots:
        corners = _corners(shot.frame.pixels)
        if before:
            if len((same := _same_corners(corners_before, corners))[0]):
                before, shot = _reconciled(before, shot, same)
            yield before
        before, corners_before = shot, corners
    if before:
        yield before


def _corners(pixels: Array) -> tuple[Array, Array | None]:
    scale = min(MATCH_SIDE_PX / max(pixels.shape), 1.0)
    if min(pixels.shape[:2]) * scale < 100:
        return np.empty((0, 2)), None
    small = eight_bit(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    points, looks = cv2.ORB.create(CORNERS).detectAndCompute(small, None)
    return (np.reshape([each.pt for each in points], (-1, 2)) + 0.5) / scale, looks


def _same_corners(one: tuple[Array, Array | None], other: tuple[Array, Array | None]) -> tuple[Array, Array]:
    """Their pixels in each, or none if too few fit one plane."""
    if min(len(one[0]), len(other[0])) >= LEAST_MATCHES:
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(one[1], other[1])
        first, second = one[0][[m.queryIdx for m in matches]], other[0][[m.trainIdx for m in matches]]
        if len(matches) >= LEAST_MATCHES:
            fits = cv2.findHomography(first, second, cv2.USAC_FAST, first.max() / 400)[1]
            if fits is not None and (same := fits.ravel() > 0).sum() >= LEAST_MATCHES:
                return first[same], second[same]
    return np.empty((0, 2)), np.empty((0, 2))


def _reconciled(before: Shot, shot: Shot, same: tuple[Array, Array]) -> tuple[Shot, Shot]:
    """Both are taken to be the same way up as the first was, unless another way fits far better."""
    misfits_m = {}
    for ways in product((False, True), repeat=2):
        (rows, first_m, _), (others, second_m, _) = (
            replace(each, is_upside_down=way).placed(pixels, Errors(), shot.patch.frame)
            for each, way, pixels in zip((before, shot), ways, same, strict=True)
        )
        apart_m = first_m[np.isin(rows, others)] - second_m[np.isin(others, rows)]
        misfits_m[ways] = (
            float(np.median(np.hypot(*apart_m.T))) if len(apart_m) >= LEAST_MATCHES else math.inf
        )
    ways, best = (before.is_upside_down,) * 2, min(misfits_m, key=misfits_m.__getitem__)
    if TURNING_M < misfits_m[ways] < math.inf and misfits_m[best] < TURNED_SHARE * misfits_m[ways]:
        ways = best
    if not math.isfinite(misfit_m := misfits_m[ways]):
        return before, shot
    return (
        replace(before, is_upside_down=ways[0], misfit_m=max(misfit_m, before.misfit_m or 0)),
        replace(shot, is_upside_down=ways[1], misfit_m=misfit_m),
    )
