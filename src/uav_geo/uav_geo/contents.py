"""What a geographic file asks a fleet to do, and where it lets the fleet fly."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from uav_core.errors import InputError
from uav_geo.drawing import Role, counted
from uav_geo.features import Feature, GeoArea, area_of, features_of, has_area, read_shapes
from uav_geo.geodesy import LocalFrame
from uav_geo.outlines import polygons_in


@dataclass(frozen=True, slots=True)
class Contents:
    """Geometry is in WGS84."""

    area: GeoArea | None  # to search
    routes: list[Feature]  # lines to fly and points to visit
    fence: GeoArea | None
    keep_outs: list[Feature]
    notes: list[str]

    def frame(self) -> LocalFrame:
        """Centred on the work."""
        work: list[Any] = [each.geometry for each in (self.area, *self.routes) if each]
        longitudes_deg, latitudes_deg = shapely.get_coordinates(work).T
        return LocalFrame.around(latitudes_deg, longitudes_deg)


def read_contents(path: Path) -> Contents:
    """Drawn lines and markers are work only where nothing larger is drawn. With no work, it is the fence."""
    notes: list[str] = []
    shapes = read_shapes(path, notes)
    by_role = {role: [shape for shape in shapes if shape.role == role] for role in Role}
    routes, drawn, area = (
        features_of(by_role[Role.ROUTE] + by_role[Role.CORRIDOR], path, notes),
        by_role[Role.DRAWN],
        None,
    )
    if has_area(drawn):
        area = area_of(drawn, path, notes)
    else:
        kind = "line" if routes or any(shape.kind == "line" for shape in drawn) else "marker"
        routes += features_of([shape for shape in drawn if shape.kind == kind], path, notes)
        if markers := sum(shape.kind == "marker" != kind for shape in drawn):
            notes.append(f"{path}: left out {counted(markers, 'marker')}.")
    fence = None
    if fences := features_of(by_role[Role.FENCE], path, notes):
        # An autopilot keeps inside every one.
        fence = GeoArea(polygons_in(shapely.intersection_all([each.geometry for each in fences])))
        if fence.geometry.is_empty:
            raise InputError(f"{path}: its fences do not overlap, so there is nowhere to fly. Keep one.")
    if not (area or routes or fence):
        held = ", ".join(
            counted(len(each), f"{role} {'shape' if role == Role.KEEP_OUT else 'point'}")
            for role in (Role.KEEP_OUT, Role.HOME, Role.RALLY)
            if (each := by_role[role])
        )
        raise InputError(*notes, f"{path}: no area, route or fence to fly; it holds {held or 'nothing'}.")
    for home in features_of(by_role[Role.HOME], path, notes):
        typed = f"{home.geometry.y:.6f}, {home.geometry.x:.6f}"
        notes.append(
            f"{path}: left out its home and its heights. To take off there, set fleet.base to '{typed}'."
        )
    if rallies := len(by_role[Role.RALLY]):
        notes.append(
            f"{path}: left out {counted(rallies, 'rally point')}: aircraft return to their own homes."
        )
    keep_outs = features_of(by_role[Role.KEEP_OUT], path, notes)
    return Contents(area or (None if routes else fence), routes, fence, keep_outs, notes)
