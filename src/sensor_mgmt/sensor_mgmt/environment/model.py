"""The one cycle: extrapolate every layer, then update each from its sources.

A source is a sensor, a piece of knowledge or another layer, and a layer takes all three alike. One that is
absent is passed over, so any may come and go while the model runs. Layers are updated in their order: a
source below is fresh, and one above is as it was extrapolated. After the environment model of the MPI-Video
surveillance system.
"""

from collections.abc import Iterable
from typing import Any

from sensor_mgmt.environment.layer import Layer
from uav_core.component import Topic


class EnvironmentModel:
    def __init__(self, layers: Iterable[Layer] = ()) -> None:
        self.layers = {layer.name: layer for layer in layers}  # from the lowest
        # Offered in every cycle, so it is for models and not for weighing.
        self.knowledge: dict[str, Any] = {}
        self._sensed: dict[str, list[Any]] = {}
        self._time_ns: int | None = None

    def sense(self, sensor: str, message: Any) -> None:
        """Offered in the next cycle only."""
        self._sensed.setdefault(sensor, []).append(message)

    def cycle(self, now_ns: int) -> list[tuple[Topic[Any], Any]]:
        """Returns what the layers have to publish."""
        step_s = 0.0 if self._time_ns is None else max(now_ns - self._time_ns, 0) * 1e-9
        sources, self._sensed, self._time_ns = self.knowledge | self._sensed | self.layers, {}, now_ns
        for layer in self.layers.values():
            layer.extrapolate(step_s)
        for layer in self.layers.values():
            for name in layer.sources:
                if name in sources:
                    layer.update(name, sources[name], now_ns)
        return [message for layer in self.layers.values() for message in layer.messages(now_ns)]
