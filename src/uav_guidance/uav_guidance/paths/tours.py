"""Short closed tours of targets, for an aircraft with a turn radius and a camera that sees to each side."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uav_core.columns import Array
from uav_guidance.paths.dubins import dubins_chain
from uav_guidance.paths.euclidean_tour import euclidean_order
from uav_guidance.paths.flight_path import FlightPath, as_points
from uav_guidance.paths.passes import Groups, group_targets
from uav_guidance.paths.turning_tour import refined_passes, turning_order

MAX_POINTS = 10_000
LEAST_RADIUS_M = 0.01  # stands in for none while passes are ordered
LONGEST_PASSES = (2.0, 4.0, 0.0)  # in reaches: the groupings that are tried, the likeliest first
MOST_TO_COMPARE = 200  # more targets than this get only the likeliest


@dataclass(frozen=True, slots=True, eq=False)
class Tour:
    order: Array  # (n,): the targets as they are seen, from the first one given
    passes: Array  # (n,): the pass that sees each target in that order, from 0
    path: FlightPath  # closed, from the start of pass 0


def plan_tour(points_m: ArrayLike, turn_radius_m: float = 0.0, reach_m: float = 0.0) -> Tour:
    """A tour that comes within `reach_m` of each of points (n, 2). The same input gives the same tour.

    With a reach, close targets share a straight pass.
    """
    points = as_points(points_m)
    if not (0 <= turn_radius_m < math.inf and 0 <= reach_m < math.inf and 0 < len(points) <= MAX_POINTS):
        raise ValueError(f"a tour needs 1 to {MAX_POINTS:,} points, and a radius and reach of 0 m or more")
    if not turn_radius_m and not reach_m:
        order = euclidean_order(points)
        order = np.roll(order, -np.argmin(order))
        return Tour(order, np.arange(len(order)), FlightPath.through(points[np.append(order, 0)]))
    tried = LONGEST_PASSES if len(points) <= MOST_TO_COMPARE else LONGEST_PASSES[:1]
    groupings = (group_targets(points, reach_m, reaches * reach_m) for reaches in tried)
    distinct = {groups.labels.tobytes(): groups for groups in groupings}.values()
    tours = (_tour_of(groups, float(turn_radius_m)) for groups in distinct)
    return min(tours, key=lambda tour: tour.path.length_m)


def _tour_of(groups: Groups, turn_radius_m: float) -> Tour:
    radius_m = turn_radius_m or LEAST_RADIUS_M
    groups = groups.in_order(euclidean_order(groups.centres_m))
    order, headings_rad = turning_order(groups, radius_m)
    shift = -np.argmax(order == groups.labels[0])
    groups = groups.in_order(np.roll(order, shift))
    enter, leave = refined_passes(groups, radius_m, np.roll(headings_rad, shift))
    poses = np.vstack([np.hstack([enter, leave]).reshape(-1, 3), enter[:1]])
    path = dubins_chain(poses, radius_m) if turn_radius_m else FlightPath.through(poses[:, :2])
    heading_rad = enter[groups.labels, 2]
    along_m = (groups.points_m * np.column_stack([np.cos(heading_rad), np.sin(heading_rad)])).sum(axis=1)
    order = np.lexsort((along_m, groups.labels))
    return Tour(order, groups.labels[order], path)
