import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from formation_control.conditions import Conditions
from formation_control.planning import plan
from formation_control.settings import Formation, FormationError
from uav_core.equipment import Airframe

QUADS = Conditions(Airframe(), 5, 10.0, False, 100.0)
PLANES = Conditions(Airframe(kind="fixed_wing", cruise_speed_mps=22, max_bank_deg=40), 3, 30.0, False, 300.0)
CORNER = np.array([[0.0, 0.0], [400.0, 0.0], [400.0, 400.0]])
STRAIGHT = np.array([[0.0, 0.0], [800.0, 0.0]])
TICK_S = 0.5


def flown(programme, from_s=0.0):
    """Every role's place (ticks, members)."""
    along_m = programme.along_m(np.arange(from_s, programme.duration_s + TICK_S, TICK_S), 0.0)
    offsets = programme.blend(along_m, programme.cast(programme.conditions.count))
    return programme.line.place(along_m[:, None], offsets)


def with_gap(width_m):
    wall = shapely.box(380, -1000, 420, 1000) - shapely.box(0, -width_m / 2, 800, width_m / 2)
    return replace(QUADS, space=shapely.box(-500, -500, 1300, 500) - wall)


def test_multirotors_go_from_rest_to_rest_within_their_limits_and_hold_where_told():
    changes = [{"at": 2, "shape": "circle", "hold_s": 15}]
    places_m = flown(plan(Formation(shape="line", speed_mps=8, changes=changes), CORNER, QUADS))
    speeds_mps = abs(np.diff(places_m, axis=0)).max(axis=1) / TICK_S
    assert_allclose(places_m[0], [40j, 20j, 0, -20j, -40j], atol=0.7)
    assert_allclose(abs(places_m[-1] - (400 + 400j)), 10 / math.sin(math.pi / 5), atol=0.7)
    assert speeds_mps[[0, -1]].max() < 0.1 and 8 <= speeds_mps.max() < 8.8
    assert abs(np.diff(places_m, 2, axis=0)).max() / TICK_S**2 < 0.6 * QUADS.airframe.acceleration_mps2
    assert (speeds_mps[20:-20] < 0.3).sum() * TICK_S == pytest.approx(15, abs=2)


def test_inner_and_outer_fixed_wings_fly_a_turn_at_speeds_in_the_ratio_of_their_radii():
    programme = plan(Formation(shape="line", turn_radius_m=500), 5 * CORNER, PLANES)
    places_m = flown(programme)
    middle = abs(places_m[:, 1] - (1500 + 500j + 500 * np.exp(-0.25j * np.pi))).argmin()
    assert_allclose(
        abs(places_m[middle + 1] - places_m[middle]) / TICK_S, 22 * np.array([440, 500, 560]) / 500, atol=0.1
    )


def test_fixed_wings_circle_until_they_set_off_and_then_leave_without_a_jump():
    programme = plan(Formation(), 5 * CORNER, PLANES)
    progress_s = np.arange(0, 3 * programme.lap_s, TICK_S)
    waiting_m, going_m = (
        programme.line.place(programme.along_m(progress_s, s), 0j) for s in (math.inf, 2 * programme.lap_s)
    )
    assert_allclose(abs(np.diff([waiting_m, going_m])) / TICK_S, 22, atol=0.05)
    assert np.ptp(abs(waiting_m - waiting_m.mean())) < 3 and going_m[-1].real > 1500


@pytest.mark.parametrize(("width_m", "files"), [(70, 5), (40, 3), (10, 1)])
def test_a_line_narrows_for_a_gap_and_widens_after_it(width_m, files):
    conditions = with_gap(width_m)
    places_m = flown(plan(Formation(shape="line"), STRAIGHT, conditions))
    assert shapely.contains_xy(conditions.space, places_m.real, places_m.imag).all()
    assert len(set(places_m[abs(places_m.real - 400) < 20].imag.round(1))) == files
    assert_allclose(np.ptp(places_m[[0, -1]].imag, axis=1), 80)


def test_a_leg_through_a_keep_out_goes_round_it():
    conditions = replace(QUADS, space=shapely.box(-500, -500, 1300, 500) - shapely.Point(400, 10).buffer(50))
    assert abs(flown(plan(Formation(), STRAIGHT, conditions)) - (400 + 10j)).min() > 50


