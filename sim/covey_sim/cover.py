"""Cover: trees, rocks and walls that hide an object from some sides for as long as it stays put."""

import numpy as np

from uav_core.camera import COVER_SIZES, SIDES, sides_of
from uav_core.columns import Array
from uav_core.equipment import ObjectKind

PATCHES = 127  # on a side, before the pattern repeats


class Cover:
    def __init__(self, kind: ObjectKind, rng: np.random.Generator) -> None:
        self._patch_m = COVER_SIZES * kind.size_m
        self._clear = rng.random((PATCHES, PATCHES, SIDES)) >= kind.hidden_share

    def in_sight(self, camera_m: Array, objects_m: Array) -> Array:
        east, north = (objects_m[:, :2] // self._patch_m % PATCHES).astype(int).T
        return self._clear[east, north, sides_of(camera_m, objects_m)]
