"""Each format that users' tools write, against files made here and public ones."""

import json
import math
import zipfile

import numpy as np
import pytest
import rasterio
import shapely

from uav_core.errors import InputError
from uav_geo.contents import read_contents
from uav_geo.elevation import read_heights
from uav_geo.features import read_features, read_shapes
from uav_geo.geodesy import LocalFrame
from uav_geo.keep_outs import read_keep_outs

CORNERS = [(8.0, 47.0), (8.01, 47.0), (8.01, 47.02), (8.0, 47.02), (8.0, 47.0)]
RING = (
    "<LinearRing><coordinates>\n"
    + " ".join(f"{x}, {y},0" for x, y in CORNERS)
    + "</coordinates></LinearRing>"
)
POLYGON = f"<Polygon><outerBoundaryIs>{RING}</outerBoundaryIs></Polygon>"
KML = f"<kml><Folder><Placemark>{POLYGON}</Placemark></Folder></kml>"


def rows(pattern):
    return "".join(pattern.format(x=x, y=y, n=n) for n, (x, y) in enumerate(CORNERS))


def plan(*items, **rest):
    return json.dumps({"fileType": "Plan", "version": 1, "mission": {"items": items}} | rest)


def item(command, latitude=0, longitude=0):
    return {
        "type": "SimpleItem",
        "command": command,
        "frame": 3,
        "params": [0, 0, 0, None, latitude, longitude, 50],
    }


SURVEY = {"type": "ComplexItem", "complexItemType": "survey", "polygon": [each[::-1] for each in CORNERS[:4]]}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        if name.lower().endswith(".kmz"):
            with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("files/icon.kml", "<kml/>")
                archive.writestr("doc.kml", text)
        else:
            (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.kml", KML),
        ("a.KMZ", KML),
        ("a.kml", KML.replace("<", "<k:").replace("<k:/", "</k:")),
        ("a.gpx", "<gpx><rte>" + rows('<rtept lat="{y}" lon="{x}"/>') + "</rte></gpx>"),
        ("a.plan", plan(SURVEY)),
        ("a.poly", "#saved by Mission Planner\r\n" + rows("{y} {x}\r\n")),
        ("a.fen", "47.01\t8.005\n" + rows("{y}\t{x}\n")),
        ("a.txt", "QGC WPL 110\n" + rows("{n}\t0\t0\t5001\t5\t0\t0\t0\t{y}\t{x}\t0\t0\n")),
        ("a.csv", "lon,lat\n" + rows("{x},{y}\n")),
        ("a.csv", "\ufeffSegment four\n\nLATITUDE;Longitude\n" + rows("{y};{x}\n;\n").replace(".", ",")),
        ("a.csv", "Position\n" + rows("N{y} E{x}\n")),
        ("a.csv", rows("{y},{x}\n")),
    ],
)
def test_one_area_is_the_same_in_every_format(write, name, text):
    assert read_contents(write(name, text)).area.geometry.equals(shapely.Polygon(CORNERS))


def test_a_plans_items_become_routes_and_all_else_is_named(write):
    items = (
        item(22, 47, 8),
        item(16, 47, 8),
        item(206),
        item(19, 47.1, 8),
        SURVEY,
        item(16, 47.2, 8),
        item(31000),
    )
    contents = read_contents(write("a.plan", plan(*items, rallyPoints={"points": [[47, 8, 0]]})))
    assert [each.geometry.wkt for each in contents.routes] == ["LINESTRING (8 47, 8 47.1)", "POINT (8 47.2)"]
    for named in (
        "take-off (item 1)",
        "camera (item 3)",
        "loiter (item 4)",
        "command 31000 (item 7)",
        "1 rally",
    ):
        assert named in " ".join(contents.notes)


def test_a_round_keep_out_holds_its_true_circle_and_a_round_fence_lies_within_its_own(write):
    circles = [
        {"inclusion": inside, "circle": {"center": [47, 8], "radius": 100}} for inside in (True, False)
    ]
    contents, frame = read_contents(write("a.plan", plan(geoFence={"circles": circles}))), LocalFrame(47, 8)
    assert contents.keep_outs[0].to_map(frame).exterior.distance(shapely.Point(0, 0)) == pytest.approx(100)
    assert np.hypot(*shapely.get_coordinates(contents.fence.to_map(frame)).T) == pytest.approx(100, abs=0.01)


def test_caltopos_assignments_are_work_and_its_other_lines_are_not(write):
    def feature(kind, geometry):
        return {"type": "Feature", "properties": {"class": kind, "title": kind}, "geometry": geometry}

    line = {"type": "LineString", "coordinates": [[8, 47, 0, 1.7e12], [8.1, 47, 0, 1.7e12]]}
    drawn = (
        feature("Assignment", shapely.Polygon(CORNERS).__geo_interface__),
        feature("Assignment", line),
        feature("Shape", line),
    )
    contents = read_contents(write("a.json", json.dumps({"type": "FeatureCollection", "features": drawn})))
    assert contents.area and [each.name for each in contents.routes] == ["Assignment"]
    assert "left out 1 line" in contents.notes[0]


