"""What flows down to the tracker: a recognised turn, or the road that a track keeps to."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sensor_mgmt.environment.activity import Activity
from sensor_mgmt.environment.layer import Layer
from uav_core import topics
from uav_core.component import Topic
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import MotionHints

SURE_TURN, SURE_ROAD = 0.6, 0.85


class Hints(Layer):
    name, sources, on_the_ground = "hints", ("turning", "activity", "roads"), False

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self._rates: dict[Any, float] = {}
        self._hints: dict[Any, tuple[float, float]] = {}

    def extrapolate(self, step_s: float) -> None:
        self._rates, self._hints = {}, {}

    def update(self, source: str, data: Any, now_ns: int) -> None:
        if source == "turning":
            self._rates = dict(zip(data.rows, data.mean[:, 1].tolist(), strict=True))
        elif source == "activity":
            for key, chance in zip(data.rows, data.probability[:, Activity.TURNING].tolist(), strict=True):
                if chance > SURE_TURN and key in self._rates:
                    self._hints[key] = self._rates[key], np.nan
        else:
            for key, row in data.rows.items():
                if data.probability[row, 0] > SURE_ROAD:
                    self._hints[key] = data.turn_rate_radps[row], data.course_rad[row]

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        if self._hints:
            rates_radps, roads_rad = np.transpose(list(self._hints.values()))
            yield (
                topics.MOTION_HINTS,
                MotionHints(now_ns, np.array(list(self._hints)), rates_radps, roads_rad),
            )
