"""Recognises the objects in a chip: how many there are, and each one's type, pose and thermal state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uav_core.columns import Array
from uav_perception.recognition.chip import Chip
from uav_perception.recognition.energy import energy, expected, settle
from uav_perception.recognition.jumps import Sampler
from uav_perception.recognition.modes import STEPS, Search
from uav_perception.recognition.rendering import SHAPE, X, Y
from uav_perception.recognition.shapes import SHAPES, Shape, library_of

MOST_OBJECTS = 8
SAME_OBJECT_M = 1.5


@dataclass(frozen=True, slots=True, eq=False)
class Recognised:
    scene: Array  # the likeliest, in rows as `rendering` describes
    labels: list[str]  # of its objects
    chances: list[dict[str, float]]  # of each label for each; the rest is the chance that nothing is there
    count_chances: Array  # of 0, 1, 2... objects, clutter included


def recognise(
    chip: Chip,
    rng: np.random.Generator,
    steps: int = 100,
    attempts: int = 60,
    most_objects: int = MOST_OBJECTS,
    shapes: Sequence[Shape] = SHAPES,
) -> Recognised:
    """The budget is `attempts` to mend a start that fits badly, and then `steps` of sampling."""
    library, names = library_of(tuple(shapes)), np.array([shape.label for shape in shapes])
    start, sites = Search(chip, library, most_objects, rng).run(attempts)
    samples = list(Sampler(chip, library, start, sites, most_objects, rng).run(steps))[steps // 10 :]
    kinds = [tuple(sorted(names[each[:, SHAPE].astype(int)])) for each in samples]
    commonest = Counter(kinds).most_common(1)[0][0]
    alike = [each for each, kind in zip(samples, kinds, strict=True) if kind == commonest]
    scene = min(alike[:: len(alike) // 4 + 1], key=lambda each: energy(chip, library, each)).copy()
    for index in range(len(scene)):
        settle(chip, library, scene, index, STEPS)
    votes: list[Counter[str]] = [Counter() for _ in scene]
    for each in filter(len, samples):
        apart_m = np.linalg.norm(scene[:, None, X : Y + 1] - each[:, X : Y + 1], axis=2)
        for counter, away_m in zip(votes, apart_m, strict=True):
            if away_m.min() < SAME_OBJECT_M:
                counter[str(names[int(each[away_m.argmin(), SHAPE])])] += 1
    return Recognised(
        scene,
        names[scene[:, SHAPE].astype(int)].tolist(),
        [{label: count / len(samples) for label, count in counter.items()} for counter in votes],
        np.bincount([len(each) for each in samples], minlength=most_objects + 1) / len(samples),
    )


def mean_images(chip: Chip, scene: Array, shapes: Sequence[Shape] = SHAPES) -> Array:
    """The photons that a scene would give on average and, if the chip has a range image, its depths."""
    return expected(chip, library_of(tuple(shapes)), scene, (0, 0, chip.photons.shape[1], len(chip.photons)))
