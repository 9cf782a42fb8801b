"""A mission as the operator lays it out: shapes with roles, files with uses, and a few choices."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import shapely
from pydantic import Field

from covey.scenario.places import plain_name
from covey.scenario.schema import Height
from covey.scenario.work import plain
from uav_core.config import Settings
from uav_core.errors import InputError
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_geo import drawing
from uav_geo.features import Feature, features_of, read_shapes
from uav_geo.geodesy import LocalFrame

MAX_ITEMS, MAX_VERTICES = 2000, 200_000
MOST_MARKERS_NAMED = 50  # more would only crowd the radio
MOST_NOTES = 20
SAME_SITE_DEG = 0.02  # about 2 km
ROLES = {
    "Point": ("none", "place", "last_known", "base", "visit", "orbit", "follow", "keep_out"),
    "LineString": ("none", "place", "route", "corridor", "keep_out", "segment", "fence"),
    "Polygon": ("none", "place", "segment", "fence", "keep_out"),
}
ONLY_ONE = ("last_known", "base", "fence")
Role = Literal[
    "none", "place", "last_known", "base", "visit", "orbit", "follow", "route", "corridor", "segment",
    "fence", "keep_out",
]  # fmt: skip
# Not landmarks or keep-outs, which may be a whole district's.
FLOWN_OVER: tuple[Role, ...] = ("base", "visit", "orbit", "follow", "route", "corridor", "segment", "fence")
Use = Literal["none", "shapes", "team_tracks", "terrain", "base_map", "likelihood"]
Size = Annotated[float, Field(ge=5, le=2000)]
_STATED: dict[drawing.Role, Role] = {
    drawing.Role.ROUTE: "route",
    drawing.Role.CORRIDOR: "corridor",
    drawing.Role.FENCE: "fence",
    drawing.Role.KEEP_OUT: "keep_out",
    drawing.Role.HOME: "base",
}
_TITLED: dict[Role, str] = {
    "keep_out": r"\b(hazard|no[- ]?fly|keep[- ]?out)\b",
    "last_known": r"\b(lkp|pls|ipp|last (known|seen))\b",
    "base": r"\b(icp|base)\b",
}


class Item(Settings):
    id: int
    name: str  # unique
    role: Role
    geometry: dict[str, Any]  # GeoJSON: a point, a line or a polygon
    size_m: Size = 50.0  # a corridor's width, or the radius of a keep-out about a point or a line
    description: str = ""
    file: int = 0  # that it came from

    @property
    def shape(self) -> Any:
        return shapely.geometry.shape(self.geometry)

    def in_metres(self) -> tuple[Any, LocalFrame]:
        longitudes_deg, latitudes_deg = shapely.get_coordinates(self.shape).T
        frame = LocalFrame.around(latitudes_deg, longitudes_deg)
        return Feature("", self.shape, {}).to_map(frame), frame


class File(Settings):
    id: int
    name: str
    use: Use
    notes: tuple[str, ...] = ()
    bounds: tuple[float, float, float, float] | None = None  # west, south, east and north

    def path(self, folder: Path) -> Path:
        return folder / "files" / str(self.id) / self.name


class Choices(Settings):
    """None leaves it as the fleet's file has it."""

    aircraft: int | None = Field(None, ge=1, le=MAX_AIRCRAFT_ID)
    airframe: Literal["quad", "plane"] | None = None
    camera: Literal["thermal", "daylight"] | None = None
    objects: Literal["person", "car", "boat"] | None = None
    expected: int | None = Field(None, ge=1, le=2000)
    height_m: float | None = Field(None, ge=15, le=3000)
    ceiling_m: float | None = Field(
        None, gt=0, le=5000, description="Over the highest ground, as is height_m."
    )
    ground_from_m: Height | None = None
    ground_to_m: Height | None = None
    pattern: Literal["adaptive", "likeliest", "lawnmower"] | None = None
    distances_m: tuple[float, float, float, float] = (300.0, 600.0, 1200.0, 2400.0)
    level_ground: bool = False


class Draft(Settings):
    items: tuple[Item, ...] = ()
    files: tuple[File, ...] = ()
    choices: Choices = Choices()
    next_id: int = 1

    def item(self, name: str) -> Item:
        """By its name, in any letter case."""
        if found := [each for each in self.items if plain(each.name) == plain(name)]:
            return found[0]
        raise InputError(f"Nothing on the map is called {name[:100]!r}.")

    def file(self, name: str) -> File:
        if found := [each for each in self.files if each.name == name]:
            return found[0]
        raise InputError(f"No file is called {name[:100]!r}.")

    def cast(self, *roles: Role) -> list[Item]:
        return [each for each in self.items if each.role in roles]

    def used(self, use: Use) -> list[File]:
        return [each for each in self.files if each.use == use]

    def with_items(self, items: Collection[Item]) -> "Draft":
        """Added, or in place of those with their ids. A role that only one can have passes to the last."""
        for each in items:
            if each.role not in (roles := ROLES[each.geometry["type"]]):
                raise InputError(f"{each.name} cannot be a {each.role}. Choose from {', '.join(roles)}.")
        items = list(map(_enclosed, items))
        holders = {each.role: each.id for each in items if each.role in ONLY_ONE}
        merged = [
            each.model_copy(update={"role": "none"}) if holders.get(each.role, each.id) != each.id else each
            for each in {each.id: each for each in (*self.items, *items)}.values()
        ]
        if len(merged) > MAX_ITEMS:
            raise InputError(f"The map holds up to {MAX_ITEMS:,} shapes. Export only those that you need.")
        next_id = max([self.next_id, *(each.id + 1 for each in items)])
        return self.model_copy(update={"items": tuple(merged), "next_id": next_id})

    def with_file(self, file: File) -> "Draft":
        """Added or replaced. Any other terrain, base map or likelihood goes unused."""
        is_sole = file.use in ("terrain", "base_map", "likelihood")
        files = {
            each.id: each.model_copy(update={"use": "none"}) if is_sole and each.use == file.use else each
            for each in self.files
        } | {file.id: file}
        return self.model_copy(
            update={"files": tuple(files.values()), "next_id": max(self.next_id, file.id + 1)}
        )

    def following(self, before: "Draft") -> "Draft":
        """The word that the ground is level was given for one site, and lapses when the mission leaves it."""
        old, new = ([each.shape for each in draft.cast(*FLOWN_OVER)] for draft in (before, self))
        if not (before.choices.level_ground and old):
            return self
        if new and shapely.GeometryCollection(old).convex_hull.buffer(SAME_SITE_DEG).covers(new).all():
            return self
        return self.not_level()

    def not_level(self) -> "Draft":
        return self.model_copy(update={"choices": self.choices.model_copy(update={"level_ground": False})})

    def without(self, items: Collection[int] = (), file: int | None = None) -> "Draft":
        kept = tuple(each for each in self.items if each.id not in items and each.file != file)
        return self.model_copy(update={"items": kept, "files": tuple(f for f in self.files if f.id != file)})


