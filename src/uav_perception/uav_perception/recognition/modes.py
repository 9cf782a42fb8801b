"""A search for the posterior's peaks. It starts the sampler, and tells it where to jump.

A scene is grown an object at a time, with a likelihood that is lenient to what other objects will explain.
Wherever it still fits badly, some objects are taken out and grown again in another order. Scenes are compared
by Laplace's approximation of their evidence.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from uav_core.columns import Array
from uav_perception.recognition.chip import Chip
from uav_perception.recognition.energy import UNKNOWNS, energy, settle
from uav_perception.recognition.matching import VAGUE_SIGMA, Matcher
from uav_perception.recognition.rendering import COLUMNS, HEADING, LENGTH, SHAPE, Box, X, box_of
from uav_perception.recognition.shapes import Library

LENIENCE, COARSER = 0.4, 5.0  # for photons, and for ranges
LEAST_MATCH = 6.0  # in log-likelihood
QUICK_STEPS, STEPS = 3, 8
FINALISTS = 3
RIVAL_ENERGY = 25.0
WHIM = 0.35  # the spread in the log of each match's gain, when a scene is grown again
MISFIT_SIGMAS, ODD_SIGMAS = 4.2, 3.0
CROWDED_DOUBT, PATIENCE = 0.25, 8.0  # vain attempts, for each unit of doubt
NOTHING = np.empty((0, COLUMNS))
HALF_TURN = math.pi * (np.arange(COLUMNS) == HEADING)


class Mode(NamedTuple):
    row: Array
    energy: float  # of the scene with it
    information: Array
    cost: float  # minus the log of the posterior's mass about it


def _narrowness(information: Array) -> float:
    return float(np.linalg.slogdet(information)[1] - UNKNOWNS * math.log(math.tau)) / 2


class Search:
    def __init__(self, chip: Chip, library: Library, most_objects: int, rng: np.random.Generator) -> None:
        self._chip, self._library, self._most, self._rng = chip, library, most_objects, rng
        coarse = chip.sensor._replace(range_sigma_m=COARSER * chip.sensor.range_sigma_m)
        self._lenient = chip._replace(sensor=coarse, lenience=max(chip.lenience, LENIENCE))
        self._matcher = Matcher(chip, library)

    def run(self, attempts: int) -> tuple[Array, list[list[Mode]]]:
        """The best scene, and the rival explanations of each of its objects and of what is left over."""
        scene, cost = self._polished(self._grown(NOTHING, self._matcher.whole, 0.0))
        failures = 0
        for _ in range(attempts):
            doubts = self._doubts(scene)
            if failures >= PATIENCE * doubts.sum():
                break
            index = int(self._rng.choice(len(scene), p=doubts / doubts.sum()))
            tried, tried_cost = self._polished(self._regrown(scene, index, doubts), cost)
            failures = 0 if tried_cost < cost - 3 else failures + 1
            if tried_cost < cost:
                scene, cost = tried, tried_cost
        sites = []
        for index in range(len(scene)):
            sites.append(self._rivals(np.delete(scene, index, 0), scene[index], self._chip))
            scene[index] = sites[-1][0].row
        while len(scene) < self._most and (left_over := self._rivals(scene, None, self._chip)):
            sites.append(left_over)
            if left_over[0].cost > energy(self._chip, self._library, scene):
                break
            scene = np.vstack([scene, left_over[0].row])
        return scene, sites

    def _regrown(self, scene: Array, index: int, doubts: Array) -> Array:
        rng, touching, boxes = self._rng, self._touching(scene, index), self._boxes(scene, 4)
        gone = rng.random(len(scene)) < np.where(doubts > CROWDED_DOUBT, 0.75, 0.4) * touching
        gone[index] = True
        areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
        if is_patched := rng.random() < 0.4 and touching.sum() > 1:
            # Small objects may only be patches on a large one that has the wrong type or pose.
            index = int((areas * gone).argmax())
            gone |= self._touching(scene, index) & (areas < 0.6 * areas[index])
        within = *boxes[gone, :2].min(axis=0).tolist(), *boxes[gone, 2:].max(axis=0).tolist()
        rest = scene[~gone]
        if is_patched:
            rivals = self._rivals(rest, scene[index], self._lenient)
            rest = self._polished(np.vstack([rest, rivals[min(rng.geometric(0.6), len(rivals)) - 1].row]))[0]
        return self._grown(rest, within, WHIM)

    def _grown(self, scene: Array, within: Box, whim: float) -> Array:
        matcher, is_vague = self._matcher, self._library.size_sigma > VAGUE_SIGMA
        tastes = np.exp(whim * self._rng.standard_normal(len(is_vague))) * np.where(is_vague, 0.6, 1)
        while len(scene) < self._most:
            matches = [(gain * tastes[int(row[SHAPE])], row) for gain, row in matcher.matches(scene, within)]
            matches = sorted((each for each in matches if each[0] > LEAST_MATCH), key=lambda each: -each[0])
            if not matches:
                break
            misfit, tried = matcher.misfit(scene), []
            for _, row in matches[: FINALISTS + 2 * bool(whim)]:
                row = self._settled(self._lenient, scene, row, QUICK_STEPS).row
                gain = misfit - matcher.misfit(np.vstack([scene, row])) - row[LENGTH:] @ row[LENGTH:]
                tried.append((gain * tastes[int(row[SHAPE])], row))
            row = max(tried, key=lambda each: each[0])[1]
            ways = [self._settled(self._lenient, scene, each, QUICK_STEPS) for each in (row, row + HALF_TURN)]
            best = min(ways, key=lambda mode: mode.cost)
            if best.cost > energy(self._lenient, self._library, scene):
                break
            scene = np.vstack([scene, best.row])
            for index in np.flatnonzero(self._touching(scene, len(scene) - 1)[:-1]).tolist():
                settle(self._lenient, self._library, scene, index, 2)
        return scene

    def _polished(self, scene: Array, to_beat: float = math.inf) -> tuple[Array, float]:
        """With each object settled, and without those that do not earn their place; and its cost."""
        model, level = (self._chip, self._library), math.inf
        narrowness = np.zeros(len(scene))
        for _ in range(4):
            before = level
            for index in range(len(scene)):
                level, information = settle(*model, scene, index, QUICK_STEPS)
                narrowness[index] = _narrowness(information)
            if before - level < 2 or level - 3 * (before - level) > to_beat:
                break
        level = energy(*model, scene)
        for index in reversed(range(len(scene))):
            without = energy(*model, np.delete(scene, index, 0))
            if without < level + narrowness[index]:
                scene, narrowness, level = np.delete(scene, index, 0), np.delete(narrowness, index), without
        return scene, level + float(narrowness.sum())

    def _doubts(self, scene: Array) -> Array:
        """For each object, how far the image or its own proportions are from what they should be."""
        left = self._matcher.unexplained(scene) / np.sqrt(
            np.fmax(self._chip.photons / self._chip.sensor.ground, 1)
        )
        sigmas = np.abs(cv2.GaussianBlur(left, (7, 7), 1.0, borderType=cv2.BORDER_CONSTANT)) * math.sqrt(
            4 * math.pi
        )
        sigmas /= max(1.48 * float(np.median(sigmas)), 1.0)  # the ground may have a texture
        misfits = np.array(
            [
                sigmas[top:bottom, start:end].max(initial=0)
                for start, top, end, bottom in self._boxes(scene, 2)
            ]
        )
        odd = (np.linalg.norm(scene[:, LENGTH:], axis=1) - ODD_SIGMAS).clip(0, 2)
        is_vague = self._library.size_sigma[scene[:, SHAPE].astype(int)] > VAGUE_SIGMA
        crowded = np.array([self._touching(scene, index).sum() > 1 for index in range(len(scene))], bool)
        return (misfits - MISFIT_SIGMAS).clip(0) ** 0.5 + odd + crowded * (CROWDED_DOUBT + is_vague)

    def _boxes(self, scene: Array, margin: int) -> Array:
        boxes = [box_of(self._library, self._chip.matrix, row, margin, self._matcher.whole) for row in scene]
        return np.array(boxes, int).reshape(-1, 4)

    def _touching(self, scene: Array, index: int) -> Array:
        boxes = self._boxes(scene, 1)
        return (np.maximum(boxes[:, :2], boxes[index, :2]) < np.minimum(boxes[:, 2:], boxes[index, 2:])).all(
            axis=1
        )

    def _rivals(self, rest: Array, row: Array | None, chip: Chip) -> list[Mode]:
        """For an object's place, or else for the best place that is left; best first."""
        within = self._matcher.whole if row is None else tuple(self._boxes(row[None], 0)[0].tolist())
        matches = self._matcher.matches(rest, within)  # type: ignore[arg-type]
        least = LEAST_MATCH if row is None else 0.5 * max((gain for gain, _ in matches), default=0.0)
        starts = [each for gain, each in matches if gain > least][: FINALISTS + 1]
        modes = _distinct(
            [self._settled(chip, rest, each, STEPS) for each in (starts if row is None else [*starts, row])]
        )
        near = [each for each in modes[:FINALISTS] if each.cost < modes[0].cost + 4 * RIVAL_ENERGY]
        return _distinct(modes + [self._settled(chip, rest, each.row + HALF_TURN, STEPS) for each in near])

    def _settled(self, chip: Chip, scene: Array, row: Array, steps: int) -> Mode:
        with_it = np.vstack([scene, row])
        level, information = settle(chip, self._library, with_it, len(scene), steps)
        return Mode(with_it[-1], level, information, level + _narrowness(information))


def _distinct(modes: list[Mode]) -> list[Mode]:
    kept: list[Mode] = []
    for mode in sorted((each for each in modes if each.energy < np.inf), key=lambda each: each.cost):
        if not any(_is_same(mode, each) for each in kept):
            kept.append(mode)
    return kept


def _is_same(one: Mode, other: Mode) -> bool:
    apart = one.row[X:] - other.row[X:]
    apart[HEADING - X] = math.remainder(apart[HEADING - X], math.tau)
    return bool(one.row[SHAPE] == other.row[SHAPE] and apart @ other.information @ apart < 4)
