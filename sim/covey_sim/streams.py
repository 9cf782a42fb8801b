"""Separate random streams, so that changing one part of a run leaves the rest of its world the same."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from uav_core.columns import Array

BLOCK = 50  # steps that are drawn at once


def stream(seed: int, name: str, aircraft: int = 0) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()), aircraft))
    )


def drifting(
    sigma: Array, time_s: float, step_s: float, rng: np.random.Generator, noise: Array | None = None
) -> Iterator[tuple[Array, Array]]:
    """A stationary first-order Gauss-Markov process for each element of `sigma`, without and with `noise`."""
    memory, steps = math.exp(-step_s / time_s), np.arange(BLOCK + 1)
    response = np.tril(memory ** np.abs(steps[:, None] - steps))[1:]  # to the last value, and to each kick
    value = sigma * rng.standard_normal(sigma.shape)
    while True:
        draws = rng.standard_normal((BLOCK, 1 + (noise is not None), len(sigma)))
        values = response @ np.vstack([value, sigma * math.sqrt(1 - memory**2) * draws[:, 0]])
        value = values[-1]
        yield from zip(values, values if noise is None else values + noise * draws[:, 1], strict=True)
