"""The two lowest layers: what the camera has detected, and the tracker's estimates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mot_tracker.nodes.models import moving_mode
from sensor_mgmt.environment.layer import ContinuousLayer, Layer
from uav_core import topics
from uav_core.columns import Array
from uav_core.component import Topic
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Attention, Scan, Tracks

LEAST_EXISTENCE = 0.5
FRESH_NS = 5 * 10**9  # a sighting that the radio took longer over says little of the present
WINDOW_SIGMAS = 3.0
MOST_WINDOW_SIZES = 20.0  # of an object: a wider window would mostly add false alarms


class TrackLayer(ContinuousLayer):
    """Its update is the tracker's own, which associates and filters. So it takes each estimate whole."""

    name, sources = "tracks", ("tracker",)
    first_sigmas = (1.0, 1.0, 1.0, 1.0)

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self.id, self.seen_ns, self.hits = (np.empty(0, np.int64) for _ in range(3))
        self.fresh = np.empty(0, np.int64)  # the rows that have been seen anew in this cycle
        self.at_ns = np.empty(0, np.int64)  # when each row's state held, as it was given
        self._seen: dict[int, int] = {}

    def extrapolate(self, step_s: float) -> None:
        # Each state keeps its own time, and is carried forward by whoever needs it.
        self.fresh = self.fresh[:0]

    def update(self, source: str, data: list[Tracks], now_ns: int) -> None:
        tracks = data[-1]
        rows = np.flatnonzero(tracks.existence >= LEAST_EXISTENCE)
        self.id, self.seen_ns, self.hits = tracks.id[rows], tracks.seen_ns[rows], tracks.hits[rows]
        self.mean, self.covariance, self.moving = (
            tracks.mean[rows],
            tracks.covariance[rows],
            tracks.moving[rows],
        )
        self.at_ns = self.seen_ns if self.identity.id else np.full(len(rows), tracks.stamp_ns)
        before, self._seen = self._seen, dict(zip(self.id.tolist(), self.seen_ns.tolist(), strict=True))
        self._renumber(list(self._seen))
        anew = (seen_ns > max(before.get(key, -1), now_ns - FRESH_NS) for key, seen_ns in self._seen.items())
        self.fresh = np.flatnonzero(list(anew))

    def predicted(self, now_ns: int) -> tuple[Array, Array]:
        """Each state (n, 4) at a time, and the standard deviation of its position."""
        age_s, P = (now_ns - self.at_ns) * 1e-9 * (self.moving > 0.5), self.covariance
        mean = self.mean.copy()
        mean[:, :2] += age_s[:, None] * mean[:, 2:]
        drift_m2 = (
            age_s**2 * (P[:, 2, 2] + P[:, 3, 3]) / 2 + moving_mode(self.objects).noise_m2ps3 * age_s**3 / 3
        )
        return mean, np.sqrt((P[:, 0, 0] + P[:, 1, 1]) / 2 + drift_m2)


class DetectionLayer(Layer):
    """The frames since the last cycle. Tracks flow down into it, as windows in which to look harder."""

    name, sources, on_the_ground = "detections", ("scans", "tracks"), False

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self.scans: list[Scan] = []
        self._tracks: TrackLayer | None = None

    def extrapolate(self, step_s: float) -> None:
        self.scans, self._tracks = [], None

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "scans":
            self.scans = data
        else:
            self._tracks = data

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        if self._tracks and self._tracks.rows:
            mean, sigma_m = self._tracks.predicted(now_ns)
            most_m = MOST_WINDOW_SIZES * self.objects.size_m
            if (near := WINDOW_SIGMAS * sigma_m < most_m).any():
                radius_m = WINDOW_SIGMAS * sigma_m[near]
                yield topics.ATTENTION, Attention(now_ns, mean[near], radius_m)
