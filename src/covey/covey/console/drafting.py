"""From a draft to a checked plan, and to changes of a mission that is being flown."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import shapely
from pydantic import ValidationError

from covey.console.draft import Draft, Item, Role
from covey.scenario.checks import UnflyableError
from covey.scenario.loading import Plan, as_overrides, load_plan, scenario_path
from covey.scenario.positions import Typing
from covey.scenario.relief import BAND_KEY
from covey.scenario.schema import HEIGHTS_M, MAX_DURATION_S, Scenario
from covey.scenario.site import VERGE_M
from covey.scenario.work import TaskSettings
from covey_sim.radio import Radio
from mission_control.checks import check_mission
from mission_control.orders import order_columns, orders_of
from mission_control.tasks import numbered
from uav_core.config import load_config
from uav_core.errors import InputError
from uav_core.messages import Mission
from uav_geo.features import Feature
from uav_geo.geodesy import LocalFrame
from uav_geo.positions import with_degrees
from uav_geo.rings import from_rings, outline_of, to_rings

TASKS: dict[Role, str] = {
    "visit": "visit",
    "orbit": "orbit",
    "follow": "follow",
    "route": "patrol",
    "corridor": "corridor",
}
CHANGEABLE = ("none", "segment", "keep_out", *TASKS)
KEYS = {
    "aircraft": "fleet.count",
    "airframe": "fleet.airframe",
    "camera": "fleet.camera",
    "objects": "objects.kind",
    "expected": "objects.count",
    "height_m": "mission.height_m",
    "pattern": "search.pattern",
}
SITE_KEYS = {"area", "size_m", "fence", "keep_outs", "places", "tasks", "visits", "orbits"}
TOLERANCE_M, TASK_PRIORITY, MAX_CEILING_M = 1.0, 2, 5000


def read_fleet(fleet: str) -> Scenario:
    return load_config(scenario_path(fleet), Scenario, (), Typing())[0]


def has_site(fleet: Scenario) -> bool:
    """Whether the file says where to fly, and not only what."""
    homes = fleet.fleet.base or any(each.home_m for each in fleet.fleet.aircraft)
    return bool(homes or fleet.objects.file or SITE_KEYS & fleet.mission.model_fields_set)


def plan_of(draft: Draft, fleet: str, folder: Path, seed: int) -> Plan:
    """Raises InputError with what keeps it from being flown."""
    scenario, choices = read_fleet(fleet), draft.choices.model_dump()
    if (draft.choices.ceiling_m or math.inf) <= (draft.choices.height_m or scenario.mission.height_m):
        raise InputError("The ceiling is no higher than the aircraft are to fly. Raise it.")
    settings = {key: choices[name] for name, key in KEYS.items() if choices[name] is not None}
    for key, use in (("terrain.file", "terrain"), ("search.prior.file", "likelihood")):
        for file in draft.used(use):  # type: ignore[arg-type]
            settings[key] = str(file.path(folder))
    if (band_m := (choices["ground_from_m"], choices["ground_to_m"])) != (None, None):
        settings[BAND_KEY] = [any_m if m is None else m for m, any_m in zip(band_m, HEIGHTS_M, strict=True)]
    if tracks := draft.used("team_tracks"):
        settings["search.ground_tracks"] = [str(each.path(folder)) for each in tracks]
    if not (scenario.objects.file or scenario.objects.flow_per_h):  # those have an end of their own
        settings["duration_s"] = MAX_DURATION_S
    if not has_site(scenario):
        settings |= _site(draft, folder)
    if draft.used("terrain") or draft.choices.ceiling_m:
        # The operator's ceiling is over the highest ground, and a scenario's is over the lowest.
        terrain = _loaded(fleet, seed, settings | {"mission.ceiling_m": MAX_CEILING_M}, folder).world.terrain
        ceiling_m = math.ceil(terrain.values.max()) + (draft.choices.ceiling_m or scenario.mission.ceiling_m)
        settings["mission.ceiling_m"] = min(ceiling_m, MAX_CEILING_M)
    plan = _loaded(fleet, seed, settings, folder)
    if has_site(scenario):
        origin, items = (
            plan.world.origin,
            [each for each in draft.items if each.role not in ("none", "place")],
        )
        frame = LocalFrame(origin.latitude_deg, origin.longitude_deg)
        mission = revised(plan.mission, plan.mission, frame, draft, [], items, f"{fleet} sets the site")
        if problems := check_mission(mission, plan.world.airframe):
            raise InputError(*(with_degrees(text, frame) for _, text in problems))
        plan = replace(plan, mission=numbered(mission, None))
    elif work := draft.cast("segment", *TASKS):
        plan = replace(plan, name=shorten(", ".join(each.name for each in work), 60, placeholder="…"))
    return plan


def _loaded(fleet: str, seed: int, settings: dict[str, Any], folder: Path) -> Plan:
    overrides = as_overrides(settings)
    try:
        plan = load_plan(fleet, seed, overrides)
    except InputError as error:
        problems = [_reworded(each, overrides, fleet, folder) for each in error.problems]
        if isinstance(error, UnflyableError):
            problems = [with_degrees(each, error.frame) for each in problems]
        raise InputError(*problems) from None
    return replace(plan, notes=[_reworded(each, overrides, fleet, folder) for each in plan.notes])


def revised(
    mission: Mission,
    planned: Mission,
    frame: LocalFrame,
    draft: Draft,
    gone: Collection[Item],
    new: Collection[Item],
    why_fixed: str = "the fleet has been launched",
) -> Mission:
    """With the tasks and keep-outs of items taken out and put in. `draft` is as it will then be."""
    orders, fence = orders_of(mission), from_rings(mission.fence_m, mission.fence_ring_ends)
    first_fence = from_rings(planned.fence_m, planned.fence_ring_ends)
    fixed = [each for each in (*gone, *new) if each.role not in CHANGEABLE]
    for each in gone:
        if each.role == "keep_out":
            zone = _zone(each, frame)
            fixed += [each] * ((zone & first_fence).area < 0.01 * zone.area)
            others = shapely.union_all([_zone(other, frame) for other in draft.cast("keep_out")])
            fence = (fence | (zone.buffer(0.5) & first_fence)) - others
        elif rows := [
            row for row, order in enumerate(orders) if order.name == each.name and row > mission.area_order
        ]:
            del orders[rows[-1]]
        elif each.role == "segment":
            fixed.append(each)
    if fixed:
        raise InputError(
            f"{fixed[0].name} cannot change, as {why_fixed}. Tasks can, and further segments and keep-outs."
        )
    for each in new:
        if each.role == "keep_out":
            fence -= _zone(each, frame)
        elif each.role != "none":
            try:
                task = TaskSettings.model_validate(_task(each), context=Typing(frame))
            except ValidationError:
                raise InputError(f"{each.name} is too far from the mission.") from None
            orders.append(task.order([], mission.orbit_s, mission.orbit_radius_m, Radio()))
    if fence.is_empty:
        raise InputError("The keep-outs would cover the whole fence. Shrink them.")
    if any(each.role == "keep_out" for each in (*gone, *new)):
        parts = shapely.get_parts(shapely.set_precision(fence.simplify(0.05), 0.1))
        corners_m, ends = to_rings(parts[shapely.area(parts) > 10])
        mission = replace(mission, fence_m=corners_m.round(1), fence_ring_ends=ends)
    return replace(mission, **order_columns(orders))


def _site(draft: Draft, folder: Path) -> dict[str, Any]:
    segments, tasks = draft.cast("segment"), draft.cast(*TASKS)
    if not (segments or tasks):
        raise InputError("Nothing is to be flown yet. Give a shape a role such as Search or Fly along.")
    places: list[dict[str, Any]] = []
    for name, items in {"segment": segments, None: draft.cast("place", "last_known", "base")}.items():
        if items:
            features = [
                {"type": "Feature", "geometry": i.geometry, "properties": {"name": i.name}} for i in items
            ]
            path = folder / f"{name or 'place'}s.geojson"
            path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")
            places.append({"file": str(path), "kind": name})
    settings: dict[str, Any] = {
        "mission.places": places,
        "mission.tasks": list(map(_task, tasks)),
        "mission.keep_outs": [{"points": _typed(*_padded(each))} for each in draft.cast("keep_out")],
    }
    if not segments:
        whole = tasks[0].model_copy(update={"geometry": _hull_of(tasks)})
        shape, frame = whole.in_metres()
        settings |= {
            "mission.area": _typed(shape.buffer(VERGE_M, quad_segs=2), frame),
            "mission.search_area": False,
        }
    for each in draft.cast("fence"):
        (path := folder / "fence.geojson").write_text(json.dumps(each.geometry), "utf-8")
        settings["mission.fence"] = str(path)
    for each in draft.cast("base"):
        settings["fleet.base"] = _typed(*each.in_metres())[0]
    for each in draft.cast("last_known"):
        settings["search.prior.last_known"] = _typed(*each.in_metres())[0]
        settings["search.prior.distances_m"] = draft.choices.distances_m
    return settings


def _hull_of(items: Collection[Item]) -> dict[str, Any]:
    return dict(shapely.geometry.mapping(shapely.GeometryCollection([i.shape for i in items]).convex_hull))


def _task(item: Item) -> dict[str, Any]:
    task = {"kind": TASKS.get(item.role, "search"), "name": item.name, "points": _typed(*item.in_metres())}
    return task | {"priority": TASK_PRIORITY, "width_m": item.size_m * (item.role == "corridor")}


def _padded(item: Item) -> tuple[Any, LocalFrame]:
    """A keep-out's ground, a little larger than drawn, since its outline will be simplified."""
    shape, frame = item.in_metres()
    radius_m = 0.0 if shape.area else 1.01 * item.size_m
    return outline_of(shape.buffer(radius_m + TOLERANCE_M, quad_segs=6)), frame


