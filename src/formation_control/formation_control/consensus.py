"""One member's copy of the coordination variable, and the law by which the copies agree.

Each copy moves towards the mean of its neighbours', ẋᵢ = k · mean(xⱼ - xᵢ), with theirs brought up to date
from their stamps. Members' errors feed back in two ways. A straggler asks for a share of the pace to be given
up, and the largest request stands. And a member may draw the formation's pose towards where it really is:

    virtual structure   nobody draws it, so the pose is the planned one
    behavioural         all draw it, by `cohesion`, against the pull of the plan
    leader-following    the leader alone draws it, and the others listen to nobody else

After Ren & Beard, "Decentralized scheme for spacecraft formation flying via the virtual structure
approach", 2004.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from formation_control.conditions import ACCELERATION_SHARE
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_core.kernels import kernel
from uav_core.messages import Copies

COPY_LIFE_S = 2.0
OUT_OF_STEP_S = 1.0  # further from the others than this, a copy is replaced rather than corrected
WAIT_MEMORY_S = 3.0  # a request fades, so that its echoes die
DRAW_PER_S = 1.0
WIND_PER_S = 0.2  # how quickly a copy's wind follows the aircraft's own estimate
MOST_SLIP = 0.15  # of the pace, to come into step


class Heard(NamedTuple):
    """The mean of the neighbours' copies, as of now."""

    neighbours: int
    progress_s: float
    shift_m: complex
    wind_mps: complex
    wait: float  # the largest, of any member


def hear(copies: Copies, lineup: int, progress_s: float, weights: Array, now_ns: int) -> Heard:
    """`weights`, by id, are 1 for a neighbour, 0 for a member that only asks to be waited for, and else -1.

    A copy of another lineup counts if it is in step with `progress_s`, since news spreads unevenly.
    """
    columns = copies.aircraft, copies.stamp_ns, copies.lineup, copies.progress_s, copies.pace, copies.wait
    return Heard(*_heard(*columns, copies.shift_m, copies.wind_mps, lineup, progress_s, weights, now_ns))


@dataclass(slots=True)
class Copy:
    progress_s: float
    shift_m: complex
    wind_mps: complex
    wait: float = 0.0
    eased_wait: float = 0.0  # what has been given up so far
    slip: float = 0.0  # added to the pace, to come into step

    def agree(self, heard: Heard, gain_per_s: float, step_s: float) -> None:
        self.slip = 0.0
        if heard.neighbours:
            self.slip = min(max(gain_per_s * (heard.progress_s - self.progress_s), -MOST_SLIP), MOST_SLIP)
            self.shift_m += gain_per_s * step_s * (heard.shift_m - self.shift_m)
            self.wind_mps += gain_per_s * step_s * (heard.wind_mps - self.wind_mps)

    def draw(self, towards_m: complex, step_s: float) -> None:
        self.shift_m += DRAW_PER_S * step_s * (towards_m - self.shift_m)

    def ease(self, asked: float, airframe: Airframe, speed_mps: float, step_s: float) -> float:
        """Slow down or speed up no faster than the members can. Returns the rate of change of the pace."""
        self.wait = max(asked, self.wait * math.exp(-step_s / WAIT_MEMORY_S))
        most_per_s = 1.5 * ACCELERATION_SHARE * airframe.acceleration_mps2 / speed_mps
        if airframe.fixed_wing:
            most_per_s = airframe.airspeed_range / 4
        rate_per_s = min(max(2.5 * (self.wait - self.eased_wait), -most_per_s), most_per_s)
        self.eased_wait += rate_per_s * min(step_s, 0.4)
        return -rate_per_s


@kernel
def _heard(
    aircraft: Array,
    stamp_ns: Array,
    lineups: Array,
    progress: Array,
    pace: Array,
    wait: Array,
    shift: Array,
    wind: Array,
    lineup: int,
    ours: float,
    weights: Array,
    now_ns: int,
) -> tuple[int, float, complex, complex, float]:
    count, progress_sum, shift_sum, wind_sum, most_wait = 0, 0.0, 0j, 0j, 0.0
    for i in range(len(aircraft)):
        age_s, weight = (now_ns - stamp_ns[i]) * 1e-9, weights[min(max(aircraft[i], 0), len(weights) - 1)]
        total = progress[i] + pace[i] + wait[i] + shift[i, 0] + shift[i, 1] + wind[i, 0] + wind[i, 1]
        kin = lineups[i] == lineup or abs(progress[i] + pace[i] * age_s - ours) < OUT_OF_STEP_S
        if not kin or weight < 0 or abs(age_s) > COPY_LIFE_S or not np.isfinite(total):
            continue
        most_wait = max(most_wait, min(wait[i], 1.0) * math.exp(-max(age_s, 0.0) / WAIT_MEMORY_S))
        if weight:
            count += 1
            progress_sum += progress[i] + pace[i] * age_s
            shift_sum += complex(shift[i, 0], shift[i, 1])
            wind_sum += complex(wind[i, 0], wind[i, 1])
    share = 1.0 / max(count, 1)
    return count, progress_sum * share, shift_sum * share, wind_sum * share, most_wait
