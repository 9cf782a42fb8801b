"""A component's settings as declared ROS parameters. Nested settings get dotted names."""

from collections.abc import Container, Iterable
from typing import Any

from pydantic import BaseModel, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from uav_core.config import Settings
from uav_core.errors import InputError


def declare_parameters[P: Settings](node: Node, model: type[P]) -> P:
    try:
        return model.model_validate(_declare(node, model(), ""))
    except ValidationError as error:
        name = node.get_fully_qualified_name()
        problems = [f"{name}: parameter {'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()]
        raise InputError(*problems) from None


def show_parameters(node: Node, every_params: Iterable[Settings]) -> None:
    """Of components that were set some other way, each once. Never the fleet's key."""
    hidden = {"key"}
    for params in every_params:
        _declare(node, params, "", hidden)
        hidden.update(type(params).model_fields)


def _declare(node: Node, defaults: BaseModel, prefix: str, hidden: Container[str] = ()) -> dict[str, Any]:
    values = {}
    for name, field in type(defaults).model_fields.items():
        if name in hidden:
            continue
        default = getattr(defaults, name)
        if isinstance(default, BaseModel):
            values[name] = _declare(node, default, f"{prefix}{name}.")
            continue
        # Typing is left to the model, which takes 5 for 5.0 where ROS would refuse it.
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints=", ".join(map(str, field.metadata)),
            read_only=True,
            dynamic_typing=True,
        )
        values[name] = node.declare_parameter(prefix + name, default, descriptor).value
    return values
