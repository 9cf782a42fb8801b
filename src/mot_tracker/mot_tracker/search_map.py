"""The search map: the Poisson part of the belief, which says where objects that nobody has seen may be.

A look with detection probability pD multiplies a cell's miss factor u by 1 - pD, so looks combine in any
order and across aircraft. Cover hides a share h of objects from each of four sides, however long a camera
stares, so the chance of a miss is the product over sides of h + (1 - h) u.

Objects that stay put keep all their factors. Those that move keep them for one epoch, and then spread.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_tracker.map_grid import Grid
from uav_core.camera import SIDES
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.kernels import inlined, typed
from uav_core.messages import Unfound

EFFORT_STEP = 1 / 4  # effort is -log u
MAX_EFFORT_STEPS = 15  # a 98% chance from one side in one epoch; more is not worth the radio
EPOCH_TRAVEL_M, SHORTEST_EPOCH_S, LONGEST_EPOCH_S = 240.0, 15.0, 60.0
MOST_EPOCHS_AT_ONCE = 400  # by then the movers have forgotten their prior
RUN = 8  # cells that are surveyed together, when a look has changed any of them


class Survey(NamedTuple):
    """The columns of `Unfound`, and how many of the first objects are left in each run."""

    values: Array
    moving: Array
    in_sight: Array
    seen: Array
    left: Array


class Epoch(NamedTuple):
    moving: Array  # (2, rows, columns) at its start: of those there at first, and of the lost and the new
    unseen: Array  # (sides, rows, columns): its own miss factors


def spread_m2(objects: ObjectKind, time_s: float) -> float:
    """The variance on each axis of where a moving object gets to, with no knowledge of its course."""
    courses = time_s / objects.course_time_s
    return (objects.speed_mps * objects.course_time_s) ** 2 * (courses + math.expm1(-courses))


class SearchMap:
    """`prior` is the expected objects in each cell at `start_s`.

    Looks may come up to `epochs_kept` epochs late and give the same map. Older ones count as that old.
    """

    def __init__(
        self,
        grid: Grid,
        prior: Array,
        objects: ObjectKind,
        moving_share: float,
        start_s: float,
        epochs_kept: int,
    ) -> None:
        self.grid, self.prior, self._objects, self._kept = grid, prior, objects, epochs_kept
        self.epoch_s = min(max(EPOCH_TRAVEL_M / objects.speed_mps, SHORTEST_EPOCH_S), LONGEST_EPOCH_S)
        self.epoch = self.epoch_at(start_s)
        self._still = (prior * (1 - moving_share)).astype(np.float32)
        self._unseen = np.ones((SIDES, *grid.shape), np.float32)
        moving = np.stack([prior * moving_share, 0 * prior]).astype(np.float32)
        self._epochs, self._settled = [Epoch(moving, self._unseen.copy())], 1
        self._objects_at_first, self._movers = prior.sum(), prior.sum() * moving_share
        self._survey: Survey | None = None
        self._stale = np.ones(math.ceil(prior.size / RUN), np.bool_)
        # Each step adds what a second epoch adds to the first, since a course outlasts an epoch.
        step_m2 = spread_m2(objects, 2 * self.epoch_s) - spread_m2(objects, self.epoch_s)
        sigma = math.sqrt(step_m2) / grid.cell_m
        bell = np.exp(-0.5 * (np.arange(-round(3 * sigma), round(3 * sigma) + 1) / sigma) ** 2)
        self._taps, self._weights = (bell / bell.sum()).astype(np.float32), (prior > 0).astype(np.float32)
        self._even = self._weights / np.maximum(self._weights.sum(), 1)
        for _ in range(8):  # Sinkhorn's scaling, so that nothing leaves the area or gathers at its edge
            self._weights = np.sqrt(self._weights / np.maximum(self._blurred(self._weights), 1e-9))

    def epoch_at(self, time_s: float) -> int:
        return int(time_s // self.epoch_s)

    def advance(self, time_s: float) -> None:
        for _ in range(min(self.epoch_at(time_s) - self.epoch, MOST_EPOCHS_AT_ONCE)):
            self._settle()
            self._epochs.append(Epoch(self._after(self._epochs[-1]), np.ones_like(self._unseen)))
            del self._epochs[: -self._kept]
            self._settled, self._stale[:] = len(self._epochs), True
        self.epoch = max(self.epoch, self.epoch_at(time_s))

    def note_misses(self, epoch: int, cells: Array, misses: Array) -> None:
        """Multiply in miss factors, at flat indices of sides, rows and columns."""
        row = min(max(len(self._epochs) - 1 + epoch - self.epoch, 0), len(self._epochs) - 1)
        _multiply(self._unseen.ravel(), self._epochs[row].unseen.ravel(), self._stale, cells, misses)
        self._settled = min(self._settled, row + 1)

    def unfound(self, stamp_ns: int = 0, settle: bool = True) -> Unfound:
        """Without `settle`, looks from earlier epochs do not yet count for the objects that move."""
        if settle:
            self._settle()
        grid, count = self.grid, self.prior.size
        if self._survey is None:
            shares = (np.zeros(count * each, np.uint8) for each in (1, SIDES, 1))
            self._survey = Survey(np.zeros(count, np.float32), *shares, np.zeros(len(self._stale)))  # type: ignore[call-arg]
        _resurvey(*self._factors(), self._stale, *self._survey)
        *columns, left = self._survey
        detected = max(1 - left.sum() / max(self._objects_at_first, 1e-12), 0.0)
        values, moving, in_sight, seen = (each.copy() for each in columns)
        return Unfound(
            stamp_ns, grid.corner_m, grid.cell_m, grid.shape[1], values, moving, in_sight, seen, detected
        )

    def unfound_density(self, points_m: Array) -> Array:
        """Expected unfound objects in each square metre, at points (n, 2)."""
        self._settle()
        row, column, on_grid = self.grid.cells_at(points_m)
        values = _unfound_in(*self._factors(), row * self.grid.shape[1] + column)
        return np.asarray(values * on_grid / self.grid.cell_m**2)

    def _factors(self) -> tuple[Array, Array, Array, Array, float]:
        """As the kernels take them, with the cells in one row."""
        moving, lately = self._epochs[-1]
        ever, hidden = self._unseen.reshape(SIDES, -1), self._objects.hidden_share
        return self._still.ravel(), moving.reshape(2, -1), ever, lately.reshape(SIDES, -1), hidden

    def _settle(self) -> None:
        for row in range(self._settled, len(self._epochs)):
            self._epochs[row].moving[:], self._stale[:] = self._after(self._epochs[row - 1]), True
        self._settled = len(self._epochs)

    def _after(self, epoch: Epoch) -> Array:
        objects, hidden = self._objects, self._objects.hidden_share
        left = epoch.moving * (hidden + (1 - hidden) * epoch.unseen).prod(axis=0)
        spread = self._weights * self._blurred(self._weights * left)
        spread *= left.sum(axis=(1, 2), keepdims=True) / (spread.sum(axis=(1, 2), keepdims=True) + 1e-30)
        lost = max(self._movers - spread.sum(), 0.0) * -math.expm1(-self.epoch_s / objects.turnover_s)
        leaving = -math.expm1(-self.epoch_s / objects.lifetime_s)
        spread[1] += (lost + leaving * (self._objects_at_first - spread[1].sum())) * self._even
        return spread

    def _blurred(self, values: Array) -> Array:
        layers = values.reshape(-1, *self.grid.shape)
        return _blur_and_transpose(_blur_and_transpose(layers, self._taps), self._taps).reshape(values.shape)


_FACTORS = "f4[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f8"


@typed("f4[:, :, ::1](f4[:, :, ::1], f4[::1])")
def _blur_and_transpose(values: Array, taps: Array) -> Array:
    """Down the columns. Whole rows at a time are vectorised, which SciPy's filters are not."""
    (layers, rows, columns), reach = values.shape, len(taps) // 2
    result, sums = np.empty((layers, columns, rows), np.float32), np.empty(columns, np.float32)
    for layer in range(layers):
        for row in range(rows):
            sums[:] = 0.0
            for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
                tap, source = taps[other - row + reach], values[layer, other]
                for column in range(columns):
                    sums[column] += tap * source[column]
            for column in range(columns):
                result[layer, column, row] = sums[column]
    return result


