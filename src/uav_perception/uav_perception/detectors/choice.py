"""A detector's settings, and the detector that they name."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, field_validator

from uav_core.columns import Array
from uav_core.config import Settings
from uav_core.plugins import NAME, load_plugin

if TYPE_CHECKING:
    from uav_perception.detectors.spots import Spots

# From a frame and its time in seconds. None means that the detector could not look.
Detect = Callable[[Array, float], "Spots | None"]
BUILT_IN = ("auto", "thermal", "colour", "motion")
LEAST_SIZE_PX, MOST_SIZE_PX = 4.0, 1000.0
GREY_LEVELS = 1  # compression leaves this much colour in a grey picture


class DetectorSettings(Settings):
    kind: str = Field("auto", description="`thermal`, `colour`, `motion`, an `.onnx` file, or `auto`.")
    size_px: float = Field(
        16.0, ge=LEAST_SIZE_PX, le=MOST_SIZE_PX, description="An object's length, for a built-in detector."
    )
    threshold: float = Field(0.5, gt=0, lt=1, description="The least score that is reported.")
    classes: str = Field("", description="A file of a model's class names, if the model has none.")
    only: str = Field("", description="The model's classes to report, with commas between. Empty for all.")
    tiled: bool = Field(True, description="Run a model on tiles as well as on the whole frame.")
    plugin: str = Field("", pattern=NAME, description="A plug-in, in place of `kind`.")

    @property
    def files(self) -> dict[str, str]:
        """Those that it names, by key."""
        names = {"kind": "" if self.kind in BUILT_IN else self.kind, "classes": self.classes}
        return {key: name for key, name in names.items() if name}

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind.lower().endswith(".onnx"):
            return kind
        if (name := kind.lower().replace("color", "colour")) not in BUILT_IN:
            raise ValueError(f"use {', '.join(BUILT_IN)} or an .onnx file")
        return name


def make_detector(settings: DetectorSettings) -> Detect:
    if make := load_plugin("detector", settings.plugin):
        return make(settings)
    if settings.kind not in BUILT_IN:
        from uav_perception.detectors.network import NetworkDetector

        only = [name.strip() for name in settings.only.split(",") if name.strip()]
        classes = Path(settings.classes) if settings.classes else None
        return NetworkDetector(Path(settings.kind), classes, only, settings.threshold, settings.tiled)

    from uav_perception.detectors.colour import colour_anomalies
    from uav_perception.detectors.motion import MotionDetector
    from uav_perception.detectors.thermal import hot_spots

    if settings.kind == "motion":
        return MotionDetector(settings.size_px, settings.threshold)

    def detect(frame: Array, time_s: float) -> "Spots":
        thermal = settings.kind == "thermal" or (settings.kind == "auto" and _is_grey(frame))
        return (hot_spots if thermal else colour_anomalies)(frame, settings.size_px, settings.threshold)

    return detect


class ScaledDetector:
    """It is told for each frame how long an object should be, and reports faint spots too."""

    def __init__(self, settings: DetectorSettings, threshold_share: float) -> None:
        self._settings = settings.model_copy(update={"threshold": settings.threshold * threshold_share})
        self._detect = make_detector(self._settings)
        if settings.kind in ("auto", "thermal") and not settings.plugin:
            self._detect(np.zeros((32, 32), np.uint8), 0.0)  # compiles the kernels, before take-off

    def __call__(self, frame: Array, time_s: float, size_px: float | None) -> "Spots | None":
        settings = self._settings
        if size_px and settings.kind in BUILT_IN and not settings.plugin:
            size_px = min(max(size_px, LEAST_SIZE_PX), MOST_SIZE_PX)
            # The motion detector starts again when its size changes, so that is put off for longer.
            if abs(math.log2(size_px / settings.size_px)) > (1.0 if settings.kind == "motion" else 0.2):
                self._settings = settings.model_copy(update={"size_px": size_px})
                self._detect = make_detector(self._settings)
        return self._detect(frame, time_s)


def _is_grey(frame: Array) -> bool:
    return frame.ndim == 2 or np.ptp(frame[::16, ::16], axis=2).mean() <= GREY_LEVELS
