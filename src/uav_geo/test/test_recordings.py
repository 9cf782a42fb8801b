import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from uav_core.errors import InputError
from uav_geo.geodesy import LocalFrame
from uav_geo.jumps import reachable
from uav_geo.recordings import read_recording

DEGREE_M = 111_319.49  # along the equator
HEADER = "time,mmsi,lat,lon\n"
GPX = """<?xml version="1.0"?>
<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="1"/>
<trk><name>Team</name><trkseg>
<trkpt lat="0" lon="10"><name>Start</name><time>2024-01-01T10:00:00Z</time></trkpt>
<trkpt lat="0" lon="10.5"/>
</trkseg><trkseg><trkpt lat="0" lon="10.001"><time> 2024-01-01T11:01:00+01:00 </time></trkpt></trkseg></trk>
<trk><name>Team</name><trkseg><trkpt lat="0" lon="10"><time>2024-01-01T10:00:30Z</time></trkpt></trkseg></trk>
</gpx>"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="r.csv"):
        (tmp_path / name).write_text(text)
        return read_recording(tmp_path / name)

    return read


def voyage(count=12):
    return [f"{100 + 10 * n},7,0,{10 + n / 1000}" for n in range(count)]


def test_our_own_format_is_metres_even_when_the_numbers_could_be_degrees(read):
    recording = read("time,id,x,y\n5,b,1,2\n6,a,3,4\n7,b,2,2\n")
    a, b = recording.paths(recording.frame())
    assert (recording.geographic, recording.frame(), recording.duration_s, recording.notes) == (
        False,
        None,
        2,
        (),
    )
    assert (a.name, a.time_s.tolist(), a.points_m.tolist()) == ("a", [1], [[3, 4]])
    assert (b.name, b.time_s.tolist(), b.points_m.tolist()) == ("b", [0, 2], [[1, 2], [2, 2]])
    assert not read("time,id,x,y\n0,a,1,2\n1,a,1,2").geographic


def test_shuffled_and_repeated_rows_give_the_same_path(read):
    rows = voyage() + voyage(3)
    random.Random(0).shuffle(rows)
    recording = read(HEADER + "\n".join(rows))
    (path,) = recording.paths(LocalFrame(0, 10))
    assert_allclose(path.time_s, 10 * np.arange(12))
    assert_allclose(path.points_m, np.outer(np.arange(12), [DEGREE_M / 1000, 0]), atol=1e-3)
    assert "3 reports at a time already reported" in recording.notes[0]


@pytest.mark.parametrize("corrupt", [[0], [11], [5], [1], [0, 1], [4, 5, 6, 7], [0, 5, 11]])
@pytest.mark.parametrize("longitude", [54.8, 10.2])
def test_exactly_the_corrupt_reports_are_dropped(read, corrupt, longitude):
    rows = [f"{100 + 10 * n},7,0,{longitude}" if n in corrupt else row for n, row in enumerate(voyage())]
    recording = read(HEADER + "\n".join(rows))
    (path,) = recording.paths(LocalFrame(0, 10))
    assert_allclose(path.points_m[:, 0], np.delete(np.arange(12), corrupt) * DEGREE_M / 1000, atol=1e-3)
    assert path.time_s[0] == 0
    assert recording.notes[0].endswith(f" {', '.join(str(n + 2) for n in corrupt)}).")


def test_of_two_reports_that_disagree_the_one_near_the_others_is_kept(read):
    recording = read(HEADER + "\n".join(["100,8,0,50", "110,8,0,10", *voyage()]))
    assert "jump (line 2)" in recording.notes[0]


def test_an_airliner_among_ships_does_not_jump(read):
    flight = [f"{10 * n},jet,0,{10 + 2500 * n / DEGREE_M}" for n in range(10)]
    assert read(HEADER + "\n".join(voyage() + flight)).notes == ()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([0.0, 50.0, 1e5, 2e5]), min_size=2, max_size=30))
def test_the_largest_consistent_set_of_reports_is_kept(east_m):
    kept = reachable(np.arange(len(east_m), dtype=float), np.c_[east_m], np.zeros(1))
    places = [round(x / 1e5) for x in east_m]
    assert len(set(itertools.compress(places, kept))) == 1
    assert kept.sum() == max(map(places.count, places))


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("300,7,,", "no position"),
        (",7,0,10", "no time"),
        ("300,,0,10", "no id"),
        ("300,7,91,181", "out of range or at 0, 0"),
        ("300,8,0,0", "out of range or at 0, 0"),
        ("-1000000000,7,0,10", "over a year from the rest"),
    ],
)
def test_an_unusable_row_is_left_out_and_its_line_noted(read, row, note):
    recording = read(HEADER + "\n".join([*voyage(), row]))
    assert recording.duration_s == 110 and len(recording.notes) == 1
    assert recording.notes[0].endswith(f"{note} (line 14).")


def test_a_track_crosses_the_antimeridian_and_a_far_object_does_not_move_the_frame(read):
    recording = read(HEADER + "0,7,0,179.999\n20,7,0,180\n40,7,0,-179.999\n0,8,40,60")
    assert recording.notes == ()
    assert_allclose(recording.paths(recording.frame())[0].points_m, np.zeros((3, 2)), atol=200)


def test_gpx_tracks_are_objects_and_their_segments_join(read):
    recording = read(GPX, "r.gpx")
    first, second = recording.paths(LocalFrame(0, 10))
    assert (first.name, first.time_s.tolist()) == ("Team #1", [0, 60])
    assert (second.name, second.time_s.tolist()) == ("Team #2", [30])
    assert_allclose(first.points_m, [[0, 0], [DEGREE_M / 1000, 0]], atol=1e-3)
    assert "waypoints (1)" in recording.notes[0] and "no time (line 5)" in recording.notes[1]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("r.csv", "frame,id,x,y\n1,a,2,3", "Frame numbers are not times"),
        ("r.csv", "time,id,x_px,y_px\n1,a,2,3", "no position among"),
        ("r.csv", HEADER, "no rows"),
        ("r.csv", "t,id,X,Y\n0,a,1,2\n500,a,2,2", "could be degrees or metres"),
        ("r.csv", HEADER + "0,7,116,39\n1,7,116,39", "not swapped"),
        ("r.csv", "time,id,lat,lon\n0,1,5,5\n1,2,5,5", "no id has reports at two times"),
        ("r.csv", "time,lat,lon\n" + "".join(f"{n},5,{n % 2}\n" for n in range(30)), "tells objects apart"),
        (
            "r.csv",
            HEADER + "".join(f"{42381 + n / 86400},7,5,{n / 1e5}\n" for n in range(30)),
            "count of days",
        ),
        (
            "r.csv",
            "time,lat,lon\n" + "".join(f"{n // 2},5,{n % 2 / 1e4}\n" for n in range(30)),
            "tells objects apart",
        ),
        ("r.kml", "<kml/>", "as CSV or GPX"),
        ("r.gpx", "<kml/>", "not GPX"),
        ("r.gpx", GPX[:300], "r.gpx:6: not whole XML"),
        ("r.gpx", GPX.replace("time>", "cmt>"), "only 4 reports with no time"),
        ("r.gpx", GPX.replace('lon="10.5"', 'lon="east"'), "r.gpx:5: lon is 'east'"),
        ("r.gpx", "<gpx><rte/></gpx>", "no track points, only routes (1)"),
        ("r.gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "XML entity"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_recording_is_refused_with_its_cause(read, name, text, expected):
    with pytest.raises(InputError) as caught:
        read(text, name)
    assert name in str(caught.value) and expected in str(caught.value)


# Objects and reports were counted with text tools; the places are where the data were recorded.
@pytest.mark.parametrize(
    ("name", "objects", "reports", "place_deg"),
    [
        ("gps/SolentAIS_20160112_130211.csv.gz", 91, 18_623 - 3 - 1, (50.8, -1.1)),
        ("gps/geolife_small.csv.gz", 5, 5908, (39.9, 116.4)),
        ("gps/buffalo.csv.gz", 6, 17_342, (-24.5, 31.8)),
        ("gps/around-visnjan-with-car.gpx", 1, 104, (45.3, 13.7)),
        ("gps/cerknicko-jezero.gpx", 7, 296, (45.8, 14.4)),
        ("gps/korita-zbevnica.gpx", 2, 513, (45.5, 14.0)),
        ("songdo/vehicles_wgs84.csv.gz", 144, 19_787, (37.4, 126.7)),
        ("sind/xian_ped.csv.gz", 16, 3419, None),
    ],
)
def test_public_recordings_load_whole_and_in_place(shared, name, objects, reports, place_deg):
    recording = read_recording(shared / "data/trajectories" / name)
    frame = recording.frame()
    paths = recording.paths(frame)
    assert (len(paths), sum(len(path.time_s) for path in paths)) == (objects, reports)
    assert all((np.diff(path.time_s) > 0).all() and np.abs(path.points_m).max() < 1e5 for path in paths)
    assert (frame and (round(frame.latitude_deg, 1), round(frame.longitude_deg, 1))) == place_deg
