"""The `detector` node: `Vision` on the topic `image`, in a process of its own."""

from collections.abc import Callable
from typing import Any, cast

from covey.field.camera import Rectifier
from covey.field.ros_camera import watch_topic
from uav_core.columns import Array
from uav_core.component import Component
from uav_core.ros.host import ComponentNode, run_components
from uav_perception.vision import Vision


class DetectorNode(ComponentNode):
    def __init__(self, kind: type[Component[Any]], now_ns: Callable[[], int]) -> None:
        super().__init__(kind, now_ns)
        self._rectified = Rectifier(self.component.params.camera, "")
        watch_topic(self, "image", now_ns, self._look)

    def _look(self, pixels: Array, stamp_ns: int) -> None:
        cast(Vision, self.component).look(self._rectified(pixels), stamp_ns)
        self._publish_outbox()


def main() -> None:
    run_components(Vision.name, [Vision], node_type=DetectorNode)


if __name__ == "__main__":
    main()
