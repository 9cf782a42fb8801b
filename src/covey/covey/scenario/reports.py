"""What a scenario has the operator tell the fleet: typed and English reports, and ground teams' tracks."""

import math
from pathlib import Path

import numpy as np
import shapely

from covey.scenario.work import Event
from sensor_mgmt.evidence.checks import MAX_AGE_S, MAX_POINTS, fault_of
from sensor_mgmt.evidence.english import Unreadable, read_english
from uav_core.equipment import ObjectKind
from uav_core.errors import InputError
from uav_core.messages import Claim, Figure, Mission, Report
from uav_geo.geodesy import LocalFrame
from uav_geo.recordings import read_recording

ON_THE_LINE = 0.8  # the chance that a team sees what it walks right past
LOST_FIX_M = 150.0  # a longer step was not walked with open eyes, as far as the file can tell


def report_of(event: Event, place: str, mission: Mission, objects: ObjectKind) -> Report:
    """English is read here only to refuse it early. The report desk reads it in flight."""
    try:
        report = event.evidence.report() if event.evidence else read_english(event.text, mission, objects)[0]
    except Unreadable as error:
        raise InputError(f"{place}: the report cannot be read: {error}") from None
    if fault := fault_of(report):
        raise InputError(f"{place}: the report cannot be used: {fault}")
    return report if event.evidence else Report(event.text)


def team_reports(
    path: Path, frame: LocalFrame, area: shapely.Geometry, sweep_width_m: float, notes: list[str]
) -> list[Report]:
    """Each track near the area as empty ground, with a Gaussian lateral range curve of that sweep width."""
    recording, fade_m, reports = read_recording(path), sweep_width_m / ON_THE_LINE / math.sqrt(math.tau), []
    notes += recording.notes
    near = area.envelope.buffer(3 * fade_m, join_style="mitre")
    for team in recording.paths(frame):
        breaks = np.flatnonzero(np.hypot(*np.diff(team.points_m, axis=0).T) > LOST_FIX_M) + 1
        walked = [shapely.linestrings(part) for part in np.split(team.points_m, breaks) if len(part) > 1]
        lines = shapely.get_parts(shapely.clip_by_rect(shapely.simplify(walked, fade_m / 4), *near.bounds))
        parts = [shapely.get_coordinates(line).round(1) for line in lines if line.length]
        if sum(map(len, parts)) > MAX_POINTS:
            raise InputError(f"{path}: {team.name} has over {MAX_POINTS} turns in the area. Split the track.")
        if parts:
            line = Figure.LINE, np.vstack(parts), np.cumsum([len(part) for part in parts])
            # Dated by its oldest point, as if the team had just come back.
            age_s, text = (
                min(float(recording.duration_s - team.time_s[0]), MAX_AGE_S),
                f"ground team {team.name}",
            )
            reports.append(
                Report(text, Claim.EMPTY, *line, 0.0, fade_m, reliability=ON_THE_LINE, age_s=age_s)
            )
    if not reports:
        raise InputError(f"{path}: no track in it enters the area. Check the file and the area.")
    return reports
