"""`covey tour`: the order in which one aircraft should pass some points."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from covey.commands.outputs import as_text, check_outputs, say, writing
from uav_core.errors import InputError

MAX_M = 1e7
TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")


def tour(
    points: Annotated[Path, typer.Argument(help="A CSV file of id,x,y in metres.")],
    out: Annotated[Path, typer.Option(help="Where to write the same rows, in the order of a closed tour.")],
    turn_radius: Annotated[float, typer.Option(help="The tightest turn, in metres.")] = 0.0,
    reach: Annotated[
        float, typer.Option(help="How far to each side the camera sees. Close points then share a pass.")
    ] = 0.0,
    path: Annotated[
        Path | None, typer.Option(help="Where to write the flight path, as x,y,heading_deg.")
    ] = None,
) -> None:
    """Find a short closed tour of some points, with or without a limit on turns."""
    import numpy as np

    from mot_tracker.columns import X, Y, read_numbers
    from uav_core.tables import Column, read_table
    from uav_guidance.paths.tours import MAX_POINTS, plan_tour

    for option, value in (("--turn-radius", turn_radius), ("--reach", reach)):
        if not 0 <= value <= MAX_M:
            raise InputError(f"{option} {value}: not a distance. Give metres, from 0 to {MAX_M:g}.")
    check_outputs({"the points": points}, {"--out": out, "--path": path})
    table = read_table(points, [Column("id", ("name", "point")), X, Y])
    if not 0 < len(table) <= MAX_POINTS:
        raise InputError(f"{points}: {len(table):,} points. Give from 1 to {MAX_POINTS:,}.")
    ids, places_m = table.text("id"), np.column_stack([read_numbers(table, axis) for axis in "xy"])
    if len(repeats := np.delete(np.arange(len(ids)), np.unique(ids, return_index=True)[1])):
        raise table.error("id", repeats, "already given. Give each point its own.")
    if len(totals := np.flatnonzero([str(name).casefold().strip(": ") in TOTALS for name in ids])):
        raise table.error("id", totals, "which looks like a row of totals. Remove it, or rename the point.")
    found = plan_tour(places_m, turn_radius, reach)
    with writing(out) as stream:
        rows = ([_cell(str(ids[i])), *places_m[i].tolist()] for i in found.order)
        csv.writer(stream, lineterminator="\n").writerows([["id", "x", "y"], *rows])
    if path:
        x, y, heading_rad, _ = found.path.sample(max(turn_radius / 8, found.path.length_m / 5000, 1e-3)).T
        with writing(path) as stream:
            columns = np.column_stack([x, y, (90 - np.degrees(heading_rad)) % 360])
            np.savetxt(stream, columns, "%.3f", ",", header="x,y,heading_deg", comments="")
    passes = f" in {found.passes.max() + 1:,} passes" if reach else ""
    say(f"Wrote {out}: {len(ids):,} points{passes}, {found.path.length_m:,.1f} m round.")


def _cell(name: str) -> str:
    """A negative number is no formula."""
    return name if name.removeprefix("-").isdigit() else as_text(name)