def test_kml_names_and_data_reach_places(write):
    data = (
        "<name><![CDATA[A & B]]></name><ExtendedData><Data name='POA'><value>30</value></Data></ExtendedData>"
    )
    [feature] = read_features(write("a.kml", KML.replace("<Placemark>", "<Placemark>" + data)), [])
    assert (feature.name, feature.properties["POA"]) == ("A & B", "30")


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.kml", KML[:-20], r"a.kml:2: not whole XML"),
        ("a.kml", '<!DOCTYPE k [<!ENTITY a "b">]>' + KML, "XML entity"),
        ("a.kml", "<a>" * 100, "64 levels"),
        ("a.kml", KML.replace("8.01,", "east,"), "not a \\[longitude, latitude\\] pair"),
        ("a.kml", "<kml><NetworkLink/></kml>", "left out 1 network link"),
        pytest.param("a.kmz", " " * 33_000_000, "unpacks to over the limit", id="huge"),
        ("a.plan", plan({"type": "SimpleItem"}), "'params' is missing"),
        ("a.plan", plan(SURVEY | {"polygon": 3}), "wrong kind"),
        ("a.txt", "QGC WPL 110\n0 0 0 16 0 0\n", "a.txt:2: an item needs twelve numbers"),
        ("a.txt", "QGC WPL 110\n0 0 0 5001 4 0 0 0 47 8 0 0\n", "a fence of 4 corners lists 1"),
        ("a.txt", "47 8\n47 eight\n", "a.txt:2: '47 eight' is not a position"),
        ("a.shp", "", "not read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(write, name, text, reason):
    with pytest.raises(InputError, match=reason):
        read_contents(write(name, text))


@pytest.mark.parametrize(
    ("name", "areas", "route_points", "fence_corners", "keep_outs"),
    [
        ("qgc_plan/hku_fence_polygon_circles.plan", 0, [12], 12, 6),
        ("qgc_plan/mavsdk_survey_and_corridor.plan", 1, [5], 0, 0),
        ("qgc_plan/icarus_survey_2018.plan", 1, [1], 0, 0),
        ("ardupilot/OBC2016.fen", 1, [], 16, 0),
        ("ardupilot/fence-110.txt", 1, [], 8, 2),
        ("ardupilot/cmac-foamy-fence.txt", 1, [], 4, 0),
        ("ardupilot/mpmission.txt", 0, [5], 0, 0),
        ("ardupilot/OBC_search.txt", 1, [], 0, 0),
        ("kml/togeojson_gxtrack.kml", 0, [7], 0, 0),
    ],
)
def test_public_files_hold_what_is_counted_in_their_text(
    shared, name, areas, route_points, fence_corners, keep_outs
):
    contents = read_contents(shared / "data/operator" / name)
    assert (bool(contents.area), len(contents.keep_outs)) == (areas, keep_outs)
    assert [shapely.get_num_coordinates(each.geometry) for each in contents.routes] == route_points
    assert (
        shapely.get_num_coordinates(contents.fence.geometry) - 1 if contents.fence else 0
    ) == fence_corners


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("qgc_plan/invalid/qgroundcontrol_sample_with_survey_missing_items.plan", "survey has no 'Items'"),
        ("qgc_plan/invalid/qgroundcontrol_sample_without_mission.plan", "has no mission"),
        ("qgc_plan/invalid/qgroundcontrol_sample_wrong_overall_version.plan", "version 42"),
        ("ardupilot/obstacles.poly", "more columns"),
        ("ardupilot/rally-110.txt", "it holds 2 rally points"),
    ],
)
def test_public_files_that_cannot_be_flown_say_why(shared, name, reason):
    with pytest.raises(InputError, match=reason):
        read_contents(shared / "data/operator" / name)


@pytest.mark.parametrize(
    ("name", "count"), [("SouthAfricaNoRPASOutlined", 265), ("regions_11_april_2023", 293)]
)
def test_every_zone_of_a_countrys_file_can_be_kept_out_of(shared, name, count):
    path = shared / f"data/operator/kml/{name}.kmz"
    assert sum(shape.kind == "polygon" for shape in read_shapes(path, [])) == count
    zones = read_keep_outs(path, LocalFrame(0, 27), shapely.Point(0, 0).buffer(1e7), False, [])
    assert len(zones) >= count and shapely.is_valid(zones).all()


def test_a_geotiffs_slope_is_found_on_the_map_and_nothing_beyond_it(tmp_path):
    east_m, north_m = np.meshgrid(np.arange(-995, 1000, 10.0), np.arange(995, -1000, -10.0))
    layout = {"width": 200, "height": 200, "count": 1, "dtype": "float32", "crs": "EPSG:32631"}
    with rasterio.open(
        tmp_path / "a.tif", "w", transform=rasterio.Affine(10, 0, 499_000, 0, -10, 1000), **layout
    ) as file:
        file.write(500 + 0.1 * east_m + 0.2 * north_m, 1)
    heights_m = read_heights(
        tmp_path / "a.tif", LocalFrame(0, 3).crs, np.array([-5.0, -5.0]), 10.0, (50, 150)
    )
    assert heights_m[[0, 0, 40], [0, 30, 0]] == pytest.approx([500, 530, 580], abs=0.1)
    assert np.isnan(heights_m[:, 102:]).all()


def test_public_terrain_has_its_known_heights(shared):
    def near_m(name, latitude_deg, longitude_deg):
        path, frame = shared / "data/operator/terrain" / name, LocalFrame(latitude_deg, longitude_deg)
        return read_heights(path, frame.crs, np.array([-150.0, -150.0]), 30.0, (10, 10))

    assert near_m("N44W072.hgt.gz", 44.2706, -71.3033).max() == pytest.approx(
        1917, abs=15
    )  # Mount Washington
    assert near_m("davosdorf.tif", 46.8183, 9.8530).mean() == pytest.approx(1559, abs=15)  # the lake
    assert math.isfinite(near_m("elev.tif", 49.61, 6.13).sum())