@typed("void(f4[::1], f4[::1], b1[::1], i8[:], f8[:])")
def _multiply(ever: Array, lately: Array, stale: Array, cells: Array, misses: Array) -> None:
    for i, cell in enumerate(cells):
        ever[cell] *= misses[i]
        lately[cell] *= misses[i]
        stale[cell % (len(ever) // SIDES) // RUN] = True


@inlined
def _missed(unseen: Array, hidden: float, cell: int) -> float:
    chance = 1.0
    for side in range(SIDES):
        chance *= hidden + (1 - hidden) * unseen[side, cell]
    return chance


@typed(f"f8[::1]({_FACTORS}, i8[:])")
def _unfound_in(
    still: Array, moving: Array, ever: Array, lately: Array, hidden: float, cells: Array
) -> Array:
    values = np.empty(len(cells))
    for k, i in enumerate(cells):
        movers = moving[0, i] + moving[1, i]
        values[k] = still[i] * _missed(ever, hidden, i) + movers * _missed(lately, hidden, i)
    return values


@typed(f"void({_FACTORS}, b1[::1], f4[::1], u1[::1], u1[::1], u1[::1], f8[::1])")
def _resurvey(
    still: Array, moving: Array, ever: Array, lately: Array, hidden: float, stale: Array,
    values: Array, moving_share: Array, in_sight: Array, seen: Array, left: Array,
) -> None:  # fmt: skip
    count = len(still)
    for run in range(len(stale)):
        if not stale[run]:
            continue
        stale[run], left[run] = False, 0.0
        for i in range(run * RUN, min(run * RUN + RUN, count)):
            never, not_lately = _missed(ever, hidden, i), _missed(lately, hidden, i)
            stayed, moved = still[i] * never, (moving[0, i] + moving[1, i]) * not_lately
            left[run] += stayed + moving[0, i] * not_lately
            holds, share = stayed + moved > 1e-30, moved / (stayed + moved + 1e-300)
            values[i], moving_share[i] = (stayed + moved) * holds, 255 * share * holds + 0.5
            seen[i] = 255.5 - 255 * never
            for side in range(SIDES):
                of_stayed = hidden / (hidden + (1 - hidden) * ever[side, i] + 1e-30)
                of_moved = hidden / (hidden + (1 - hidden) * lately[side, i] + 1e-30)
                in_sight[side * count + i] = holds * (
                    255.5 - 255 * ((1 - share) * of_stayed + share * of_moved)
                )
