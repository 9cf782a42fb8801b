"""Jump-diffusion: samples scenes with any number of objects from their posterior.

Between jumps one object follows a Langevin diffusion, scaled by its Fisher information and corrected by
Metropolis's rule. Jumps are births, deaths and changes of type. A Metropolis-Hastings jump proposes one and
may refuse it. A Gibbs jump draws what stands on one site from the posterior restricted to a few candidates
and to nothing. Candidates come from a density that is fixed before sampling, so each move keeps the
posterior exactly. After Lanterman, "A mathematical theory of automatic target recognition".
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import kernel
from uav_perception.recognition.chip import Chip, ground_under
from uav_perception.recognition.energy import UNKNOWNS, energy, log_prior, slope
from uav_perception.recognition.modes import RIVAL_ENERGY, Mode
from uav_perception.recognition.rendering import COLUMNS, HEADING, LENGTH, SHAPE, X, Y
from uav_perception.recognition.shapes import Library

MOVES = ("diffuse", "gibbs", "diffuse", "birth or death", "change type")
TIME_STEP = 0.7
CANDIDATES = 4
FROM_PRIOR = 0.1  # of candidates, so that any scene can be reached
WIDENING = 1.1  # of each peak's Gaussian
FLATTENING = 0.2  # the power of each peak's mass, so that rivals are tried often


class Proposal:
    """The density of one new object: Gaussians about some modes, and a little of the prior."""

    def __init__(self, chip: Chip, library: Library, sites: Sequence[Sequence[Mode]]) -> None:
        self._chip, self._library = chip, library
        rivals = [
            [(mode, math.exp(FLATTENING * (site[0].cost - mode.cost))) for mode in site] for site in sites
        ]
        kept = [
            (mode, weight / sum(w for _, w in site))
            for site in rivals
            for mode, weight in site
            if weight > math.exp(-FLATTENING * RIVAL_ENERGY)
        ]
        self._rows = np.array([mode.row for mode, _ in kept]).reshape(-1, COLUMNS)
        information = np.array([mode.information for mode, _ in kept]).reshape(-1, UNKNOWNS, UNKNOWNS)
        self._roots = np.linalg.cholesky(information / WIDENING**2)
        self._spreads = np.linalg.inv(self._roots)
        weights = np.array([weight for _, weight in kept])
        self._weights = (1 - FROM_PRIOR) * weights / max(weights.sum(), 1e-300)
        self._ends, self._shape_ends = self._weights.cumsum(), library.share.cumsum()[:-1]
        corners_m = ground_under(chip, np.indices((2, 2)).reshape(2, -1).T * chip.photons.shape[::-1])
        self._bounds_m = corners_m.min(axis=0), corners_m.max(axis=0)

    def draw(self, rng: np.random.Generator) -> Array:
        if (which := self._ends.searchsorted(rng.random())) < len(self._rows):
            row = self._rows[which].copy()
            row[X:] += rng.standard_normal(UNKNOWNS) @ self._spreads[which]
            return row
        row = rng.standard_normal(COLUMNS)
        row[SHAPE], row[HEADING] = self._shape_ends.searchsorted(rng.random()), math.tau * rng.random()
        while True:
            row[X : Y + 1] = rng.uniform(*self._bounds_m)
            if log_prior(self._chip, self._library, row) > -np.inf:
                return row

    def log_density(self, row: Array) -> float:
        prior = log_prior(self._chip, self._library, row) + math.log(1 - self._weights.sum())
        return _log_mixture(row, self._rows, self._roots, self._weights, prior)


class Sampler:
    def __init__(
        self,
        chip: Chip,
        library: Library,
        scene: Array,
        sites: Sequence[Sequence[Mode]],
        most_objects: int,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._most, self._rng = (chip, library), most_objects, rng
        self._scene, self._energy = scene, energy(chip, library, scene)
        self._anywhere = Proposal(chip, library, sites)
        self._at_site = [Proposal(chip, library, [site]) for site in sites] or [self._anywhere]
        self._sites_m = np.array([site[0].row[X : Y + 1] for site in sites] or [np.zeros(2)])

    def run(self, steps: int, moves: Sequence[str] = MOVES) -> Iterator[Array]:
        by_name = {
            "diffuse": self._diffuse,
            "gibbs": self._gibbs,
            "birth or death": self._birth_or_death,
            "change type": self._change_type,
        }
        for step in range(steps):
            by_name[moves[step % len(moves)]]()
            yield self._scene

    def _offer(self, scene: Array, log_odds: float) -> None:
        """Metropolis and Hastings's rule, given the log of the odds of proposing the way back."""
        level = energy(*self._model, scene)
        if level < np.inf and -self._rng.standard_exponential() < self._energy - level + log_odds:
            self._scene, self._energy = scene, level

    def _diffuse(self) -> None:
        if count := len(self._scene):
            noise = self._rng.standard_normal(UNKNOWNS)
            self._offer(*_langevin_step(*self._model, self._scene, int(self._rng.integers(count)), noise))

    def _birth_or_death(self) -> None:
        scene, rng, count = self._scene, self._rng, len(self._scene)
        if rng.random() < 0.5:
            if count < self._most:
                row = self._anywhere.draw(rng)
                self._offer(np.vstack([scene, row]), -math.log(count + 1) - self._anywhere.log_density(row))
        elif count:
            index = rng.integers(count)
            self._offer(
                np.delete(scene, index, 0), math.log(count) + self._anywhere.log_density(scene[index])
            )

    def _change_type(self) -> None:
        if count := len(self._scene):
            index, scene = self._rng.integers(count), self._scene.copy()
            site = self._site_of(scene)[index]
            proposal, old = self._at_site[site], self._scene[index]
            scene[index] = proposal.draw(self._rng)
            if self._site_of(scene)[index] == site:
                self._offer(scene, proposal.log_density(old) - proposal.log_density(scene[index]))

    def _gibbs(self) -> None:
        """What is there now is one of the candidates, as in conditional importance sampling."""
        rng, site = self._rng, self._rng.integers(len(self._at_site))
        here, proposal = self._site_of(self._scene) == site, self._at_site[site]
        rest = self._scene[~here]
        if here.sum() > 1 or len(rest) >= self._most:
            return
        rows = np.array([*self._scene[here], *(proposal.draw(rng) for _ in range(CANDIDATES - here.sum()))])
        rows = rows[self._site_of(rows) == site]
        scenes = [rest, *(np.vstack([rest, row]) for row in rows)]
        levels = np.array([energy(*self._model, scene) for scene in scenes])
        costs = levels.copy()
        for k in np.flatnonzero(levels[1:] < np.inf):
            costs[k + 1] += math.log(CANDIDATES) + proposal.log_density(rows[k])
        chosen = (rng.gumbel(size=len(costs)) - costs).argmax()
        self._scene, self._energy = scenes[chosen], levels[chosen]

    def _site_of(self, rows: Array) -> Array:
        return ((rows[:, None, X : Y + 1] - self._sites_m) ** 2).sum(axis=2).argmin(axis=1)