def _enclosed(item: Item) -> Item:
    """A closed line becomes its inside, if its role needs an area."""
    if item.geometry["type"] != "LineString" or item.role not in ("segment", "fence"):
        return item
    if not item.shape.is_ring:
        raise InputError(
            f"{item.name} encloses no ground. It must end where it starts, and not cross itself."
        )
    return item.model_copy(update={"geometry": shapely.geometry.mapping(shapely.Polygon(item.shape))})


def unique_name(name: str, taken: set[str]) -> str:
    """Adds it to those `taken`."""
    name = unique = plain_name(name)[:90]
    copies = 1
    while plain(unique) in taken:
        copies += 1
        unique = f"{name} ({copies})"
    taken.add(plain(unique))
    return unique


def with_shapes(draft: Draft, file: File, folder: Path, in_flight: bool) -> Draft:
    """The file's shapes, in the roles that it or their titles suggest. In flight they have none yet."""
    path, notes = file.path(folder), list[str]()
    shapes = read_shapes(path, notes)
    if len(shapes) > MAX_ITEMS:
        raise InputError(
            f"{path}: the map holds up to {MAX_ITEMS:,} shapes, and this has {len(shapes):,}. Export fewer."
        )
    features = [feature for shape in shapes for feature in _features(shape, path, notes)]
    if not features:
        raise InputError(*notes, f"{path}: it holds no marker, line or polygon.")
    geometries = [*(each.geometry for each in features), *(each.shape for each in draft.items)]
    if shapely.get_num_coordinates(geometries).sum() > MAX_VERTICES:
        raise InputError(f"{path}: the map holds up to {MAX_VERTICES:,} vertices. Export only what you need.")
    taken, items = {plain(each.name) for each in draft.items}, list[Item]()
    held = {each.role for each in draft.items}
    kinds = [
        each.geometry.geom_type.removeprefix("Multi") for each in features if each.role == drawing.Role.DRAWN
    ]
    for feature in features:
        for shape in shapely.get_parts(feature.geometry):
            role = "none" if in_flight else _suggested(feature, shape.geom_type, kinds)
            name = feature.name or f"{path.name.split('.')[0]} {feature.role.replace('drawn', 'shape')}"
            if role in ONLY_ONE and role in held:
                notes.append(f"{path}: {plain_name(name)!r} is not used, as there is a {role} already.")
                role = "none"
            held.add(role)
            item = Item(
                id=file.id + 1 + len(items),
                name=unique_name(name, taken),
                role=role,
                geometry=shapely.geometry.mapping(shape),
                size_m=min(max(feature.properties["width_m"], 5), 2000) if role == "corridor" else 50.0,
                description=str(feature.properties.get("description") or "")[:500],
                file=file.id,
            )
            items.append(item)
    shown = tuple(note.replace(str(path), path.name) for note in notes[:MOST_NOTES])
    shown += (f"And {len(notes) - MOST_NOTES} more notes.",) * (len(notes) > MOST_NOTES)
    bounds = tuple(shapely.total_bounds([each.geometry for each in features]).tolist())
    return draft.with_file(file.model_copy(update={"notes": shown, "bounds": bounds})).with_items(items)


def _features(shape: drawing.Shape, path: Path, notes: list[str]) -> list[Feature]:
    """One tangled outline must not cost the operator the rest of the file."""
    try:
        return features_of([shape], path, notes)
    except InputError:
        if shape.kind != "polygon" or shape.role == drawing.Role.FENCE:
            raise
    [outline] = features_of([replace(shape, kind="line", coordinates=shape.coordinates[0])], path, notes)
    notes.append(f"{shape.place}: it is not a simple polygon, so all that it spans is taken.")
    return [replace(outline, geometry=outline.geometry.convex_hull)]


def _suggested(feature: Feature, kind: str, kinds_drawn: list[str]) -> Role:
    if stated := _STATED.get(feature.role):
        return stated if stated in ROLES[kind] else "visit" if kind == "Point" else "none"
    for role, pattern in _TITLED.items():
        if role in ROLES[kind] and re.search(pattern, feature.name, re.IGNORECASE):
            return role
    if kind == "Polygon" and kinds_drawn.count(kind) == 1:
        return "segment"
    is_landmark = kind == "Point" and feature.name and kinds_drawn.count(kind) <= MOST_MARKERS_NAMED
    return "place" if is_landmark else "none"
