"""Which tasks were really flown, by the simulator's truth and each aircraft's own claims."""

from collections import defaultdict

import numpy as np
import shapely
from scipy.spatial import KDTree

from covey.results.formation import FormationErrors
from covey.results.history import History
from covey_sim.ingredients import STEP_S
from covey_sim.world import STEP_NS
from mission_control.orders import Kind
from mission_control.tasks import Task, is_roamed, reach_m
from uav_core.camera import Optics
from uav_core.columns import Array
from uav_core.identity import is_find
from uav_guidance.airspace import Spacing, working_space
from uav_guidance.paths import FlightPath

GPS_ALLOWANCE_M = 10.0  # an aircraft judges its arrival by GPS; we judge it by the truth


def tasks_done(
    history: History, tasks: list[Task], flown_m: Array, found: dict[int, int], formation: FormationErrors
) -> int:
    """Those reported done to the ground, and flown by aircraft while they claimed them.

    `found` gives the object behind each real find.
    """
    status, claimed = history.status, defaultdict[int, list[tuple[int, int]]](list)
    reported = set(status.task[status.laps >= 1].tolist()) if status else set()
    for row, aircraft in enumerate(history.plan.world.aircraft):
        goals = history.goals[aircraft]
        steps = [goal.stamp_ns // STEP_NS for goal in goals] + [len(flown_m) - 1]
        for goal, first, last in zip(goals, steps, steps[1:], strict=False):
            claimed[goal.task] += [(step, row) for step in range(first, last + 1)]
    space, count = working_space(history.mission, history.plan.world.airframe), 0
    for task in tasks:
        if task.id in reported and is_roamed(task, history.mission):
            count += _overlooked(history, task, flown_m)
        elif task.id in reported and task.order.kind == Kind.FORMATION:
            count += formation.was_flown(
                claimed[task.id], reach_m(history.plan.world.airframe) + GPS_ALLOWANCE_M
            )
        elif task.id in reported and claimed[task.id]:
            steps_claimed, rows = np.array(claimed[task.id]).T
            path_m = np.nan_to_num(flown_m[steps_claimed, rows, :2], nan=1e9)
            if task.is_line:
                count += _covered(history, task, path_m, space)
            else:
                count += _attended(history, task, path_m, steps_claimed, found.get(task.id))
    return count


def _covered(history: History, task: Task, path_m: Array, space: shapely.Geometry) -> bool:
    """All of a line, except where the fence or an obstacle left no room."""
    world = history.plan.world
    near_m = reach_m(world.airframe) + GPS_ALLOWANCE_M
    wanted_m = FlightPath.through(task.points_m).sample(near_m / 2)[:, :2]
    wanted_m = wanted_m[shapely.contains_xy(space, *wanted_m.T)]
    wanted_m = wanted_m[_kept_off_m(history, wanted_m) == 0]
    return bool((KDTree(path_m).query(wanted_m)[0] < near_m).all())


def _kept_off_m(history: History, places_m: Array) -> Array:
    """How far each place lies inside the room that an obstacle needs."""
    world, depths_m = history.plan.world, np.zeros(len(places_m))
    room_m = 2 * Spacing.of(world.airframe, history.mission.separation_m).route_margin_m
    for each in world.obstacles:
        away_m = np.hypot(*(places_m - each[:2]).T)
        depths_m = np.maximum(depths_m, each.radius_m + each.loop_m + room_m - away_m)
    return depths_m


def _overlooked(history: History, task: Task, flown_m: Array) -> bool:
    """A leg of an adaptive search: nine tenths of it has been within the range of some aircraft's camera."""
    world, line_m = (
        history.plan.world,
        FlightPath.through(task.stretch_m(*task.span)).sample(history.mission.cell_m)[:, :2],
    )
    optics, ground_m = Optics(world.camera, world.objects.size_m), float(world.terrain.values.min())
    within = np.zeros(len(line_m), np.bool_)
    for east_m, north_m, up_m in flown_m[:: round(2 / STEP_S)].transpose(1, 2, 0):
        reach = np.minimum(
            (up_m - ground_m) / np.tan(optics.min_depression_rad),
            1.5 * optics.half_range_m * world.camera.max_zoom,
        )
        within |= (np.hypot(east_m - line_m[:, :1], north_m - line_m[:, 1:]) < reach).any(axis=1)
    return bool(within.mean() >= 0.9)


def _attended(history: History, task: Task, path_m: Array, steps: Array, thing: int | None) -> bool:
    airframe, order = history.plan.world.airframe, task.order
    near_m = reach_m(airframe) + GPS_ALLOWANCE_M + max(order.radius_m, airframe.loiter_radius_m)
    if order.kind == Kind.VISIT:
        near_m = max(near_m, _kept_off_m(history, task.points_m)[0] + GPS_ALLOWANCE_M)
    if len(task.points_m) > 1:
        away_m = shapely.distance(shapely.LinearRing(task.points_m), shapely.points(path_m))
    else:
        away_m = np.hypot(*(path_m - task.points_m[0]).T)
    if order.kind == Kind.FOLLOW or thing is not None:  # judged against where the object then was
        for i, step in enumerate(steps.tolist()):
            truth = history.truths[step]
            places_m = truth.objects_m if thing is None else truth.objects_m[truth.objects == thing]
            away_m[i] = np.hypot(*(places_m - path_m[i]).T).min(
                initial=np.inf if thing is None else away_m[i]
            )
        near_m *= 2 if order.kind == Kind.FOLLOW else 1
    elif is_find(task.id):  # it may be a second find of a walker, which was elsewhere when it was circled
        for i, step in enumerate(steps.tolist()):
            away_m[i] = np.hypot(*(history.truths[step].objects_m - path_m[i]).T).min(initial=away_m[i])
    return bool((away_m < near_m).sum() * STEP_S >= max(0.9 * order.duration_s, STEP_S))
