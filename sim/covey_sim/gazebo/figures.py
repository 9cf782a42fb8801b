"""The people, animals, vehicles, boats and obstacles. Gazebo draws them where the world puts them."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from covey_sim.gazebo.bridge.protocol import Placing
from covey_sim.gazebo.palette import Palette
from covey_sim.gazebo.sdf import Colour, prop, visual
from covey_sim.obstacles import Cylinder
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_geo.recordings import ObjectPath

OFFSTAGE: Placing = (0.0, 0.0, -20_000.0, 0.0, 0.0, 0.0)
GLASS, SKIN, DECK, MAST = (0.03, 0.04, 0.05), (0.6, 0.4, 0.3), (0.85, 0.85, 0.8), (0.2, 0.2, 0.2)
# Shape, centre, size and colour (None for the object's own), in units of `size_m`; x is forwards.
Part = tuple[str, tuple[float, float, float], tuple[float, float, float], Colour | None]
WHEELED: list[Part] = [
    ("box", (0, 0, 0.2), (1.45, 0.6, 0.25), None),
    ("box", (-0.08, 0, 0.4), (0.8, 0.54, 0.15), GLASS),
    ("box", (-0.1, 0, 0.48), (0.6, 0.55, 0.02), None),
]
LADEN: list[Part] = [
    ("box", (-0.2, 0, 0.35), (1.15, 0.55, 0.5), None),
    ("box", (0.57, 0, 0.27), (0.35, 0.5, 0.35), DECK),
]
PARTS: dict[str, list[Part]] = {
    "person": [
        ("ellipsoid", (0, 0, 1.15), (0.36, 0.62, 0.8), None),
        ("ellipsoid", (0.08, 0.11, 0.45), (0.22, 0.22, 0.95), None),
        ("ellipsoid", (-0.08, -0.11, 0.45), (0.22, 0.22, 0.95), None),
        ("ellipsoid", (0, 0, 1.63), (0.22, 0.2, 0.25), SKIN),
    ],
    "animal": [
        ("ellipsoid", (0, 0, 0.6), (1.2, 0.5, 0.55), None),
        ("ellipsoid", (0.65, 0, 0.85), (0.35, 0.2, 0.25), None),
        ("box", (0.35, 0, 0.2), (0.08, 0.25, 0.4), None),
        ("box", (-0.35, 0, 0.2), (0.08, 0.25, 0.4), None),
    ],
    "boat": [
        ("ellipsoid", (0, 0, 0.02), (1.5, 0.48, 0.22), None),
        ("box", (-0.12, 0, 0.16), (0.4, 0.24, 0.14), DECK),
    ],
    "car": WHEELED,
    "van": LADEN,
    "truck": LADEN,
}  # fmt: skip


class Figures:
    """As many models as there are ever objects at once. One that leaves hands its model to the next."""

    def __init__(self, kind: ObjectKind, paths: Sequence[ObjectPath], palette: Palette) -> None:
        firsts_s, lasts_s = (np.sort([path.time_s[end] for path in paths]) for end in (0, -1))
        count = (np.arange(len(paths)) + 1 - np.searchsorted(lasts_s, firsts_s)).max(initial=0)
        self.models = [_figure(f"{kind.label}{row + 1}", kind, palette, row) for row in range(count)]
        self._free = [model.attrib["name"] for model in self.models]
        self._shown: dict[int, tuple[str, Placing]] = {}

    def placings(self, present: Array, places_m: Array) -> dict[str, Placing]:
        """Of the models that must move, so that objects of these indices stand at places (n, 3)."""
        moved = {}
        for index in sorted(self._shown.keys() - set(present.tolist())):
            self._free.append(name := self._shown.pop(index)[0])
            moved[name] = OFFSTAGE
        for index, (east_m, north_m, up_m) in zip(present.tolist(), places_m.tolist(), strict=True):
            if index not in self._shown:
                name, heading_rad = self._free.pop(0), float(index)  # any heading will do
            else:
                name, (was_east_m, was_north_m, *_) = self._shown[index]
                if (east_m, north_m) == (was_east_m, was_north_m):
                    continue
                heading_rad = math.atan2(north_m - was_north_m, east_m - was_east_m)
            moved[name] = (east_m, north_m, up_m, 0.0, 0.0, heading_rad)
            self._shown[index] = name, moved[name]
        return moved


def _figure(name: str, kind: ObjectKind, palette: Palette, row: int) -> Element:
    own, visuals = palette.objects[row % len(palette.objects)], []
    for shape, centre, size, colour in PARTS[kind.label]:
        size_m = np.multiply(size, kind.size_m)
        sizes = {"size": size_m} if shape == "box" else {"radii": size_m / 2}
        paint = own if palette.glowing else colour or own
        visuals.append(
            visual(shape, paint, *np.multiply(centre, kind.size_m), glowing=palette.glowing, **sizes)
        )
    return prop(name, *visuals, pose=OFFSTAGE)


class Masts:
    def __init__(self, cylinders: Sequence[Cylinder], top_m: float) -> None:
        self._radii_m = {f"obstacle{row + 1}": each.radius_m for row, each in enumerate(cylinders)}
        self.models = [
            prop(
                name, visual("cylinder", MAST, 0, 0, top_m / 2, radius=radius_m, length=top_m), pose=OFFSTAGE
            )
            for name, radius_m in self._radii_m.items()
        ]

    def placings(self, circles: Array) -> dict[str, Placing]:
        """Of those that are up: rows of east, north and radius, in the cylinders' order."""
        unplaced = iter(self._radii_m.items())
        return {
            next(name for name, own_m in unplaced if own_m == radius_m): (east_m, north_m, 0.0, 0.0, 0.0, 0.0)
            for east_m, north_m, radius_m in circles.tolist()
        }
