"""Objects that report their own position and velocity, as ships do by AIS."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from covey_sim.ingredients import WorldSetup
from covey_sim.streams import stream
from uav_core.messages import Claim, Report

PERIOD_S = 30.0
SIGMA_M = 8.0
RELIABILITY = 0.95


def beacon_reports(setup: WorldSetup, share: float) -> Iterator[tuple[float, Report]]:
    """With their times, in order."""
    rng = stream(setup.seed, "beacons")
    paths = [setup.paths[i] for i in rng.permutation(len(setup.paths))[: round(share * len(setup.paths))]]
    last_s = max((path.time_s[-1] for path in paths), default=-1.0)
    for turn in count():
        if not paths or (at_s := turn * PERIOD_S / len(paths)) > last_s:
            return
        path = paths[turn % len(paths)]
        if path.time_s[0] <= at_s <= path.time_s[-1]:
            before_m, now_m = np.transpose(
                [np.interp([at_s - 1, at_s], path.time_s, axis) for axis in path.points_m.T]
            )
            place_m = (now_m + SIGMA_M * rng.standard_normal((1, 2))).round(1)
            fix = Report(claim=Claim.BEACON, points_m=place_m, fade_m=SIGMA_M, reliability=RELIABILITY)
            yield at_s, replace(fix, name=path.name, velocity_mps=(now_m - before_m).round(1))
