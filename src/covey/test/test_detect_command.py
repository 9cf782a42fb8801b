import csv
from pathlib import Path

import cv2
import numpy as np
import pytest

from covey.commands.detect import detect
from uav_core.errors import InputError

OUT, PHOTOS = Path("found.csv"), Path("photos")


def frame_with_figure(left):
    frame = np.random.default_rng(0).integers(95, 105, (128, 160), np.uint8)
    frame[50:66, left : left + 6] = 235
    return frame


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PHOTOS.mkdir()
    cv2.imwrite("photos/2.JPG", frame_with_figure(20))
    cv2.imwrite("photos/10.png", frame_with_figure(100).astype(np.uint16) * 30 + 9000)


def rows():
    return list(csv.DictReader(OUT.read_text().splitlines()))


def test_damaged_files_are_named_and_the_rest_are_searched_in_order(capsys):
    Path("photos/3.jpg").write_bytes(Path("photos/2.JPG").read_bytes()[:2000])
    Path("photos/4.png").write_text("")
    Path("photos/5.mp4").write_text("not a video")
    detect([PHOTOS], OUT, overlays=Path("marked"))
    assert [(row["file"], row["x"], row["y"]) for row in rows()] == [
        ("photos/2.JPG", "23.0", "58.0"),
        ("photos/10.png", "103.0", "58.0"),
    ]
    said = capsys.readouterr().err
    assert all(text in said for text in ("3.jpg: cannot be read", "4.png: not a photo", "5.mp4: not a video"))
    assert sorted(path.name for path in Path("marked").iterdir()) == ["10.jpg", "2.jpg"]


def test_a_videos_frames_keep_their_numbers_and_times():
    video = cv2.VideoWriter("=clip.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (160, 128), False)
    for number in range(12):
        video.write(frame_with_figure(20 + 5 * number))
    video.release()
    detect([Path("=clip.avi")], OUT, every=0.5)
    assert [list(row.values())[:4] for row in rows()] == [
        ["'=clip.avi", "1", "0.0", "23.0"],
        ["'=clip.avi", "6", "0.5", "48.0"],
        ["'=clip.avi", "11", "1.0", "73.0"],
    ]
    detect([Path("=clip.avi")], OUT, format="mot")
    assert OUT.read_text().startswith("1,-1,20.0,50.0,6.0,16.0,")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": [Path("none.jpg")]}, "no such file"),
        ({"inputs": [Path(__file__)]}, "No frame could be read"),
        ({"out": Path("photos/2.JPG")}, "same file"),
        ({"overlays": PHOTOS}, "holds the inputs"),
        ({"detector": "sonar"}, "--detector sonar: use auto"),
        ({"detector": "none.onnx"}, "no such file"),
        ({"threshold": 50}, "--threshold 50: input should be less than 1"),
        ({"only": "person"}, "have no classes"),
    ],
)
def test_bad_input_is_refused_and_the_last_result_kept(changes, message):
    OUT.write_text("earlier")
    with pytest.raises(InputError, match=message):
        detect(**{"inputs": [PHOTOS], "out": OUT} | changes)
    assert OUT.read_text() == "earlier"


def test_the_traffic_in_a_real_video_is_found_on_its_roads(shared):
    detect([shared / "data/imagery/video"], OUT, every=1.0, detector="motion", size=24)
    x, y = np.array([(row["x"], row["y"]) for row in rows()], float).T
    assert ((y > 560) & (y < 660)).sum() > 100  # the main road
    assert ((x > 1500) & (y > 750)).sum() < 5  # gardens
