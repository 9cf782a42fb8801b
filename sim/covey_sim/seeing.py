"""Hosts each aircraft's detector process beside a world that makes real frames."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from uav_core.columns import Array
from uav_core.component import Topic, restarted, to_ns
from uav_core.identity import Identity
from uav_perception.settings import VisionParams
from uav_perception.vision import Vision


class Eye:
    """One aircraft's `Vision`. Frames reach it after the camera's delay."""

    def __init__(self, aircraft: int, params: VisionParams) -> None:
        self._vision: Any = Vision(params.model_copy(update={"identity": Identity(id=aircraft)}))
        self._delay_ns = to_ns(params.camera.delay_s)
        self._frames: deque[tuple[Array, int]] = deque()

    def restart(self, boot: int) -> None:
        self._vision = restarted(self._vision, boot)

    def hear(self, topic: Topic[Any], message: Any, now_ns: int) -> None:
        """Anything that its aircraft publishes or is sent."""
        if topic in Vision.inputs:
            self._vision.run_handler(topic, message, now_ns)

    def take(self, pixels: Array, stamp_ns: int) -> None:
        self._frames.append((pixels, stamp_ns))

    def results(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        while self._frames and self._frames[0][1] + self._delay_ns <= now_ns:
            self._vision.look(*self._frames.popleft())
        yield from self._vision.take_outbox()
