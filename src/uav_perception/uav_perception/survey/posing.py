"""The viewpoint and the lens of each recorded frame, from its own tags, its subtitles or a log."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pydantic import AwareDatetime, Field

from uav_core.config import Settings
from uav_core.errors import InputError
from uav_perception.files.autopilot_logs import read_autopilot_log
from uav_perception.files.calibration import read_calibration
from uav_perception.files.geotags import LENS_ERROR_RAD, Geotag, read_geotag
from uav_perception.files.media import Frame
from uav_perception.files.subtitles import read_subtitles
from uav_perception.lens import Lens
from uav_perception.survey.viewpoints import Flight, Viewpoint, compass_rotation


class Posing(Settings):
    log: Path | None = None
    start: AwareDatetime | None = None  # of a video
    clock_s: float = Field(0.0, ge=-1e9, le=1e9)  # added to a frame's time
    calibration: Path | None = None
    view_deg: float | None = Field(None, gt=0, lt=170)
    tilt_deg: float | None = Field(None, ge=0, le=180)
    heading_deg: float | None = Field(None, ge=-360, le=360)


class Poser:
    """Raises InputError for a frame that cannot be placed."""

    def __init__(self, settings: Posing) -> None:
        self._settings = settings
        self._lens = read_calibration(settings.calibration) if settings.calibration else None
        self._log = read_autopilot_log(settings.log) if settings.log else None
        self._subtitles = cache(_subtitles_beside)

    def pose(self, frame: Frame) -> tuple[Viewpoint, Lens, tuple[float, float] | None]:
        """With the place of take-off, if that is recorded."""
        tag = Geotag(None, None, None) if frame.in_video else read_geotag(frame.path)
        flight = self._log or (self._subtitles(frame.path) if frame.in_video else None)
        if isinstance(flight, InputError):
            raise flight
        if (viewpoint := self._in(flight, frame, tag) if flight else tag.viewpoint) is None:
            raise InputError(
                f"{frame.path}: it has no position. Give the flight's --log, or the original photo."
            )
        return (
            self._aimed(viewpoint, flight, frame),
            self._lens_of(frame, tag),
            flight.takeoff if flight else None,
        )

    def _in(self, flight: Flight, frame: Frame, tag: Geotag) -> Viewpoint:
        settings = self._settings
        time_s: float | None = frame.time_s
        if flight is self._log:
            time_s = (
                settings.start.timestamp() + frame.time_s if frame.in_video and settings.start else tag.time_s
            )
        if time_s is None:
            fix = "Give its --start" if frame.in_video else "Name it like 20260501T101530.25Z.jpg"
            raise InputError(f"{frame.path}: it has no time to look for in the log. {fix}.")
        if viewpoint := flight.at(time_s + settings.clock_s):
            return viewpoint
        times_s = time_s + settings.clock_s, flight.places_s[0], flight.places_s[-1]
        when, first, last = (_utc(each) if flight is self._log else f"{each:.1f} s" for each in times_s)
        raise InputError(
            f"{frame.name}: no pose was recorded at {when}, between {first} and {last}. "
            "If the clocks differ, set --clock."
        )

    def _aimed(self, viewpoint: Viewpoint, flight: Flight | None, frame: Frame) -> Viewpoint:
        tilt_deg, heading_deg, rotation = (
            self._settings.tilt_deg,
            self._settings.heading_deg,
            viewpoint.r_map_camera,
        )
        if rotation is not None and flight and not flight.is_gimballed:
            mount = compass_rotation(heading_deg or 0.0, -(90.0 if tilt_deg is None else tilt_deg))
            rotation = rotation @ compass_rotation(0.0, 0.0).T @ mount
        elif rotation is None and tilt_deg is not None and heading_deg is not None:
            rotation = compass_rotation(heading_deg, -tilt_deg)
        elif rotation is None:
            raise InputError(
                f"{frame.path}: the camera's direction is not recorded. Give --tilt and --heading."
            )
        return replace(viewpoint, r_map_camera=rotation)

    def _lens_of(self, frame: Frame, tag: Geotag) -> Lens:
        size_px, view_deg = (frame.pixels.shape[1], frame.pixels.shape[0]), self._settings.view_deg
        lens = self._lens or (Lens.of_view(size_px, view_deg, LENS_ERROR_RAD) if view_deg else tag.lens)
        if lens is None:
            raise InputError(f"{frame.path}: its lens is not known. Give --calibration or --view.")
        if lens.size_px != size_px:
            sizes = (" by ".join(map(str, each)) for each in (size_px, lens.size_px))
            raise InputError(
                f"{frame.path}: it is {next(sizes)} pixels, and the calibration is for {next(sizes)}. "
                "Calibrate at the size that was recorded."
            )
        return lens


def _subtitles_beside(video: Path) -> Flight | InputError:
    """The fault is returned, so that a file is read once however many frames ask."""
    beside = [each for suffix in (".SRT", ".srt") if (each := video.with_suffix(suffix)).exists()]
    try:
        if beside:
            return read_subtitles(beside[0])
    except InputError as error:
        return error
    return InputError(
        f"{video}: there is no {video.stem}.SRT beside it. Put it there, or give the flight's --log."
    )


def _utc(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
