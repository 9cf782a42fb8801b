"""`covey locate`, on frames drawn here from known places, and on real photos and logs."""

import json
import math
import struct

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image
from pymavlink.dialects.v20 import common
from scipy.spatial.transform import Rotation

from uav_geo.geodesy import LocalFrame
from uav_geo.terrain import Terrain
from uav_perception.files.media import Frame, read_photo
from uav_perception.geolocation import meet_ground
from uav_perception.survey.ground import Ground, Heights
from uav_perception.survey.posing import Poser, Posing
from uav_perception.survey.shots import Errors, Shot, cross_checked

FRAME, OBJECT_M, START_S = LocalFrame(47.4, 8.5), np.array([30.0, 20.0, 0.0]), 1_777_630_500  # 10:15:00
MATRIX, DISTORTION = np.array([[600.0, 0, 330], [0, 610, 230], [0, 0, 1]]), np.array([-0.3, 0.1, 0.002, 0, 0])


def picture(camera_m, ned_from_camera, distortion=DISTORTION, object_m=OBJECT_M):
    """A warm dot where the object is. The camera's frame is forward, right and down."""
    east, north, up = object_m - camera_m
    forward, right, down = ned_from_camera.inv().apply([north, east, -up])
    pixel = cv2.projectPoints(
        np.array([[right, down, forward]]), np.zeros(3), np.zeros(3), MATRIX, distortion
    )[0]
    rows, columns = np.indices((480, 640))
    heat = np.exp(-(((columns - pixel[0, 0, 0]) / 3) ** 2) - ((rows - pixel[0, 0, 1]) / 6) ** 2)
    return (60 + 180 * heat + np.random.default_rng(0).normal(0, 1, heat.shape)).astype(np.uint8)


def turned(yaw_deg, pitch_deg, roll_deg=0):
    return Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, roll_deg], degrees=True)


def tlog(path, records):
    link = common.MAVLink(None, srcSystem=1)
    path.write_bytes(
        b"".join(struct.pack(">Q", round(1e6 * (START_S + s))) + m.pack(link) for s, m in records)
    )
    return path


def flying(time_s, camera_m, attitude_deg, altitude_m=0.0):
    latitude_deg, longitude_deg = FRAME.to_geodetic(*camera_m[:2])
    place = (
        round(each) for each in (1e7 * latitude_deg, 1e7 * longitude_deg, 1e3 * altitude_m, 1e3 * camera_m[2])
    )
    yield time_s, common.MAVLink_global_position_int_message(0, *place, 0, 0, 0, 0)
    yield time_s, common.MAVLink_attitude_message(0, *np.radians(attitude_deg[::-1]), 0, 0, 0)


@pytest.fixture
def calibration(tmp_path):
    (path := tmp_path / "lens.yaml").write_text(
        f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {MATRIX.ravel().tolist()}}}\n"
        f"distortion_model: plumb_bob\ndistortion_coefficients: {{data: {DISTORTION.tolist()}}}\n"
    )
    return path


@pytest.fixture
def locate(run_covey, tmp_path):
    def locate(*arguments):
        out = tmp_path / "out.geojson"
        done = run_covey("locate", *arguments, "--out", out)
        assert "Traceback" not in done.stderr
        features = json.loads(out.read_text())["features"] if done.returncode == 0 else []
        for each in features:
            shape = shapely.geometry.shape(each["geometry"])
            each["properties"]["shape"] = shapely.transform(
                shape, lambda p: np.column_stack(FRAME.to_map(p[:, 1], p[:, 0]))
            )
        return [each["properties"] for each in features], done

    return locate


@pytest.mark.parametrize("flags", [32 | 16, 0, 64, 16])
def test_a_gimbals_yaw_counts_the_heading_once_at_eight_headings(tmp_path, calibration, locate, flags):
    """Fault 11. One degree is 2 m here."""
    records = []
    for time_s, heading_deg in enumerate(range(0, 360, 45)):
        camera_m = np.add(OBJECT_M, (-60 * math.sin(time_s), -60 * math.cos(time_s), 80))
        yaw_deg = math.degrees(time_s) + 12
        relative_deg = yaw_deg - heading_deg * (flags in (48, 0))
        q = turned(relative_deg, -45).as_quat()[[3, 0, 1, 2]].tolist()
        records += flying(time_s, camera_m, (heading_deg, 10, -20))
        records.append(
            (time_s, common.MAVLink_gimbal_device_attitude_status_message(0, 0, 0, flags, q, 0, 0, 0, 0))
        )
        cv2.imwrite(tmp_path / f"20260501T10150{time_s}Z.png", picture(camera_m, turned(yaw_deg, -45)))
    arguments = "--log", tlog(tmp_path / "a.tlog", records), "--calibration", calibration
    [find, seen], _ = locate(
        tmp_path, *arguments, "--angle-error=0.1", "--position-error=0.1", "--height-error=0.1"
    )
    assert find["sightings"] == 8 and math.dist(find["shape"].coords[0], OBJECT_M[:2]) < 0.3
    assert seen["shape"].contains(find["shape"].buffer(20))


