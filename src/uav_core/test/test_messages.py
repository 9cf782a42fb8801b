from dataclasses import is_dataclass
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rosbags.typesys import get_types_from_msg

import uav_core
from uav_core import messages
from uav_core.columns import Layout, field_types, flatten, row_fields, unflatten

MSG_FILES = {path.stem: path for path in (Path(uav_core.__file__).parent / "msg").glob("*.msg")}
TYPES = [each for name in messages.__all__ if is_dataclass(each := getattr(messages, name))]
SCALARS = {float: {"float64"}, bool: {"bool"}, str: {"string"}}


def example(message_type):
    rng, values = np.random.default_rng(0), {}
    for name, kind in field_types(message_type).items():
        if isinstance(kind, Layout):
            values[name] = rng.uniform(0, 200, np.abs(kind.shape) * np.where(np.less(kind.shape, 0), 3, 1))
            values[name] = values[name].astype(kind.dtype)
        else:
            values[name] = kind(2)
    return message_type(**values)


def assert_same(one, other):
    for name in field_types(type(one)):
        assert_array_equal(getattr(one, name), getattr(other, name), strict=True)


def test_there_is_one_msg_file_for_each_dataclass():
    assert set(MSG_FILES) == {each.__name__ for each in TYPES}


@pytest.mark.parametrize("message_type", TYPES)
def test_a_msg_file_has_its_dataclasss_fields_types_and_constants(message_type):
    text = MSG_FILES[message_type.__name__].read_text()
    [(constants, fields)] = get_types_from_msg(text, "uav_interfaces/msg/Any").values()
    assert [name for name, _ in fields] == list(field_types(message_type))
    expected_constants = {}
    for (name, (_, detail)), kind in zip(fields, field_types(message_type).values(), strict=True):
        if isinstance(kind, Layout):
            (_, (element, _)), length = detail
            assert (element, length) == (kind.dtype, max(np.prod(kind.shape), 0)), name
        else:
            assert detail[0] in SCALARS[kind] if kind in SCALARS else "int" in detail[0], name
            if issubclass(kind, IntEnum):
                expected_constants |= {f"{name.upper()}_{member.name}": member for member in kind}
    assert {name: value for name, _, value in constants} == expected_constants


@pytest.mark.parametrize("message_type", TYPES)
def test_a_message_survives_ros_serialisation(message_type):
    serialization = pytest.importorskip("rclpy.serialization", reason="ROS 2 is not installed")
    from uav_core.ros.ports import to_ros

    sent = to_ros(example(message_type))
    received = serialization.deserialize_message(serialization.serialize_message(sent), type(sent))
    assert_same(unflatten(message_type, received), example(message_type))


def test_a_column_with_half_a_row_is_refused():
    flat = flatten(example(messages.Detections)) | {"pixels": np.zeros(3)}
    with pytest.raises(ValueError, match="reshape"):
        unflatten(messages.Detections, SimpleNamespace(**flat))


def test_packets_come_apart_as_they_were_joined():
    assert messages.Packets.of([b"ab", b"", b"cde"]).split() == [b"ab", b"", b"cde"]


@pytest.mark.parametrize("message_type", [messages.Tracks, messages.Neighbours, messages.Copies])
def test_a_table_with_a_short_column_is_dropped_before_any_kernel_reads_it(message_type):
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    from uav_core.ros.ports import from_ros

    node, flat, first = Mock(), flatten(example(message_type)), next(iter(row_fields(message_type)))
    assert from_ros(node, message_type, SimpleNamespace(**flat)) is not None
    assert from_ros(node, message_type, SimpleNamespace(**flat | {first: flat[first][1:]})) is None
    assert "like the first column" in node.get_logger().warning.call_args.args[0]
