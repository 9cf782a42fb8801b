"""A search's part of the debrief: what was found, and what was not searched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from textwrap import shorten

import shapely

from covey.results.debrief_layout import Mark, Part, clock, table
from covey.results.features import Features
from covey.results.outcome import Outcome
from covey.results.search import SEARCHED
from covey.results.thumbnails import data_url
from covey.scenario.relief import NO_CREDIT
from mission_control.orders import Kind, orders_of
from uav_core.messages import Mission
from uav_geo.drawing import counted
from uav_geo.geodesy import LocalFrame
from uav_geo.rings import from_rings

MOST_PICTURES, MOST_LABELS, MOST_NAMED_CHARACTERS = 10, 48, 110


def search_part(outcome: Outcome, frame: LocalFrame, finds: Features, most_rows: int) -> Part:
    searched, area = outcome.searched, shapely.union_all(outcome.searched.shapes)
    places = frame.on_earth([shape for shape, _ in finds])
    found = [
        (
            values["title"].removeprefix("Find "),
            values["verdict"].replace("_", " "),
            f"{at.y:.5f}, {at.x:.5f}",
            f"{values['sigma_m']:.0f} m",
            clock(values["time"]),
        )
        for at, (_, values) in zip(places, finds, strict=True)
    ]
    found.sort(key=lambda row: (row[1] != "confirmed", row[1] == "rejected"))
    verdicts = Counter(row[1] for row in found)
    segments = [
        (each.name, "–" if each.pod is None else f"{each.pod:.1%}", f"{each.unfound:.2f}")
        for each in searched.segments
    ]
    pictures = _pictures(outcome, [int(row[0]) for row in found if row[1] != "rejected"])
    of_finds = table(("", "Verdict", "Latitude, longitude", "1σ", "Seen"), found, "finds.csv", most_rows)
    of_segments = table(("", "Chance of detection", "Objects left"), segments, "ground.csv", most_rows)
    return Part(
        f"Finds: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.items()) or 'none'}. "
        f"<b>{searched.unsearched.area / 1e4:.1f} of {area.area / 1e4:.1f} ha were not searched.</b>"
        f"{''.join(_heights(outcome))}{_uncounted(outcome.mission)}",
        list(_marks(outcome, finds)),
        "Green ground was searched and orange was not. Dots are finds, grey if rejected.",
        f'<div id="pictures">{pictures}</div><main><section><h2>Finds</h2>{of_finds}</section>'
        f"<section><h2>Coverage</h2>{of_segments}</section></main>",
        list(_assumptions(outcome)),
    )


def _heights(outcome: Outcome) -> Iterator[str]:
    """Which ground the figures do not speak for."""
    if band_m := outcome.scenario["mission"]["ground_m"]:
        yield f" Only ground from {min(band_m):g} to {max(band_m):g} m was to be searched."
    if low := outcome.low_ground:
        yield f" <b>{escape(low.what)}</b>"


def _uncounted(mission: Mission) -> str:
    """The search map is laid out at launch, so it has no figures for a search beyond the area."""
    area = from_rings(mission.area_m, mission.area_ring_ends).buffer(mission.cell_m)
    beyond = [
        order.label
        for order in orders_of(mission)
        if order.kind == Kind.SEARCH and not all(area.covers(shapely.multipoints(r)) for r in order.rings)
    ]
    named = escape(shorten(", ".join(beyond), MOST_NAMED_CHARACTERS, placeholder="…"))
    return f" <b>These figures leave out ground beyond the area: {named}.</b>" if beyond else ""


def _marks(outcome: Outcome, finds: Features) -> Iterator[Mark]:
    area, *segments = outcome.searched.shapes
    yield Mark(area, "searched")
    yield from (Mark(gap, "unsearched") for gap in outcome.searched.unsearched.geoms)
    yield from (Mark(each, "segment") for each in segments)
    for at, values in finds:
        is_numbered = len(finds) <= MOST_LABELS or values["verdict"] == "confirmed"
        yield Mark(at, values["verdict"], values["title"].removeprefix("Find ") * is_numbered)


def _assumptions(outcome: Outcome) -> Iterator[str]:
    mission, kind = outcome.mission, outcome.scenario["objects"]["kind"]
    yield (
        f"The fleet expected about {counted(round(mission.expected_objects), 'object')} "
        f"({kind['label']}, {kind['size_m']:g} m across), {mission.moving_share:.0%} of them moving, "
        f"{'and likelier in some places' if len(mission.prior) else 'and equally likely everywhere'}."
    )
    yield (
        "The chance of detection is of one detection or more, for an object that stayed where it was. "
        f"One that moved may be on searched ground. Ground counts as searched from {SEARCHED:.0%}."
    )
    if outcome.low_ground:
        yield NO_CREDIT
    yield "An object that moved may be listed twice."


def _pictures(outcome: Outcome, numbers: Sequence[int]) -> str:
    thumbnails = outcome.numbered_thumbnails
    return "".join(
        f'<figure><img src="{data_url(thumbnails[number])}" alt="">Find {number}</figure>'
        for number in [each for each in numbers if each in thumbnails][:MOST_PICTURES]
    )