def test_a_fixed_camera_is_placed_between_samples_on_a_slope_whatever_the_geoid(
    tmp_path, calibration, locate, geotiff
):
    """Fault 9. The ground rises 10 m in 100 to the east, and the recorder's altitudes are 48 m too high."""
    east_m = 10.0 * (np.arange(200) - 99.5)
    dem = geotiff(
        "dem.tif", np.tile(400 + 0.1 * east_m, (200, 1)).astype(np.float32), (-1000, 1000), 10, FRAME.crs
    )
    # It took off at 200 m west, from 380 m.
    records = [
        r for s in (0, 1) for r in flying(s, np.array([-40.0 + 20 * s, 10, 100]), (80 + 20 * s, 5, 8), 528)
    ]
    (photos := tmp_path / "photos").mkdir()
    seen = picture(
        np.array([-35.0, 10, 480]), turned(85, 5, 8) * turned(0, -60), object_m=np.add(OBJECT_M, (0, 0, 403))
    )
    cv2.imwrite(photos / "raw2026050110150025Z.png", seen)
    arguments = photos, "--log", tlog(tmp_path / "a.tlog", records), "--calibration", calibration, "--tilt=60"
    arguments += "--terrain", dem
    for datum in ("--geoid=48", "--takeoff={:.7f}, {:.7f}".format(*FRAME.to_geodetic(-200.0, 0.0))):
        find = locate(*arguments, datum)[0][0]
        assert math.dist(find["shape"].coords[0], OBJECT_M[:2]) < 0.5
    _, refused = locate(*arguments)
    assert refused.returncode == 2 and "Give --takeoff or --geoid or --height" in refused.stderr
    assert "set --clock" in locate(*arguments, "--geoid=48", "--clock=3600")[1].stderr


def test_video_with_subtitles_gives_one_find_for_a_still_object(tmp_path, locate):
    video, cues = cv2.VideoWriter(tmp_path / "a.avi", cv2.VideoWriter.fourcc(*"MJPG"), 2, (640, 480)), []
    for second in range(4):
        camera_m = np.array([10.0 + 8 * second, -30, 60])
        video.write(cv2.cvtColor(picture(camera_m, turned(15, -55), np.zeros(4)), cv2.COLOR_GRAY2BGR))
        video.write(np.zeros((480, 640, 3), np.uint8))
        latitude_deg, longitude_deg = FRAME.to_geodetic(*camera_m[:2])
        cues.append(
            f"{second + 1}\n00:00:0{second},000 --> 00:00:0{second + 1},000\n[latitude: {latitude_deg:.7f}] "
            f"[longitude: {longitude_deg:.7f}] [rel_alt: 60.0 abs_alt: 510.0] "
            "[gb_yaw: 15.0 gb_pitch: -55.0 gb_roll: 0.0]\n"
        )
    video.release()
    assert "no a.SRT beside it" in locate(tmp_path / "a.avi", "--view=56")[1].stderr
    (tmp_path / "a.SRT").write_text("\ufeff" + "\n".join(cues).replace("\n", "\r\n"))
    assert locate(tmp_path / "a.avi")[1].stderr.count("Give --calibration or --view") == 1
    [find, _], _ = locate(tmp_path / "a.avi", "--view=56", "--detector=thermal")
    assert find["sightings"] == 4 and math.dist(find["shape"].coords[0], OBJECT_M[:2]) < 2.5 < find["minor_m"]


def test_a_bad_frame_is_named_and_the_batch_goes_on(shared, tmp_path, calibration, locate):
    (tmp_path / "cut.jpg").write_bytes(
        (shared / "data/imagery/dji_geotagged/DJI_0024.JPG").read_bytes()[:90_000]
    )
    Image.new("L", (64, 64)).save(tmp_path / "bare.png")
    good = shared / "data/imagery/dji_geotagged/DJI_0025.JPG"
    features, done = locate(tmp_path, good)
    assert "cut.jpg: cannot be read" in done.stderr and "bare.png: it has no position" in done.stderr
    assert features[-1]["area_m2"] == pytest.approx(
        69.1 * 38.9, rel=0.02
    )  # from 40 m, with 2,314 px of focus
    assert (
        "4000 by 2250 pixels, and the calibration is for 640 by 480"
        in locate(good, "--calibration", calibration)[1].stderr
    )


@pytest.mark.parametrize("turned_back", [(), ("DJI_0024.JPG",), ("DJI_0024.JPG", "DJI_0025.JPG")])
def test_real_photos_place_the_same_ground_alike_whichever_way_up_they_are(shared, turned_back):
    """These two are upside down against their tags. A patch of rust-coloured road shows in both."""
    poser, land, shots = Poser(Posing()), Ground(Heights()), []
    pixels = {"DJI_0024.JPG": (2480.0, 1530.0), "DJI_0025.JPG": (2470.0, 475.0)}
    for name in pixels:
        path = shared / "data/imagery/dji_geotagged" / name
        image = read_photo(path)[::-1, ::-1].copy() if name in turned_back else read_photo(path)
        pixels[name] = (4000, 2250) - np.array(pixels[name]) if name in turned_back else pixels[name]
        viewpoint, lens, _ = poser.pose(frame := Frame(path, 1, 0.0, image))
        shots.append(Shot(frame, None, viewpoint, lens, *land.under(viewpoint, None)))
    shots = list(cross_checked(shots))
    assert [each.is_upside_down for each in shots] == [name not in turned_back for name in pixels]
    first_m, second_m = (
        s.placed(np.array([pixels[s.frame.path.name]]), Errors(), shots[0].patch.frame)[1][0] for s in shots
    )
    assert math.dist(first_m, second_m) < 5


def test_the_ellipse_holds_the_truth_nineteen_times_in_twenty(level_ground):
    rng, terrain, inside = np.random.default_rng(0), Terrain(level_ground), []
    for _ in range(2000):
        camera_m = np.array([*rng.uniform(-120, 120, 2), 80.0])
        ray = Rotation.from_rotvec(rng.normal(0, 0.035, 3)).apply(-camera_m / np.linalg.norm(camera_m))
        believed_m = camera_m + rng.normal(0, (2, 2, 3))
        [point_m], [covariance_m2], _, _ = meet_ground(believed_m, ray[None], terrain, 4, 9, 0.035**2)
        inside.append(point_m @ np.linalg.solve(covariance_m2, point_m) < 5.991)
    assert 0.93 < np.mean(inside) < 0.97
