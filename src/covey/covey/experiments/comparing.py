"""Each variant against the baseline, seed by seed."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from covey.experiments.design import MORE_IS_BETTER, Design, Run, Setting
from covey.experiments.flying import Row
from uav_core.columns import Array

WORST_SEEDS = 3


class Estimate(NamedTuple):
    """A mean, and half the width of Student's 95% interval. NaN is "too few to say"."""

    values: Array
    mean: float
    margin: float

    @staticmethod
    def of(values: Array) -> "Estimate":
        values = values[~np.isnan(values)]
        count = len(values)
        margin = stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count) if count > 1 else math.nan
        return Estimate(values, float(values.mean()) if count else math.nan, float(margin))


class Comparison(NamedTuple):
    setting: Setting
    score: str
    own: Estimate
    difference: Estimate | None  # from the baseline, on the seeds that both have; None for the baseline
    worst: list[tuple[Run, float]]  # by that difference, or the baseline's by its own score

    @property
    def verdict(self) -> str:
        difference = self.difference
        if difference is None:
            return "baseline"
        if not abs(difference.mean) > difference.margin:
            return "same" if len(difference.values) and not difference.values.any() else "unclear"
        return "better" if (difference.mean > 0) == (self.score in MORE_IS_BETTER) else "worse"


def compare(design: Design, rows: Mapping[str, Row]) -> Iterator[Comparison]:
    seeds, variants = list(dict.fromkeys(design.experiment.seeds)), len(design.experiment.variants)
    for score in dict.fromkeys(design.experiment.scores):
        for index, setting in enumerate(design.settings):
            runs = [Run(setting, seed) for seed in seeds]
            values = np.array([rows.get(run.key, {}).get(score) for run in runs], float)
            if is_baseline := index % variants == 0:
                baseline = values
            judged = values if is_baseline else values - baseline
            order = np.argsort(judged if score in MORE_IS_BETTER else -judged, kind="stable")[:WORST_SEEDS]
            worst = [(runs[row], float(judged[row])) for row in order if not np.isnan(judged[row])]
            yield Comparison(
                setting, score, Estimate.of(values), None if is_baseline else Estimate.of(judged), worst
            )
