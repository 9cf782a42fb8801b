"""Which tracks go together. Each near pair is together or apart, and a group is what such pairs join."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from sensor_mgmt.environment.layer import NominalLayer
from sensor_mgmt.environment.tracks import TrackLayer
from uav_core.columns import Array

SIZE_SHARE, BRAKING_MPS2 = 0.5, 5.0  # companions are apart by this much of their size, and room to stop
PACE_SHARE = 0.2  # of their speed, by which their velocities differ
STRANGERS = 2.0  # in how many times as far apart as that, and as unlike, a near pair may be by chance
NEAR_GAPS = 5.0
FRESH_SHARE = 0.5  # of a cycle's evidence: the rest was in the last
SURE = 0.9


class Groups(NominalLayer):
    name, sources = "groups", ("tracks",)
    states, columns = ("together", "apart"), ("group", "size")
    in_the_air, sojourn_s = False, 60.0

    def update(self, source: str, data: TrackLayer, now_ns: int) -> None:
        P, speed_mps = data.covariance, np.maximum(np.hypot(*data.mean[:, 2:].T), self.objects.speed_mps)
        gap_m = SIZE_SHARE * self.objects.size_m + speed_mps**2 / BRAKING_MPS2 / 2
        near_m = NEAR_GAPS * float(np.median(gap_m)) if len(gap_m) else 0.0
        one, other = KDTree(data.mean[:, :2]).query_pairs(near_m, output_type="ndarray").T
        self.keep(
            [
                (min(pair), max(pair))
                for pair in zip(data.id[one].tolist(), data.id[other].tolist(), strict=True)
            ]
        )
        rows = np.flatnonzero(np.isin(one, data.fresh) & np.isin(other, data.fresh))
        one, other = one[rows], other[rows]
        apart, log_odds = (data.mean[one] - data.mean[other]) ** 2, np.zeros(len(rows))
        for axis, usual in ((0, gap_m[one]), (2, PACE_SHARE * speed_mps[one])):
            # Most of a position's error is a bias that neighbours share.
            noise = (P[one, axis, axis] + P[other, axis, axis]) * (1.0 if axis else 0.25)
            together, strangers = usual**2 + noise, (STRANGERS * usual) ** 2 + noise
            log_odds += (
                np.log(strangers / together)
                - apart[:, axis : axis + 2].sum(axis=1) * (1 / together - 1 / strangers) / 2
            )
        self.weigh(rows, np.column_stack([np.exp(FRESH_SHARE * log_odds), np.ones(len(rows))]))

    def table(self) -> tuple[Sequence[Any], Array]:
        """Of tracks in groups. A group is named by its least id."""
        groups: dict[int, set[int]] = {}
        for pair, chance in zip(self.rows, self.probability[:, 0].tolist(), strict=True):
            if chance > SURE:
                joined = set().union(*(groups.get(each, {each}) for each in pair))  # type: ignore[attr-defined]
                groups.update(dict.fromkeys(joined, joined))
        return list(groups), np.reshape([(min(each), len(each)) for each in groups.values()], (-1, 2))
