"""The ground's `view` node, for RViz and Foxglove. It does nothing while nobody subscribes."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from covey.results.standard_view import VIEWS, viewed
from uav_core import topics
from uav_core.component import Topic
from uav_core.ros import ports


class ViewNode(Node):
    def __init__(self, now_ns: Callable[[], int]) -> None:
        super().__init__("view", parameter_overrides=[Parameter("use_sim_time", value=False)])
        self._now_ns = now_ns
        self._outputs = {
            topic: self.create_publisher(resolve_name(kind.replace("/msg/", ".msg:")), name, 1)
            for topic, (name, kind) in VIEWS.items()
        }
        self._latched: dict[Topic[Any], Any] = {}
        for topic in VIEWS:
            ports.subscription(self, topic, partial(self._hear, topic))

    def _hear(self, topic: Topic[Any], message: Any) -> None:
        """What seldom changes is repeated with the map, for a viewer that joins late."""
        if topic.latched:
            self._latched[topic] = message
        repeated = self._latched if topic is topics.PICTURE_MAP else {}
        for each, news in (repeated | {topic: message}).items():
            if self._outputs[each].get_subscription_count():
                self._outputs[each].publish(viewed(each, news, self._now_ns()))
