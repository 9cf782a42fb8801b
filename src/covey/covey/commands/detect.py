"""`covey detect`: the aircraft's detectors, on photos and video."""

import csv
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from covey.commands import frames as options
from covey.commands.outputs import as_text, say, writing
from uav_core.errors import InputError

if TYPE_CHECKING:
    from uav_perception.detectors.spots import Spots
    from uav_perception.files.media import Frame

COLUMNS = ("file", "frame", "time", "x", "y", "width", "height", "score", "class")


def detect(
    inputs: options.Inputs,
    out: Annotated[Path, typer.Option(help=f"Where to write the detections, as {','.join(COLUMNS)}.")],
    format: Annotated[str, typer.Option(help="csv, or mot for `covey track --format mot`.")] = "csv",
    every: options.Every = 0.0,
    overlays: options.Overlays = None,
    detector: options.Kind = "auto",
    size: options.SizePx = 16.0,
    threshold: options.Threshold = 0.5,
    classes: options.Classes = None,
    only: options.Only = "",
    tiles: options.Tiles = True,
) -> None:
    """Find objects in photos and video, in pixels."""
    from uav_perception.files.media import is_video, media_files

    if format.lower() not in ("csv", "mot"):
        raise InputError(f"--format {format}: not available. Use csv or mot.")
    settings = options.detector_settings(detector, size, threshold, classes, only, tiles)
    files, as_mot = media_files(inputs), format.lower() == "mot"
    if as_mot and len(files) > 1 and any(map(is_video, files)):
        raise InputError("--format mot: it holds one sequence. Give one video, or only photos.")
    options.check_files([*files, Path(detector), classes], {"--out": out})
    search, count = options.Pass(files, settings, overlays), 0
    frames = search.frames(every)
    first = next(frames)  # an earlier result is kept if there is nothing to read
    with writing(out) as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerows([] if as_mot else [COLUMNS])
        for frame in chain([first], frames):
            if spots := search.look(frame):
                table.writerows((_mot_rows if as_mot else _rows)(frame, spots))
                count += len(spots)
    say(f"Wrote {out}: {count:,} detections in {search.frames_read:,} frames.{search.remarks()}")
    if (unmatched := search.frames_read - search.frames_searched) and settings.kind == "motion":
        say(f"{unmatched:,} frames could not show motion, which takes two earlier views of the ground.")


def _rows(frame: "Frame", spots: "Spots") -> list[list[Any]]:
    when = [as_text(str(frame.path)), frame.number, round(frame.time_s, 3)]
    columns = spots.centre_px.round(1), spots.size_px.round(1), spots.score.round(4), spots.label
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [[*when, *centre, *size, score, as_text(label)] for centre, size, score, label in rows]


def _mot_rows(frame: "Frame", spots: "Spots") -> list[list[Any]]:
    columns = (spots.centre_px - spots.size_px / 2).round(1), spots.size_px.round(1), spots.score.round(4)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [[frame.number, -1, *corner, *size, score, -1, -1, -1] for corner, size, score in rows]
