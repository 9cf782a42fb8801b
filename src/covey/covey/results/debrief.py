"""debrief.html: one printable page of a search's or a road survey's results, and what they assume."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

import shapely

from covey.results.debrief_layout import Mark, Part, clock, sketch, table
from covey.results.debrief_search import search_part
from covey.results.debrief_traffic import traffic_part
from covey.results.features import Features
from covey.results.outcome import Outcome
from covey.results.pages import PAGE
from covey.results.survey import is_survey, is_survey_alone
from uav_geo.drawing import counted
from uav_geo.geodesy import LocalFrame
from uav_geo.positions import with_degrees

# To keep to a page. With both a search and a survey on it, every table is shorter.
MOST_FINDS, MOST_SECTIONS, MOST_ALERTS = 12, 20, 5
SHARED_ROWS, SHARED_ALERTS = 5, 2


def write_debrief(outcome: Outcome, frame: LocalFrame, finds: Features, path: Path) -> None:
    parts = _parts(outcome, frame, finds)
    flights = [Mark(shapely.linestrings(rows[:, 1:3]), "flight") for _, rows in outcome.flights]
    alerts = [(clock(each.stamp_ns / 1e9), with_degrees(each.text, frame)) for each in outcome.alerts]
    assumptions = [*(text for part in parts for text in part.assumptions), *_assumptions(outcome)]
    page = Template((PAGE / "debrief.html").read_text("utf-8")).substitute(
        title=escape(outcome.name),
        summary=(
            f"{len(outcome.mission.aircraft)} aircraft made {counted(len(outcome.flights), 'flight')} "
            f"in {clock(outcome.end_s - outcome.mission.start_ns / 1e9)}. "
            + " ".join(part.summary for part in parts)
        ),
        warning="The mission is still under way."
        if outcome.is_live
        else ""
        if outcome.is_whole
        else "The log was cut off. Nothing after its end is shown.",
        map=sketch([*(mark for part in parts for mark in part.marks), *flights]),
        legend=" ".join(part.legend for part in parts),
        results="".join(part.body for part in parts),
        alerts=table(("Time", "Alert"), alerts, "the log", MOST_ALERTS if len(parts) == 1 else SHARED_ALERTS),
        assumptions="".join(f"<li>{escape(text)}</li>" for text in assumptions),
    )
    path.write_text(page, "utf-8")


def _parts(outcome: Outcome, frame: LocalFrame, finds: Features) -> list[Part]:
    if is_survey_alone(outcome.mission):
        return [traffic_part(outcome, MOST_SECTIONS)]
    if not is_survey(outcome.mission):
        return [search_part(outcome, frame, finds, MOST_FINDS)]
    return [search_part(outcome, frame, finds, SHARED_ROWS), traffic_part(outcome, SHARED_ROWS)]


def _assumptions(outcome: Outcome) -> Iterator[str]:
    scenario = outcome.scenario
    kind, camera = scenario["objects"]["kind"], scenario["fleet"]["camera"]
    yield (
        f"One frame detects {camera['detection_probability']:.0%} of near objects in plain view, "
        f"and half as many at {camera['half_detection_px']:g} pixels across. Cover hides "
        f"{kind['hidden_share']:.0%} from any one side. These were set, and not measured on the day."
    )
    yield (
        "Hills hide ground as the elevation model says."
        if scenario["terrain"].get("file")
        else "No real terrain was given."
    ) + " Across a radio gap, a flight is drawn straight."
    if not outcome.is_real:
        yield "This is a simulated flight. Times are minutes and seconds from its start."
