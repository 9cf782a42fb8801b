"""The files of `covey plan`."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from mission_control.planning import lane_spacing_m
from mission_control.sorties import Sortie
from mission_control.tasks import numbered
from uav_core.camera import Optics
from uav_core.equipment import Airframe, Origin
from uav_core.errors import InputError
from uav_core.messages import Mission
from uav_core.messages.mission import on_shared_level
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import write_features
from uav_geo.qgc_plan import is_ours, write_plan
from uav_geo.rings import from_rings

OURS = re.compile(r"uav\d+(-\d+)?\.plan")


def looking_down(mission: Mission, optics: Optics, height_m: float) -> Mission:
    """With lanes for a camera that looks straight down, since a flight plan cannot steer a gimbal."""
    lane_m = min(mission.lane_spacing_m, lane_spacing_m(optics, height_m, math.pi / 2))
    return numbered(replace(mission, lane_spacing_m=lane_m), None)


def shares_levels(mission: Mission) -> bool:
    return bool(on_shared_level(mission).any())


def write_flight_plans(
    mission: Mission,
    origin: Origin,
    airframe: Airframe,
    sorties: Sequence[Sortie],
    notes: list[str],
    out: Path,
    input_files: Sequence[Path],
) -> list[str]:
    """Returns each sortie's file. An earlier run's go, so that nobody flies a plan that no longer fits."""
    frame, fence = (
        LocalFrame(origin.latitude_deg, origin.longitude_deg),
        from_rings(mission.fence_m, mission.fence_ring_ends),
    )
    names = [
        f"uav{mission.aircraft[each.member]}{f'-{each.number}' * (each.number > 1)}.plan" for each in sorties
    ]
    try:
        out.mkdir(parents=True, exist_ok=True)
        earlier = [path for path in out.iterdir() if OURS.fullmatch(path.name)]
        inputs = {path.resolve() for path in input_files}
        for path in (*earlier, out / "plan.geojson"):
            if path.resolve() in inputs or (path in earlier and not is_ours(path)):
                raise InputError(f"--out {out}: {path.name} is an input, or has been edited. Choose another.")
        for path in earlier:
            path.unlink()
        for name, sortie in zip(names, sorties, strict=True):
            home_m = mission.homes_m[sortie.member]
            around = next(
                part for part in shapely.get_parts(fence) if part.contains(shapely.Point(home_m[:2]))
            )
            heights_m = origin.height_m + home_m[2], round(mission.levels_m[sortie.member] - home_m[2], 1)
            write_plan(out / name, frame, sortie.route_m, *heights_m, around, airframe)
        _write_map(mission, sorties, names, notes, frame, out / "plan.geojson")
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose a folder that you can write to.") from None
    return names


def _write_map(
    mission: Mission,
    sorties: Sequence[Sortie],
    names: list[str],
    notes: list[str],
    frame: LocalFrame,
    path: Path,
) -> None:
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    features: list[tuple[Any, dict[str, Any]]] = [
        (fence, {"title": "fence", "kind": "fence", "description": "\n".join(notes)})
    ]
    if mission.area_order >= 0:
        features.append(
            (from_rings(mission.area_m, mission.area_ring_ends), {"title": "area", "kind": "area"})
        )
    for aircraft, home_m in zip(mission.aircraft.tolist(), mission.homes_m, strict=True):
        features.append(
            (
                shapely.Point(home_m[:2]),
                {"title": f"uav{aircraft} home", "kind": "home", "aircraft": aircraft},
            )
        )
    for name, (member, number, route_m, duration_s) in zip(names, sorties, strict=True):
        line = shapely.LineString(route_m)
        sizes = {
            "height_m": round(mission.levels_m[member] - mission.homes_m[member, 2], 1),
            "length_m": round(line.length),
            "duration_s": round(duration_s),
        }
        who = {
            "title": name.removesuffix(".plan"),
            "kind": "route",
            "aircraft": mission.aircraft[member],
            "sortie": number,
        }
        features.append((line, who | sizes))
    write_features(path, frame, features)
