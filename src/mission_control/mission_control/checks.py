"""Whether a fleet can fly a mission. Each problem names the part of the mission at fault, and a fix."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from pydantic import ValidationError

from formation_control.settings import Formation, FormationError
from mission_control.allocation.bidders import Fleet
from mission_control.certification import certified_programme, first_fault, follow_faults
from mission_control.orders import MAX_PRIORITY, Kind, Order, orders_of
from mission_control.tasks import LINES, able, distances_m, members_of, mission_tasks, work_s
from mot_tracker.prior import squares_of
from sensor_mgmt.environment.node import layer_names
from uav_core.columns import flatten
from uav_core.config_problems import did_you_mean
from uav_core.equipment import Airframe
from uav_core.identity import MAX_AIRCRAFT_ID
from uav_core.messages import Figure, Mission
from uav_core.places import PlaceKind, places_of
from uav_geo.rings import from_parts, from_rings, outline_of, split_rings
from uav_guidance.airspace import Spacing, homeward_s, working_space
from uav_guidance.paths import Router

MAX_VERTICES = 2000  # of the area and the fence together: about a minute on the radio
MAX_ORDER_POINTS = MAX_PLACE_POINTS = 8000
MAX_TASKS = 2000
MAX_CELLS = 300_000
MOST_PROBLEMS = 20


class Problem(NamedTuple):
    part: str  # area, fence, tasks, places, layers, follow, separation_m, ceiling_m, aircraft or mission
    text: str


def least_separation_m(airframe: Airframe) -> float:
    return 30.0 if airframe.fixed_wing else 10.0


def check_mission(mission: Mission, airframe: Airframe) -> list[Problem]:
    """Later checks rely on what earlier ones establish, so the first stage that fails ends it."""
    for stage in (_form, _orders, _knowledge, _airspace, _work, _gains):
        if problems := list(stage(mission, airframe)):
            return problems
    return []


def _form(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    fields = flatten(mission) | {"order_latest_s": np.minimum(mission.order_latest_s, 0.0)}  # may be infinite
    numbers = [value for value in fields.values() if isinstance(value, float | np.ndarray)]
    sizes = mission.cell_m, mission.lane_spacing_m, mission.leg_length_m, mission.expected_objects
    if not all(np.isfinite(value).all() for value in numbers) or min(sizes) <= 0:
        yield Problem("mission", "every number must be finite, and sizes and expected_objects above 0.")
        return
    ids = mission.aircraft.tolist()
    lists = set(ids), mission.homes_m, mission.levels_m, mission.return_levels_m, mission.capabilities
    if not ids or any(len(each) != len(ids) for each in lists):
        yield Problem("aircraft", "list each aircraft once, with its home, levels and capabilities.")
    elif not 1 <= min(ids) <= max(ids) <= MAX_AIRCRAFT_ID:
        yield Problem("aircraft", f"give the aircraft ids from 1 to {MAX_AIRCRAFT_ID}.")
    if (vertices := len(mission.area_m) + len(mission.fence_m)) > MAX_VERTICES:
        yield Problem("area", f"the area and fence have {vertices} corners. Simplify them to {MAX_VERTICES}.")
        return
    for part, *rings in (
        ("area", mission.area_m, mission.area_ring_ends),
        ("fence", mission.fence_m, mission.fence_ring_ends),
    ):
        if not all(len(ring) >= 3 and shapely.Polygon(ring).is_valid for ring in split_rings(*rings)):
            yield Problem(
                part, f"the {part} is not a polygon. Give three or more corners, with no crossing sides."
            )


def _orders(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    try:
        orders = orders_of(mission)
    except ValueError:
        yield Problem(
            "tasks", "the order columns must have a row for each order, of a known kind, with its rings."
        )
        return
    if len(mission.order_points_m) > MAX_ORDER_POINTS:
        yield Problem("tasks", f"the tasks have over {MAX_ORDER_POINTS} points. Simplify them.")
        return
    count, flyers = 0.0, able(mission, mission.order_needs, mission.order_aircraft).sum(axis=0)
    for order, flyable in zip(orders, flyers, strict=True):
        fault = _fault(order) or (None if flyable else _lack(order, mission))
        if fault := fault or _formation_fault(order, mission):
            yield Problem("tasks", f"the {order.label} {fault}")
        else:
            count += _task_count(order, mission)
    if not any(order.kind != Kind.RETURN for order in orders):
        yield Problem("tasks", "there is nothing to do. Add a task, or search the area.")
    elif count > MAX_TASKS:
        yield Problem(
            "area", f"about {count:.0f} tasks are too much for one mission ({MAX_TASKS}). Split it."
        )


def _knowledge(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    if not (0 <= mission.moving_share <= 1 and 0 < mission.search_goal < 1):
        yield Problem("mission", "moving_share must be from 0 to 1, and search_goal between them.")
    if len(mission.prior) and (
        mission.prior_step < 1 or len(mission.prior) != math.prod(squares_of(mission))
    ):
        yield Problem("mission", "the prior must be empty, or have a level for each square of the grid.")
    if mission.area_order != -1 and mission.area_order not in np.flatnonzero(
        mission.order_kind == Kind.SEARCH
    ):
        yield Problem("mission", "area_order must be the row of a search, or -1.")
    known = layer_names()
    for name in mission.layers.split():
        if name not in known:
            fix = did_you_mean(name, known) or f"Install its package, or use: {', '.join(known)}."
            yield Problem("layers", f"there is no layer {name!r}. {fix}")
    if len(mission.place_points_m) > MAX_PLACE_POINTS:
        yield Problem(
            "places", f"the places have over {MAX_PLACE_POINTS} points. Simplify them, or leave some out."
        )
        return
    try:
        places = places_of(mission)
    except ValueError:
        yield Problem(
            "places", "the place columns must have a row for each place, of a known kind, with its parts."
        )
        return
    for place in places:
        figure = place.kind.figure
        if any(
            len(part) <= figure or (figure == Figure.AREA and not shapely.Polygon(part).is_valid)
            for part in place.parts
        ):
            yield Problem("places", f"{place.name!r} has too few points, or sides that cross. Redraw it.")
        elif place.kind == PlaceKind.ROAD and not (
            place.width_m > 0 and place.section_m >= 20 and distances_m(place.parts[0])[-1] >= 20
        ):
            yield Problem(
                "places", f"the road {place.name!r} needs a width, and a length and sections of 20 m or more."
            )


def _fault(order: Order) -> str | None:
    sizes = [len(ring) for ring in order.rings]
    if order.kind == Kind.SEARCH:
        if not sizes or not all(len(r) >= 3 and shapely.Polygon(r).is_valid for r in order.rings):
            return "is not a polygon. Give three or more corners, with no crossing sides."
    elif order.kind in (*LINES, Kind.FORMATION):
        if len(sizes) != 1 or distances_m(order.rings[0])[-1] < 1.0:
            return "needs a line. Give two or more different points."
    elif order.kind == Kind.ORBIT:
        if len(sizes) != 1 or sizes[0] == 2:
            return "needs one point to circle, or three or more to go round."
    elif sizes != ([] if order.kind == Kind.RETURN else [1]):
        return "takes no points." if order.kind == Kind.RETURN else "needs exactly one point."
    if order.kind == Kind.CORRIDOR and not 0 < order.width_m <= 10_000:
        return "needs a width_m, of up to 10,000."
    if order.kind in (Kind.ORBIT, Kind.FOLLOW) and not (order.duration_s > 0 and order.radius_m > 0):
        return "needs a duration_s and a radius_m."
    if not 0 <= order.earliest_s < order.latest_s:
        return "has a window that ends before it starts. Make latest_s later than earliest_s."
    if min(order.laps, order.duration_s, order.priority) < 0 or order.priority > MAX_PRIORITY:
        return f"needs a priority from 0 to {MAX_PRIORITY}, and laps and a duration_s of 0 or more."
    return None


def _formation_fault(order: Order, mission: Mission) -> str | None:
    if order.kind != Kind.FORMATION:
        return "has the settings of a formation, and is not one." if order.formation else None
    try:
        named = Formation.model_validate_json(order.formation or "{}").members
    except ValidationError as error:
        return f"has settings that cannot be read: {first_fault(error)}."
    if left_out := set(named) - set(members_of(order, mission).tolist()):
        return f"lists aircraft {min(left_out)}, which is not in the fleet or lacks what it needs. Remove it."
    return None


def _lack(order: Order, mission: Mission) -> str:
    if order.aircraft and order.aircraft not in mission.aircraft:
        return f"is for aircraft {order.aircraft}, which is not in the fleet."
    names = [name for bit, name in enumerate(mission.capability_names.split("\n")) if order.needs >> bit & 1]
    lacking = f"aircraft {order.aircraft} lacks" if order.aircraft else "no aircraft has"
    return f"needs {' and '.join(names) or 'capabilities'}, which {lacking}. Add it to one's capabilities."


def _task_count(order: Order, mission: Mission) -> float:
    if order.kind not in (Kind.SEARCH, Kind.PATROL, Kind.CORRIDOR):
        return 1
    length_m = distances_m(order.rings[0])[-1] * max(order.width_m / mission.lane_spacing_m, 1)
    if order.kind == Kind.SEARCH:
        area = from_parts(order.rings)
        length_m = max(area.area / mission.lane_spacing_m, area.length / 4)
    return float(length_m / mission.leg_length_m)


def _airspace(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    area = from_rings(mission.area_m, mission.area_ring_ends)
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    spacing = Spacing.of(airframe, mission.separation_m)
    if mission.separation_m < (least_m := least_separation_m(airframe)):
        yield Problem(
            "separation_m",
            f"{mission.separation_m:g} m is too close for this airframe. Raise it to {least_m:g}.",
        )
    if (top_m := mission.levels_m.max()) > mission.ceiling_m:
        yield Problem(
            "ceiling_m",
            f"aircraft must work at {top_m:.0f} m. Raise the ceiling to {math.ceil(top_m)}, or fly lower.",
        )
    if (outside := area - outline_of(fence).buffer(0.5)).area > 0:
        east_m, north_m = shapely.get_coordinates(outside.representative_point())[0]
        yield Problem(
            "area",
            f"{outside.area / area.area:.1%} of the area is outside the fence, "
            f"at [{east_m:.0f}, {north_m:.0f}]. Enlarge mission.fence or shrink the area.",
        )
        return
    cells = math.prod(np.ptp(mission.area_m, axis=0)) / mission.cell_m**2
    if cells > MAX_CELLS:
        yield Problem("area", f"{area.area / 1e6:.1f} km² is too much for one mission. Split the area.")
    elif area.area < mission.cell_m**2:
        yield Problem(
            "area", f"the area is only {area.area:.3g} m². Corners are in metres; for one place, use visits."
        )
    homes_m = mission.homes_m[:, :2]
    for row, aircraft in enumerate(mission.aircraft.tolist()):
        if not fence.contains(shapely.Point(homes_m[row]).buffer(spacing.fence_room_m * 0.99)):
            yield Problem(
                "aircraft",
                f"aircraft {aircraft}'s home is not {spacing.fence_room_m:.0f} m inside the fence. "
                "Move its home_m, or enlarge mission.fence.",
            )
        apart_m = np.linalg.norm(homes_m[:row] - homes_m[row], axis=1)
        if row and apart_m.min() < spacing.home_gap_m * 0.99:
            yield Problem(
                "aircraft",
                f"aircraft {mission.aircraft[apart_m.argmin()]} and {aircraft} have homes "
                f"{apart_m.min():.0f} m apart. Put them {math.ceil(spacing.home_gap_m)} m apart or more.",
            )


def _work(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    spacing, space = Spacing.of(airframe, mission.separation_m), working_space(mission, airframe)
    tasks, room = mission_tasks(mission, airframe), f"{spacing.task_room_m:.0f} m inside the fence"
    fence = from_rings(mission.fence_m, mission.fence_ring_ends)
    outline, flown = outline_of(fence).buffer(0.5), {task.order.work for task in tasks}
    problems, formations_s = [], {}
    for order in orders_of(mission):
        if order.kind == Kind.FORMATION:
            try:
                formations_s[order.work] = certified_programme(order, mission, airframe).duration_s
            except FormationError as error:
                problems.append(f"the {order.label} {error}")
        elif order.kind in LINES:
            if order.work not in flown:
                problems.append(
                    f"none of the {order.label} is {room} and clear of the homes. Enlarge the fence."
                )
            elif order.kind != Kind.SEARCH and not outline.covers(shapely.linestrings(order.rings[0])):
                problems.append(f"the {order.label} leaves the fence. Shorten it, or enlarge the fence.")
        elif order.rings and not space.contains(_reach_of(order, airframe)):
            problems.append(f"the {order.label} is too near a home or a keep-out, or not {room}. Move it.")
    if problems:
        yield from (Problem("tasks", text) for text in problems[:MOST_PROBLEMS])
        return
    ends_m = np.array([t.stretch_m(*t.span)[[0, -1]] if t.is_line else t.points_m[[0, 0]] for t in tasks])
    router, fleet = Router(fence, margin_m=spacing.route_margin_m), Fleet(mission, airframe).at_launch()
    away_m = router.lengths_m(fleet.place_m, ends_m.reshape(-1, 2)).reshape(len(fleet.id), -1, 2)
    needs, only = (np.array([getattr(task.order, name) for task in tasks]) for name in ("needs", "aircraft"))
    away_m[~able(mission, needs, only)] = np.inf
    done_s = fleet.free_s[:, None] + away_m.min(axis=2) / airframe.cruise_speed_mps
    works_s = [formations_s.get(task.order.work) or work_s(task, airframe) for task in tasks]
    done_s += works_s
    sortie_s = done_s + homeward_s(airframe, away_m.max(axis=2), 0.0)
    for row, task in enumerate(tasks):
        order, best = task.order, (sortie_s[:, row] - fleet.battery_s).argmin()
        if np.isinf(away_m[:, row].max(axis=1)).all():
            text = f"has no way to it that keeps {spacing.route_margin_m:.0f} m from the fence and keep-outs."
        elif sortie_s[best, row] > fleet.battery_s[best]:
            text = (
                f"needs a flight of {sortie_s[best, row]:.0f} s, and the battery gives "
                f"{fleet.battery_s[best]:.0f} s after reserves. "
                "Bring it nearer, shorten it, or use an airframe with more endurance_s."
            )
        elif (soonest_s := max(done_s[:, row].min(), order.earliest_s + works_s[row])) > order.latest_s:
            text = f"cannot be finished before {soonest_s:.0f} s. Raise its latest_s."
        else:
            continue
        yield Problem("tasks", f"the {order.label} {text}")
        return


def _gains(mission: Mission, airframe: Airframe) -> Iterator[Problem]:
    yield from (Problem("follow", text) for text in follow_faults(mission, airframe))


def _reach_of(order: Order, airframe: Airframe) -> Any:
    """The ground that a visit, an orbit or the start of a follow is flown over."""
    points_m = order.rings[0]
    if len(points_m) > 1:
        return shapely.LinearRing(points_m)
    return shapely.Point(points_m[0]).buffer(max(order.radius_m - airframe.loiter_radius_m, 0.1), 4)
