"""Detection, locating and recognition, on drawn frames."""

from pathlib import Path

import cv2
import numpy as np

from covey.speed.meters import Trial, Works, again, command
from covey.speed.planning import FRAME
from uav_core.columns import Array
from uav_core.frames import camera_rotation
from uav_perception.detectors.choice import DetectorSettings, make_detector
from uav_perception.recognition import radar as radar_chips
from uav_perception.recognition.chip import Sensor, make_chip
from uav_perception.recognition.scenes import mean_images, recognise

FRAMES, PAN_PX = 10, 4


def _frames(rng: np.random.Generator, kilopixels: int, count: int, walk_px: int) -> list[Array]:
    """A camera pans over textured ground, with a pale orange spot in each 30,000 pixels. Four may walk."""
    cv2.setNumThreads(1)
    height = round((800 * kilopixels) ** 0.5)
    shape, width = (height + PAN_PX * count, height * 5 // 4), height * 5 // 4
    fine, coarse = (rng.uniform(15, 60, np.floor_divide(shape, grain)).astype(np.uint8) for grain in (4, 24))
    ground = cv2.resize(fine, shape[::-1]) + cv2.resize(coarse, shape[::-1])
    spots_px, frames = rng.integers(0, shape[::-1], (ground.size // 30_000, 2)), []
    for number in range(count):
        frame = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
        for spot, (x, y) in enumerate(spots_px.tolist()):
            cv2.ellipse(frame, ((x + walk_px * number * (spot < 4), y), (8, 14), 0), (150, 210, 255), -1)
        frames.append(frame[PAN_PX * (count - number) :][:height, :width].copy())
    return frames


def detect(trial: Trial, kind: str) -> Works:
    frames = _frames(trial.rng(), trial.size, FRAMES, 4)
    if kind == "thermal":
        frames = [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in frames]

    def run() -> int:
        detector = make_detector(DetectorSettings(kind=kind))
        return max(len(detector(frame, number / 5) or ()) for number, frame in enumerate(frames))

    return again(run, "{} spots".format)


def detect_files(trial: Trial) -> Works:
    for number, frame in enumerate(_frames(trial.rng(), trial.size, FRAMES, 4)):
        cv2.imwrite(f"{number}.jpg", cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return command(trial, "detect", *(f"{number}.jpg" for number in range(FRAMES)), "--out=spots.csv")


def locate(trial: Trial) -> Works:
    """A video with subtitles, at a frame a second. A pixel covers a tenth of a metre."""
    frames, cues = _frames(trial.rng(), 330, trial.size, 0), []
    video = cv2.VideoWriter("flight.avi", cv2.VideoWriter.fourcc(*"MJPG"), 1, frames[0].shape[1::-1])
    for second, frame in enumerate(frames):
        video.write(frame)
        latitude_deg, longitude_deg = FRAME.to_geodetic(0.0, 0.1 * PAN_PX * second)
        span = " --> ".join("00:{:02}:{:02},000".format(*divmod(each, 60)) for each in (second, second + 1))
        cues.append(
            f"{second + 1}\n{span}\n[latitude: {latitude_deg:.7f}] [longitude: {longitude_deg:.7f}] "
            "[rel_alt: 60.0 abs_alt: 510.0] [gb_yaw: 0.0 gb_pitch: -90.0 gb_roll: 0.0]\n"
        )
    video.release()
    Path("flight.SRT").write_text("\n".join(cues))
    return command(trial, "locate", "flight.avi", "--view=56", "--out=finds.geojson")


def scenes(trial: Trial) -> Works:
    """Each has a van."""
    rng, rotation = trial.rng(), camera_rotation(0.0, np.pi / 4, 0.0)
    blank = make_chip(np.zeros((48, 48)), -100 * rotation[:, 2], rotation, focal_px=500, sensor=Sensor())
    vans = [np.array([[3, *rng.normal(size=2), rng.uniform(0, 6), *[0] * 5]]) for _ in range(trial.size)]
    chips = [blank._replace(photons=1.0 * rng.poisson(mean_images(blank, van)[0])) for van in vans]
    return again(
        lambda: [recognise(chip, trial.rng()).labels for chip in chips],
        lambda labels: f"{labels.count(['van'])} right",
    )


def _radar_chips(rng: np.random.Generator, count: int) -> dict[str, Array]:
    """Speckled bars of two lengths, at any azimuth."""
    label, azimuth_deg, (y, x) = np.arange(count) % 2, rng.uniform(0, 360, count), np.indices((64, 64)) - 31.5
    turned = (x + 1j * y) * np.exp(-1j * np.radians(azimuth_deg))[:, None, None]
    bar = (abs(turned.real) < 10 + 6 * label[:, None, None]) & (abs(turned.imag) < 4)
    return {"image": rng.rayleigh(1 + 4 * bar), "label": label, "azimuth_deg": azimuth_deg}


def radar(trial: Trial) -> Works:
    """With the learning, from 200 chips."""
    known, unknown = (_radar_chips(trial.rng(), count) for count in (200, trial.size))

    def run() -> Array:
        side = radar_chips.usable_side(known["image"])
        windows = radar_chips.learn(known["image"], known["label"], np.radians(known["azimuth_deg"]), side)
        return radar_chips.recognise(windows, unknown["image"]).label

    return again(run, lambda labels: f"{(labels == unknown['label']).sum()} right")


def radar_files(trial: Trial) -> Works:
    for name, count in (("train", 200), ("test", trial.size)):
        np.savez(name, allow_pickle=False, **_radar_chips(trial.rng(), count))
    return command(trial, "recognise", "--train=train.npz", "--test=test.npz", "--out=labels.csv")
