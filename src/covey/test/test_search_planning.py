"""Priors, places, teams' tracks and reports, from a scenario's keys and users' files."""

import json

import numpy as np
import pytest
from pyproj import Geod, Transformer

from covey.scenario.loading import as_overrides, load_plan
from mot_tracker.prior import prior_of
from sensor_mgmt.evidence.region import Region
from uav_core.errors import InputError
from uav_core.places import PlaceKind, places_of

LATITUDE, LONGITUDE = 54.45, -3.2  # the origin of `search`
FLAT = {"search.prior": {}}


def plan(settings, seed=0):
    return load_plan("search", seed, as_overrides(settings))


def degrees(points_m):
    east_m, north_m = np.transpose(points_m)
    starts = np.full(len(east_m), LONGITUDE), np.full(len(east_m), LATITUDE)
    return np.transpose(
        Geod(ellps="WGS84").fwd(*starts, np.degrees(np.arctan2(east_m, north_m)), np.hypot(east_m, north_m))[
            :2
        ]
    ).tolist()


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def shares(made, *tests):
    grid, prior = prior_of(made.mission)
    return [prior[test(*grid.centres_m().transpose(2, 0, 1))].sum() / prior.sum() for test in tests]


def test_a_distance_profile_gives_its_quantiles_to_the_map_and_to_the_simulated_objects():
    prior = {"last_known": "Car Park", "distances_m": [60, 110, 180, 280], "elsewhere": 0.01}
    places = [{"name": "car park", "points": [[50, 0]]}]
    made = plan({"search.prior": prior, "mission.places": places, "objects.count": 2000, "duration_s": 5})
    within = [lambda x, y, r=r: np.hypot(x - 50, y) < r for r in prior["distances_m"]]
    assert shares(made, *within) == pytest.approx([0.25, 0.5, 0.75, 0.95], abs=0.03)
    starts_m = np.array([path.points_m[0] for path in made.world.paths])
    assert [test(*starts_m.T).mean() for test in within] == pytest.approx([0.25, 0.5, 0.75, 0.95], abs=0.04)


def test_a_caltopo_export_gives_the_site_its_origin_area_places_and_weights(tmp_path):
    def feature(kind, coordinates, **properties):
        return {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": properties,
        }

    features = [
        feature(
            "Polygon", [degrees(box(-400, -300, 0, 300))], title="West", POA="60 %", **{"class": "Assignment"}
        ),
        feature("Polygon", [degrees(box(0, -300, 400, 300))], title=2, poa="20,0"),
        feature("Point", [*degrees([[100, 50]])[0], 0, 1700000000000], title="Hut"),
        feature("LineString", degrees([[-400, 0], [400, 10]]), name="Beck"),
        feature("Point", degrees([[0, 0]])[0]),
    ]
    (file := tmp_path / "map.json").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    made = plan(FLAT | {"origin.latitude_deg": 0, "mission.places": [{"file": str(file)}]})
    assert made.world.origin.latitude_deg == pytest.approx(LATITUDE, abs=1e-5)
    assert np.ptp(made.mission.area_m, axis=0) == pytest.approx([800, 600], abs=5)
    found = {place.name: place for place in places_of(made.mission)}
    kinds = [PlaceKind.SEGMENT, PlaceKind.SEGMENT, PlaceKind.POINT, PlaceKind.LINE]
    assert {name: place.kind for name, place in found.items()} == dict(
        zip(["West", "2", "Hut", "Beck"], kinds, strict=True)
    )
    assert found["Hut"].parts[0][0] == pytest.approx([100, 50], abs=0.5)
    assert shares(made, lambda x, y: x < 0) == pytest.approx([0.85 * 0.75 + 0.15 * 0.5], abs=0.02)
    assert "left out 1 features" in made.notes[0]


