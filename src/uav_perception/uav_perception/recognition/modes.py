"""A greedy search for the posterior's peaks. It starts the sampler, and tells it where to jump.

Each shape at each of a few headings is matched against what the scene so far leaves unexplained. The best
matches slide downhill, and are compared by Laplace's approximation of their evidence.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from uav_core.columns import Array
from uav_perception.recognition.chip import Chip, ground_under
from uav_perception.recognition.energy import UNKNOWNS, energy, expected, settle
from uav_perception.recognition.rendering import COLUMNS, HEADING, SHAPE, X, Y, box_of
from uav_perception.recognition.shapes import Library

HEADINGS = 6  # over half a turn; the other half is tried once an object has settled
LEAST_MATCH = 6.0  # in log-likelihood
QUICK_STEPS, STEPS = 2, 8
FINALISTS = 3
RIVAL_ENERGY = 25.0
NOTHING = np.empty((0, COLUMNS))


class Mode(NamedTuple):
    row: Array
    energy: float  # of the scene with it
    information: Array

    @property
    def cost(self) -> float:
        """Minus the log of the posterior's mass about it."""
        return self.energy + (np.linalg.slogdet(self.information)[1] - UNKNOWNS * math.log(math.tau)) / 2


class Template(NamedTuple):
    row: Array
    image: Array
    corner_px: tuple[int, int]  # in the chip, for an object at the origin
    power: float


