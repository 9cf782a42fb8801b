"""What flows down from the environment model helps, and makes nothing overconfident.

A hovering camera watches one object, through the real geolocator, tracker and layers.
"""

import math
from xml.etree import ElementTree

import numpy as np
import pytest

from covey.runners.lockstep import Machine
from covey_sim.cover import Cover
from covey_sim.payload import Gimbal, SimulatedCamera
from mot_tracker.nodes.tracker import LocalTracker, TrackerParams
from sensor_mgmt.environment.node import Environment, EnvironmentParams
from uav_core import topics
from uav_core.camera import FAINT_FALSE_ALARMS, FAINT_SHARE, Optics
from uav_core.equipment import Camera, Navigation, ObjectKind
from uav_core.places import Place, PlaceKind, place_columns
from uav_geo.sight import Sight
from uav_geo.terrain import Terrain
from uav_perception.attention import attended
from uav_perception.detectors.choice import DetectorSettings, make_detector
from uav_perception.files.media import read_photo
from uav_perception.geolocator import Geolocator, GeolocatorParams

CAR = ObjectKind(label="car", size_m=3, speed_mps=12, course_time_s=60, spell_s=600)
EXACT = Navigation(**dict.fromkeys(Navigation.model_fields.keys() - {"bias_time_s"}, 0.0))
ABOVE_M = np.array([0.0, 0.0, 300.0])
BASE = ["tracks", "turning", "activity"]


@pytest.fixture
def watch(make_mission, make_pose, level_ground):
    def watch(path, layers, seed, places=(), **camera):
        """Errors (n, 4) of the tracker's state at each detection, and their squares in sigmas."""
        camera = Camera(
            **{
                "field_of_view_deg": 90,
                "width_px": 1000,
                "height_px": 1000,
                "half_detection_px": 2,
                "noise_px": 3,
            }
            | camera
        )
        rng, shared = np.random.default_rng(seed), {"camera": camera, "objects": CAR}
        tracker = LocalTracker(TrackerParams(**shared))
        nodes = [
            Geolocator(GeolocatorParams(navigation=EXACT, **shared)),
            tracker,
            Environment(EnvironmentParams(**shared)),
        ]
        machine, sight = Machine(nodes), Sight(Optics(camera, CAR.size_m), Terrain(level_ground))
        lens, errors, squares = SimulatedCamera(sight, Cover(CAR, rng), rng), [], []

        def tap(topic, message):
            if topic is topics.ATTENTION:
                lens.attention = message
            elif topic is topics.LOCAL_TRACKS and message.stamp_ns > 8e9:
                t, tracks = message.stamp_ns * 1e-9, tracker._tracker.of_last_scan
                truth = np.array([path(t), (path(t + 0.01) - path(t - 0.01)) / 0.02]).view(float)
                row = tracks.existence.argmax()
                if tracks.last_seen_s[row] == t:
                    errors.append(tracks.mean[row] - truth)
                    squares.append(errors[-1] @ np.linalg.solve(tracks.covariance[row], errors[-1]))

        machine.tap = tap
        machine.deliver(topics.TERRAIN, level_ground, 0)
        machine.deliver(topics.MISSION, make_mission(layers="\n".join(layers), **place_columns(places)), 0)
        for now_ns in range(0, 40 * 10**9, 2 * 10**8):
            place = path(now_ns * 1e-9)
            machine.deliver(topics.POSE, make_pose(now_ns * 1e-9, ABOVE_M), now_ns)
            lens.expose(now_ns, ABOVE_M, Gimbal(camera, 0.0), np.array([[place.real, place.imag, 0]]))
            for frame in lens.finished_frames(now_ns):
                machine.deliver(topics.DETECTIONS, frame, now_ns)
            machine.tick(now_ns)
        return np.array(errors), np.array(squares)

    def over_seeds(path, layers, **settings):
        errors, squares = map(
            np.concatenate, zip(*(watch(path, layers, seed, **settings) for seed in range(5)), strict=True)
        )
        position_m, velocity_mps = np.sqrt((errors.reshape(-1, 2, 2) ** 2).sum(axis=2).mean(axis=0))
        return position_m, velocity_mps, squares.mean(), len(squares)

    return over_seeds


