"""A user's own algorithm in place of Covey's. It is named by a parameter, so every runner loads it alike."""

import re
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import Field

from uav_core.config import Settings
from uav_core.errors import InputError

Role = Literal["tracker", "allocator", "pointing", "controller", "detector"]
NAME = r"^([A-Za-z_][\w.]*:[A-Za-z_]\w*)?$"


class Plugins(Settings):
    tracker: str = Field("", pattern=NAME, description="A plug-in, as `module:name`.")
    allocator: str = Field("", pattern=NAME, description="Likewise; it overrides `mission.allocation`.")
    pointing: str = Field("", pattern=NAME, description="Likewise; it overrides `pointing.policy`.")
    controller: str = Field("", pattern=NAME, description="Likewise.")


def plugin[F](role: Role) -> Callable[[F], F]:
    """Marks a function or a class. No scenario or log can have anything else called."""

    def mark(marked: F) -> F:
        marked.covey_role = role  # type: ignore[attr-defined]
        return marked

    return mark


def is_plugin(name: str) -> bool:
    return bool(name and re.match(NAME, name))


def load_plugin(role: Role, name: str) -> Any:
    """None if there is no name."""
    try:
        found = resolve_name(name) if name else None
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{name} cannot be loaded ({error}). Install its package, or set PYTHONPATH."
        ) from None
    if name and getattr(found, "covey_role", None) != role:
        raise InputError(f'{name} is not marked as a plug-in of this kind. Put @plugin("{role}") above it.')
    return found
