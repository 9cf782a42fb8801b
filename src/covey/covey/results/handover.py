"""The files of `covey export`, for other teams' tools."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from covey.results.debrief import write_debrief
from covey.results.features import Features, find_features, search_features
from covey.results.flight_plans import looking_down, shares_levels, write_flight_plans
from covey.results.outcome import Outcome
from covey.results.survey import is_survey_alone, write_rows, write_survey
from covey.results.view_log import write_view
from mission_control.sorties import plan_sorties
from mot_tracker.map_grid import read_raster
from uav_core.camera import Optics
from uav_core.equipment import Airframe, Camera, ObjectKind
from uav_geo.geodesy import LocalFrame
from uav_geo.geojson import write_features
from uav_geo.geotiff import write_geotiff
from uav_geo.gpx import write_gpx
from uav_geo.kml import write_kml

FILES = (
    "debrief.html", "mission.geojson", "mission.kml", "mission.gpx",
    "finds.csv", "flights.csv", "ground.csv", "tracks.csv", "traffic.csv", "counts.csv", "events.csv",
    "thumbnails", "remaining.tif", "plans", "view.mcap",
)  # fmt: skip
FIND_COLUMNS = ("title", "verdict", "aircraft", "found_s", "time", "sigma_m")
TRACK_COLUMNS = ("time", "id", "latitude", "longitude", "speed_mps", "unseen_s")
TRACK_TOLERANCE_M = 1.0


def write_handover(outcome: Outcome, out: Path) -> list[str]:
    """Returns what was left out."""
    frame = LocalFrame(outcome.origin.latitude_deg, outcome.origin.longitude_deg)
    finds, ground = find_features(outcome.finds, outcome.verdicts), search_features(outcome.searched)
    seen = [
        (part, {"title": "searched", "area_m2": round(part.area)})
        for part in shapely.get_parts(outcome.searched.shapes[0] - outcome.searched.unsearched)
        if part.area > 1
    ]
    if is_survey_alone(outcome.mission):
        finds, ground, seen = [], [], []
    flights: Features = [
        (
            shapely.linestrings(rows[:, 1:3]).simplify(TRACK_TOLERANCE_M),
            {"title": name, "from_s": rows[0, 0], "to_s": rows[-1, 0]},
        )
        for name, rows in outcome.flights
    ]
    kinds = {"find": finds, "flight": flights, "ground": ground + seen}
    features = [(shape, {"kind": kind} | values) for kind, each in kinds.items() for shape, values in each]
    write_features(out / "mission.geojson", frame, features)
    write_kml(out / "mission.kml", frame, features)
    write_gpx(out / "mission.gpx", frame, features)
    _write_tables(outcome, frame, finds, ground + seen, out)
    write_rows(out / "tracks.csv", TRACK_COLUMNS, _track_rows(outcome, frame))
    write_survey(outcome.mission, outcome.flows, outcome.zone_events, out)
    _write_thumbnails(outcome, out / "thumbnails")
    if outcome.unfound:
        grid, values = read_raster(outcome.unfound)
        write_geotiff(out / "remaining.tif", frame, grid.corner_m, grid.cell_m, values)
    else:
        (out / "remaining.tif").unlink(missing_ok=True)
    write_debrief(outcome, frame, finds, out / "debrief.html")
    write_view(outcome.log, out / "view.mcap")
    return _write_plans(outcome, out / "plans")


def _track_rows(outcome: Outcome, frame: LocalFrame) -> Iterator[tuple[Any, ...]]:
    for tracks in outcome.pictures:
        degrees = np.round(frame.to_geodetic(*tracks.mean[:, :2].T.copy()), 7)
        speed_mps, unseen_s = np.hypot(*tracks.mean[:, 2:].T), (tracks.stamp_ns - tracks.seen_ns) / 1e9
        values = np.column_stack([*degrees, speed_mps.round(1), unseen_s.round(1)])
        for track, row in zip(tracks.id.tolist(), values.tolist(), strict=True):
            yield tracks.stamp_ns / 1e9, track, *row


def _write_thumbnails(outcome: Outcome, out: Path) -> None:
    for stale in out.glob("find-*.webp"):
        stale.unlink()
    for number, thumbnail in outcome.numbered_thumbnails.items():
        out.mkdir(exist_ok=True)
        (out / f"find-{number}.webp").write_bytes(thumbnail.webp.tobytes())


def _write_plans(outcome: Outcome, out: Path) -> list[str]:
    scenario = outcome.scenario
    fleet, kind = scenario["fleet"], ObjectKind(**scenario["objects"]["kind"])
    optics, height_m = Optics(Camera(**fleet["camera"]), kind.size_m), scenario["mission"]["height_m"]
    notes = [] if scenario["terrain"]["file"] else ["No real terrain was given. Check the plans' heights."]
    mission = looking_down(outcome.mission, optics, height_m)
    if shares_levels(mission):
        return ["Left out the flight plans: the aircraft share heights, with nothing to keep them apart."]
    airframe = Airframe(**fleet["airframe"])
    sorties = plan_sorties(mission, airframe, notes)
    write_flight_plans(mission, outcome.origin, airframe, sorties, notes, out, ())
    return [f"plans: {note}" for note in dict.fromkeys(notes)]


def _write_tables(outcome: Outcome, frame: LocalFrame, finds: Features, ground: Features, out: Path) -> None:
    places = frame.on_earth([shape for shape, _ in finds])
    rows = (
        [*map(values.get, FIND_COLUMNS), at.y, at.x] for at, (_, values) in zip(places, finds, strict=True)
    )
    write_rows(out / "finds.csv", (*FIND_COLUMNS, "latitude", "longitude"), rows)
    fixes = (
        [name, *row]
        for name, (time_s, east_m, north_m, up_m) in ((name, flown.T) for name, flown in outcome.flights)
        for row in np.column_stack(
            [
                time_s,
                np.round(frame.to_geodetic(east_m, north_m), 7).T,
                (up_m + outcome.origin.height_m).round(1),
            ]
        ).tolist()
    )
    write_rows(out / "flights.csv", ("id", "time", "latitude", "longitude", "height_m"), fixes)
    outlines = frame.on_earth([shape for shape, _ in ground])
    rows = (
        [values["title"], round(shape.area), values.get("pod"), values.get("unfound"), outline.wkt]
        for outline, (shape, values) in zip(outlines, ground, strict=True)
    )
    write_rows(out / "ground.csv", ("title", "area_m2", "pod", "unfound", "wkt"), rows)
