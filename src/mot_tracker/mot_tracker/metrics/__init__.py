"""Scores of tracks against the truth, for one time or a whole run."""

from mot_tracker.metrics.distances import Gospa, gospa, hausdorff, ospa, wasserstein
from mot_tracker.metrics.identity import Comparison, IdentityScore, compare_points, score_identities
from mot_tracker.metrics.matching import match
from mot_tracker.metrics.run import RunScore, score_run
from mot_tracker.metrics.uncertainty import kullback_leibler, nees, nees_band

__all__ = [
    "Comparison", "Gospa", "IdentityScore", "RunScore", "compare_points", "gospa", "hausdorff",
    "kullback_leibler", "match", "nees", "nees_band", "ospa", "score_identities", "score_run", "wasserstein",
]  # fmt: skip
