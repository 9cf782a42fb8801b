"""The environment model's results as tables: traffic on road sections and at count lines, and events."""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import shapely

from covey.commands.outputs import as_text
from mission_control.orders import Kind, orders_of
from sensor_mgmt.environment.roads import RoadMap
from uav_core.messages import Flows, Happening, Mission, ZoneEvents
from uav_core.places import PlaceKind, places_of

TRAFFIC_COLUMNS = ("road", "from_m", "to_m", "observed_s", "vehicles", "speed_mps", "flow_per_h")
COUNT_COLUMNS = ("line", "road", "towards", "observed_s", "vehicles", "speed_mps", "flow_per_h")
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
EVENT_COLUMNS = ("time", "place", "track", "event")


def is_survey(mission: Mission) -> bool:
    roads = {each.name for each in places_of(mission) if each.kind == PlaceKind.ROAD}
    return any(order.kind == Kind.LINE and order.name in roads for order in orders_of(mission))


def is_survey_alone(mission: Mission) -> bool:
    """Its finds then mean nothing: they are passing cars, found anew on each pass."""
    return mission.area_order < 0 and is_survey(mission)


def write_survey(mission: Mission, flows: Flows | None, events: Sequence[ZoneEvents], out: Path) -> None:
    write_rows(out / "traffic.csv", TRAFFIC_COLUMNS, traffic_rows(mission, flows))
    write_rows(out / "counts.csv", COUNT_COLUMNS, count_rows(mission, flows))
    write_rows(out / "events.csv", EVENT_COLUMNS, event_rows(mission, events))


def traffic_rows(mission: Mission, flows: Flows | None) -> list[tuple[Any, ...]]:
    """Each section with the road, and then each against it. What was not observed is None."""
    sections, rows = RoadMap(mission).sections, []
    for way in (0, 1):
        for row, (road, *ends_m) in enumerate(sections):
            values = [0.0, math.nan, math.nan, math.nan]
            if flows and len(flows.observed_s) == len(sections):
                values = [
                    flows.observed_s[row],
                    flows.vehicles[row, way],
                    flows.speed_mps[row, way],
                    3600 * flows.flow_per_s[row, way],
                ]
            known = (
                None if math.isnan(value) else round(float(value), digits)
                for value, digits in zip(values, (1, None, 1, None), strict=True)
            )
            rows.append((road, *map(round, ends_m[:: 1 - 2 * way]), *known))
    return rows


def count_rows(mission: Mission, flows: Flows | None) -> list[tuple[Any, ...]]:
    """Each way at each place where a count line crosses a road: the figures of the section there.

    A passing camera has the line itself in view for a few seconds, and sees few of its crossings.
    """
    roads, traffic, places, rows = RoadMap(mission), traffic_rows(mission, flows), places_of(mission), []
    centrelines = shapely.MultiLineString([each.parts[0] for each in places if each.kind == PlaceKind.ROAD])
    for line in (each for each in places if each.kind == PlaceKind.COUNT_LINE):
        crossings_m = shapely.get_coordinates(shapely.MultiLineString(list(line.parts)) & centrelines)
        for section, at in {roads.section[at]: at for at in roads.nearest(crossings_m)[0]}.items():
            eighths = round(roads.course_rad[at] / (math.pi / 4))
            for way in (0, 1):
                road, _, _, *figures = traffic[section + way * len(roads.sections)]
                rows.append((line.name, road, COMPASS[(eighths + 4 * way) % 8], *figures))
    return rows


def unsurveyed_events(mission: Mission, zone_events: Sequence[ZoneEvents]) -> Counter[tuple[str, str]]:
    """By place and event. A line with a flow is left out, since its crossings would be taken for a count."""
    surveyed = {line for line, *_ in count_rows(mission, None)}
    return Counter(row[1::2] for row in event_rows(mission, zone_events) if row[1] not in surveyed)


def event_rows(mission: Mission, zone_events: Sequence[ZoneEvents]) -> list[tuple[Any, ...]]:
    names = [place.name for place in places_of(mission)]
    return [
        (events.stamp_ns / 1e9, names[place], track, Happening(happening).name.lower().replace("_", " "))
        for events in zone_events
        for place, track, happening in zip(
            events.place.tolist(), events.track.tolist(), events.happening.tolist(), strict=True
        )
    ]


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [columns, *([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)]
        )
