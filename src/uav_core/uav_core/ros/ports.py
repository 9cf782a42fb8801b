"""Publishers, subscriptions and services that carry message dataclasses."""

from array import array
from collections.abc import Callable
from functools import cache
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import Executor, TimeoutException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

import uav_interfaces.msg
import uav_interfaces.srv
from uav_core.columns import flatten, row_fields, unflatten
from uav_core.component import Service, Topic
from uav_core.messages import Copies, Neighbours, Tracks
from uav_core.messages.sensing import check_columns

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_STREAMED = QoSProfile(depth=100)  # the link may report on every peer at once
_READ_BY_KERNELS = (Tracks, Neighbours, Copies)
_TYPECODES = {"float64": "d", "float32": "f", "int64": "q", "uint8": "B"}


def to_ros(message: Any) -> Any:
    fields = flatten(message)
    for name, typecode in _sequences(message.__class__):
        fields[name] = array(typecode, fields[name].tobytes())  # anything else is copied element by element
    return getattr(uav_interfaces.msg, type(message).__name__)(**fields)


@cache
def _sequences(message_type: type) -> list[tuple[str, str]]:
    return [(name, _TYPECODES[kind.dtype]) for name, kind in row_fields(message_type).items()]


def _ros_type(topic: Topic[Any]) -> Any:
    return getattr(uav_interfaces.msg, topic.type.__name__)


def service_type(service: Service[Any, Any]) -> Any:
    return getattr(uav_interfaces.srv, service.definition)


def _name(topic: Topic[Any], namespace: str) -> str:
    return f"/{namespace}/{topic.name}" if namespace else topic.name


def publisher(node: Node, topic: Topic[Any], namespace: str = "") -> Any:
    # Each default event callback would add to the wait set, which rclpy rebuilds on every wait.
    return node.create_publisher(
        _ros_type(topic),
        _name(topic, namespace),
        _LATCHED if topic.latched else _STREAMED,
        event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
    )


def subscription[M](node: Node, topic: Topic[M], handle: Callable[[M], None], namespace: str = "") -> Any:
    def receive(ros_message: Any) -> None:
        if (message := from_ros(node, topic.type, ros_message)) is not None:
            handle(message)

    return node.create_subscription(
        _ros_type(topic),
        _name(topic, namespace),
        receive,
        _LATCHED if topic.latched else _STREAMED,
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
    )


def from_ros[M](node: Node, message_type: type[M], ros_message: Any) -> M | None:
    """None, with a warning, for a message whose arrays or constants do not fit."""
    try:
        message = unflatten(message_type, ros_message)
        if message_type in _READ_BY_KERNELS:
            check_columns(message)
    except ValueError as error:
        warn_of_drop(node, message_type, error)
        return None
    return message


def warn_of_drop(node: Node, message_type: type, error: ValueError) -> None:
    node.get_logger().warning(f"dropped a {message_type.__name__}: {error}", throttle_duration_sec=5.0)


def handle_waiting(executor: Executor) -> None:
    """Run callbacks until none is ready, including those that the first ones cause."""
    handled = False
    while True:
        try:
            handler, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
        except TimeoutException:  # the end of one pass over the wait set
            if not handled:
                return
            handled = False
        else:
            handled = True
            handler()
            handler.result()  # raises what the callback raised
