"""A branching particle filter for one object, with any state, motion and likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker.arrays import Floats, Ints, one_each
from mot_tracker.particles.branching import MOST_OFFSPRING, branch
from uav_core.kernels import kernel


class ParticleFilter:
    """Move `states` (particles, dimensions) as your model says, and then call `update`.

    The number of particles varies about the first one.
    """

    def __init__(self, states: ArrayLike, rng: np.random.Generator) -> None:
        self.states = np.array(states, np.float64)
        if self.states.ndim != 2 or not self.states.size:
            raise ValueError(f"states has shape {self.states.shape}; give one row for each particle.")
        self._count, self._rng = len(self.states), rng
        self.weight = np.full(self._count, 1.0 / self._count)

    def update(self, log_likelihood: ArrayLike) -> None:
        """Weigh each particle, and branch. If none is possible, raise ValueError and change nothing."""
        fit = one_each("log_likelihood", log_likelihood, len(self.weight))
        if not np.isfinite(best := fit.max()):
            raise ValueError(f"The greatest log_likelihood is {best}; it must be finite.")
        parent, self.weight = _offspring(self.weight * np.exp(fit - best), self._count, self._rng.random())
        self.states = self.states.take(parent, 0)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.weight @ self.states)

    @property
    def covariance(self) -> Floats:
        offsets = self.states - self.mean
        return np.asarray((self.weight * offsets.T) @ offsets)


@kernel
def _offspring(weight: Floats, count: int, uniform: float) -> tuple[Ints, Floats]:
    parent, new_weight = np.empty(MOST_OFFSPRING * count, np.int64), np.empty(MOST_OFFSPRING * count)
    size = branch(weight, count, uniform, parent, new_weight)
    return parent[:size], new_weight[:size] / new_weight[:size].sum()
