"""A formation's slots, and who takes which. An offset is a complex number: forward + i left."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from formation_control.settings import Layout, ShapeName
from uav_core.columns import Array

GROUP_GAP = 3.0  # spacings between two groups


def grid_slots(count: int, spacing_m: float, max_abreast: int) -> Array:
    """Offsets (count, 2), forward and left: even ranks, the first centred on the reference point."""
    abreast = math.ceil(count / math.ceil(count / max_abreast))
    rank, file = np.divmod(np.arange(count), abreast)
    return spacing_m * np.column_stack([-rank, (abreast - 1) / 2 - file])


@dataclass(frozen=True, slots=True)
class Form:
    """A shape for up to `full` members."""

    full: int
    spacing_m: float
    shape: ShapeName = "wedge"
    offsets: tuple[tuple[float, float], ...] = ()
    most_in_row: int | None = None
    groups: int = 1
    scale: float = 1.0  # of its width
    keeps_width: bool = False  # fewer members spread out

    def changed(self, layout: Layout) -> "Form":
        given = layout.model_dump(include=set(Layout.model_fields), exclude_none=True)
        if layout.offsets:
            given["shape"] = "offsets"
        return replace(self, **given)

    def slots(self, count: int | None = None, mirrored: bool = False) -> Array:
        """Centred on their mean, so that closing a gap moves nobody far. The first is the leader's.

        A shape with an odd one out has it on the left, or on the right if it is `mirrored`.
        """
        count = count or self.full
        sizes = [len(part) for part in np.array_split(np.arange(count), min(self.groups, count))]
        groups = [self._group(size) for size in sizes]
        apart_m = np.ptp(groups[0].imag) + GROUP_GAP * self.spacing_m
        slots = np.concatenate([each - each.mean() - 1j * apart_m * i for i, each in enumerate(groups)])
        slots = slots.conj() if mirrored and self.shape != "offsets" else slots
        slots -= slots.mean()
        return slots.real + 1j * slots.imag * self.scale * (self.full / count if self.keeps_width else 1)

    def _group(self, count: int) -> Array:
        if self.shape == "offsets":
            return np.array(self.offsets[:count]) @ (1, 1j)
        full = math.ceil(self.full / self.groups)
        most = self.most_in_row or (math.ceil(math.sqrt(full)) if self.shape == "grid" else full)
        if self.shape == "circle":
            return self.spacing_m * _rings(count, most)
        most = math.ceil(full / math.ceil(full / most))  # so that losing a member never widens it
        if self.shape == "wedge":
            rank, place = np.divmod(np.arange(count), most)
            arm = (place + 1) // 2 * (-1 + np.where(place % 2, 1j, -1j))
            return self.spacing_m * (arm - 2 * rank) / math.sqrt(2)
        ranks = grid_slots(count, self.spacing_m, most)
        return ranks @ ((1j, 1) if self.shape == "column" else (1, 1j))


def _rings(count: int, innermost: int) -> Array:
    """At unit spacing. Each further ring holds as many as fit."""
    size = min(count, innermost)
    radius, rings = 0.5 / math.sin(math.pi / size) if size > 1 else 0.0, []
    while size:
        rings.append(radius * np.exp(2j * math.pi * np.arange(size) / size))
        count, radius = count - size, radius + 1
        size = min(count, math.floor(math.pi / math.asin(0.5 / radius) + 1e-9))
    return np.concatenate(rings)


def assign(places: Array, slots: Array) -> Array:
    """The slot for each place, with the least sum of squared distances.

    If places and slots are each d apart, aircraft that set off and arrive together on straight lines stay
    d / √2 apart. Turpin, Michael & Kumar, "CAPT: concurrent assignment and planning of trajectories for
    multiple robots", 2014. Costs are whole numbers, so that every machine settles a tie alike.
    """
    apart_cm = np.round(100 * places)[:, None] - np.round(100 * slots)
    return np.asarray(linear_sum_assignment(apart_cm.real**2 + apart_cm.imag**2)[1])
