"""A mission's results as shapes in metres, each with its properties, for any map format."""

from typing import Any

import shapely

from covey.results.search import Searched
from covey.results.verdicts import Verdicts
from uav_core.identity import track_author, track_label
from uav_core.messages import Finds

VERDICTS = ("unjudged", "confirmed", "rejected", "look_again")  # by Ruling
Features = list[tuple[Any, dict[str, Any]]]


def find_features(finds: Finds | None, verdicts: Verdicts) -> Features:
    """Each where it was last seen."""
    features: Features = []
    numbers = verdicts.numbers(finds)
    for row, find in sorted(enumerate(finds.id.tolist() if finds else ()), key=lambda each: numbers[each[1]]):
        assert finds
        east_m, north_m = finds.position_m[row].round(2).tolist()
        properties = {
            "title": f"Find {numbers[find]}",
            "id": track_label(find),
            "aircraft": track_author(find),
            "found_s": finds.found_ns[row] / 1e9,
            "time": finds.seen_ns[row] / 1e9,
            "x": east_m,
            "y": north_m,
            "sigma_m": round(finds.sigma_m[row], 1),
            "verdict": VERDICTS[finds.ruling[row]],
        }
        features.append((shapely.Point(finds.position_m[row]), properties))
    return features


def search_features(searched: Searched) -> Features:
    """The area and each segment, and then each piece of ground that was not searched."""
    segments = zip(searched.shapes, searched.segments, strict=True)
    features: Features = [
        (shape, {"title": s.name, "pod": s.pod, "unfound": s.unfound}) for shape, s in segments
    ]
    return features + [
        (gap, {"title": "not searched", "area_m2": round(gap.area)}) for gap in searched.unsearched.geoms
    ]
