"""A formation's timed trajectories: where every slot is at each second of progress.

Each member derives the same programme from the order, so only the progress need be agreed in flight. A role
is one member's run of slots through all the shapes. Positions are complex numbers: east + i north.
"""

import math
from typing import NamedTuple

import numpy as np
import shapely

from formation_control import way
from formation_control.centreline import GATHERING_LAPS, Centreline, Loiter
from formation_control.conditions import ACCELERATION_SHARE, AIRSPEED_SHARE, Conditions
from formation_control.settings import Formation, FormationError
from formation_control.shapes import Form, assign
from formation_control.stages import Stage, staged
from formation_control.timing import timetable
from uav_core.columns import Array
from uav_guidance.paths import FlightPath

CRUISE_SHARE = 0.6  # a multirotor formation's default speed
STEP_S, SAMPLE_S = 0.1, 0.5  # of flight: between points of the centreline, and between those checked
MAX_SAMPLES = 2_000_000  # of all members together


class Turning(NamedTuple):
    slides: bool
    half_widths: float  # in the radius of a multirotor formation's turn


class Programme:
    def __init__(
        self,
        settings: Formation,
        points_m: Array,
        conditions: Conditions,
        turning: Turning,
        from_share: float = 0.0,
    ) -> None:
        """Raises FormationError. `planning.plan` also checks the result."""
        self.settings, self.conditions, self.turning, self._points_m = settings, conditions, turning, points_m
        airframe = conditions.airframe
        self.speed_mps = airframe.cruise_speed_mps
        if not airframe.fixed_wing:
            self.speed_mps = settings.speed_mps or CRUISE_SHARE * airframe.cruise_speed_mps
        forms = forms_of(settings, len(points_m), conditions)
        path, marks_m = self._way(forms)
        sample_m, from_m = SAMPLE_S * self.speed_mps, min(from_share * path.length_m, path.length_m - 1.0)
        held = [(c.at - 1, c.hold_s) for c in settings.changes if c.hold_s and marks_m[c.at - 1] >= from_m]
        flown_m = path.length_m + self.speed_mps * sum(hold_s for _, hold_s in held) * airframe.fixed_wing
        if flown_m / sample_m * conditions.count > MAX_SAMPLES:
            most_km = MAX_SAMPLES * sample_m / conditions.count / 1000
            raise FormationError(
                f"is over {most_km:.0f} km long, the limit for so many at its speed. Split it."
            )
        loiters = []
        if airframe.fixed_wing:
            form = forms[np.searchsorted(marks_m, from_m, side="right") - 1]
            loiters = [self._loiter(path, from_m, form, 0.0)]
            loiters += [self._loiter(path, marks_m[at], forms[max(at - 1, 0)], hold_s) for at, hold_s in held]
        # A gap may string them all out in one file.
        depth_m = max(float(abs(form.slots().real).max()) for form in set(forms))
        depth_m = depth_m if loiters else max(depth_m, conditions.count * conditions.berth_m)
        smoothing_m = self.speed_mps * (2.0 if airframe.fixed_wing else 1.0)
        self.line = line = Centreline(
            path, from_m, loiters, STEP_S * self.speed_mps, smoothing_m, depth_m, turning.slides
        )
        changed = [at for at in range(1, len(marks_m)) if forms[at] != forms[at - 1]]
        wanted = [Stage(-math.inf, forms[0]), *(Stage(line.past(marks_m[at]), forms[at]) for at in changed)]
        self.stages = staged(wanted, line, conditions, sample_m)
        self._knots_m = np.cumsum([each[::2] for each in self.stages[1:]] or [(0.0, 0.0)], axis=1).ravel()
        self._knot_stages = (np.arange(len(self._knots_m)) + 1) // 2 * (len(self.stages) > 1)
        self._scales = np.array([each.form.scale for each in self.stages])
        self._casts: dict[tuple[int, bool], Array] = {}
        first_m = line.start_m - line.lap_m
        self.samples_m = np.linspace(first_m, line.end_m, math.ceil((line.end_m - first_m) / sample_m) + 3)
        self.lap_s = line.lap_m / self.speed_mps or 1.0
        if airframe.fixed_wing:
            self._along_m = np.array([first_m, line.end_m + 60 * self.speed_mps])
            self._times_s = (self._along_m - line.start_m) / self.speed_mps
            self.duration_s = (line.end_m - line.start_m) / self.speed_mps
        else:
            holds = [(line.past(marks_m[at]), hold_s) for at, hold_s in held]
            self._times_s, self._along_m = timetable(
                self.samples_m, self.sampled(), self.speed_mps, holds, airframe
            )
            self.duration_s = float(self._times_s[-1])

    def resumed(self, from_share: float) -> "Programme":
        return Programme(self.settings, self._points_m, self.conditions, self.turning, from_share)

    def cast(self, count: int, mirrored: bool = False) -> Array:
        """The offset (stages, count) of each role in each stage."""
        if (count, mirrored) not in self._casts:
            rows = [self.stages[0].form.slots(count, mirrored)]
            for stage in self.stages[1:]:
                slots = stage.form.slots(count, mirrored)
                rows.append(slots[assign(rows[-1], slots)])
            self._casts[count, mirrored] = np.array(rows)
        return self._casts[count, mirrored]

    def along_m(self, progress_s: Array | float, start_s: float) -> Array:
        """The centre's distance. Until `start_s` it waits, on its loiter if it has one."""
        time_s = np.where(progress_s >= start_s, progress_s - start_s, progress_s % self.lap_s - self.lap_s)
        return np.asarray(np.interp(time_s, self._times_s, self._along_m))

    def blend(self, along_m: Array | float, by_stage: Array) -> Array:
        """What is given for each stage, (stages, ...), at these distances."""
        stage, share = np.divmod(np.interp(along_m, self._knots_m, self._knot_stages), 1.0)
        row, share = stage.astype(int), eased(share).reshape(np.shape(share) + (1,) * (by_stage.ndim - 1))
        return np.asarray(by_stage[row] + share * (by_stage.take(row + 1, 0, mode="clip") - by_stage[row]))

    def scale(self, along_m: float) -> float:
        """Of the shape's width."""
        return float(self.blend(along_m, self._scales))

    def sampled(self) -> Array:
        """Every role's place (samples, members) at `samples_m`."""
        offsets = self.blend(self.samples_m, self.cast(self.conditions.count))
        return self.line.place(self.samples_m[:, None], offsets)

    def _way(self, forms: list[Form]) -> way.Way:
        slides, space = self.turning.slides, self.conditions.space
        # A change begins after its point's turn, and may last into the next.
        radii_m = [max(map(self._radius_m, forms[max(at - 2, 0) : max(at, 1)])) for at in range(len(forms))]
        slots = np.concatenate([form.slots() for form in set(forms)])
        berth_m = float(abs(slots if slides else slots.imag).max()) + self.speed_mps
        if not self.settings.sweep:
            return way.through(self._points_m, radii_m, not slides, space, berth_m)
        lanes = way.lanes_m(self._points_m, np.ptp(slots.imag) + forms[0].spacing_m)
        if not slides:
            return way.along_lanes(lanes, radii_m[0])
        sliding = way.through(lanes.reshape(-1, 2), radii_m[:1] * 2 * len(lanes), False, space, berth_m)
        return sliding._replace(marks_m=sliding.marks_m[:1])

    def _radius_m(self, form: Form) -> float:
        airframe, slots, asked_m = self.conditions.airframe, form.slots(), self.settings.turn_radius_m
        half_m = 0.0 if self.turning.slides else float(abs(slots.imag).max())
        if airframe.fixed_wing:
            by_speed_m = self.conditions.airspeed_spread_mps(slots, 1.0) / max(
                airframe.spare_airspeed_mps, 1e-3
            )
            least_m = max(by_speed_m, airframe.loiter_radius_m + half_m)
            usual_m = least_m / AIRSPEED_SHARE
        else:
            least_m = half_m
            by_speed_m = self.speed_mps**2 / (ACCELERATION_SHARE * airframe.acceleration_mps2)
            usual_m = max(by_speed_m, self.turning.half_widths * half_m)
        if asked_m and asked_m < least_m:
            why = "bank or airspeed that the airframe lacks" if airframe.fixed_wing else "to fly backwards"
            raise FormationError(
                f"cannot turn on a radius of {asked_m:g} m: its members would need {why}. "
                f"Raise turn_radius_m to {math.ceil(least_m)}, or use a narrower shape."
            )
        return asked_m or usual_m

    def _loiter(self, path: FlightPath, at_m: float, form: Form, hold_s: float) -> Loiter:
        """To the left, unless only the right has room. With no time, it is the one to gather on."""
        radius_m, space = self._radius_m(form), self.conditions.space
        laps = max(round(hold_s * self.speed_mps / (math.tau * radius_m)), 1) if hold_s else GATHERING_LAPS
        left = Loiter(float(at_m), radius_m, laps)
        lap_m = left.points_m(path, radius_m / 10)
        ring = shapely.linearrings(lap_m.real, lap_m.imag).buffer(abs(form.slots().imag).max() + 0.1)
        return left if space is None or space.covers(ring) else left._replace(radius_m=-radius_m)


def forms_of(settings: Formation, points: int, conditions: Conditions) -> list[Form]:
    """The form that the operator wants from each point on."""
    form = Form(conditions.count, conditions.spacing_m)
    if settings.sweep:
        spacing_m = max(conditions.lane_spacing_m, conditions.spacing_m)
        form = Form(conditions.count, spacing_m, "line", keeps_width=True)
    forms, form = [], form.changed(settings)
    for at in range(1, points + 1):
        for change in settings.changes:
            form = form.changed(change) if change.at == at else form
        forms.append(form)
    return forms


def eased(share: Array) -> Array:
    """A raised cosine from 0 to 1."""
    return np.asarray(0.5 - 0.5 * np.cos(math.pi * share))
