import re
import socket
import struct
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

import cv2
import numpy as np
import pytest
import yaml

from covey.field.camera import Rectifier, Shutter, no_frames, watch_capture
from covey.field.settings import Video
from uav_core.clock import Clock
from uav_core.equipment import Camera
from uav_core.errors import InputError, MessageError

CAMERA = Camera(width_px=320, height_px=240, field_of_view_deg=60)


def spot(x, y, size_px=(640, 480)):
    rows, columns = np.indices(size_px[::-1])
    return (250 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 32)).astype(np.uint8)


def centre_of(pixels):
    moments = cv2.moments((pixels > 100).astype(np.uint8))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def calibration(folder, focal_px):
    written = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"data": [focal_px, 0, 330, 0, focal_px, 235, 0, 0, 1]},
        "distortion_coefficients": {"data": [-0.25, 0, 0, 0, 0]},
    }
    (path := folder / "lens.yaml").write_text(yaml.safe_dump(written))
    return str(path)


def test_a_spot_seen_through_a_real_lens_lands_where_the_ideal_one_would_put_it(tmp_path):
    x, y = 0.45, -0.3  # on the plane one unit ahead
    shrunk = 1 - 0.25 * (x * x + y * y)
    frame = Rectifier(CAMERA, calibration(tmp_path, 500))(
        spot(330 + 500 * x * shrunk, 235 + 500 * y * shrunk)
    )
    focal_px = 160 * 3**0.5
    assert centre_of(frame) == pytest.approx((159.5 + focal_px * x, 119.5 + focal_px * y), abs=0.4)


def test_a_view_wider_than_the_lens_or_a_frame_of_another_shape_is_refused(tmp_path):
    with pytest.raises(InputError, match="Lower its field_of_view_deg"):
        Rectifier(CAMERA, calibration(tmp_path, 900))
    with pytest.raises(MessageError, match="calibration is of another size"):
        Rectifier(CAMERA, calibration(tmp_path, 500))(np.zeros((240, 320), np.uint8))
    with pytest.raises(MessageError, match="640 by 360"):
        Rectifier(CAMERA, "")(np.zeros((360, 640), np.uint8))
    assert centre_of(Rectifier(CAMERA, "")(spot(200.5, 100.5))) == pytest.approx((100, 50), abs=0.2)


def test_a_busy_detector_gets_the_first_frame_after_it_is_free_and_one_a_period():
    time_ms, taken_ms = [0], []
    shutter = Shutter(0.4, lambda: time_ms[0] * 10**6)
    for time_ms[0] in range(0, 2000, 100):
        shutter.is_busy = 0 < time_ms[0] < 950
        taken_ms += time_ms * shutter.opens()
    assert taken_ms == [0, 1000, 1200, 1600]


def serve_rtsp(connection, frames):
    """JPEG over RTP (RFC 2435), inside the RTSP connection."""
    description = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\na=control:video\r\n"
    while request := connection.recv(4096).decode():
        method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
        status = "461 Unsupported Transport" if method == "SETUP" and "TCP" not in request else "200 OK"
        body = description * (method == "DESCRIBE")
        head = f"CSeq: {number}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
        connection.sendall(
            f"RTSP/1.0 {status}\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        if method == "PLAY":
            break
    for turn, frame in enumerate(frames):
        jpeg = cv2.imencode(".jpg", cv2.merge([frame] * 3), [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes()
        scan = jpeg[jpeg.index(b"\xff\xda") + 14 :]
        packet = struct.pack(">BBHIIIBBBB", 0x80, 0x80 | 26, turn, 4500 * turn, 1, 0, 1, 50, 40, 30) + scan
        connection.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
        time.sleep(0.05)


def test_a_stream_is_watched_and_opened_again_when_it_breaks():
    frames, shutter = SimpleQueue(), Shutter(0.2, clock := Clock())
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        video = Video(source=f"rtsp://me:secret@127.0.0.1:{server.getsockname()[1]}/main", latency_s=3)
        reader = watch_capture(
            video, (320, 240), shutter, clock, lambda *frame: frames.put(frame), done := threading.Event()
        )
        for x in (60, 200):
            with server.accept()[0] as connection, suppress(BrokenPipeError):
                seen, picture = [], spot(x, 80, (320, 240))

                def until_seen(seen=seen, picture=picture, x=x):
                    for _ in range(2000):
                        while not frames.empty():
                            pixels, stamp_ns = frames.get()
                            seen += [stamp_ns] * np.allclose(centre_of(pixels[..., 1]), (x, 80), atol=1)
                        if seen:
                            return
                        yield picture

                serve_rtsp(connection, until_seen())
            assert seen and seen[0] <= clock() - 3e9
        done.set()
    reader.join()
    assert "secret" not in no_frames(video)
