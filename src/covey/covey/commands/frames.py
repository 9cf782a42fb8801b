"""What `covey detect` and `covey locate` share: the detector's options, and a pass over the frames."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from covey.commands.outputs import check_outputs, say
from uav_core.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from uav_perception.detectors.choice import DetectorSettings
    from uav_perception.detectors.spots import Spots
    from uav_perception.files.media import Frame

MAX_PROBLEMS_SHOWN = 20


def _option(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Detector")


Inputs = Annotated[list[Path], typer.Argument(help="Photos, videos, or folders of them.")]
Kind = Annotated[
    str, _option("thermal, colour, motion, or your MODEL.onnx. auto: thermal if grey, and else colour.")
]
SizePx = Annotated[float, _option("An object's length in pixels, for a built-in detector.")]
Threshold = Annotated[float, _option("The least score to report, from 0 to 1.")]
Classes = Annotated[Path | None, _option("A model's class names, one a line, or its config.json.")]
Only = Annotated[str, _option("The model's classes to report, such as person,boat.")]
Tiles = Annotated[bool, _option("Run a model on tiles as well as on the whole frame.")]
Every = Annotated[float, typer.Option(min=0, help="Seconds between the frames of a video that are used.")]
Overlays = Annotated[Path | None, typer.Option(help="A folder for the frames, with their detections marked.")]


def from_options[T: "BaseModel"](model: type[T], **options: tuple[str, Any]) -> T:
    """Settings from each field's option and value. A problem names the option."""
    from pydantic import ValidationError

    try:
        return model(**{name: value for name, (_, value) in options.items()})
    except ValidationError as error:
        problems = [
            (options[str(each["loc"][0])], each["msg"].removeprefix("Value error, "))
            for each in error.errors()
        ]
        raise InputError(
            *(f"{option} {value}: {text[0].lower()}{text[1:]}." for (option, value), text in problems)
        ) from None


def detector_settings(
    kind: str, size_px: float, threshold: float, classes: Path | None, only: str, tiles: bool
) -> "DetectorSettings":
    from uav_core.plugins import is_plugin
    from uav_perception.detectors.choice import BUILT_IN, DetectorSettings

    settings = from_options(
        DetectorSettings,
        **{"plugin" if is_plugin(kind) else "kind": ("--detector", kind)},
        size_px=("--size", size_px),
        threshold=("--threshold", threshold),
        classes=("--classes", str(classes or "")),
        only=("--only", only),
        tiled=("--tiles", tiles),
    )
    if settings.kind in BUILT_IN and (classes or only):
        raise InputError(
            "--classes and --only: built-in detectors have no classes. Add --detector MODEL.onnx."
        )
    return settings


def check_files(inputs: Sequence[Path | None], outputs: dict[str, Path | None]) -> None:
    check_outputs({str(path): path for path in inputs if path}, outputs)


def make_folder(option: str, folder: Path | None, files: Sequence[Path]) -> None:
    if folder is None:
        return
    if any(
        os.path.realpath(parent) == os.path.realpath(folder) for parent in {each.parent for each in files}
    ):
        raise InputError(f"{option} {folder}: this folder holds the inputs. Choose another.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{option} {folder}: cannot be made ({error.strerror}). Choose another.") from None


class Pass:
    """Reads frames and looks at them. Problems are told and counted, and never end the pass."""

    def __init__(self, files: Sequence[Path], settings: "DetectorSettings", overlays: Path | None) -> None:
        from uav_perception.detectors.choice import make_detector

        self._files, self._overlays = files, overlays
        self._detect, self._names = make_detector(settings), set[str]()
        self.frames_read, self.frames_searched, self.problems = 0, 0, 0
        make_folder("--overlays", overlays, files)

    def report(self, problem: str) -> None:
        self.problems += 1
        if self.problems <= MAX_PROBLEMS_SHOWN:
            say(
                problem
                if self.problems < MAX_PROBLEMS_SHOWN
                else f"{problem}\nFurther problems are only counted."
            )

    def frames(self, every_s: float) -> Iterator["Frame"]:
        from uav_perception.files.media import read_frames

        for frame in read_frames(self._files, self.report, every_s):
            self.frames_read += 1
            yield frame
        if not self.frames_read:
            raise InputError("No frame could be read.")

    def look(self, frame: "Frame") -> "Spots | None":
        from uav_perception.overlays import marked, write_picture

        spots = self._detect(frame.pixels, frame.time_s)
        self.frames_searched += spots is not None
        if self._overlays and spots is not None:
            name = f"{frame.path.stem}_{frame.number:06}" if frame.in_video else frame.path.stem
            while name in self._names:
                name += "_"
            self._names.add(name)
            write_picture(self._overlays / f"{name}.jpg", marked(frame.pixels, spots))
        return spots

    def remarks(self) -> str:
        return f" Problems: {self.problems:,}." if self.problems else ""