def _zone(item: Item, frame: LocalFrame) -> Any:
    shape, own_frame = _padded(item)
    return Feature("", own_frame.on_earth([shape.simplify(TOLERANCE_M)])[0], {}).to_map(frame)


def _typed(shape: Any, frame: LocalFrame) -> list[str]:
    """A point, a line or an outline, as positions that a scenario places in whichever frame it takes."""
    shape = shape.simplify(TOLERANCE_M)
    points_m = shapely.get_coordinates(shape.exterior)[:-1] if shape.area else shapely.get_coordinates(shape)
    return [f"{lat:.7f}, {lon:.7f}" for lat, lon in np.column_stack(frame.to_geodetic(*points_m.T)).tolist()]


def _reworded(text: str, overrides: list[str], fleet: str, folder: Path) -> str:
    """Without the places of settings that the operator never typed."""
    for each in overrides:
        text = text.replace(f"--set {each}: ", "")
    text = re.sub(rf"^{re.escape(str(scenario_path(fleet)))}(:\d+)?: ", "", text)
    text = re.sub(r"^(mission|fleet)\.\w+: ", "", without_folder(text, folder))
    return text[:1].upper() + text[1:] if " " in text[:12] and ":" not in text.partition(" ")[0] else text


def advice_in_flight(problem: str) -> str:
    advice = "The fence cannot grow in flight, so that needs another mission."
    return re.sub(r"(Enlarge|Shorten it, or enlarge) the fence\.", advice, problem)


def without_folder(text: str, folder: Path) -> str:
    return re.sub(rf"{re.escape(str(folder))}/(files/\d+/)?", "", text)