def test_a_recognised_turn_sharpens_the_tracker(watch):
    plain, helped = (watch(lambda t: 45 * np.exp(0.27j * t), layers) for layers in (BASE, [*BASE, "hints"]))
    assert helped[0] < 0.8 * plain[0] and helped[1] < 0.6 * plain[1] and helped[2] < 4.5


def test_no_harm_comes_of_looking_for_turns_on_a_straight_way(watch):
    plain, helped = (watch(lambda t: 10 * t - 200 + 0j, layers) for layers in (BASE, [*BASE, "hints"]))
    assert helped[0] < 1.05 * plain[0] and helped[2] < 4.5


def test_a_road_map_sharpens_the_tracker_but_does_not_drag_what_leaves_the_road(watch):
    east_m = np.linspace(-250, 250, 60)
    road = Place("road", PlaceKind.ROAD, [np.column_stack([east_m, 30 * np.sin(east_m / 60)])], 8.0, 500.0)

    def compare(path):
        return (watch(path, layers, places=[road]) for layers in (["tracks"], ["tracks", "roads", "hints"]))

    plain, helped = compare(lambda t: complex(10 * t - 200, 30 * math.sin((10 * t - 200) / 60) - 2))
    assert helped[0] < 0.9 * plain[0] and helped[1] < 0.8 * plain[1] and helped[2] < 4.5
    plain, helped = compare(lambda t: complex(0, 10 * t - 200))
    assert helped[0] < 1.05 * plain[0]


def test_predicted_tracks_help_the_detector_to_hold_a_faint_object(watch):
    plain, helped = (
        watch(lambda t: 5 * t - 100 + 0j, layers, half_detection_px=4.7)
        for layers in (["tracks"], ["detections", "tracks"])
    )
    assert helped[3] > 1.25 * plain[3] and helped[2] < 4.5


def test_on_real_thermal_frames_windows_find_more_people_for_few_more_false_alarms(shared):
    detect, rng = make_detector(DetectorSettings(kind="thermal", threshold=0.1)), np.random.default_rng(0)
    found, false, everywhere = np.zeros(2), np.zeros(2), 0
    people = 0
    for file in sorted((shared / "data/imagery/hit_uav_thermal").glob("*.jpg")):
        labels = ElementTree.parse(file.with_suffix(".xml")).findall("object")
        boxes = np.reshape(
            [
                [int(each.findtext(f"bndbox/{k}")) for k in ("xmin", "ymin", "xmax", "ymax")]
                for each in labels
            ],
            (-1, 4),
        )
        person, spots = (
            np.array([each.findtext("name") == "Person" for each in labels], bool),
            detect(read_photo(file), 0),
        )
        predicted = rng.normal((boxes[person, :2] + boxes[person, 2:]) / 2, 5)
        hit = ((boxes[:, :2] <= spots.centre_px[:, None]) & (spots.centre_px[:, None] <= boxes[:, 2:])).all(
            axis=2
        )
        sure, near = (
            spots.score >= 0.5,
            attended(spots.centre_px, np.column_stack([predicted, np.full(len(predicted), 15)])),
        )
        for row, kept in enumerate((sure, sure | near)):
            found[row] += hit[kept][:, person].any(axis=0).sum()
            false[row] += (~hit[kept].any(axis=1)).sum()
        people, everywhere = people + person.sum(), everywhere + (~hit.any(axis=1)).sum()
    # The simulated detector gains no more, and pays no less, than this one.
    assert (found[1] - found[0]) / (people - found[0]) > FAINT_SHARE
    assert everywhere / false[0] - 1 < FAINT_FALSE_ALARMS and false[1] < 1.3 * false[0]
