"""The 3-D shapes that scenes are made of, each with the principal components of its thermal state.

A shape is a few tapered blocks, with x forward, y left and z up. A coarse heat balance gives each face's
radiance on many random days, in units of a typical object's contrast with the ground. The leading components
of those profiles are the state that is estimated with the pose, as in Cooper, Grenander, Miller & Srivastava,
SPIE 1997.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from uav_core.columns import Array

CLUTTER = "clutter"
COMPONENTS, PROFILES = 3, 2000
MOST_BLOCKS = 3
# A block's corners go anticlockwise from the rear right, below and then above. Faces are seen from outside.
FACES = np.array([[4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]])
_NORMALS = np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0]], float)


class Block(NamedTuple):
    x_m: tuple[float, float]
    width_m: float
    z_m: tuple[float, float]
    heat: tuple[float, float, float]  # its radiance at rest, and what full work and full sun add
    top_x_m: tuple[float, float] | None = None
    front_share: float = 1.0  # of its width
    top_share: float = 1.0
    storey: int = 0  # it hides all of lower storeys from above

    @property
    def corners_m(self) -> Array:
        half_m = self.width_m / 2 * np.array([-1, -self.front_share, self.front_share, 1])
        below, above = (np.take(x_m, [0, 1, 1, 0]) for x_m in (self.x_m, self.top_x_m or self.x_m))
        across_m = np.append(half_m, half_m * self.top_share)
        return np.column_stack([np.append(below, above), across_m, np.repeat(self.z_m, 4)])


class Shape(NamedTuple):
    label: str
    blocks: tuple[Block, ...]
    size_sigma: float  # of the logarithms of its length and its girth
    weather_sigma: float = 0.1  # of the radiance that all of its faces share


SKIN, CLOTHES, FUR = (1.3, 0.1, 0.1), (0.85, 0.2, 0.2), (0.9, 0.1, 0.2)
PANEL, GLASS, ENGINE = (0.6, 0.15, 0.45), (0.4, 0.1, 0.25), (0.6, 0.8, 0.45)
SHAPES = (
    Shape("person", (
        Block((-0.15, 0.15), 0.48, (0.0, 1.48), CLOTHES),
        Block((-0.1, 0.1), 0.18, (1.48, 1.72), SKIN, storey=1),
    ), 0.07),
    Shape("person", (
        Block((-0.86, 0.62), 0.32, (0.0, 0.25), CLOTHES, front_share=1.6),
        Block((0.62, 0.86), 0.18, (0.0, 0.2), SKIN),
    ), 0.07),
    Shape("car", (
        Block((-2.2, 1.0), 1.8, (0.15, 0.9), PANEL),
        Block((1.0, 2.2), 1.8, (0.15, 0.9), ENGINE, front_share=0.85),
        Block((-1.8, 1.0), 1.7, (0.9, 1.45), GLASS, (-1.2, 0.2), top_share=0.75, storey=1),
    ), 0.05),
    Shape("van", (
        Block((-2.75, 1.95), 2.0, (0.2, 2.3), PANEL, (-2.75, 1.3), top_share=0.9),
        Block((1.95, 2.75), 2.0, (0.2, 1.1), ENGINE, front_share=0.9),
    ), 0.05),
    Shape("truck", (
        Block((-4.0, 2.0), 2.5, (0.5, 3.4), PANEL),
        Block((2.2, 4.0), 2.4, (0.3, 2.8), ENGINE),
    ), 0.08),
    Shape("boat", (
        Block((-3.0, 0.8), 2.2, (0.0, 0.8), PANEL),
        Block((0.8, 3.0), 2.2, (0.0, 0.8), PANEL, front_share=0.1),
        Block((-1.4, 0.4), 1.4, (0.8, 1.9), ENGINE, (-1.4, 0.0), storey=1),
    ), 0.25),
    Shape("animal", (
        Block((-0.85, 0.45), 0.55, (0.35, 1.1), FUR),
        Block((0.45, 0.85), 0.24, (0.8, 1.35), SKIN),
    ), 0.15),
    # A rock, a bush, a shed or a patch of warm ground.
    Shape(CLUTTER, (
        Block((-1.0, 1.0), 2.0, (0.0, 1.2), (0.0, 0.0, 0.3), (-0.7, 0.7), top_share=0.7),
    ), 0.5, 0.6),
)  # fmt: skip


class Library(NamedTuple):
    """Shapes as kernels take them."""

    corners_m: Array  # (shapes, blocks, 8, 3)
    storey: Array  # (shapes, blocks); -1 past the last block
    radiance: Array  # (shapes, blocks, faces, 1 + COMPONENTS): the mean, and one sigma of each component
    size_sigma: Array  # (shapes,)
    half_m: Array  # (shapes, 3): half its length and width, and its height
    share: Array  # (shapes,) of objects, before anything is seen; each label has the same


def radiance_profiles(shape: Shape, count: int, rng: np.random.Generator) -> Array:
    """Of each face (count, blocks, faces), in random weather, sun and work."""
    sun = rng.standard_normal((count, 3))
    sun[:, 2] = np.abs(sun[:, 2]) + 0.5
    sun *= rng.random((count, 1)) / np.linalg.norm(sun, axis=1, keepdims=True)
    rest, work, absorbed = np.array([block.heat for block in shape.blocks]).T[..., None]
    shared = shape.weather_sigma * rng.standard_normal((count, 1, 1))
    return rest + shared + work * rng.random((count, 1, 1)) + absorbed * (sun @ _NORMALS.T).clip(0)[:, None]


@cache
def library_of(shapes: Sequence[Shape] = SHAPES) -> Library:
    corners_m = np.zeros((len(shapes), MOST_BLOCKS, 8, 3))
    storey = np.full((len(shapes), MOST_BLOCKS), -1)
    radiance = np.zeros((len(shapes), MOST_BLOCKS, len(FACES), 1 + COMPONENTS))
    for row, shape in enumerate(shapes):
        count = len(shape.blocks)
        corners_m[row, :count] = [block.corners_m for block in shape.blocks]
        storey[row, :count] = [block.storey for block in shape.blocks]
        profiles = radiance_profiles(shape, PROFILES, np.random.default_rng(0)).reshape(PROFILES, -1)
        variances, components = np.linalg.eigh(np.cov(profiles.T))
        leading = (components * np.sqrt(variances.clip(0)))[:, ::-1][:, :COMPONENTS]
        leading *= np.where(leading.sum(axis=0) < 0, -1, 1)
        expansion = np.column_stack([profiles.mean(axis=0), leading])
        radiance[row, :count] = expansion.reshape(count, len(FACES), -1)
    labels = [shape.label for shape in shapes]
    share = np.array([1 / labels.count(label) / len(set(labels)) for label in labels])
    size_sigma = np.array([shape.size_sigma for shape in shapes])
    return Library(corners_m, storey, radiance, size_sigma, np.abs(corners_m).max(axis=(1, 2)), share)
