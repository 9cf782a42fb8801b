"""The environment model's results as tables: traffic on each road section, and events at zones and lines."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from covey.commands.outputs import as_text
from sensor_mgmt.environment.roads import RoadMap
from uav_core.messages import Flows, Happening, Mission, ZoneEvents
from uav_core.places import places_of

TRAFFIC_COLUMNS = ("road", "from_m", "to_m", "observed_s", "vehicles", "speed_mps", "flow_per_h")
EVENT_COLUMNS = ("time", "place", "track", "event")


def write_survey(mission: Mission, flows: Flows | None, events: Sequence[ZoneEvents], out: Path) -> None:
    write_rows(out / "traffic.csv", TRAFFIC_COLUMNS, traffic_rows(mission, flows))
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
