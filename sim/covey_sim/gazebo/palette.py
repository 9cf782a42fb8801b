"""How things look. For a thermal camera the scene is painted so that brightness is warmth."""

from typing import NamedTuple

from covey_sim.gazebo.sdf import Colour


class Palette(NamedTuple):
    grass: Colour
    earth: Colour
    stone: Colour
    water: Colour
    road: Colour
    tree: Colour
    objects: tuple[Colour, ...]  # taken in turn
    glowing: bool  # the objects shine by their own warmth, on every side alike


PALETTES = {
    "thermal": Palette(
        (0.27, 0.38, 0.22), (0.45, 0.40, 0.31), (0.56, 0.55, 0.52), (0.10, 0.18, 0.30), (0.52, 0.52, 0.53),
        (0.05, 0.12, 0.05), ((0.80, 0.80, 0.80), (0.62, 0.62, 0.62), (0.50, 0.50, 0.50)), True,
    ),
    "colour": Palette(
        (0.30, 0.44, 0.20), (0.48, 0.43, 0.28), (0.52, 0.50, 0.44), (0.14, 0.29, 0.38), (0.40, 0.40, 0.42),
        (0.04, 0.13, 0.04),
        ((0.8, 0.05, 0.04), (0.9, 0.9, 0.9), (0.04, 0.12, 0.7), (0.9, 0.65, 0.03), (0.9, 0.25, 0.02)), False,
    ),
}  # fmt: skip
