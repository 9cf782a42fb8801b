"""`covey locate`: finds and seen ground from the photos or video of a flight that is over."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from covey.commands import frames as options
from covey.commands.outputs import say
from uav_core.errors import InputError


def _panel(name: str) -> Any:
    return lambda help: typer.Option(help=help, rich_help_panel=name)


_camera, _height, _error = map(_panel, ("Camera", "Height", "Standard errors"))


def locate(
    inputs: options.Inputs,
    out: Annotated[Path, typer.Option(help="Where to write GeoJSON.")],
    every: options.Every = 1.0,
    overlays: options.Overlays = None,
    log: Annotated[
        Path | None, _camera("A MAVLink .tlog or PX4 .ulg, in place of tags or subtitles.")
    ] = None,
    start: Annotated[str | None, _camera("When a video began, for --log: 2026-05-01T10:15:30Z.")] = None,
    clock: Annotated[float, _camera("Seconds to add to each frame's time.")] = 0.0,
    calibration: Annotated[Path | None, _camera("A ROS camera calibration's YAML.")] = None,
    view: Annotated[float | None, _camera("Degrees across the image, if there is no calibration.")] = None,
    tilt: Annotated[float | None, _camera("Degrees down, if not recorded. With --log: 90.")] = None,
    heading: Annotated[float | None, _camera("Degrees from north; with --log, from the nose.")] = None,
    terrain: Annotated[Path | None, _height("A GeoTIFF or HGT. By default, level ground.")] = None,
    takeoff: Annotated[str | None, _height("Where it took off, if that is not recorded.")] = None,
    geoid: Annotated[
        float | None, _height("Metres by which recorded altitudes exceed the terrain's.")
    ] = None,
    ground: Annotated[float | None, _height("The recorded altitude of level ground.")] = None,
    height: Annotated[float | None, _height("Metres over the ground, whatever was recorded.")] = None,
    position_error: Annotated[float, _error("Metres.")] = 2.0,
    height_error: Annotated[float, _error("Metres, with the terrain's.")] = 3.0,
    angle_error: Annotated[float, _error("Degrees.")] = 2.0,
    detector: options.Kind = "auto",
    size: options.SizePx = 16.0,
    threshold: options.Threshold = 0.5,
    classes: options.Classes = None,
    only: options.Only = "",
    tiles: options.Tiles = True,
) -> None:
    """Find objects in photos and video, and put them on the map."""
    from uav_geo.geojson import write_features
    from uav_geo.positions import parse_position
    from uav_perception.files.media import media_files
    from uav_perception.survey.ground import Ground, Heights
    from uav_perception.survey.mapping import Mapping
    from uav_perception.survey.posing import Poser, Posing
    from uav_perception.survey.shots import Errors, Shot, cross_checked

    try:
        home = parse_position(takeoff) if takeoff else None
    except ValueError as error:
        raise InputError(f"--takeoff {takeoff}: it {error}.") from None
    if (ground is not None) if terrain else (geoid is not None or home):
        raise InputError("--takeoff and --geoid go with --terrain, and --ground without it.")
    posing = options.from_options(
        Posing,
        log=("--log", log),
        start=("--start", start),
        clock_s=("--clock", clock),
        calibration=("--calibration", calibration),
        view_deg=("--view", view),
        tilt_deg=("--tilt", tilt),
        heading_deg=("--heading", heading),
    )
    heights = options.from_options(
        Heights,
        terrain=("--terrain", terrain),
        takeoff=("--takeoff", home),
        geoid_m=("--geoid", geoid),
        ground_m=("--ground", ground),
        height_m=("--height", height),
    )
    errors = options.from_options(
        Errors,
        position_m=("--position-error", position_error),
        height_m=("--height-error", height_error),
        angle_deg=("--angle-error", angle_error),
    )
    settings, files = (
        options.detector_settings(detector, size, threshold, classes, only, tiles),
        media_files(inputs),
    )
    subtitles = [each.with_suffix(suffix) for each in files for suffix in (".srt", ".SRT")]
    options.check_files(
        [*files, *subtitles, Path(detector), classes, log, calibration, terrain], {"--out": out}
    )
    poser, land, mapping = Poser(posing), Ground(heights), Mapping(errors)
    search, told = options.Pass(files, settings, overlays), set[str]()

    def shots() -> Iterator[Shot]:
        for frame in search.frames(every):
            try:
                viewpoint, lens, recorded_home = poser.pose(frame)
                patch, camera_m = land.under(viewpoint, recorded_home)
            except ValueError as error:
                problem = str(error) if isinstance(error, InputError) else f"{frame.path}: {error}."
                if problem not in told:
                    told.add(problem)
                    search.report(problem)
                continue
            if (spots := search.look(frame)) is not None:
                yield Shot(frame, spots, viewpoint, lens, patch, camera_m)

    for shot in cross_checked(shots()):
        mapping.add(shot)
    if mapping.frame is None:
        raise InputError("No frame could be searched and placed, so nothing was written.")
    try:
        write_features(out, mapping.frame, list(mapping.features()))
    except OSError as error:
        raise InputError(
            f"--out {out}: cannot be written ({error.strerror}). Choose another place."
        ) from None
    for note in (*land.assumed, *mapping.notes()):
        say(f"Note: {note}")
    frames = f"{mapping.shots:,} of {search.frames_read:,} frames"
    say(f"Wrote {out}: {len(mapping.finds):,} finds in {frames}.{search.remarks()}")
