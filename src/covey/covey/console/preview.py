"""A plan as the operator sees it before launch: routes, sorties and times, or what keeps it from flying."""

from dataclasses import dataclass, field
from typing import Any

from covey.console import geometry
from covey.console.layers import likelihood_layer
from covey.scenario.loading import Plan
from covey.scenario.relief import BAND_KEY
from mission_control.sorties import plan_sorties
from mission_control.tasks import distances_m
from mot_tracker.prior import prior_of
from uav_core.camera import Optics
from uav_geo.geodesy import LocalFrame


@dataclass(frozen=True, eq=False)
class Preview:
    plan: Plan | None = None
    shown: dict[str, Any] = field(default_factory=dict)


def preview_of(plan: Plan) -> Preview:
    mission, world, scenario = plan.mission, plan.world, plan.scenario
    frame, left_out = LocalFrame(world.origin.latitude_deg, world.origin.longitude_deg), list[str]()
    sorties = plan_sorties(mission, world.airframe, left_out)
    finish_s = dict.fromkeys(range(len(mission.aircraft)), 0.0)
    for each in sorties:
        finish_s[each.member] += each.duration_s + (world.swap_s or 0.0) * (each.number > 1)
    # The aircraft do fly what a plain flight plan could not; only the times lack it.
    notes = [note.replace("search 'mission.area'", "lanes") for note in left_out if "too near" in note]
    notes += [note.replace(BAND_KEY, "Ground from, and to") for note in plan.notes]
    if not world.swap_s and any(each.number > 1 for each in sorties):
        notes.append("It takes more than one battery, and this fleet's file has no fleet.swap_s.")
    optics, height_m = Optics(world.camera, world.objects.size_m), float(mission.levels_m.max())
    pixels = world.objects.size_m * optics.focal_px / height_m
    shown = {
        "notes": notes,
        "mission": geometry.airspace(mission, frame),
        "low_ground": geometry.rings(plan.low_ground.shape, frame) if plan.low_ground else [],
        "likely": likelihood_layer(*prior_of(mission), frame) if len(mission.prior) else None,
        "area_ha": round(world.area.area / 1e4, 1) * (mission.area_order >= 0),
        "lane_spacing_m": round(mission.lane_spacing_m),
        "pixels": round(pixels, 1),
        "levels_m": [round(mission.levels_m.min()), round(height_m)],
        "finish_s": round(max(finish_s.values())),
        "adaptive": scenario.search.pattern == "adaptive" and mission.area_order >= 0,
        "sorties": [
            {
                "aircraft": mission.aircraft[each.member],
                "number": each.number,
                "route": geometry.degrees(each.route_m, frame),
                "length_m": round(distances_m(each.route_m)[-1]),
                "duration_s": round(each.duration_s),
                "battery": round(each.duration_s / world.airframe.endurance_s, 2),
            }
            for each in sorties
        ],
    }
    return Preview(plan, shown)
