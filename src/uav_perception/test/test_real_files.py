"""Subtitles, autopilot logs and calibrations, as real equipment writes them."""

import math

import cv2
import numpy as np
import pytest
from pymavlink import mavutil

from uav_core.errors import InputError
from uav_perception.files.autopilot_logs import read_autopilot_log
from uav_perception.files.calibration import read_calibration
from uav_perception.files.subtitles import read_subtitles


@pytest.mark.parametrize(
    ("name", "time_s", "place"),
    [
        ("broken_incomplete.SRT", 1, (-34.7383, -58.4563, 20.1)),
        ("matrice_300.srt", 4, (36.6146, -6.1120, 4.1)),
        ("mavic_air2.srt", 0, (41.420684, 2.162162, math.nan)),
        ("mavic_mini.SRT", 0, (48.0771, -121.7458, 200.7)),
        ("mavic_pro.SRT", 3, (-20.2533, 149.0251, 2.0)),
        ("p4_rtk.SRT", 0, (-34.237922, -58.851745, 85.8)),
    ],
)
def test_each_dialect_of_subtitles_is_read(shared, name, time_s, place):
    at = read_subtitles(shared / "data/operator/dji_srt" / name).at(time_s)
    assert (at.latitude_deg, at.longitude_deg, at.above_takeoff_m) == pytest.approx(place, nan_ok=True)
    if name == "p4_rtk.SRT":  # 24.4° down, towards 110.4°
        assert at.r_map_camera[:, 2] == pytest.approx([0.8536, -0.3174, -0.4131], abs=1e-3)


def test_real_logs_agree_with_their_makers_readers(shared, tmp_path):
    for name in ("imagery/cuav_2016/flight.tlog", "operator/logs/dronekit_flight.tlog"):
        flight, log = (
            read_autopilot_log(shared / "data" / name),
            mavutil.mavlogfile(str(shared / "data" / name)),
        )
        fixes = {
            m._timestamp: m.lat
            for m in iter(log.recv_msg, None)
            if m.get_type() == "GLOBAL_POSITION_INT" and m.lat
        }
        log.close()
        assert (
            len(flight.places) >= len(fixes)
            and np.isin(list(fixes.values()), np.rint(flight.places[:, 0] * 1e7)).all()
        )
    paths = sorted((shared / "data/operator/logs").glob("*.ulg"))
    assert paths
    for path in paths:
        flight = read_autopilot_log(path)
        at = flight.at(flight.places_s[2])  # on the ground, and about level
        assert (
            flight.places_s[0] > 1.6e9 and abs(at.r_map_camera[2, 2]) < 0.5 and at.r_map_camera[2, 1] < -0.8
        )
        for length in (10, 20, 5000):
            (tmp_path / "cut.ulg").write_bytes(path.read_bytes()[:length])
            with pytest.raises(InputError):
                read_autopilot_log(tmp_path / "cut.ulg")
    with pytest.raises(InputError, match="no aircraft's position"):
        read_autopilot_log(shared / "data/operator/dji_srt/p4_rtk.SRT")
    with pytest.raises(InputError, match="no cue times"):
        read_subtitles(shared / "data/operator/dji_srt/mavic_2_style.SRT")


def test_real_calibrations_undo_their_own_distortion(shared):
    paths = sorted((shared / "data/operator/camera").glob("*.yaml"))
    assert paths
    for path in paths:
        lens, rays = read_calibration(path), np.array([[0.1, -0.15, 1], [-0.2, 0.1, 1]])
        pixels = (
            cv2.projectPoints(rays, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)[0][:, 0] + 0.5
        )
        np.testing.assert_allclose(lens.rays(pixels) / lens.rays(pixels)[:, 2:], rays, atol=1e-5)
