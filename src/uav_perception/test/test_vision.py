import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from uav_core import topics
from uav_core.camera import Optics
from uav_core.equipment import Camera, ObjectKind
from uav_core.errors import MessageError
from uav_core.frames import camera_rotation
from uav_core.messages import Attention, Detections, Scan, Sightings, Tracks
from uav_core.messages.sensing import CLASSES
from uav_geo.terrain import Terrain
from uav_perception.album import Album
from uav_perception.detectors.classes import class_likelihood
from uav_perception.detectors.spots import patch_at
from uav_perception.geolocator import Geolocator, GeolocatorParams
from uav_perception.recognition.frames import chip_at
from uav_perception.settings import VisionParams, VisionSettings
from uav_perception.views import View
from uav_perception.vision import Vision


def test_a_models_names_become_coveys_classes_and_an_unknown_one_says_nothing():
    rows = class_likelihood(np.array(["Sheep", "toaster", "bus"]))
    assert [CLASSES[column] for column in rows[[0, 2]].argmax(axis=1)] == ["animal", "truck"]
    assert np.ptp(rows[1]) == 0
    assert rows.min() > 0
    assert class_likelihood(np.array(["", "toaster"])).shape == (0, 6)


def test_classes_stay_with_their_detections_when_a_flat_ray_is_dropped(drive, make_pose, level_ground):
    geolocator, pose = Geolocator(GeolocatorParams()), make_pose(1, (0, 0, 50), look=(np.radians(25), 0))
    frame = Detections(pose.stamp_ns, np.array([[320.0, 0], [320, 400]]), np.eye(6)[:2] + 0.1)
    said = drive(
        geolocator, 1, (topics.TERRAIN, level_ground), (topics.POSE, pose), (topics.DETECTIONS, frame)
    )
    assert_allclose(said[topics.SCAN].class_likelihood, frame.class_likelihood[1:])
    with pytest.raises(MessageError, match="a row for each pixel"):
        drive(geolocator, 1, (topics.DETECTIONS, Detections(0, frame.pixels, np.ones((1, 6)))))


def test_a_faint_spot_is_reported_only_inside_a_window_of_attention(drive, make_pose, level_ground):
    vision = Vision(VisionParams(vision=VisionSettings(recognitions_per_s=0, follow_lines=False)))
    drive(vision, 1, (topics.TERRAIN, level_ground), (topics.POSE, make_pose(1, (0, 0, 100))))

    def look(warmth):
        frame = np.full((512, 640), 80, np.uint8)
        cv2.ellipse(frame, (320, 256), (3, 7), 0, 0, 360, 80 + warmth, -1)
        vision.look(frame, 10**9)
        return dict(vision.take_outbox())[topics.DETECTIONS]

    too_faint = next(warmth for warmth in range(100, 0, -1) if not len(look(warmth).pixels))
    for place_m, rows in (((0, 0), [0]), ((15, 0), [])):
        window = Attention(10**9, np.array([[*place_m, 0.0, 0.0]]), np.array([5.0]))
        drive(vision, 1, (topics.ATTENTION, window))
        assert look(too_faint).faint.tolist() == rows
        assert len(look(too_faint).pixels) == len(rows)


def test_a_chip_marks_a_frames_white_pixels_full_and_its_black_ones_dead(level_ground):
    frame, optics = np.full((512, 640), 100, np.uint8), Optics(Camera(), 1.0)
    frame[252:260, 318:322], frame[240, 310] = 255, 0
    view = View(np.array([0.0, 0.0, 5 * optics.focal_px / 40]), camera_rotation(0, np.pi / 2, 0), 1.0)
    chip = chip_at(frame, np.array([320.0, 256.0]), view, optics, Terrain(level_ground), 1.0)
    assert ((chip.photons >= chip.sensor.full).sum(), np.isnan(chip.photons).sum()) == (32, 1)


@pytest.mark.parametrize("centre_px", [(20.3, 15.8), (0.5, 1), (39.5, 29), (-30, 70)])
def test_a_patch_of_a_16_bit_frame_is_that_of_the_same_frame_in_8_bits(centre_px):
    frame, centre_px = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8), np.array(centre_px)
    deep = patch_at(frame.astype(np.uint16), centre_px, 9)
    assert_allclose(deep, patch_at(frame, centre_px, 9), atol=0.05)


def test_a_find_in_a_16_bit_frame_gets_a_chip_and_a_thumbnail(level_ground):
    frame, optics, terrain = (
        np.full((512, 640), 9000, np.uint16),
        Optics(Camera(), 1.0),
        Terrain(level_ground),
    )
    frame[252:260, 318:322] = 12_000
    view = View(np.array([0.0, 0.0, optics.focal_px / 8]), camera_rotation(0, np.pi / 2, 0), 1.0)
    chip = chip_at(frame, np.array([320.0, 256.0]), view, optics, terrain, 1.0)
    assert (chip.photons > chip.sensor.ground + 1).sum() == 32
    album, one, here = Album(1, optics, ObjectKind()), np.ones(1, int), np.zeros((1, 2))
    album.take_tracks(Tracks(0, 1, 0, one, one, one, one, one, one, np.zeros((1, 4)), np.eye(4)[None]))
    album.take_frame(frame, Scan(0, *view[:2], here, np.eye(2)[None], one), terrain)
    [thumbnail] = album.thumbnails(Sightings(1, 0, one, one, one, here, one, here, one, one, 0 * one))
    picture = cv2.imdecode(thumbnail.webp, cv2.IMREAD_GRAYSCALE)
    assert picture[0, 0] < 20 < 200 < picture[len(picture) // 2, len(picture) // 2]
