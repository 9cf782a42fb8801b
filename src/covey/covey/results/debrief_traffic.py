"""A road survey's part of the debrief: the figures of traffic.csv, with both directions on one row."""

import math
from collections.abc import Iterator
from html import escape

import shapely
from shapely.ops import substring

from covey.results.debrief_layout import Mark, Part, table
from covey.results.outcome import Outcome
from covey.results.survey import count_rows, traffic_rows
from uav_core.places import Place, PlaceKind, places_of
from uav_geo.drawing import counted

MOST_LINES, MOST_LABELS = 4, 25
HEADINGS = (
    "", "Road", "From–to, m", "Observed, s",
    "→ km/h", "→ per hour", "→ seen", "← km/h", "← per hour", "← seen",
)  # fmt: skip
ASSUMPTIONS = [
    "Observed seconds are those of a perfect view of the whole section that the frames add up to. "
    "Speed is the space mean, and flow is scaled from those seconds to an hour.",
    "Flow is a sample: from n vehicles, its relative error is about 1.5/√n. Each pass counts them again.",
]


def traffic_part(outcome: Outcome, most_rows: int) -> Part:
    places, rows = places_of(outcome.mission), traffic_rows(outcome.mission, outcome.flows)
    roads = [each for each in places if each.kind == PlaceKind.ROAD]
    lines = [each for each in places if each.kind == PlaceKind.COUNT_LINE]
    count, cells, marks, unobserved = len(rows) // 2, [], [], 0
    centrelines = (shapely.linestrings(road.parts[0]) for road in roads)
    for number, (along, against) in enumerate(zip(rows[:count], rows[count:], strict=True), 1):
        road, from_m, to_m, observed_s, vehicles = along[:5]
        if from_m == 0:  # names may repeat
            centreline = next(centrelines)
        figures = f"{observed_s:.1f}" * (vehicles is not None), *_way(*along[4:]), *_way(*against[4:])
        cells.append((str(number), road, f"{from_m:,}–{to_m:,}", *figures))
        unobserved += vehicles is None
        stretch = substring(centreline, from_m, to_m)
        marks.append(Mark(stretch, "road unobserved" if vehicles is None else "road"))
        marks.append(Mark(centreline.interpolate(from_m), "end"))
        if (number - 1) % math.ceil(count / MOST_LABELS) == 0:
            marks.append(Mark(centreline.interpolate((from_m + to_m) / 2), "", str(number)))
    marks += [Mark(shapely.linestrings(part), "count") for line in lines for part in line.parts]
    missing = f"{unobserved} {'was' if unobserved == 1 else 'were'} not" if unobserved else "All were"
    return Part(
        f"The survey has {counted(count, 'section')} of road. <b>{missing} observed.</b>",
        marks,
        f"Green road was observed and orange was not. {'Count lines are red.' * bool(lines)}",
        '<section id="traffic"><h2>Traffic</h2><small>→ is the way that the sections are numbered, and ← '
        "is against it. An empty row was not observed.</small>"
        f"{table(HEADINGS, cells, 'traffic.csv', most_rows)}"
        f"{''.join(_count_lines(outcome, lines))}</section>",
        ASSUMPTIONS,
    )


def _way(vehicles: int | None, speed_mps: float | None, flow_per_h: int | None) -> tuple[str, ...]:
    """A road that was seen to be empty has a flow of 0, and no speed."""
    speed_kmh = None if speed_mps is None else round(3.6 * speed_mps)
    return tuple("" if value is None else f"{value:,}" for value in (speed_kmh, flow_per_h, vehicles))


def _count_lines(outcome: Outcome, lines: list[Place]) -> Iterator[str]:
    rows, texts = count_rows(outcome.mission, outcome.flows), []
    for along, against in zip(rows[::2], rows[1::2], strict=True):
        flows = (f"{flow:,} an hour {towards}" for _, _, towards, *_, flow in (along, against))
        texts.append(f"{along[0]}: {'not observed' if along[-1] is None else ' and '.join(flows)}")
    crossing = {line for line, *_ in rows}
    texts += [f"{line.name}: it crosses no road" for line in lines if line.name not in crossing]
    if texts:
        more = f"; and {len(texts) - MOST_LINES} more in counts.csv" * (len(texts) > MOST_LINES)
        yield f"<p>Count lines, by their sections. {escape('; '.join(texts[:MOST_LINES]))}{more}.</p>"
