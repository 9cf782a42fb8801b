"""Compiles the planner's kernels, or loads them from the cache, before take-off."""

from functools import cache

import numpy as np

from mission_control.allocation import costs, schedule
from uav_core.equipment import Airframe
from uav_guidance import paths, wayfinding
from uav_guidance.course import Course


@cache
def warm_up(airframe: Airframe) -> None:
    paths.warm_up()
    paths.dubins_path((0, 0, 0), (9, 9, 0), 1.0)
    wayfinding.cut_circles(np.eye(2), np.eye(3), 0.0)
    Course(np.eye(2), airframe).advance(0j, 0.0)
    travel_s, one = costs.travel_s(np.eye(3), np.eye(2, 3), 1.0, 0.0, 0j, 0.0), np.ones(1)
    problem = schedule.Problem(
        schedule.Legs(travel_s, np.eye(3), 1.0, 0.0),
        np.ones((1, 2)),
        one,
        one,
        9 * one,
        one,
        np.ones((1, 1), bool),
        np.ones(1, int),
        one,
        9 * one,
    )
    routes = schedule.lay_out(problem, [[]])
    schedule.improve(problem, routes, 1, 1.0)
    schedule.cost(problem, routes)
