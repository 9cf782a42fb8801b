"""Recall and false alarms of the built-in detectors.

python benchmarks/detection.py IMAGERY [THERMAL]    THERMAL is another folder of HIT-UAV frames and labels
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from uav_perception.detectors.choice import DetectorSettings, make_detector
from uav_perception.files.media import read_photo

JACKETS = ((40, 40, 190), (30, 120, 230), (170, 80, 30), (50, 200, 220))  # red, orange, blue, yellow


def inside(points, boxes):
    boxes = np.reshape(boxes, (-1, 4))
    return ((boxes[:, :2] <= points[:, None]) & (points[:, None] <= boxes[:, 2:])).all(axis=2)


def thermal(folder):
    detect = make_detector(DetectorSettings(kind="thermal", threshold=0.2))
    people, false, files = [], [], sorted(folder.glob("*.jpg"))
    for file in files:
        spots = detect(read_photo(file), 0)
        labels = ElementTree.parse(file.with_suffix(".xml")).findall("object")
        boxes = [
            [int(each.findtext(f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")]
            for each in labels
        ]
        within = inside(spots.centre_px, boxes)
        is_person = [each.findtext("name") == "Person" for each in labels]
        people += (within[:, is_person] * spots.score[:, None]).max(axis=0, initial=0).tolist()
        false += spots.score[~within.any(axis=1)].tolist()
    for threshold in (0.5, sorted(false)[-5 * len(files)]):
        recall = np.mean(np.array(people) >= threshold)
        alarms = np.sum(np.array(false) >= threshold) / len(files)
        print(f"thermal, {len(people)} people in {len(files)} frames, threshold {threshold:.2f}: ", end="")
        print(f"recall {recall:.3f} at {alarms:.1f} false alarms a frame")


def colour(imagery):
    """Patches of 14 by 8 pixels, in light or shade, drawn on real ground."""
    detect, rng = make_detector(DetectorSettings(kind="colour")), np.random.default_rng(0)
    grounds = [cv2.resize(read_photo(file), (1600, 900)) for file in sorted(imagery.glob("dji_geotagged/*"))]
    grounds += [read_photo(file) for file in sorted(imagery.glob("aerial_cars/*.jpg"))]
    found, others = [], 0
    for ground in grounds:
        others += len(detect(ground, 0))
        for jacket in JACKETS:
            frame, places = ground.copy(), rng.uniform(20, np.subtract(ground.shape[1::-1], 20), (3, 2))
            for place in places:
                shade = np.multiply(jacket, rng.uniform(0.5, 1)).tolist()
                cv2.ellipse(frame, (place.tolist(), (14, 8), rng.uniform(0, 180)), shade, -1, cv2.LINE_AA)
            spots = detect(cv2.imdecode(cv2.imencode(".jpg", frame)[1], cv2.IMREAD_COLOR), 0)
            found += inside(spots.centre_px, np.hstack([places - 8, places + 8])).any(axis=0).tolist()
    print(
        f"colour, {len(found)} drawn jackets: recall {np.mean(found):.3f}, "
        f"{others / len(grounds):.1f} others a frame"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    imagery = Path(sys.argv[1])
    for folder in (imagery / "hit_uav_thermal", *map(Path, sys.argv[2:])):
        thermal(folder)
    colour(imagery)