@kernel
def _log_mixture(row: Array, means: Array, roots: Array, weights: Array, log_rest: float) -> float:
    total = log_rest
    for k in range(len(means)):
        if means[k, SHAPE] == row[SHAPE]:
            apart = row[X:] - means[k, X:]
            nearest_rad = (apart[HEADING - X] + math.pi) % math.tau - math.pi
            for turns in (-1, 0, 1):
                apart[HEADING - X] = nearest_rad + turns * math.tau
                total = np.logaddexp(total, math.log(weights[k]) + _log_normal(apart, roots[k]))
    return total


@kernel
def _log_normal(apart: Array, root: Array) -> float:
    """For the information root · rootᵀ."""
    total = 0.0
    for j in range(len(apart)):
        white = 0.0
        for i in range(j, len(apart)):
            white += apart[i] * root[i, j]
        total += math.log(root[j, j]) - (white * white + math.log(math.tau)) / 2
    return total


@kernel
def _langevin_step(
    chip: Chip, library: Library, scene: Array, index: int, noise: Array
) -> tuple[Array, float]:
    """dx = -G⁻¹ ∇E dt / 2 + √(G⁻¹) dW; with the log of the odds of the step back."""
    moved, log_odds = scene.copy(), 0.0
    for sign, start, end in ((-1.0, scene, moved), (1.0, moved, scene)):
        gradient, information = slope(chip, library, start, index)
        mean = start[index, X:] - TIME_STEP / 2 * np.linalg.solve(information, gradient)
        root = np.linalg.cholesky(information / TIME_STEP)
        if sign < 0:
            moved[index, X:] = mean + np.linalg.solve(root.T.copy(), noise)
            if np.abs(moved[index, LENGTH:]).max() > 10:  # the prior all but forbids it
                return scene, 0.0
        log_odds += sign * _log_normal(end[index, X:] - mean, root)
    return moved, log_odds
