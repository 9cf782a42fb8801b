"""From an order to a programme that every member can fly, or to the reason why there is none."""

import math

import numpy as np
import shapely

from formation_control.conditions import SPEED_SHARE, Conditions
from formation_control.programme import Programme, Turning, forms_of
from formation_control.settings import Formation, FormationError
from formation_control.stages import where
from uav_core.columns import Array
from uav_core.kernels import kernel

# The inside of a tight turn crowds the ranks, so a wider one is tried next.
WHEELS, SLIDE = (Turning(False, 1.5), Turning(False, 3.5)), Turning(True, 0.0)


def plan(settings: Formation, points_m: Array, conditions: Conditions) -> Programme:
    """Raises FormationError, with the fault of the first way of turning if none will do."""
    _check_order(settings, points_m, conditions)
    errors = []
    for turning in _turnings(settings, conditions):
        try:
            programme = Programme(settings, points_m, conditions, turning)
            _check_flight(programme)
        except FormationError as error:
            errors.append(error)
        else:
            return programme
    raise errors[0]


def warm_up() -> None:
    _closest(np.zeros((1, 1), complex))


def _turnings(settings: Formation, conditions: Conditions) -> tuple[Turning, ...]:
    if conditions.airframe.fixed_wing or (settings.turn_radius_m and settings.turns != "slide"):
        return WHEELS[:1]
    if settings.turns == "auto":
        return (SLIDE,) if settings.sweep else (*WHEELS, SLIDE)
    return WHEELS if settings.turns == "wheel" else (SLIDE,)


def _check_order(settings: Formation, points_m: Array, conditions: Conditions) -> None:
    airframe, count = conditions.airframe, conditions.count
    if settings.sweep and not (len(points_m) >= 3 and shapely.Polygon(points_m).is_valid):
        raise FormationError("has no polygon to sweep. Give three or more corners, with no crossing sides.")
    if len(points_m) < 2 or np.hypot(*np.diff(points_m, axis=0).T).min() < 1.0:
        raise FormationError("needs a line. Give two or more points, each 1 m or more from the last.")
    if settings.sweep and settings.changes:
        raise FormationError("cannot change in a sweep. Remove its changes.")
    for change in settings.changes:
        if change.at > len(points_m):
            raise FormationError(f"has a change at point {change.at}, of {len(points_m)}. Count them from 1.")
        if change.at == len(points_m) and change.model_fields_set - {"at", "hold_s"}:
            raise FormationError("cannot change shape at its last point. Add a point, or change sooner.")
    if airframe.fixed_wing and (settings.turns == "slide" or settings.speed_mps):
        raise FormationError("is of fixed-wings, which wheel at their cruise. Remove speed_mps and turns.")
    if (settings.speed_mps or 0.0) > (top_mps := SPEED_SHARE * airframe.cruise_speed_mps):
        raise FormationError(
            f"leaves its members no speed to catch up with. Lower speed_mps to {top_mps:.1f}."
        )
    for form in dict.fromkeys(forms_of(settings, len(points_m), conditions)):
        if form.shape == "offsets" and len(form.offsets) < math.ceil(count / form.groups):
            raise FormationError(f"has {len(form.offsets)} offsets for {count} members. Give one for each.")
        apart_m, _, first, second = _closest(form.slots()[None])
        if apart_m < conditions.berth_m - 1e-6:
            why = "that aircraft on one level need" if conditions.shares_levels else "of mission.separation_m"
            fix = "Spread the offsets" if form.shape == "offsets" else "Raise spacing_m"
            raise FormationError(
                f"has overlapping slots: {first + 1} and {second + 1} are {apart_m:.1f} m apart, within the "
                f"{math.ceil(conditions.berth_m)} m {why}. {fix}."
            )


def _check_flight(programme: Programme) -> None:
    conditions, slots_m = programme.conditions, programme.sampled()
    apart_m, sample, first, _ = _closest(slots_m)
    if apart_m < 0.98 * conditions.berth_m:
        raise FormationError(
            f"has overlapping slots at {where(slots_m[sample, first])}: two pass {apart_m:.1f} m apart, "
            f"within {math.ceil(conditions.berth_m)} m. Raise spacing_m or turn_radius_m."
        )
    if conditions.space is not None:
        outside = ~shapely.contains_xy(conditions.space, slots_m.real, slots_m.imag)
        if outside.any():
            raise FormationError(
                f"comes too near the fence, a keep-out or a home at {where(slots_m[outside][0])}. "
                "Move its points, or use a smaller shape."
            )
    airframe = conditions.airframe
    if airframe.fixed_wing:
        stretch = np.abs(np.diff(slots_m, axis=0)) / np.diff(programme.samples_m)[:, None]
        needed_mps = abs(stretch - 1) * (airframe.cruise_speed_mps + airframe.max_wind_mps)
        if needed_mps.max() > airframe.spare_airspeed_mps + 0.05:
            raise FormationError(
                f"cannot turn and change shape together at {where(slots_m.flat[needed_mps.argmax()])}: "
                f"a member would be {needed_mps.max():.1f} m/s off its cruise. Lengthen the leg before it."
            )


@kernel
def _closest(slots: Array) -> tuple[float, int, int, int]:
    """The least distance within any row of (samples, members), with its row and its two members."""
    best = math.inf, 0, 0, 0
    for row in range(len(slots)):
        for i in range(slots.shape[1]):
            for j in range(i + 1, slots.shape[1]):
                apart = slots[row, i] - slots[row, j]
                if apart.real**2 + apart.imag**2 < best[0]:
                    best = apart.real**2 + apart.imag**2, row, i, j
    return math.sqrt(best[0]), best[1], best[2], best[3]