class Search:
    def __init__(self, chip: Chip, library: Library, most_objects: int) -> None:
        self._chip, self._library, self._most = chip, library, most_objects
        self._whole = 0, 0, *chip.photons.shape[::-1]
        self._templates = [self._templates_of(shape) for shape in range(len(library.share))]

    def run(self, rounds: int) -> tuple[Array, list[list[Mode]]]:
        """The best scene, and the rival explanations of each of its objects and of what is left over."""
        scene, sites = self._grown(NOTHING, [])
        for _ in range(rounds if len(scene) > 1 else 0):
            scene, sites, changed = self._reconsidered(scene, sites)
            if not changed:
                break
        return scene, sites

    def _grown(self, scene: Array, sites: list[list[Mode]]) -> tuple[Array, list[list[Mode]]]:
        sites = sites[: len(scene)]
        while len(scene) < self._most and (modes := self._births(scene)):
            sites.append(modes)
            if modes[0].cost > energy(self._chip, self._library, scene):
                break
            scene = self._relaxed(np.vstack([scene, modes[0].row]), len(scene))
        return scene, sites

    def _reconsidered(self, scene: Array, sites: list[list[Mode]]) -> tuple[Array, list[list[Mode]], bool]:
        """Each object that has neighbours is taken out, and its ground is explained afresh."""
        changed, index = False, 0
        while index < len(scene):
            if not len(self._neighbours(scene, index)):
                index += 1
                continue
            rest = np.delete(scene, index, 0)
            modes = self._births(rest, scene[index])
            if not modes or modes[0].cost > energy(self._chip, self._library, rest):
                scene, sites, changed = rest, sites[:index] + sites[index + 1 :], True
                continue
            changed |= modes[0].row[SHAPE] != scene[index, SHAPE]
            changed |= modes[0].energy < energy(self._chip, self._library, scene) - RIVAL_ENERGY
            scene[index], sites[index] = modes[0].row, modes
            scene, index = self._relaxed(scene, index), index + 1
        count = len(scene)
        scene, sites = self._grown(scene, sites)
        return scene, sites, bool(changed or len(scene) > count)

    def _neighbours(self, scene: Array, index: int) -> list[int]:
        boxes = np.array([box_of(self._library, self._chip.matrix, row, 1, self._whole) for row in scene])
        touching = (
            np.maximum(boxes[:, :2], boxes[index, :2]) < np.minimum(boxes[:, 2:], boxes[index, 2:])
        ).all(1)
        return [other for other in np.flatnonzero(touching).tolist() if other != index]

    def _relaxed(self, scene: Array, index: int) -> Array:
        neighbours = self._neighbours(scene, index)
        for each in [*neighbours, index] if neighbours else []:
            settle(self._chip, self._library, scene, each, QUICK_STEPS + 1)
        return scene

    def _births(self, scene: Array, instead_of: Array | None = None) -> list[Mode]:
        """Best first."""
        starts = self._matches(scene, instead_of)
        tried = sorted((self._settled(scene, row, QUICK_STEPS) for row in starts), key=lambda m: m.energy)
        modes = [self._settled(scene, each.row, STEPS) for each in tried[:FINALISTS]]
        if instead_of is not None:
            modes.append(self._settled(scene, instead_of, STEPS))
        modes = _distinct(modes + tried[FINALISTS:])
        turned = [each.row + math.pi * (np.arange(COLUMNS) == HEADING) for each in modes[:FINALISTS]]
        return _distinct(modes + [self._settled(scene, row, STEPS) for row in turned])

    def _settled(self, scene: Array, row: Array, steps: int) -> Mode:
        with_it = np.vstack([scene, row])
        level, information = settle(self._chip, self._library, with_it, len(scene), steps)
        return Mode(with_it[-1], level, information)

    def _templates_of(self, shape: int) -> list[Template]:
        chip, templates, library = self._chip, [], self._library
        # A shape that may be any size or warmth is tried small and large, hot and cold.
        is_vague = library.size_sigma[shape] > 0.3
        sizes = [(size, size, heat, 0, 0) for size in (-1.5, 0, 1.3) for heat in (-1.3, 1)]
        kinds = (
            [(0, *each) for each in sizes]
            if is_vague
            else [(math.pi * k / HEADINGS, 0, 0, 0, 0, 0) for k in range(HEADINGS)]
        )
        for kind in kinds:
            row = np.array([shape, 0, 0, *kind], float)
            box = box_of(library, chip.matrix, row, 1, self._whole)
            image = expected(chip, library, row[None], box)[0] - chip.sensor.ground
            image = (image / math.sqrt(chip.sensor.ground)).astype(np.float32)
            templates.append(Template(row, image, box[:2], float((image * image).sum())))
        return templates

    def _matches(self, scene: Array, instead_of: Array | None) -> list[Array]:
        """For each shape, its best heading and place about the best match of all."""
        chip = self._chip
        left = chip.photons - expected(chip, self._library, scene, self._whole)[0]
        left = np.nan_to_num(left / math.sqrt(chip.sensor.ground)).astype(np.float32)
        middle_px = np.array(left.shape[::-1]) // 2
        box = (
            self._whole
            if instead_of is None
            else box_of(self._library, chip.matrix, instead_of, 0, self._whole)
        )
        gains = [[self._gain(left, each, middle_px) for each in shape] for shape in self._templates]
        if instead_of is None:
            peak, place, row = max(
                (
                    (float(gain.max()), int(gain.argmax()), each.row)
                    for shape, maps in zip(self._templates, gains, strict=True)
                    for each, gain in zip(shape, maps, strict=True)
                ),
                key=lambda each: each[0],
            )
            if peak < LEAST_MATCH:
                return []
            box = box_of(
                self._library, chip.matrix, self._placed(row, *divmod(place, left.shape[1])), 0, self._whole
            )
        found = []
        for shape, maps in zip(self._templates, gains, strict=True):
            near = np.array([gain[box[1] : box[3], box[0] : box[2]] for gain in maps])
            if near.size:
                kind, y, x = np.unravel_index(near.argmax(), near.shape)
                found.append((near.max(), self._placed(shape[kind].row, box[1] + int(y), box[0] + int(x))))
        best = max((gain for gain, _ in found), default=0.0)
        return [row for gain, row in found if gain > 0.4 * best > 0]

    def _gain(self, left: Array, template: Template, middle_px: Array) -> Array:
        """The log-likelihood that the template would add with its origin at each pixel."""
        anchor = np.clip(middle_px - template.corner_px, 0, np.array(template.image.shape[::-1]) - 1)
        match = cv2.filter2D(left, -1, template.image, anchor=anchor.tolist(), borderType=cv2.BORDER_CONSTANT)
        warmth = (match / max(template.power, 1e-9)).clip(0.6, 1.4)
        return warmth * (match - warmth * template.power / 2)

    def _placed(self, row: Array, y: int, x: int) -> Array:
        placed, odd_px = row.copy(), np.array(self._whole[2:]) % 2 / 2
        placed[X : Y + 1] = ground_under(self._chip, np.array([[x, y]]) + np.maximum(odd_px, 0.01))[0]
        return placed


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
