"""The shapes that a formation takes along its way: the operator's, and narrower ones for gaps."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from formation_control.centreline import Centreline
from formation_control.conditions import ACCELERATION_SHARE, AIRSPEED_SHARE, PASSING, Conditions
from formation_control.settings import FormationError
from formation_control.shapes import Form, assign
from uav_core.columns import Array

MULTIROTOR_SLOPE = 0.45  # metres that a slot moves for each that the centre flies; steeper slows it down
LEAST_STEPS = 6  # of a change, so that the timetable can see it
GAP_SLACK_M = 1.0


class Stage(NamedTuple):
    start_m: float  # along the centreline, where the change to this form starts
    form: Form
    length_m: float = 0.0  # of that change


def staged(wanted: list[Stage], line: Centreline, conditions: Conditions, step_m: float) -> list[Stage]:
    """With the lengths of their changes, and with gaps. The first is the form in which it gathers."""
    stages = (
        wanted if line.slides or conditions.space is None else _with_gaps(wanted, line, conditions, step_m)
    )
    kept = [Stage(-math.inf, [each.form for each in stages if each.start_m <= line.joins_m][-1])]
    later = [each for each in stages if line.joins_m < each.start_m < line.end_m]
    for (start_m, form, _), limit_m in zip(
        later, [*(each.start_m for each in later[1:]), line.end_m], strict=False
    ):
        if form == kept[-1].form:
            continue
        length_m = max(change_m(kept[-1].form, form, conditions), LEAST_STEPS * step_m)
        least_m, room_m = (
            length_m if conditions.airframe.fixed_wing else LEAST_STEPS * step_m,
            limit_m - start_m,
        )
        if room_m < least_m - 1e-6:
            raise FormationError(
                f"needs {least_m:.0f} m to change shape at {where(line.place(start_m, 0j))}, and has "
                f"{room_m:.0f}. Make the change sooner, or lengthen the way."
            )
        kept.append(Stage(start_m, form, min(length_m, room_m)))
    return kept


def change_m(before: Form, after: Form, conditions: Conditions) -> float:
    """The distance over which slots can move from one form to the other, on a raised cosine."""
    airframe, old, new = conditions.airframe, before.slots(), after.slots()
    moves_m = new[assign(old, new)] - old
    if not airframe.fixed_wing:
        return math.pi / 2 * float(abs(moves_m).max()) / MULTIROTOR_SLOPE
    fastest_mps = airframe.cruise_speed_mps + airframe.max_wind_mps
    spare_mps = max(AIRSPEED_SHARE * airframe.spare_airspeed_mps, 0.01)
    # A sideways speed turns the heading, and so changes how much of the wind is met.
    lengthwise_m = (
        math.pi / 2 * fastest_mps / spare_mps * float((abs(moves_m.real) + abs(moves_m.imag) / 3).max())
    )
    across_s = math.pi * math.sqrt(
        abs(moves_m.imag).max() / (ACCELERATION_SHARE * airframe.acceleration_mps2)
    )
    return max(lengthwise_m, fastest_mps * across_s)


def where(point_m: Array | complex) -> str:
    return f"[{point_m.real:.0f}, {point_m.imag:.0f}]"


def _with_gaps(wanted: list[Stage], line: Centreline, conditions: Conditions, step_m: float) -> list[Stage]:
    """A change that falls in a gap waits until the formation is through."""
    along_m = np.arange(line.joins_m, line.end_m, step_m)
    rows = np.searchsorted([each.start_m for each in wanted], along_m, side="right") - 1
    halves_m = np.array([abs(each.form.slots().imag).max() for each in wanted])[rows]
    room_m = _half_widths_m(line, along_m, halves_m + 1e-3, conditions)
    gaps: list[tuple[float, float, float, Form]] = []  # from, to, half its width, and the form that meets it
    for row in np.flatnonzero(room_m < halves_m).tolist():
        at_m, half_m, form = float(along_m[row]), float(room_m[row]), wanted[rows[row]].form
        if gaps and at_m - gaps[-1][1] < 1.5 * step_m:
            gaps[-1] = gaps[-1][0], at_m, min(gaps[-1][2], half_m), gaps[-1][3]
        else:
            gaps.append((at_m, at_m, half_m, form))
    stages: list[Stage] = []
    done_m = -math.inf
    while gaps:
        from_m, to_m, half_m, form = gaps.pop(0)
        narrow = _narrowed(form, half_m - GAP_SLACK_M, conditions)
        ahead_m = np.append(form.slots().real, narrow.slots().real)
        length_m = max(change_m(form, narrow, conditions), LEAST_STEPS * step_m)
        start_m, clear_m = from_m - step_m - ahead_m.max() - length_m, to_m + step_m - ahead_m.min()
        if gaps and gaps[0][0] < clear_m + ahead_m.max() + 2 * length_m + step_m:  # too near to widen between
            gaps[0] = from_m, gaps[0][1], min(half_m, gaps[0][2]), form
            continue
        stages += [each for each in wanted if done_m <= each.start_m < start_m - length_m]
        stages.append(Stage(max(start_m, done_m + LEAST_STEPS * step_m), narrow))
        if clear_m + length_m < line.end_m:
            stages.append(
                Stage(clear_m, [each.form for each in wanted if each.start_m < clear_m + length_m][-1])
            )
        done_m = clear_m + length_m
    return stages + [each for each in wanted if each.start_m >= done_m]


def _half_widths_m(line: Centreline, along_m: Array, most_m: Array, conditions: Conditions) -> Array:
    """How far the airspace reaches to both sides of each point, up to `most_m`."""
    ends_m = line.place(along_m[:, None], 1j * most_m[:, None] * (-1, 1))
    sections = shapely.linestrings(np.stack([ends_m.real, ends_m.imag], axis=2))
    cut = ~shapely.covers(conditions.space, sections)
    edges = shapely.intersection(sections[cut], shapely.boundary(conditions.space))
    room_m = most_m.copy()
    room_m[cut] = np.nan_to_num(shapely.distance(shapely.centroid(sections[cut]), edges))
    return room_m


def _narrowed(form: Form, half_m: float, conditions: Conditions) -> Form:
    """The same shape squeezed if its slots stay apart, and otherwise as many files as fit."""
    squeezed = replace(form, scale=max(half_m, 0.0) / abs(form.slots().imag).max())
    slots, spacing_m = squeezed.slots(), PASSING * conditions.berth_m
    if np.abs(slots[:, None] - slots)[np.triu_indices(len(slots), 1)].min() >= spacing_m:
        return squeezed
    files = (Form(form.full, spacing_m, "grid", most_in_row=count) for count in range(form.full, 1, -1))
    column = Form(form.full, spacing_m, "column")
    return next((each for each in files if abs(each.slots().imag).max() <= half_m), column)
