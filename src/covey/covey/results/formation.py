"""How well formations were kept: the simulator's truth against the shape that was commanded.

The commanded shape is the slots under the mean of the members' copies, at their levels. So an aircraft that
keeps perfectly to a wrong copy is in error. A member counts from when it has reached its slot and the
formation has set off, for as long as it has a slot.
"""

from collections import defaultdict

import numpy as np

from covey.results.history import History
from covey_sim.world import STEP_NS
from uav_core.columns import Array
from uav_core.messages import FormationState


class FormationErrors:
    """Arrays are (steps, aircraft), and NaN where an aircraft is not in formation."""

    def __init__(self, history: History, flown_m: Array) -> None:
        self.slots_m = np.full(flown_m.shape[:2], complex(np.nan, np.nan))
        self.consensus_m = np.full(flown_m.shape[:2], np.nan)  # from its own copy's slot to the mean copy's
        rows = {aircraft: row for row, aircraft in enumerate(history.plan.world.aircraft)}
        arrived: set[tuple[int, int]] = set()  # aircraft, with the key of their formation
        for stamp_ns, states in sorted(history.copies.items()):
            lineups: defaultdict[int, dict[int, FormationState]] = defaultdict(dict)
            for aircraft, state in states.items():
                if state.slot < 0 or not state.underway:
                    arrived.discard((aircraft, state.key))
                elif state.placed or (aircraft, state.key) in arrived:
                    arrived.add((aircraft, state.key))
                    lineups[state.lineup][rows[aircraft]] = state
            for members in lineups.values():
                self._note(stamp_ns // STEP_NS, list(members), list(members.values()))
        across_m = np.abs(flown_m[:, :, 0] + 1j * flown_m[:, :, 1] - self.slots_m)
        self.error_m = np.hypot(across_m, flown_m[:, :, 2] - history.plan.mission.levels_m)
        self.rms_m, self.consensus_rms_m = _rms(self.error_m), _rms(self.consensus_m)

    def was_flown(self, claimed: list[tuple[int, int]], within_m: float) -> bool:
        """Whether some member nearly always kept its slot, over the steps and rows that claimed a task."""
        steps, rows = np.reshape(claimed, (-1, 2)).astype(int).T
        errors_m = self.error_m[steps, rows]
        flown, kept = set(steps[np.isfinite(errors_m)].tolist()), set(steps[errors_m < within_m].tolist())
        return len(kept) > 0.9 * len(flown)

    def _note(self, step: int, rows: list[int], states: list[FormationState]) -> None:
        progress_s = np.array([each.progress_s for each in states])
        shift_m, own_m, per_s = (np.array([(s.shift_m, s.slot_m, s.slot_mps) for s in states]) @ (1, 1j)).T
        off_m = (progress_s.mean() - progress_s) * per_s + shift_m.mean() - shift_m
        self.slots_m[step, rows], self.consensus_m[step, rows] = own_m + off_m, np.abs(off_m)


def rms_by_step(errors_m: Array) -> Array:
    counts = np.isfinite(errors_m).sum(axis=1)
    return np.where(counts > 0, np.sqrt(np.nansum(errors_m**2, axis=1) / np.maximum(counts, 1)), np.nan)


def _rms(errors_m: Array) -> float | None:
    known_m = errors_m[np.isfinite(errors_m)]
    return round(float(np.sqrt(np.mean(known_m**2))), 3) if len(known_m) else None
