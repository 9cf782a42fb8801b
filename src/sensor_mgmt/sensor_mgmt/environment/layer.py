"""A layer holds one kind of state for any number of things, which it extrapolates and then updates.

Continuous states are Kalman filters, and nominal ones are hidden Markov models.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from uav_core.columns import Array
from uav_core.component import Topic
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity


class Layer:
    name: ClassVar[str]
    sources: ClassVar[tuple[str, ...]] = ()  # sensors, knowledge and other layers, in the order of use
    in_the_air: ClassVar[bool] = True
    on_the_ground: ClassVar[bool] = True
    columns: ClassVar[tuple[str, ...]] = ()  # of what it shows the operator

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        self.objects, self.identity = objects, identity

    def extrapolate(self, step_s: float) -> None:
        """Carry every state forward."""

    def update(self, source: str, data: Any, now_ns: int) -> None:
        """Take in one source: a sensor's messages since the last cycle, some knowledge, or a layer itself."""

    def table(self) -> tuple[Sequence[Any], Array]:
        """Integer keys (n,) and their values (n, columns)."""
        return [], np.empty((0, len(self.columns)))

    def messages(self, now_ns: int) -> Iterator[tuple[Topic[Any], Any]]:
        """What to publish, once all layers have been updated."""
        yield from ()


class _Keyed(Layer):
    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self.rows: dict[Hashable, int] = {}

    def _renumber(self, keys: Sequence[Hashable]) -> list[int] | None:
        """Each key's old row, or -1 if it is new; None if nothing has changed."""
        if list(self.rows) == keys:
            return None
        old, self.rows = self.rows, {key: row for row, key in enumerate(keys)}
        return [old.get(key, -1) for key in keys]


class ContinuousLayer(_Keyed):
    first_sigmas: ClassVar[tuple[float, ...]]  # of a new state, whose mean is zero

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        size = len(self.first_sigmas)
        self.mean, self.covariance = np.empty((0, size)), np.empty((0, size, size))

    def dynamics(self, step_s: float) -> tuple[Array, Array]:
        """F and Q."""
        raise NotImplementedError

    def keep(self, keys: Sequence[Hashable]) -> None:
        """Hold a state for each of these and no others, in this order."""
        if (old := self._renumber(keys)) is not None:
            self.mean = np.vstack([self.mean, np.zeros(len(self.first_sigmas))])[old]
            self.covariance = np.vstack([self.covariance, np.diag(self.first_sigmas)[None] ** 2])[old]

    def extrapolate(self, step_s: float) -> None:
        if self.rows:
            F, Q = self.dynamics(step_s)
            self.mean, self.covariance = self.mean @ F.T, F @ self.covariance @ F.T + Q

    def measure(self, rows: Array, z: Array, H: Array, R: Array) -> None:
        """For k rows: z (k, m) = H x plus noise of covariance R. H and R are for all, or one for each."""
        x, P = self.mean[rows, :, None], self.covariance[rows]
        K = np.linalg.solve(H @ P @ H.swapaxes(-1, -2) + R, H @ P).swapaxes(1, 2)
        kept = np.eye(x.shape[1]) - K @ H  # Joseph's form stays positive definite
        self.mean[rows] = (x + K @ (z[:, :, None] - H @ x))[:, :, 0]
        self.covariance[rows] = kept @ P @ kept.swapaxes(1, 2) + K @ R @ K.swapaxes(1, 2)

    def table(self) -> tuple[Sequence[Any], Array]:
        return list(self.rows), self.mean


class NominalLayer(_Keyed):
    states: ClassVar[tuple[str, ...]]
    sojourn_s: ClassVar[float]  # then any state is as likely as another

    def __init__(self, objects: ObjectKind, identity: Identity) -> None:
        super().__init__(objects, identity)
        self.probability = np.empty((0, len(self.states)))

    def transition(self, step_s: float) -> Array:
        """From each state, by row, to each."""
        memory = np.exp(-step_s / self.sojourn_s)
        return np.asarray(memory * np.eye(len(self.states)) + (1 - memory) / len(self.states))

    def keep(self, keys: Sequence[Hashable]) -> None:
        """Hold a state for each of these and no others, in this order."""
        if (old := self._renumber(keys)) is not None:
            self.probability = np.vstack([self.probability, np.full(len(self.states), 1 / len(self.states))])[
                old
            ]

    def extrapolate(self, step_s: float) -> None:
        if self.rows:
            self.probability = self.probability @ self.transition(step_s)

    def weigh(self, rows: Array, likelihood: Array) -> None:
        """For k rows, by the likelihood (k, states) of what was observed."""
        joint = self.probability[rows] * likelihood + 1e-300
        self.probability[rows] = joint / joint.sum(axis=1, keepdims=True)

    def table(self) -> tuple[Sequence[Any], Array]:
        return list(self.rows), self.probability