@pytest.fixture
def prior_file(geotiff):
    """The settings for a prior that is a kilometre square of the British grid about the origin."""
    east, north = Transformer.from_crs(4326, 27700, always_xy=True).transform(LONGITUDE, LATITUDE)

    def prior_file(name, values, crs="EPSG:27700", nodata=None):
        path = geotiff(name, values.astype(np.float32), (east - 600, north + 600), 100, crs, nodata)
        return {"search.prior": {"file": str(path), "elsewhere": 0.01}}

    return prior_file


def test_a_geotiff_in_another_projection_is_a_prior_and_has_none_where_it_has_no_data(prior_file):
    values = np.ones((12, 12))
    values[:6, 6:], values[6:, :6] = 4, -9999
    made = plan(prior_file("prior.tif", values, nodata=-9999))
    north_east, south_west = shares(made, lambda x, y: (x > 0) & (y > 0), lambda x, y: (x < 0) & (y < 0))
    assert (north_east, south_west) == pytest.approx((4 / 6, 0), abs=0.03)


def test_an_unusable_geotiff_is_refused_with_its_cause(tmp_path, prior_file):
    (text := tmp_path / "text.tif").write_text('<VRTDataset rasterXSize="1" rasterYSize="1"></VRTDataset>')
    for settings, cause in (
        (prior_file("a.tif", -np.ones((12, 12))), "negative"),
        (prior_file("b.tif", np.ones((12, 12)), crs=None), "no coordinate system"),
        (prior_file("c.tif", np.ones((3, 12, 12))), "3 bands"),
        (
            prior_file("d.tif", np.ones((12, 12))) | {"origin.latitude_deg": 50},
            "no part of the area",
        ),
        ({"search.prior": {"file": str(text)}}, "not a whole GeoTIFF"),
        ({"search.prior": {"file": "absent.tif"}}, "no such file"),
    ):
        with pytest.raises(InputError, match=cause):
            plan(settings)


def test_a_teams_track_clears_its_sweep_width_but_not_where_its_gps_was_off(tmp_path):
    walked_m = [[east_m, 20] for east_m in [*range(-400, -99, 20), *range(200, 401, 20)]]
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>2026-05-01T10:{i:02}:00Z</time></trkpt>'
        for i, (lon, lat) in enumerate(degrees(walked_m))
    )
    (file := tmp_path / "team.gpx").write_text(
        f"<gpx><trk><name>Team 1</name><trkseg>{points}</trkseg></trk></gpx>"
    )
    [report] = plan({"search.ground_tracks": [str(file)], "search.sweep_width_m": 40}).team_reports
    across_m = np.arange(-100.0, 140.0)
    seen = [
        report.reliability * Region(report).holds(np.column_stack([0 * across_m + x, across_m]))
        for x in (-250, 50)
    ]
    assert [each.sum() for each in seen] == pytest.approx([40, 0], abs=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"search.prior": {"last_known": [0, 0]}}, "both last_known and distances_m"),
        ({"search.prior.distances_m": [9, 8, 7, 6]}, "do not rise"),
        ({"search.prior.last_known": "hut"}, "no point is called 'hut'"),
        (
            {"mission.places": [{"name": "a", "points": [[0, 0]]}, {"name": " A", "points": [[1, 1]]}]},
            "two places",
        ),
        ({"mission.places": [{"name": "a", "kind": "zone", "points": [[0, 0]]}]}, "has 1 points"),
        ({"mission.layers": ["tracks", "activty"]}, "Did you mean 'activity'"),
        ({"mission.survey_roads": True}, "no road to survey"),
        ({"events": [{"at_s": 9, "do": "report", "text": "a man near the hut"}]}, "no named places"),
        ({"events": [{"at_s": 9, "do": "report", "evidence": {"points": [[0, 0]]}}]}, "needs a radius_m"),
        ({"events": [{"at_s": 9, "do": "withdraw", "report": 1}]}, "has not been told"),
    ],
)
def test_a_wrong_key_is_refused_with_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan(settings)
