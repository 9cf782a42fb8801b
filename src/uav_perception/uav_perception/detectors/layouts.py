"""The output layouts of YOLO and DETR models, told apart by what a model gives for a blank image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uav_core.columns import Array
from uav_core.errors import InputError

MAX_QUERIES = 1000  # a head with more rows than this predicts on a grid, and has not chosen its best


@dataclass(frozen=True, slots=True)
class Layout:
    # From the outputs and the tile's width and height to rows of left, top, right, bottom, score and class.
    decode: Callable[[list[Array], Sequence[int]], Array]
    normalised: bool = False  # by ImageNet's mean and spread; otherwise levels run from 0 to 1


def choose_layout(model: Path, blank: list[Array], classes: int) -> Layout:
    """`classes` is the number of names, or 0 if they are not known."""
    shapes = [np.shape(each) for each in blank]
    if len(shapes[0]) == 3:
        _, rows, columns = shapes[0]
        if len(shapes) > 1 and shapes[1][:-1] == (1, rows) and 4 in (columns, shapes[1][2]):
            logits, _ = _logits_and_boxes(blank)
            if (logits.argmax(axis=1) == logits.shape[1] - 1).mean() > 0.5 and 1 < logits.shape[1] != classes:
                return Layout(_detr, normalised=True)
            return Layout(_rt_detr)
        if rows == classes + 4 if classes else 4 < rows < columns:
            return Layout(_yolo_columns)
        if columns == 6 and rows <= MAX_QUERIES and (blank[0][0, :, 5] % 1 == 0).all():
            return Layout(_yolo_chosen)
        if columns == classes + 4 if classes else columns > 4 and (blank[0][0, :, :4] <= 1.5).all():
            return Layout(_yolo_fractions)
        if columns == classes + 5 if classes else columns > 5:
            return Layout(_yolo_objectness)
    named = f" for {classes} classes" if classes else ""
    raise InputError(
        f"{model}: its outputs are {', '.join(map(str, shapes))}, which is no YOLO or DETR layout{named}. "
        "Export a detection model, and check its list of classes."
    )


def _rows(boxes: Array, scores: Array) -> Array:
    """From centres and sizes (n, 4), and each class's score (n, k)."""
    centres, halves = boxes[:, :2].astype(float), boxes[:, 2:].astype(float) / 2
    return np.column_stack([centres - halves, centres + halves, scores.max(axis=1), scores.argmax(axis=1)])


def _logits_and_boxes(outputs: list[Array]) -> tuple[Array, Array]:
    first, second = (each[0].astype(float) for each in outputs[:2])
    return (first, second) if second.shape[1] == 4 else (second, first)


def _detr(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    """A softmax whose last class is "nothing"."""
    logits, boxes = _logits_and_boxes(outputs)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _rows(boxes * np.tile(tile_px, 2), weights[:, :-1] / weights.sum(axis=1, keepdims=True))


def _rt_detr(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    logits, boxes = _logits_and_boxes(outputs)
    return _rows(boxes * np.tile(tile_px, 2), (1 + np.tanh(logits / 2)) / 2)


def _yolo_columns(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    return _rows(outputs[0][0, :4].T, outputs[0][0, 4:].T)


def _yolo_chosen(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    return outputs[0][0].astype(float)


def _yolo_fractions(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    return _rows(outputs[0][0, :, :4] * np.tile(tile_px, 2), outputs[0][0, :, 4:])


def _yolo_objectness(outputs: list[Array], tile_px: Sequence[int]) -> Array:
    rows = outputs[0][0]
    return _rows(rows[:, :4], rows[:, 5:] * rows[:, 4:5])
