"""Vehicles on roads: Poisson arrivals each way, at their own paces. They slow for bends, and never queue."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from covey_sim.streams import stream
from uav_core.equipment import ObjectKind
from uav_core.places import Place
from uav_geo.recordings import ObjectPath

STEP_M = 10.0
SMOOTHING_STEPS = 3.0  # drivers round a line's corners
BRAKING_STEPS = 8
CORNERING_MPS2 = 1.2
PACE_SIGMA, SLOWEST_PACE = 0.12, 0.6


def drive(
    roads: Sequence[Place], kind: ObjectKind, flow_per_s: float, duration_s: float, seed: int
) -> list[ObjectPath]:
    """They keep to the right, and the roads are already full at the start."""
    rng, paths = stream(seed, "objects"), list[ObjectPath]()
    for road in roads:
        line = shapely.linestrings(road.parts[0])
        stations_m = np.linspace(0, line.length, max(round(line.length / STEP_M), 2) + 1)
        middle = gaussian_filter1d(
            shapely.get_coordinates(line.interpolate(stations_m)) @ (1, 1j),
            SMOOTHING_STEPS / 3,
            mode="nearest",
        )
        course_rad = np.unwrap(np.angle(np.gradient(middle)))
        curvature = gaussian_filter1d(np.abs(np.gradient(course_rad, stations_m)), SMOOTHING_STEPS)
        limit_mps = np.minimum(np.sqrt(CORNERING_MPS2 / (curvature + 1e-9)), kind.speed_mps)
        speed_mps = gaussian_filter1d(minimum_filter1d(limit_mps, BRAKING_STEPS), BRAKING_STEPS / 2)
        for way in (1, -1):
            lane = (middle - way * 1j * np.exp(1j * course_rad) * road.width_m / 4)[::way]
            took_s = np.append(0.0, np.cumsum(np.abs(np.diff(lane)) / speed_mps[::way][1:] + 1e-9))
            earliest_s = -took_s[-1] / SLOWEST_PACE
            count = rng.poisson(flow_per_s * (duration_s - earliest_s))
            paces = np.maximum(rng.normal(1, PACE_SIGMA, count), SLOWEST_PACE)
            for enters_s, pace in zip(rng.uniform(earliest_s, duration_s, count), paces, strict=True):
                time_s = enters_s + took_s / pace
                if (kept := time_s >= 0).sum() > 1:
                    paths.append(
                        ObjectPath(
                            str(len(paths) + 1), time_s[kept], np.column_stack([lane.real, lane.imag])[kept]
                        )
                    )
    return paths
