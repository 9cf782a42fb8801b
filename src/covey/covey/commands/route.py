"""`covey route`: a timed trajectory through a tight space."""

import math
from pathlib import Path
from typing import Annotated

import typer

from covey.commands.outputs import check_outputs, say, writing
from uav_core.errors import InputError

STEP_S = 0.1


def route(
    scenario: Annotated[str, typer.Argument(help="Gives the fence, keep-outs, airframe and wind.")],
    start: Annotated[tuple[float, float], typer.Option(help="Metres east and north.")],
    goal: Annotated[tuple[float, float], typer.Option(help="Metres east and north.")],
    out: Annotated[Path, typer.Option(help="Where to write time,x,y,vx,vy,ax,ay.")],
    clearance: Annotated[float, typer.Option(min=0, max=1000, help="Metres to keep, even in gusts.")] = 2.0,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", help="KEY=VALUE, as for `covey sim`.")
    ] = None,
) -> None:
    """Plan a smooth, timed trajectory within the airframe's limits, with a proven margin for gusts."""
    import numpy as np

    from covey.scenario.loading import load_plan
    from uav_geo.rings import from_rings
    from uav_guidance.paths.trajectory import plan_trajectory

    plan = load_plan(scenario, 0, overrides or [])
    check_outputs({str(file): file for file in plan.input_files}, {"--out": out})
    allowed, wind = from_rings(plan.mission.fence_m, plan.mission.fence_ring_ends), plan.scenario.wind
    wind_mps = [-wind.speed_mps * part(math.radians(wind.from_deg)) for part in (math.sin, math.cos)]
    try:
        flight = plan_trajectory(
            allowed,
            start,
            goal,
            plan.world.airframe,
            gust_mps=3 * wind.gust_mps,
            clearance_m=clearance,
            wind_mps=wind_mps,
        )
    except ValueError as error:
        raise InputError(
            f"No trajectory: {error}. Move its ends, or lower --clearance or wind.gust_mps."
        ) from None
    times_s = flight.times_s(STEP_S)
    with writing(out) as stream:
        columns = np.column_stack([times_s, *(flight.at(times_s, rate) for rate in range(3))])
        np.savetxt(stream, columns, "%.3f", ",", header="time,x,y,vx,vy,ax,ay", comments="")
    say(f"Wrote {out}: {flight.duration_s:.1f} s, {flight.margin_m:.1f} m from the fence and keep-outs.")
