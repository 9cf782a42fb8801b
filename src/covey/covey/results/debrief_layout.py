"""What a debrief's parts are made of: tables, and marks on a map."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any, NamedTuple

import shapely

from uav_core.clock import UNIX_TO_GPS_NS

LEAST_GPS_S = 1e9  # a simulation's times are less


class Mark(NamedTuple):
    shape: Any  # in metres on the map
    look: str  # its class in the page's style; a point with none is only its label
    label: str = ""  # of a point


class Part(NamedTuple):
    """What one kind of work adds to the page. `summary` and `body` are HTML."""

    summary: str
    marks: list[Mark]
    legend: str
    body: str
    assumptions: list[str]


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], rest: str, most: int) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    more = f"<p>And {len(rows) - most} more, in {rest}.</p>" * (len(rows) > most)
    body = "".join(row("td", cells) for cells in rows[:most])
    return f"<table>{row('th', headings)}{body}</table>{more}" if rows else "<p>None.</p>"


def sketch(marks: Sequence[Mark]) -> str:
    """The map as SVG, with points on top. North is up, so y is negated."""
    west, south, east, north = shapely.total_bounds([mark.shape for mark in marks])
    unit_m = max(east - west, 1.6 * (north - south)) / 100
    bar_m = float(f"{15 * unit_m:.0e}")

    def path(shape: Any, look: str) -> str:
        lines = shapely.get_parts(shape.boundary if shape.area else shape)
        steps = (
            " ".join(f"{x:.0f},{-y:.0f}" for x, y in line.simplify(unit_m / 10).coords) for line in lines
        )
        return f'<path class="{look}" d="{"".join(f"M{each}" for each in steps)}"/>'

    drawn = [path(shape, look) for shape, look, _ in marks if shape.geom_type != "Point"]
    for at, look, label in (mark for mark in marks if mark.shape.geom_type == "Point"):
        if look:
            drawn.append(f'<circle class="{look}" cx="{at.x:.0f}" cy="{-at.y:.0f}" r="{0.6 * unit_m:.1f}"/>')
        if label:
            x, y = (at.x + unit_m, at.y) if look else (at.x - unit_m / 2, at.y + 1.2 * unit_m)
            drawn.append(f'<text x="{x:.0f}" y="{-y:.0f}">{escape(label)}</text>')
    bar_y = 5 * unit_m - south
    drawn.append(f'<path class="segment" d="M{west:.0f},{bar_y:.0f}h{bar_m:.0f}"/>')
    drawn.append(f'<text x="{west:.0f}" y="{bar_y - unit_m:.0f}">{bar_m:,.0f} m, north up</text>')
    box = (west - 2 * unit_m, -north - 4 * unit_m, east - west + 6 * unit_m, north - south + 10 * unit_m)
    view = f'viewBox="{" ".join(f"{each:.0f}" for each in box)}" font-size="{2 * unit_m:.1f}"'
    return f'<svg {view} role="img" aria-label="Map">{"".join(drawn)}</svg>'


def clock(seconds: float) -> str:
    if seconds > LEAST_GPS_S:
        return f"{datetime.fromtimestamp(seconds - UNIX_TO_GPS_NS / 1e9, UTC):%H:%M:%S} UTC"
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
