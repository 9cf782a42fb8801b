"""Reports go through the desk and the weigher, and are held against Bayes' rule over sampled worlds."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mot_tracker.map_grid import read_raster
from sensor_mgmt.evidence.desk import MAX_STANDING, ReportDesk
from sensor_mgmt.evidence.node import EvidenceParams, Weigher
from sensor_mgmt.evidence.region import Region
from uav_core import topics
from uav_core.identity import Identity
from uav_core.messages import Claim, Figure, Report
from uav_core.places import Place, PlaceKind, place_columns

SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
EVEN = np.full((50, 50), 2 / 2500)  # two objects in a kilometre square
HUT_M = np.array([100.0, -200.0])


def at(place_m, **fields):
    return Report(points_m=np.reshape(place_m, (1, 2)).astype(float), **fields)


def within(corners_m, **fields):
    return Report(figure=Figure.AREA, points_m=corners_m, part_ends=np.array([len(corners_m)]), **fields)


class Station:
    def __init__(self, drive, mission, unfound, tracks):
        params = EvidenceParams(identity=Identity(id=0))
        self.drive, self.desk, self.weigher = drive, ReportDesk(params), Weigher(params)
        self.raw_map, self.raw_tracks, self.told = unfound, tracks, []
        for each in (self.desk, self.weigher):
            drive(each, 0, (topics.MISSION, mission))
        self.renew()

    def renew(self, time_s=0):
        tracks = replace(self.raw_tracks, stamp_ns=round(time_s * 1e9))
        said = self.drive(
            self.weigher, time_s, (topics.SEARCH_MAP, self.raw_map), (topics.FUSED_TRACKS, tracks)
        )
        self.drive(self.desk, time_s, *((t, said[t]) for t in (topics.BELIEVED_MAP, topics.BELIEVED_TRACKS)))
        self.map, self.tracks, self.credences = (
            said[topics.BELIEVED_MAP],
            said[topics.BELIEVED_TRACKS],
            said.get(topics.CREDENCES),
        )
        return self

    def tell(self, report, time_s=0):
        self.reading = self.desk.submit(report, round(time_s * 1e9))
        if self.reading.accepted:
            self.told.append(dict(self.desk.take_outbox())[topics.TOLD_REPORT])
            self.drive(self.weigher, time_s, (topics.REPORT, self.told[-1]))
        return self.renew(time_s)

    def near(self, place_m, radius_m):
        grid, values = read_raster(self.map)
        return values[np.linalg.norm(grid.centres_m() - place_m, axis=2) < radius_m].sum()

    def searched_before(self, place_m):
        """The share of the area that is searched before a place, going by the map from its likeliest cell."""
        grid, values = read_raster(self.map)
        there = grid.sample(values, np.asarray(place_m))
        return (values > there * 1.001).mean() + np.isclose(values, there, 1e-3, 0).mean() / 2


@pytest.fixture
def station(drive, make_mission, make_unfound, make_tracks):
    def station(tracks=None, **unfound):
        places = place_columns([Place("hut", PlaceKind.POINT, [HUT_M[None]])])
        mission = make_mission(area_m=SQUARE * 500, expected_objects=2.0, **places)
        return Station(drive, mission, make_unfound(EVEN, 20.0, **unfound), tracks or make_tracks([]))

    return station


REPORTS = {
    "statistical": at((30, 0), fade_m=40.0),
    "imprecise": within(SQUARE * 100 + (110, 0)),
    "fuzzy": at((90, 0), radius_m=60.0, fade_m=30.0),
    "rule": within(SQUARE * (200, 500) + (200, 0), claim=Claim.RULE, reliability=0.9),
    "empty": within(SQUARE * 100 + (110, 0), claim=Claim.EMPTY),
}


@pytest.mark.parametrize("kind", REPORTS)
def test_one_step_gives_the_posterior_of_sampled_worlds_for_a_track_and_for_the_map(
    station, make_tracks, kind
):
    report, rng, worlds = REPORTS[kind], np.random.default_rng(0), 200_000
    after = station(make_tracks([0, 0], sigma_m=30.0, existence=0.6)).tell(report)
    exists, track_m = rng.random(worlds) < 0.6, rng.normal(0, 30, (worlds, 2))
    world = np.arange(worlds).repeat(rng.poisson(2, worlds))
    unfound_m = rng.uniform(-500, 500, (len(world), 2))

    def held(points_m):
        """By one draw of the random set for each point."""
        if report.figure == Figure.AREA:
            return ((report.points_m.min(axis=0) < points_m) & (points_m < report.points_m.max(axis=0))).all(
                axis=1
            )
        return np.hypot(*(points_m - report.points_m).T) < report.radius_m + rng.rayleigh(
            report.fade_m, len(points_m)
        )

    rho, of_track, of_unfound = report.reliability, held(track_m), held(unfound_m)
    if report.claim == Claim.SIGHTING:
        count = exists * of_track + np.bincount(world, of_unfound, worlds)
        weights = (1 - rho) * count.mean() + rho * count
    else:
        a, b = (
            (1.0, -rho) if report.claim == Claim.EMPTY else np.array([1 - rho, rho]) / (1 - rho + rho * 0.4)
        )
        weights = (a + b * of_track) ** exists * np.exp(
            np.bincount(world, np.log(a + b * of_unfound), worlds)
        )
    weights /= weights.sum()
    assert after.tracks.existence[0] == pytest.approx(weights @ exists, abs=0.02)
    assert_allclose(after.tracks.mean[0, :2], np.average(track_m, 0, weights * exists), atol=1.5)
    assert_allclose(after.tracks.covariance[0, :2, :2], np.cov(track_m.T, aweights=weights * exists), atol=45)
    for place_m in ((100, 0), (-300, 200)):
        sampled = weights[world] @ (np.hypot(*(unfound_m - place_m).T) < 150)
        assert after.near(place_m, 150) == pytest.approx(sampled, rel=0.07)


def report_of(kind, truth_m, rng):
    if kind == "statistical":
        return at(rng.normal(truth_m, 60), fade_m=60.0)
    if kind == "imprecise":
        return within(SQUARE * 120 + truth_m + rng.uniform(-120, 120, 2))
    if kind == "fuzzy":
        return at(rng.normal(truth_m, 50), radius_m=50.0, fade_m=50.0)
    if kind == "rule":
        return within(
            SQUARE * (500, 150) + (0, truth_m[1] + rng.uniform(-150, 150)), claim=Claim.RULE, reliability=0.95
        )
    if kind == "empty":
        return within(SQUARE * (250, 500) - (np.sign(truth_m[0]) * 250, 0), claim=Claim.EMPTY)
    east_m, north_m = truth_m - HUT_M
    wind = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"][
        round(math.atan2(east_m, north_m) / math.tau * 8) % 8
    ]
    judged_m = max(round(math.hypot(east_m, north_m) * rng.normal(1, 0.15), -1), 10)
    return Report(f"someone about {judged_m:.0f} m {wind} of the hut")


@pytest.mark.parametrize(
    ("kind", "most"),
    [
        ("statistical", 0.06),
        ("imprecise", 0.06),
        ("fuzzy", 0.06),
        ("english", 0.12),
        ("rule", 0.17),
        ("empty", 0.26),
    ],
)
def test_each_kind_of_true_report_shortens_the_search_from_half_of_the_area(station, kind, most):
    rng = np.random.default_rng(1)
    truths_m = rng.uniform(-450, 450, (30, 2))
    assert station().searched_before(truths_m[0]) == 0.5
    assert (
        np.mean([station().tell(report_of(kind, at_m, rng)).searched_before(at_m) for at_m in truths_m])
        < most
    )


def test_a_beacon_names_and_sharpens_a_stale_track(station, make_tracks):
    rng, before_m, after_m = np.random.default_rng(2), [], []
    for truth_m in rng.normal(0, 40, (30, 2)):
        beacon = at(
            rng.normal(truth_m, 5), claim=Claim.BEACON, name="235000001", fade_m=5.0, reliability=0.99
        )
        after = station(make_tracks([[0, 0], [400, 400]], sigma_m=40.0)).tell(beacon)
        before_m.append(np.hypot(*truth_m))
        after_m.append(math.dist(after.tracks.mean[0, :2], truth_m))
        assert_allclose(after.tracks.mean[1, :2], 400)
    assert after.credences.track.tolist() == [1] and np.mean(after_m) < np.mean(before_m) / 4


def test_a_beacon_with_no_track_makes_one_that_sails_on_and_its_next_report_replaces_it(station):
    beacon = at(
        (0, 0), claim=Claim.BEACON, name="a", fade_m=5.0, reliability=0.95, velocity_mps=np.array([1.0, 0])
    )
    after = station().tell(beacon).renew(5)
    assert after.tracks.existence == pytest.approx([0.95], abs=0.02)
    assert_allclose(after.tracks.mean, [[30 * -math.expm1(-5 / 30), 0, 1, 0]])
    after.tell(replace(beacon, points_m=np.array([[6.0, 1.0]])), 6)
    assert after.tracks.existence == pytest.approx([0.95], abs=0.02) and after.tracks.mean[0, 0] == 6


def test_a_report_counts_once_however_often_it_is_heard_and_leaves_no_trace_when_withdrawn(station, drive):
    after = station().tell(at((0, 0), fade_m=50.0, count=3))
    once = after.map.values
    assert once.sum() - 2 == pytest.approx(0.8 + 2 * 0.8 / 1.1, rel=0.01)
    drive(after.weigher, 0, (topics.REPORT, after.told[0]))
    assert_allclose(after.renew().renew().map.values, once)
    after.tell(Report(withdrawn=True, id=after.reading.id))
    drive(after.weigher, 0, (topics.REPORT, after.told[0]))  # an old copy, relayed late
    assert after.renew().map is after.raw_map


def test_fruitless_looks_discredit_a_report_and_a_track_there_explains_it(station, make_tracks):
    searched, found = (station().tell(at((0, 0), fade_m=30.0)) for _ in range(2))
    assert searched.credences.credence == pytest.approx([0.8])
    searched.raw_map = replace(searched.raw_map, values=searched.raw_map.values * 0.01)
    assert searched.renew().credences.credence == pytest.approx([0.008 / 0.208], rel=0.01)
    found.raw_tracks = make_tracks([5, 5])
    assert found.renew().near((0, 0), 150) < 0.16 and found.credences.track.tolist() == [1]


def test_contradictory_reports_leave_every_cell_possible_and_their_place_likely(station):
    after = station()
    for claim, outside in (
        (Claim.EMPTY, False),
        (Claim.RULE, True),
        (Claim.SIGHTING, False),
        (Claim.RULE, False),
    ):
        after.tell(within(SQUARE * 100, claim=claim, outside=outside, reliability=0.99))
        assert after.reading.accepted and after.map.values.min() > 0 and np.isfinite(after.map.values).all()
    assert after.searched_before((0, 0)) < 0.05


def test_an_old_report_has_spread_as_far_as_a_walker_would_have(station):
    after = station(moving=np.full(2500, 255, np.uint8)).tell(at((0, 0), fade_m=20.0, age_s=600.0))
    grid, values = read_raster(after.map)
    spread_m2 = np.average(grid.centres_m()[..., 0] ** 2, weights=values - EVEN)
    assert spread_m2 == pytest.approx(20**2 + 0.7**2 * 30 * (600 - 30), rel=0.05)


def test_a_thin_line_keeps_its_width_on_coarse_cells(make_unfound):
    line = Report(
        figure=Figure.LINE,
        points_m=np.array([[-400.0, -130], [400, 170]]),
        part_ends=np.array([2]),
        radius_m=8.0,
    )
    covered_m2 = Region(line).on_grid(read_raster(make_unfound(EVEN, 20.0))[0]).sum() * 20**2
    assert covered_m2 == pytest.approx(16 * math.hypot(800, 300), rel=0.05)


@pytest.mark.parametrize(
    ("report", "problem"),
    [
        (at((0, 0)), "needs a radius_m or a fade_m"),
        (at((0, math.nan), fade_m=5.0), "needs points within"),
        (at((0, 0), fade_m=5.0, reliability=1.0), "reliability"),
        (at((0, 0), fade_m=5.0, claim=Claim.BEACON), "needs a name"),
        (at((9000, 0), fade_m=5.0), "none of that is in the search area"),
        (within(SQUARE[[0, 2, 1, 3]] * 50), "sides that cross"),
        (Report("two people near the hot"), "Did you mean 'hut'"),
        (Report(withdrawn=True, id=5), "no report with that id"),
    ],
)
def test_the_desk_refuses_what_cannot_be_used_and_tells_the_fleet_nothing(station, report, problem):
    after = station().tell(report)
    assert problem in after.reading.problems and not after.told


def test_the_desk_takes_only_so_many_reports(station):
    desk = station().desk
    answers = [desk.submit(at((0, 0), fade_m=9.0), 0).accepted for _ in range(MAX_STANDING + 1)]
    assert answers == [True] * MAX_STANDING + [False]
