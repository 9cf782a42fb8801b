"""The user's ONNX detector, run on overlapping tiles so that small objects keep their pixels."""

import ast
import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from uav_core.columns import Array
from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, read_bytes, read_text
from uav_perception.detectors.layouts import choose_layout
from uav_perception.detectors.spots import MAX_SPOTS, Spots, coloured, grey, resized

MAX_MODEL_BYTES = 1000 * MEGABYTE
DEFAULT_TILE_PX = 640  # for a model that takes any size
OVERLAP = 0.2  # of a tile; a larger object is found in the whole frame, shrunk to one tile
PADDING_LEVEL = 114  # the grey that YOLO models are trained with
SAME_OVERLAP = 0.55  # of two boxes' union, or of the whole of a box that a tile's edge has cut
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class NetworkDetector:
    def __init__(
        self, model: Path, classes: Path | None, only: Sequence[str], threshold: float, tiled: bool
    ) -> None:
        self._model, self._threshold, self._tiled = model, threshold, tiled
        self._session = _open(model)
        picture, *others = self._session.get_inputs()
        fits = len(picture.shape) == 4 and picture.type in _TYPES and picture.shape[3] != 3
        if not fits or [each.name for each in others] not in ([], ["pixel_mask"]):
            raise InputError(
                f"{model}: it takes {', '.join(f'{each.type} {each.shape}' for each in (picture, *others))}. "
                "Export it to take one float image of shape (1, 3, height, width)."
            )
        self._picture, self._mask = picture, others[0] if others else None
        self._tile_px = [side if isinstance(side, int) else DEFAULT_TILE_PX for side in picture.shape[:1:-1]]
        self._normalised = False
        names = _names(model, classes, self._session.get_modelmeta().custom_metadata_map)
        blank = np.full((*self._tile_px[::-1], 3), PADDING_LEVEL, np.uint8)
        self._layout = choose_layout(model, self._run(blank), len(names))
        self._normalised = self._layout.normalised
        self._names = names
        if unknown := sorted(set(only) - set(names)):
            raise InputError(
                f"{model}: it has no class '{unknown[0]}'. It has: {', '.join(names) or 'no names'}."
            )
        self._wanted = [index for index, name in enumerate(names) if name in only]

    def __call__(self, frame: Array, time_s: float) -> Spots:
        image = coloured(frame)
        frame_px, tile_px = np.array(image.shape[1::-1]), np.array(self._tile_px)
        factor = float((tile_px / frame_px).min())
        parts = [self._in_tile(resized(image, factor)) / [*[factor] * 4, 1, 1]]
        cut = [np.zeros(len(parts[0]), bool)]
        if self._tiled and factor < 1:
            for corner in itertools.product(*map(_starts, frame_px, tile_px)):
                (left, top), (right, bottom) = corner, corner + tile_px
                rows = self._in_tile(image[top:bottom, left:right])
                at_edge = np.hstack([rows[:, :2] < 2, rows[:, 2:4] > tile_px - 2])
                cut.append((at_edge & [left > 0, top > 0, *(corner + tile_px < frame_px)]).any(axis=1))
                parts.append(rows + np.array([*corner, *corner, 0, 0]))
        rows = _merged(np.vstack(parts), np.concatenate(cut))
        low, high = np.clip(rows[:, :2], 0, frame_px), np.clip(rows[:, 2:4], 0, frame_px)
        labels = [self._names[k] if k < len(self._names) else str(k) for k in rows[:, 5].astype(int)]
        spots = Spots((low + high) / 2, high - low, rows[:, 4], np.array(labels, str))
        return spots.take(np.flatnonzero((high > low).all(axis=1))).best(self._threshold)

    def _in_tile(self, part: Array) -> Array:
        """Rows of left, top, right, bottom, score and class."""
        width, height = self._tile_px
        spare = 0, height - part.shape[0], 0, width - part.shape[1]
        tile = cv2.copyMakeBorder(part, *spare, cv2.BORDER_CONSTANT, value=(PADDING_LEVEL,) * 3)
        rows = self._layout.decode(self._run(tile), self._tile_px)
        wanted = np.isin(rows[:, 5], self._wanted) | (not self._wanted)
        return rows[wanted & (rows[:, 4] >= self._threshold) & np.isfinite(rows).all(axis=1)]

    def _run(self, tile: Array) -> list[Array]:
        planes = cv2.dnn.blobFromImage(
            grey(tile) if self._picture.shape[1] == 1 else tile, 1 / 255, swapRB=True
        )
        if self._normalised:
            planes = (planes - IMAGENET_MEAN) / IMAGENET_SPREAD
        feeds = {self._picture.name: planes.astype(_TYPES[self._picture.type], copy=False)}
        if self._mask:
            sides = zip(self._mask.shape, (1, *tile.shape[:2]), strict=True)
            shape = [stated if isinstance(stated, int) else side for stated, side in sides]
            feeds[self._mask.name] = np.ones(shape, np.int64)
        try:
            return self._session.run(None, feeds)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise InputError(f"{self._model}: it fails on one image ({error}). Export it again.") from None


def _open(model: Path) -> onnxruntime.InferenceSession:
    content, options = read_bytes(model, MAX_MODEL_BYTES), onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = cv2.getNumThreads()
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # as above
        raise InputError(f"{model}: not an ONNX model in one file ({error}). Export it again.") from None


def _names(model: Path, file: Path | None, metadata: dict[str, str]) -> list[str]:
    """From a list with one name a line, a Hugging Face config.json, or Ultralytics' metadata."""
    text = read_text(file, MEGABYTE) if file else metadata.get("names", "{}")
    if file and not text.lstrip().startswith("{"):
        return [line.strip() for line in text.splitlines() if line.strip()]
    try:
        names = json.loads(text)["id2label"] if file else ast.literal_eval(text)
        numbered = {int(key): str(name) for key, name in dict(names).items()}
    except (ValueError, KeyError, TypeError, SyntaxError, RecursionError):
        raise InputError(
            f"{file or model}: its class names cannot be read. Give a file with one a line."
        ) from None
    return [numbered.get(index, str(index)) for index in range(min(max(numbered, default=-1) + 1, 100_000))]


def _starts(length_px: int, tile_px: int) -> list[int]:
    spare_px = max(length_px - tile_px, 0)
    return np.linspace(0, spare_px, math.ceil(spare_px / (tile_px * (1 - OVERLAP))) + 1).astype(int).tolist()


def _merged(rows: Array, cut: Array) -> Array:
    """One box for each object: whole boxes come first, and then the best."""
    order = np.lexsort((-rows[:, 4], cut))[: 30 * MAX_SPOTS]
    rows, cut = rows[order], cut[order]
    kept: list[int] = []
    areas, waiting = (rows[:, 2:4] - rows[:, :2]).prod(axis=1), np.arange(len(rows))
    while len(waiting) and len(kept) < MAX_SPOTS:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(rows[best, 2:4], rows[waiting, 2:4]) - np.maximum(
            rows[best, :2], rows[waiting, :2]
        )
        shared = sides.clip(0).prod(axis=1)
        piece = cut[waiting] & (rows[waiting, 5] == rows[best, 5])
        whole = areas[waiting] + ~piece * (areas[best] - shared)
        waiting = waiting[shared <= SAME_OVERLAP * whole]
    return rows[kept]
