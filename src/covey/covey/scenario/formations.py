"""The ground that a scenario's formations fly over, which its homes and its fence must allow for."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import shapely

from covey.scenario.schema import Scenario
from covey.scenario.site import Site
from covey.scenario.work import TaskSettings
from formation_control.conditions import Conditions
from formation_control.planning import plan
from formation_control.settings import FormationError
from uav_core.columns import Array
from uav_guidance.airspace import Spacing, stack_levels


def with_area(task: TaskSettings, area: Any) -> TaskSettings:
    """A sweep with no points of its own is of the mission's area, with its holes and gaps closed."""
    if task.points or not (task.formation and task.formation.sweep):
        return task
    outline = area.exterior if area.geom_type == "Polygon" else area.convex_hull.exterior
    return task.model_copy(update={"points": shapely.get_coordinates(outline.simplify(2.0))[:-1].tolist()})


def formation_ground(
    tasks: Sequence[TaskSettings],
    scenario: Scenario,
    site: Site,
    ids: list[int],
    separation_m: float,
    lane_m: float,
) -> Array:
    """Corners (n, 2) round each formation, as it would fly in open air."""
    wanted, airframe, relief_m = scenario.mission, scenario.fleet.airframe, scenario.terrain.relief_m
    heights_m = relief_m + wanted.height_m, relief_m + wanted.clearance_m, wanted.ceiling_m
    levels_m, _ = stack_levels(len(ids), *heights_m, Spacing.of(airframe, separation_m))
    corners_m = [np.empty((0, 2))]
    for task in (with_area(each, site.area) for each in tasks if each.kind == "formation"):
        settings = task.formation_on(scenario.radio)
        used_m = levels_m[np.isin(ids, settings.members or ids)]
        conditions = Conditions(airframe, len(used_m), separation_m, len(set(used_m)) < len(used_m), lane_m)
        with suppress(FormationError):  # mission control's check names the fault
            if len(used_m):
                programme = plan(settings, np.round(task.points, 1), conditions)
                if programme.turning.slides and settings.turns == "auto" and not settings.sweep:
                    name = f"The formation {task.name!r}" if task.name else "A formation"
                    site.notes.append(
                        f"{name} is too large to wheel round its turns, so it keeps its heading."
                    )
                slots_m = programme.sampled().ravel()
                hull = shapely.linestrings(slots_m.real, slots_m.imag).convex_hull
                corners_m.append(shapely.get_coordinates(hull.simplify(1.0)))
    return np.vstack(corners_m)
