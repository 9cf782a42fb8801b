"""Where a scenario takes place: at the user's area, fence, recorded tracks or places, in that order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from covey.scenario.places import Gazetteer, plain_name, read_places
from covey.scenario.positions import MAX_DISTANCE_M
from covey.scenario.schema import MAX_OBJECTS, Scenario
from covey.scenario.work import TaskSettings
from uav_core.config import Places
from uav_core.equipment import ObjectKind, Origin
from uav_core.errors import InputError
from uav_core.places import PlaceKind
from uav_geo.busiest import busiest_square
from uav_geo.contents import Contents, read_contents
from uav_geo.drawing import Role
from uav_geo.features import Feature
from uav_geo.geodesy import LocalFrame
from uav_geo.outlines import polygons_in
from uav_geo.recordings import ObjectPath, Recording, read_recording
from uav_geo.rings import from_parts, outline_of

OUTLINE_TOLERANCE_M = 0.2  # finer detail would only cost radio time
ROUTE_TOLERANCE_M = 1.0
RECORDING_MARGIN_M = 100.0
VERGE_M = 40.0  # beside a road, where the area is made from it
TOO_FAST_SHARE = 4.0  # of the typical speed of the kind looked for


@dataclass(slots=True)
class Site:
    origin: Origin
    area: Any  # shapely, in metres
    fence: Any | None
    paths: list[ObjectPath] | None  # None if objects are to be generated
    notes: list[str]
    files: list[Path]
    gazetteer: Gazetteer
    frame: LocalFrame
    routes: list[TaskSettings]  # of the area's file
    searched: bool  # otherwise the area is only the ground beside those routes
    keep_outs: list[Any]  # of its file and the fence's


def locate_site(scenario: Scenario, places: Places, frame: LocalFrame, watch_side_m: float) -> Site:
    """A file moves the `frame`. `watch_side_m` is the side of the largest square that can be watched."""
    named = {"mission.area": scenario.mission.area, "mission.fence": scenario.mission.fence}
    named["objects.file"] = scenario.objects.file
    inputs = {key: places.path(key, name) for key, name in named.items() if isinstance(name, str)}
    files, recording = _read_files(inputs, places)
    notes = [note for each in (*files.values(), recording) if each for note in each.notes]
    frame = next((each.frame() for each in files.values()), frame)
    work, bounds = files.get("area"), files.get("fence")
    if bounds and not (bounds.fence or bounds.area):
        raise InputError(f"{places.of('mission.fence')}: {inputs['mission.fence']} has no polygon. Draw one.")
    # A fence that comes with the work stands, unless another is given.
    area, fence = (
        outline.to_map(frame).simplify(OUTLINE_TOLERANCE_M) if outline else None
        for outline in (work and work.area, (bounds.fence or bounds.area) if bounds else work and work.fence)
    )
    if corners := not work and scenario.mission.area:
        area = _polygon(corners, f"{places.of('mission.area')}: mission.area")
    if corners := not bounds and scenario.mission.fence:
        fence = _polygon(corners, f"{places.of('mission.fence')}: mission.fence")
    keep_outs = [zone.to_map(frame) for each in files.values() for zone in each.keep_outs]
    allowed = outline_of(fence - shapely.union_all(keep_outs)) if fence else None
    routes = [
        task
        for each in (work.routes if work else ())
        for task in _routes(each, frame, allowed, inputs["mission.area"], notes)
    ]
    if work and not (area or routes):
        raise InputError(f"{inputs['mission.area']}: none of its routes is within the fence. Enlarge that.")
    searched = bool(area or not routes)
    area = area if searched else _verges(routes, fence)
    paths = None
    if recording and not area and not fence:
        frame, paths, area = _busiest_region(recording, frame, watch_side_m, scenario.duration_s, notes)
    elif recording:
        paths = recording.paths(frame)
    gazetteer, frame = read_places(scenario.mission.places, places, frame, not (files or recording))
    if not area and not recording:
        area = _area_of(gazetteer, scenario.mission.survey_roads)
    if not area:
        half_m = np.array(scenario.mission.size_m) / 2
        area = fence if recording else shapely.box(*-half_m, *half_m)
    if recording and paths is not None:
        paths = _those_watched(paths, area, scenario.duration_s, recording, places.of("objects.file"), notes)
        notes += _speed_notes(paths, scenario.objects.kind)
    position = {"latitude_deg": frame.latitude_deg, "longitude_deg": frame.longitude_deg}
    origin, read = scenario.origin.model_copy(update=position), [*inputs.values(), *gazetteer.files]
    notes = list(dict.fromkeys(notes + gazetteer.notes))
    return Site(
        origin, area, fence or None, paths, notes, read, gazetteer, frame, routes, searched, keep_outs
    )


def _routes(
    feature: Feature, frame: LocalFrame, allowed: Any | None, path: Path, notes: list[str]
) -> Iterator[TaskSettings]:
    """One for each piece of it that is `allowed`."""
    shape, name = feature.to_map(frame).simplify(ROUTE_TOLERANCE_M), plain_name(feature.name)
    if not (away_m := np.abs(shape.bounds).max()) < MAX_DISTANCE_M:
        raise InputError(f"{path}: its routes reach {away_m / 1000:,.0f} km from their middle. Split them.")
    if allowed is not None and not allowed.covers(shape):
        inside = shapely.line_merge(shape & allowed, directed=True)
        what = f"{shape.length - inside.length:.0f} m of a route" if shape.length else "a point"
        notes.append(f"{path}: left out {what}{f' ({name!r})' * bool(name)}, as outside the fence.")
        shape = inside
    width_m = max(feature.properties["width_m"], 0.0) if feature.role == Role.CORRIDOR else 0.0
    for points_m in map(shapely.get_coordinates, shapely.get_parts(shape)):
        kind: Any = "visit" if np.ptp(points_m, axis=0).max() < 2.0 else "corridor" if width_m else "patrol"
        yield TaskSettings(
            kind=kind, name=name, points=points_m[: 1 if kind == "visit" else None].tolist(), width_m=width_m
        )


def _verges(routes: list[TaskSettings], fence: Any | None) -> Any:
    lines = [shapely.LineString([each.points[0], *each.points]) for each in routes]
    widths_m = [each.width_m / 2 + VERGE_M for each in routes]
    verges = shapely.union_all(shapely.buffer(lines, widths_m, quad_segs=2)).simplify(VERGE_M / 4)
    # With none inside, mission control names the fault.
    return (polygons_in(verges & fence) if fence else None) or verges


def _area_of(gazetteer: Gazetteer, survey_roads: bool) -> Any:
    """The segments, and the verges of any roads that are to be surveyed."""
    segments = [from_parts(each.parts) for each in gazetteer.places if each.kind == PlaceKind.SEGMENT]
    roads = [each for each in gazetteer.places if each.kind == PlaceKind.ROAD and survey_roads]
    verges = [
        shapely.linestrings(each.parts[0]).buffer(each.width_m / 2 + VERGE_M, quad_segs=2) for each in roads
    ]
    # Segments drawn side by side leave slivers between them.
    joined = shapely.union_all(shapely.buffer(segments + verges, 2.0, join_style="mitre"))
    return joined.simplify(1.0)


def _read_files(inputs: dict[str, Path], places: Places) -> tuple[dict[str, Contents], Recording | None]:
    read: dict[str, Any] = {}
    problems: list[str] = []
    for key, path in inputs.items():
        try:
            read[key.partition(".")[2]] = (
                read_recording(path) if key == "objects.file" else read_contents(path)
            )
        except InputError as error:
            problems += [f"{places.of(key)}: {problem}" for problem in error.problems]
    if problems:
        raise InputError(*problems)
    recording = read.pop("file", None)
    return read, recording


def _polygon(corners_m: Any, place: str) -> Any:
    if len(corners_m) < 3 or not (polygon := shapely.Polygon(corners_m)).is_valid:
        raise InputError(
            f"{place} is not a polygon. List three or more corners in order, so that no sides cross."
        )
    return polygon


def _busiest_region(
    recording: Recording, frame: LocalFrame, side_m: float, duration_s: float, notes: list[str]
) -> tuple[LocalFrame, list[ObjectPath], Any]:
    survey = recording.frame()
    paths = recording.paths(survey)
    centre_m, _ = busiest_square(paths, side_m, duration_s)
    if survey:
        frame = LocalFrame(*survey.to_geodetic(*centre_m.tolist()))
        paths, centre_m = recording.paths(frame), np.zeros(2)
    elif np.abs(centre_m).max() > MAX_DISTANCE_M / 2:
        shift_m = centre_m.round(-2)
        notes.append(f"The origin is at [{shift_m[0]:.0f}, {shift_m[1]:.0f}] of the recording's metres.")
        paths = [ObjectPath(p.name, p.time_s, p.points_m - shift_m) for p in paths]
        centre_m = centre_m - shift_m
    points_m = np.vstack([_until(path, duration_s) for path in paths])
    low_m = np.maximum(centre_m - side_m / 2, points_m.min(axis=0) - RECORDING_MARGIN_M)
    high_m = np.minimum(centre_m + side_m / 2, points_m.max(axis=0) + RECORDING_MARGIN_M)
    east_km, north_km = (high_m - low_m) / 1000
    notes.append(
        f"No area was given, so the fleet watches the busiest {east_km:.1f} by {north_km:.1f} km that it can "
        "cover. Set mission.area or search.revisit_s to change that."
    )
    return frame, paths, shapely.box(*low_m, *high_m)


def _speed_notes(paths: list[ObjectPath], kind: ObjectKind) -> list[str]:
    speeds_mps = [
        np.hypot(*np.diff(path.points_m, axis=0).T).sum() / max(np.ptp(path.time_s), 1.0) for path in paths
    ]
    if (median_mps := np.median(speeds_mps)) < TOO_FAST_SHARE * kind.speed_mps:
        return []
    return [
        f"The recorded objects move at about {median_mps:.0f} m/s, but the fleet expects {kind.speed_mps:g} "
        "and will lose them. Set objects.kind.speed_mps and objects.kind.size_m."
    ]


def _until(path: ObjectPath, end_s: float) -> np.ndarray:
    """The points (k, 2) of a path up to a time; none if it starts later."""
    time_s = path.time_s[path.time_s <= end_s]
    if 0 < len(time_s) < len(path.time_s):
        time_s = np.append(time_s, end_s)
    return np.column_stack([np.interp(time_s, path.time_s, axis) for axis in path.points_m.T])


def _those_watched(
    paths: list[ObjectPath], area: Any, duration_s: float, recording: Recording, place: str, notes: list[str]
) -> list[ObjectPath]:
    def enters(path: ObjectPath) -> bool:
        points_m = _until(path, duration_s)
        return len(points_m) > 0 and area.intersects(shapely.LineString(np.vstack([points_m[:1], points_m])))

    watched = list(filter(enters, paths))
    if not watched:
        raise InputError(
            f"{place}: none of the {len(paths)} recorded objects enters the area in the first "
            f"{duration_s:g} s. Leave mission.area out to watch the busiest region, or raise duration_s."
        )
    if len(watched) > MAX_OBJECTS:
        raise InputError(
            f"{place}: {len(watched)} objects enter the area; the limit is {MAX_OBJECTS}. Shrink it."
        )
    if len(watched) < len(paths):
        notes.append(
            f"Left out {len(paths) - len(watched)} of the {len(paths)} recorded objects: "
            "they are not in the area during the run."
        )
    if recording.duration_s > duration_s:
        notes.append(
            f"Left out the recording after its first {duration_s:g} s. "
            f"Set duration_s to {math.ceil(recording.duration_s)} for all of it."
        )
    elif recording.duration_s < duration_s / 2:
        notes.append(
            f"The recording ends after {recording.duration_s:.0f} s; there are no objects after that."
        )
    return watched
