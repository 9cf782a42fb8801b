"""Array fields of messages, and the one conversion between dataclasses and flat `.msg` fields."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, cast, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Layout:
    """The element type and shape of an array field; -1 is the number of rows."""

    dtype: str
    shape: tuple[int, ...]


Vector2 = Annotated[Array, Layout("float64", (2,))]
Vector3 = Annotated[Array, Layout("float64", (3,))]
Matrix3 = Annotated[Array, Layout("float64", (3, 3))]
Quaternion = Annotated[Array, Layout("float64", (4,))]
Floats = Annotated[Array, Layout("float64", (-1,))]
Floats32 = Annotated[Array, Layout("float32", (-1,))]
Integers = Annotated[Array, Layout("int64", (-1,))]
Bytes = Annotated[Array, Layout("uint8", (-1,))]
Rows2 = Annotated[Array, Layout("float64", (-1, 2))]
Rows3 = Annotated[Array, Layout("float64", (-1, 3))]
Rows4 = Annotated[Array, Layout("float64", (-1, 4))]
Rows6 = Annotated[Array, Layout("float64", (-1, 6))]
Matrices2 = Annotated[Array, Layout("float64", (-1, 2, 2))]
Matrices4 = Annotated[Array, Layout("float64", (-1, 4, 4))]
Tiles = Annotated[Array, Layout("uint8", (-1, 8, 8))]


def pair(vector: complex) -> Array:
    """East and north, as a message has them."""
    return np.array([vector.real, vector.imag])


@cache
def field_types(message_type: type) -> dict[str, Any]:
    """Each field's `Layout` if it is an array, else its Python type."""
    hints = get_type_hints(message_type, include_extras=True)
    return {name: getattr(hint, "__metadata__", (hint,))[0] for name, hint in hints.items()}


def row_fields(message_type: type) -> dict[str, Layout]:
    """The fields that have any number of rows."""
    kinds = field_types(message_type).items()
    return {name: kind for name, kind in kinds if isinstance(kind, Layout) and kind.shape[0] == -1}


def empty[M](message_type: type[M], **scalars: Any) -> M:
    """A message whose columns have no rows."""
    fields = row_fields(message_type).items()
    return message_type(
        **{name: np.empty((0, *kind.shape[1:]), kind.dtype) for name, kind in fields}, **scalars
    )


def flatten(message: Any) -> dict[str, Any]:
    """The fields as `.msg` has them: exact Python scalars, and contiguous 1-D arrays."""
    return {name: convert(getattr(message, name)) for name, convert in _flatteners(message.__class__)}


def unflatten[M](message_type: type[M], flat: Any) -> M:
    """Build a dataclass from any object with its flat fields as attributes."""
    values = {}
    for name, kind in field_types(cast(type, message_type)).items():
        value = getattr(flat, name)
        is_array = isinstance(kind, Layout)
        values[name] = np.array(value, kind.dtype).reshape(kind.shape) if is_array else kind(value)
    return message_type(**values)


@cache
def _flatteners(message_type: type) -> list[tuple[str, Callable[[Any], Any]]]:
    def flattener(kind: Any) -> Callable[[Any], Any]:
        if isinstance(kind, Layout):
            return lambda value: np.asarray(value, kind.dtype).ravel()
        return int if issubclass(kind, IntEnum) else kind

    return [(name, flattener(kind)) for name, kind in field_types(message_type).items()]
