"""Separate random streams, so that changing one part of a run leaves the rest of its world the same."""

import math
import zlib

import numpy as np

from uav_core.columns import Array


def stream(seed: int, name: str, aircraft: int = 0) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()), aircraft))
    )


class Drift:
    """A stationary first-order Gauss-Markov process, one for each element of `sigma`."""

    def __init__(self, sigma: Array, time_s: float, step_s: float, rng: np.random.Generator) -> None:
        self._memory, self._rng = math.exp(-step_s / time_s), rng
        self._kick = sigma * math.sqrt(1 - self._memory**2)
        self._value = sigma * rng.standard_normal(sigma.shape)

    def next(self) -> Array:
        self._value = self._memory * self._value + self._kick * self._rng.standard_normal(self._kick.shape)
        return self._value
