"""What all messages share."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
def message[T](cls: type[T]) -> type[T]:
    """A frozen dataclass with the fields of the `.msg` of the same name. Never write into its arrays."""
    return dataclass(frozen=True, slots=True, eq=False)(cls)
