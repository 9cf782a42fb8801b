"""`covey plan`: routes for aircraft that have no flight computer."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.commands.outputs import say
from uav_core.errors import InputError

if TYPE_CHECKING:
    from covey.scenario.loading import Plan

# A flight plan cannot steer a gimbal, so lanes are spaced for a camera that looks down.
LOOKING_DOWN = ("pointing.policy=fixed", "pointing.tilt_deg=90")


def plan(
    file: Annotated[Path, typer.Argument(help="An area, route, fence or flight plan; or a scenario's YAML.")],
    out: Annotated[Path, typer.Option(help="A folder for plan.geojson and a .plan for each flight.")],
    aircraft: Annotated[int | None, typer.Option(min=1, help="How many; 1 unless a scenario says.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="As for `covey sim`.")
    ] = None,
) -> None:
    """Share an area or a route among aircraft, and write a QGroundControl plan for each."""
    from covey.results.flight_plans import shares_levels, write_flight_plans
    from mission_control.sorties import plan_sorties
    from mission_control.tasks import distances_m

    loaded = _load(file, [*LOOKING_DOWN, *[f"fleet.count={aircraft}"] * bool(aircraft), *(overrides or ())])
    mission, scenario, notes = loaded.mission, loaded.scenario, list(loaded.notes)
    if shares_levels(mission):
        raise InputError(
            f"{len(mission.aircraft)} aircraft would share heights, with nothing to keep them apart. "
            "Plan for fewer, or raise the ceiling, as in --set mission.ceiling_m=200."
        )
    if scenario.terrain.relief_m and not scenario.terrain.file:
        raise InputError(f"{file}: its hills are generated. Set terrain.file, or terrain.relief_m=0.")
    if not scenario.terrain.file:
        notes.append(
            "No terrain was given, so the ground is taken as level with the homes. Set terrain.file."
        )
    sorties = plan_sorties(mission, scenario.fleet.airframe, notes)
    if not sorties:
        raise InputError(*notes, f"{file}: nothing in it can be flown from a flight plan.")
    world = loaded.world
    names = write_flight_plans(mission, world.origin, world.airframe, sorties, notes, out, loaded.input_files)
    for note in notes:
        say(f"Note: {note}")
    for name, (member, _, route_m, duration_s) in zip(names, sorties, strict=True):
        height_m = mission.levels_m[member] - mission.homes_m[member, 2]
        length_km = distances_m(route_m)[-1] / 1000
        print(f"{name}: {length_km:.1f} km at {height_m:.0f} m above home, {duration_s / 60:.1f} min")
    flying_s = [
        sum(each.duration_s for each in sorties if each.member == row) for row in range(len(mission.aircraft))
    ]
    print(f"Wrote {out}. The last aircraft lands after {max(flying_s) / 60:.1f} min of flight.")


def _load(file: Path, overrides: list[str]) -> "Plan":
    from covey.scenario.loading import load_plan
    from covey.scenario.schema import CONFIG

    if file.suffix.lower() in (".yaml", ".yml"):
        return load_plan(str(file), 0, overrides)
    defaults, area = (
        str(CONFIG / "plans/default.yaml"),
        f"mission.area={json.dumps(str(file), ensure_ascii=False)}",
    )
    try:
        return load_plan(defaults, 0, [area, *overrides])
    except InputError as error:  # the user wrote neither of those, so a problem is put down to the file
        ours = re.compile(
            rf"({re.escape(defaults)}:\d+|--set {re.escape(area)}): ({re.escape(str(file))}(?=:))?"
        )
        raise InputError(
            *(ours.sub(lambda match: match[2] or f"{file}: ", each, 1) for each in error.problems)
        ) from None