@pytest.mark.parametrize(
    ("conditions", "scale"), [(QUADS, 3), (PLANES, 8)], ids=["multirotors", "fixed-wings"]
)
def test_a_sweep_passes_within_half_a_lane_of_all_its_area(conditions, scale):
    places_m = flown(plan(Formation(sweep=True), scale * CORNER, conditions))
    paths = shapely.linestrings(np.stack([places_m.T.real, places_m.T.imag], axis=2))
    seen = shapely.union_all(shapely.buffer(paths, 0.505 * conditions.lane_spacing_m))
    assert (shapely.Polygon(scale * CORNER) - seen).area < 0.001 * shapely.Polygon(scale * CORNER).area


def test_a_formation_too_wide_to_wheel_slides_unless_told_to_wheel():
    wide = replace(QUADS, count=40)
    places_m = flown(plan(Formation(shape="line"), CORNER, wide))
    assert_allclose(places_m[-1] - places_m[0], 400 + 400j, atol=1)
    with pytest.raises(FormationError, match="cannot turn at point 2"):
        plan(Formation(shape="line", turns="wheel"), CORNER, wide)


def test_a_resumed_programme_starts_at_rest_where_it_stopped_in_the_shape_that_it_had():
    programme = plan(Formation(changes=[{"at": 2, "shape": "line"}]), CORNER, QUADS)
    whole_m, rest_m = flown(programme), flown(programme.resumed(0.75))
    assert_allclose(np.sort(rest_m[0].real), [360, 380, 400, 420, 440], atol=0.1)
    assert_allclose(rest_m[0].imag, 400 - 0.25 * abs(np.diff(whole_m.mean(axis=1))).sum(), atol=3)


@pytest.mark.parametrize(
    ("conditions", "scale"), [(QUADS, 1), (PLANES, 8)], ids=["multirotors", "fixed-wings"]
)
def test_a_resumed_programme_keeps_the_changes_that_lie_ahead(conditions, scale):
    points_m = scale * np.array([[0.0, 0.0], [200, 0], [600, 0], [1000, 0]])
    changes = [{"at": 2, "shape": "line"}, {"at": 3, "shape": "column"}]
    resumed = plan(Formation(changes=changes), points_m, conditions).resumed(0.5)
    assert [stage.form.shape for stage in resumed.stages] == ["line", "column"]


@pytest.mark.parametrize(
    ("settings", "conditions", "reason"),
    [
        ({"spacing_m": 8}, QUADS, "overlapping slots: 1 and 2 are 8.0 m apart"),
        ({"spacing_m": 20}, replace(QUADS, shares_levels=True), "overlapping slots.* on one level"),
        ({"offsets": [(0, 0), (0, 50), (3, 46)]}, PLANES, "overlapping slots: 2 and 3 are 5.0 m apart"),
        ({"offsets": [(0, 0), (0, 50)]}, PLANES, "2 offsets for 3 members"),
        (
            {"shape": "line", "spacing_m": 11, "changes": [{"at": 2, "shape": "column"}]},
            QUADS,
            "two pass 7.8 m",
        ),
        ({"shape": "line", "turn_radius_m": 200}, PLANES, "cannot turn on a radius of 200 m.* to 410"),
        ({"shape": "line", "spacing_m": 300}, PLANES, "cannot turn at point 2"),
        ({"speed_mps": 10}, QUADS, "no speed to catch up"),
        ({"turns": "slide"}, PLANES, "is of fixed-wings"),
        ({"changes": [{"at": 4, "hold_s": 5}]}, QUADS, "change at point 4, of 3"),
        ({"changes": [{"at": 3, "shape": "line"}]}, QUADS, "last point"),
        ({"speed_mps": 0.5, "turns": "slide"}, replace(QUADS, count=254), "is over 2 km long"),
        ({}, with_gap(0.0), "no way from point 1 to point 2"),
    ],
)
def test_what_cannot_be_flown_is_refused_by_name(settings, conditions, reason):
    with pytest.raises(FormationError, match=reason):
        plan(Formation(**settings), 5 * CORNER if conditions.space is None else STRAIGHT, conditions)
