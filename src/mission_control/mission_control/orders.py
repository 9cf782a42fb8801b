"""What the operator asks for. A mission carries its orders as columns, to be cut into tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any

import numpy as np

from uav_core.columns import Array
from uav_core.messages import Mission
from uav_geo.rings import split_rings

MAX_PRIORITY = 5
OF_A_FIND = "of a find"  # the name of an orbit that no operator ordered
_COLUMNS = {
    "priority": int,
    "earliest_s": float,
    "latest_s": float,
    "needs": int,
    "aircraft": int,
    "laps": int,
    "duration_s": float,
    "radius_m": float,
    "width_m": float,
    "first_task": int,
    "kind": int,
}


class Kind(IntEnum):
    VISIT = 0
    PATROL = 1
    SEARCH = 2
    CORRIDOR = 3
    ORBIT = 4
    FOLLOW = 5
    LINE = 6
    RETURN = 7
    FORMATION = 8


@dataclass(frozen=True, slots=True, eq=False)
class Order:
    """The fields are those of `Mission`'s order columns."""

    kind: Kind
    rings: Sequence[Array] = ()  # a place (1, 2), a line (n, 2), or the rings of an area
    name: str = ""
    priority: int = 0
    earliest_s: float = 0.0
    latest_s: float = math.inf
    needs: int = 0
    aircraft: int = 0
    laps: int = 1
    duration_s: float = 0.0
    radius_m: float = 0.0
    width_m: float = 0.0
    first_task: int = 0
    formation: str = ""

    @property
    def label(self) -> str:
        """As a message names it."""
        if self.name == OF_A_FIND:
            return f"{self.kind.name.lower()} {OF_A_FIND}"
        if self.name or not self.rings:
            return f"{self.kind.name.lower()} {self.name!r}" if self.name else self.kind.name.lower()
        return f"{self.kind.name.lower()} at [{self.rings[0][0, 0]:.0f}, {self.rings[0][0, 1]:.0f}]"

    @property
    def work(self) -> tuple[Any, ...]:
        """Equal for two orders that ask for the same flying, however urgently and of whomever."""
        sizes = self.duration_s, self.radius_m, self.width_m, self.formation
        return self.kind, self.name, sizes, tuple(np.asarray(ring, float).tobytes() for ring in self.rings)


def order_columns(orders: Sequence[Order]) -> dict[str, Any]:
    """As fields of a `Mission`."""
    rings = [np.round(ring, 1) for order in orders for ring in order.rings]  # tenths are cheap on the radio
    return {
        f"order_{n}": np.array([getattr(order, n) for order in orders], kind) for n, kind in _COLUMNS.items()
    } | {
        "order_names": "\n".join(" ".join(order.name.split()) for order in orders),
        "order_formations": "\n".join(" ".join(order.formation.split()) for order in orders),
        "order_rings": np.array([len(order.rings) for order in orders], int),
        "order_ring_ends": np.cumsum([len(ring) for ring in rings], dtype=int),
        "order_points_m": np.vstack([np.empty((0, 2)), *rings]),
    }


def orders_of(mission: Mission) -> list[Order]:
    """Raises ValueError if the columns do not agree."""
    count, ends = len(mission.order_kind), mission.order_ring_ends
    texts = [
        text.split("\n") if text else [""] * count for text in (mission.order_names, mission.order_formations)
    ]
    sizes = np.diff(ends, prepend=0)
    if (
        mission.order_rings.sum() != len(ends)
        or sizes.sum() != len(mission.order_points_m)
        or (sizes < 1).any()
    ):
        raise ValueError("the orders' rings do not add up")
    rings = iter(split_rings(mission.order_points_m, ends))
    columns = [getattr(mission, f"order_{name}").tolist() for name in _COLUMNS]
    return [
        Order(Kind(kind), list(islice(rings, ring_count)), name, *values, formation=formation)  # type: ignore[misc]
        for name, formation, ring_count, *values, kind in zip(
            *texts, mission.order_rings.tolist(), *columns, strict=True
        )
    ]
