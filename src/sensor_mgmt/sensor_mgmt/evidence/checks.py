"""Whether a report can be used, and how it is put into words."""

import math

import numpy as np
import shapely

from sensor_mgmt.evidence.region import figure_of
from uav_core.messages import Claim, Figure, Report

MAX_POINTS, MAX_TEXT, MAX_COUNT = 2000, 500, 100
MAX_LENGTH_M, MAX_AGE_S, MAX_SPEED_MPS = 200_000.0, 30 * 86_400.0, 150.0
MAX_RELIABILITY = 0.99  # so that no report can empty any part of the map


def fault_of(report: Report) -> str | None:
    sizes = (
        np.diff(report.part_ends, prepend=0) if len(report.part_ends) else np.array([len(report.points_m)])
    )
    lengths_m = report.radius_m, report.fade_m, float(np.abs(report.points_m).max(initial=0.0))
    if max(len(report.text), len(report.name)) > MAX_TEXT or len(report.points_m) > MAX_POINTS:
        return f"a report takes up to {MAX_TEXT} characters and {MAX_POINTS} points. Split it."
    if not all(0 <= each <= MAX_LENGTH_M for each in lengths_m):
        return (
            f"it needs points within {MAX_LENGTH_M / 1000:.0f} km, and a radius_m and fade_m from 0 to that."
        )
    if not (0 < report.reliability <= MAX_RELIABILITY and 1 <= report.count <= MAX_COUNT):
        return (
            f"it needs a reliability above 0 and up to {MAX_RELIABILITY}, and a count from 1 to {MAX_COUNT}."
        )
    if not (0 <= report.age_s <= MAX_AGE_S and math.hypot(*report.velocity_mps) <= MAX_SPEED_MPS):
        return f"it needs an age_s from 0 to 30 days, and a speed of up to {MAX_SPEED_MPS:g} m/s."
    if sizes.sum() != len(report.points_m) or sizes.min() <= report.figure:
        return "a point takes one position, a line two or more and an area three or more."
    if report.figure != Figure.AREA and not report.radius_m + report.fade_m >= 0.1:
        return "a point or a line needs a radius_m or a fade_m."
    parts = np.split(report.points_m, report.part_ends[:-1])
    if report.figure == Figure.AREA and not all(shapely.Polygon(ring).is_valid for ring in parts):
        return "its area has sides that cross. List the corners in order."
    if report.figure == Figure.AREA and figure_of(report).is_empty:
        return "its rings leave no area."
    beacon_like = (
        report.name.strip() and len(report.points_m) == 1 and not (report.radius_m or report.outside)
    )
    if report.claim == Claim.BEACON and not beacon_like:
        return "a beacon needs a name, one point and a fade_m, and no radius_m."
    return None


def in_words(report: Report) -> str:
    east_m, north_m = shapely.get_coordinates(figure_of(report).centroid)[0]
    figure = {Figure.POINT: "", Figure.LINE: "a line about ", Figure.AREA: "an area about "}[report.figure]
    place = f"{figure}[{east_m:.0f}, {north_m:.0f}]"
    if report.name and report.claim != Claim.BEACON:
        place += f" (going by {report.name!r})"
    if report.radius_m:
        where = f"{'not ' * report.outside}within {report.radius_m:.0f} m of {place}"
    else:
        where = f"{'outside' if report.outside else ('at', 'on', 'in')[report.figure]} {place}"
    what = {
        Claim.SIGHTING: f"{report.count} object{'s' * (report.count > 1)}",
        Claim.BEACON: f"the beacon {report.name!r}",
        Claim.RULE: "every object",
        Claim.EMPTY: "nothing",
    }[report.claim]
    when = f"{report.age_s / 60:.0f} min earlier" if report.age_s >= 60 else f"{report.age_s:.0f} s earlier"
    parts = (
        f"{what} {where}",
        f"give or take {report.fade_m:.0f} m" * bool(report.fade_m),
        when * bool(report.age_s),
    )
    return ", ".join([*filter(None, parts), f"{report.reliability:.0%} sure"])
