"""debrief.html: one printable page of what was found, what was not searched, and what the figures assume."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import shapely

from covey.results.features import Features
from covey.results.outcome import Outcome
from covey.results.pages import PAGE
from covey.results.search import SEARCHED
from covey.results.thumbnails import data_url
from uav_core.clock import UNIX_TO_GPS_NS
from uav_geo.drawing import counted
from uav_geo.geodesy import LocalFrame
from uav_geo.positions import with_degrees

MOST_ROWS, MOST_ALERTS, MOST_PICTURES = 12, 5, 10  # to keep to a page
LEAST_GPS_S = 1e9  # a simulation's times are less


def write_debrief(outcome: Outcome, frame: LocalFrame, finds: Features, path: Path) -> None:
    searched, area = outcome.searched, outcome.searched.shapes[0]
    places = frame.on_earth([shape for shape, _ in finds])
    found = [
        (
            values["title"].removeprefix("Find "),
            values["verdict"].replace("_", " "),
            f"{at.y:.5f}, {at.x:.5f}",
            f"{values['sigma_m']:.0f} m",
            _clock(values["time"]),
        )
        for at, (_, values) in zip(places, finds, strict=True)
    ]
    found.sort(key=lambda row: (row[1] != "confirmed", row[1] == "rejected"))
    verdicts = Counter(row[1] for row in found)
    segments = [
        (each.name, "–" if each.pod is None else f"{each.pod:.1%}", f"{each.unfound:.2f}")
        for each in searched.segments
    ]
    alerts = [(_clock(each.stamp_ns / 1e9), with_degrees(each.text, frame)) for each in outcome.alerts]
    page = Template((PAGE / "debrief.html").read_text("utf-8")).substitute(
        title=escape(outcome.name),
        summary=(
            f"{len(outcome.mission.aircraft)} aircraft made {counted(len(outcome.flights), 'flight')} "
            f"in {_clock(outcome.end_s - outcome.mission.start_ns / 1e9)}. "
            f"Finds: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.items()) or 'none'}. "
            f"<b>{searched.unsearched.area / 1e4:.1f} of {area.area / 1e4:.1f} ha were not searched.</b>"
        ),
        warning="The mission is still under way."
        if outcome.is_live
        else ""
        if outcome.is_whole
        else "The log was cut off. Nothing after its end is shown.",
        map=_map(outcome, finds),
        finds=_table(("", "Verdict", "Latitude, longitude", "1σ", "Seen"), found, "finds.csv"),
        pictures=_pictures(outcome, [int(row[0]) for row in found if row[1] != "rejected"]),
        segments=_table(("", "Chance of detection", "Objects left"), segments, "ground.csv"),
        alerts=_table(("Time", "Alert"), alerts, "the log", MOST_ALERTS),
        assumptions="".join(f"<li>{escape(text)}</li>" for text in _assumptions(outcome)),
    )
    path.write_text(page, "utf-8")


def _assumptions(outcome: Outcome) -> Iterator[str]:
    scenario, mission = outcome.scenario, outcome.mission
    kind, camera = scenario["objects"]["kind"], scenario["fleet"]["camera"]
    if not outcome.is_real:
        yield "This is a simulated flight. Times are minutes and seconds from its start."
    yield (
        f"The fleet expected about {counted(round(mission.expected_objects), 'object')} "
        f"({kind['label']}, {kind['size_m']:g} m across), {mission.moving_share:.0%} of them moving, "
        f"{'and likelier in some places' if len(mission.prior) else 'and equally likely everywhere'}."
    )
    yield (
        f"One frame detects {camera['detection_probability']:.0%} of those that are near and in plain view, "
        f"and half as many at {camera['half_detection_px']:g} pixels across. Cover hides "
        f"{kind['hidden_share']:.0%} from any one side. These were set, and not measured on the day."
    )
    yield (
        "Hills hide ground as the elevation model says."
        if scenario["terrain"].get("file")
        else "No real terrain was given."
    )
    yield (
        "The chance of detection is of one detection or more, for an object that stayed where it was. "
        f"One that moved may be on searched ground. Ground counts as searched from {SEARCHED:.0%}."
    )
    yield "An object that moved may be listed twice. Across a radio gap, a flight is drawn straight."


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], rest: str, most: int = MOST_ROWS) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    more = f"<p>And {len(rows) - most} more, in {rest}.</p>" * (len(rows) > most)
    body = "".join(row("td", cells) for cells in rows[:most])
    return f"<table>{row('th', headings)}{body}</table>{more}" if rows else "<p>None.</p>"


def _pictures(outcome: Outcome, numbers: Sequence[int]) -> str:
    thumbnails = outcome.numbered_thumbnails
    return "".join(
        f'<figure><img src="{data_url(thumbnails[number])}" alt="">Find {number}</figure>'
        for number in [each for each in numbers if each in thumbnails][:MOST_PICTURES]
    )


def _map(outcome: Outcome, finds: Features) -> str:
    """North is up, so y is negated."""
    searched, flights = outcome.searched, [shapely.linestrings(rows[:, 1:3]) for _, rows in outcome.flights]
    west, south, east, north = shapely.total_bounds(
        [searched.shapes[0], *flights, *(shape for shape, _ in finds)]
    )
    unit_m = max(east - west, 1.6 * (north - south)) / 100
    bar_m = float(f"{15 * unit_m:.0e}")

    def path(geometry: Any, look: str) -> str:
        lines = shapely.get_parts(geometry.boundary if geometry.area else geometry)
        steps = (
            " ".join(f"{x:.0f},{-y:.0f}" for x, y in line.simplify(unit_m / 10).coords) for line in lines
        )
        return f'<path class="{look}" d="{"".join(f"M{each}" for each in steps)}"/>'

    marks = [
        path(searched.shapes[0], "searched"),
        *(path(gap, "unsearched") for gap in searched.unsearched.geoms),
    ]
    marks += [path(each, "segment") for each in searched.shapes[1:]] + [
        path(each, "flight") for each in flights
    ]
    for at, values in finds:
        number = values["title"].removeprefix("Find ")
        place = f'cx="{at.x:.0f}" cy="{-at.y:.0f}" r="{0.6 * unit_m:.1f}"'
        marks.append(f'<circle class="{values["verdict"]}" {place}/>')
        if len(finds) <= 4 * MOST_ROWS or values["verdict"] == "confirmed":
            marks.append(f'<text x="{at.x + unit_m:.0f}" y="{-at.y:.0f}">{number}</text>')
    bar_y = 5 * unit_m - south
    marks.append(f'<path class="segment" d="M{west:.0f},{bar_y:.0f}h{bar_m:.0f}"/>')
    marks.append(f'<text x="{west:.0f}" y="{bar_y - unit_m:.0f}">{bar_m:,.0f} m, north up</text>')
    box = (west - 2 * unit_m, -north - 2 * unit_m, east - west + 6 * unit_m, north - south + 8 * unit_m)
    view = f'viewBox="{" ".join(f"{each:.0f}" for each in box)}" font-size="{2 * unit_m:.1f}"'
    return f'<svg {view} role="img" aria-label="Map">{"".join(marks)}</svg>'


def _clock(seconds: float) -> str:
    if seconds > LEAST_GPS_S:
        return f"{datetime.fromtimestamp(seconds - UNIX_TO_GPS_NS / 1e9, UTC):%H:%M:%S} UTC"
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
