import itertools
import math

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from uav_core.frames import camera_rotation
from uav_perception.recognition import bounds
from uav_perception.recognition.chip import Sensor, ground_under, make_chip
from uav_perception.recognition.energy import (
    EXPECTED_OBJECTS,
    OVERLAP_SIGMA_M,
    energy,
    log_likelihood,
    overlap_m,
    settle,
    slope,
)
from uav_perception.recognition.jumps import MOVES, Sampler
from uav_perception.recognition.modes import Search
from uav_perception.recognition.rendering import COLUMNS, HEADING, SHAPE, THERMAL, X, Y
from uav_perception.recognition.scenes import mean_images, recognise
from uav_perception.recognition.shapes import SHAPES, Block, Shape, library_of, radiance_profiles

LIBRARY = library_of()
STANDING, LYING, CAR, VAN, TRUCK, BOAT, ANIMAL, ROCK = range(8)
SENSOR = Sensor(ground=400.0, contrast=160.0)


def view(side_px=64, px_per_m=5.0, tilt_deg=45.0, sensor=SENSOR, range_m=100.0, **more):
    rotation = camera_rotation(0.0, math.radians(tilt_deg), 0.3)
    return make_chip(
        np.zeros((side_px, side_px)), -range_m * rotation[:, 2], rotation, px_per_m * range_m, sensor, **more
    )


def scene_of(*objects):
    return np.array([[*each, *[0.0] * (COLUMNS - len(each))] for each in objects], float)


def exposed(chip, scene, seed=0, shapes=SHAPES):
    return chip._replace(
        photons=np.random.default_rng(seed).poisson(mean_images(chip, scene, shapes)[0]).astype(float)
    )


def brick(label, length_m, width_m, height_m, heat):
    return Shape(
        label, (Block((-length_m / 2, length_m / 2), width_m, (0, height_m), (heat, 0, 0)),), 0.0, 0.0
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_gets_its_exact_share_of_a_solids_outline(seed):
    shapes, rng = (brick("a", 4, 2, 1.5, 1.0),), np.random.default_rng(seed)
    chip = view(16, 3.0, sensor=SENSOR._replace(blur_px=0.0), range_m=20.0)
    x, y, heading = *rng.uniform(-2, 2, 2), rng.uniform(0, math.tau)  # it overhangs the chip's edge
    corners = shapes[0].blocks[0].corners_m
    on_ground = (corners[:, 0] + 1j * corners[:, 1]) * np.exp(1j * heading) + complex(x, y)
    seen = np.column_stack([on_ground.real, on_ground.imag, corners[:, 2], np.ones(8)]) @ chip.matrix.T
    outline = shapely.MultiPoint(seen[:, :2] / seen[:, 2:]).convex_hull
    v, u = np.indices((16, 16))
    shares = shapely.area(shapely.intersection(shapely.box(u, v, u + 1, v + 1), outline))
    assert_allclose(mean_images(chip, scene_of((0, x, y, heading)), shapes)[0], 400 + 160 * shares, atol=1e-3)


def test_a_near_object_hides_a_far_one_whatever_their_order():
    chip = view(tilt_deg=25)
    behind = -3.0 * chip.camera_m[:2] / np.hypot(*chip.camera_m[:2])
    scene = scene_of((TRUCK, 0, 0, 0.3 + math.pi / 2), (STANDING, *behind, 0))
    assert np.ptp(mean_images(chip, scene[1:])) > 50
    for order in (scene, scene[::-1].copy()):
        assert_allclose(mean_images(chip, order), mean_images(chip, scene[:1]), atol=1e-6)


def test_a_range_image_holds_the_depth_of_a_roof_and_of_the_ground():
    chip = view(tilt_deg=90, ranges_m=np.ones((64, 64)))
    depths_m = mean_images(chip, scene_of((TRUCK, 0, 0, 1.0)))[1]
    assert_allclose([depths_m[32, 32], depths_m[0, 0]], [100 - 3.4, 100])


def test_the_likelihood_is_poissons_with_dead_pixels_left_out_and_full_ones_censored():
    scene, chip = scene_of((CAR, 0, 0, 1.0)), view(sensor=SENSOR._replace(full=540.0))
    mean, photons = mean_images(chip, scene)[0], np.minimum(exposed(chip, scene).photons, 540)
    photons[30:33, 28:36] = np.nan
    live, full = photons < 540, photons == 540
    counted = (
        stats.poisson.logpmf(photons[live], mean[live]) - stats.poisson.logpmf(photons[live], 400)
    ).sum()
    censored = (stats.poisson.logsf(539, mean[full]) - stats.poisson.logsf(539, 400)).sum()
    only_live = np.where(full, np.nan, photons)
    assert full.sum() > 20
    assert log_likelihood(chip._replace(photons=only_live), LIBRARY, scene) == pytest.approx(counted)
    assert log_likelihood(chip._replace(photons=photons), LIBRARY, scene) - counted == pytest.approx(
        censored, rel=0.15
    )


def test_the_gradient_is_the_energys():
    truth = scene_of((CAR, 0, 0, 1.0), (VAN, 2.5, -1.5, 1.2))
    chip, scene = exposed(view(), truth), truth + np.arange(COLUMNS) * 0.02
    steps = 1e-4 * np.eye(2 * COLUMNS).reshape(-1, 2, COLUMNS)[X:COLUMNS]
    numeric = [
        (energy(chip, LIBRARY, scene + each) - energy(chip, LIBRARY, scene - each)) / 2e-4 for each in steps
    ]
    assert_allclose(slope(chip, LIBRARY, scene, 0)[0], numeric, rtol=0.05, atol=3)


@pytest.mark.parametrize("shape", range(len(SHAPES)))
def test_three_components_hold_most_of_a_shapes_thermal_variation(shape):
    profiles = radiance_profiles(SHAPES[shape], 3000, np.random.default_rng(5)).reshape(3000, -1)
    components = LIBRARY.radiance[shape].reshape(-1, 4)[: profiles.shape[1]]
    assert_allclose(components[:, 0], profiles.mean(axis=0), atol=0.05)
    assert 0.8 < (components[:, 1:] ** 2).sum() / profiles.var(axis=0).sum() < 1.1


def enumerated(chip, shapes, side=7, turns=4):
    """The chances of no object, one a, one b, and two objects, by summing over a grid."""
    library, rng = library_of(shapes), np.random.default_rng(0)
    cells = np.array(list(itertools.product(range(2), range(side), range(side), range(turns))), float)
    singles, pairs = [], []
    for _ in range(4):  # each time shifted at random, which leaves no bias
        rows = np.zeros((len(cells), COLUMNS))
        shifted = cells[:, 1:] + rng.random((len(cells), 3))
        rows[:, X : Y + 1] = ground_under(chip, shifted[:, :2] * len(chip.photons) / side)
        rows[:, SHAPE], rows[:, HEADING] = cells[:, 0], shifted[:, 2] * math.pi / turns
        singles.append([log_likelihood(chip, library, row[None]) for row in rows])
        for two in (rows[each] for each in rng.integers(len(rows), size=(8000, 2))):
            crowding = (overlap_m(library, *two) / OVERLAP_SIGMA_M) ** 2 / 2
            pairs.append(log_likelihood(chip, library, two) - crowding)
    one = EXPECTED_OBJECTS / 2 * np.exp(singles).reshape(4, 2, -1).mean(axis=(0, 2))
    masses = np.array([1.0, *one, EXPECTED_OBJECTS**2 / 2 * math.exp(logsumexp(pairs)) / len(pairs)])
    return masses / masses.sum()


@pytest.mark.parametrize(
    "moves", [MOVES, ("diffuse", "birth or death", "change type")], ids=["gibbs", "metropolis"]
)
def test_the_sampler_matches_an_enumerated_posterior(moves):
    shapes = brick("a", 1.0, 1.0, 0.5, 1.0), brick("b", 2.0, 0.8, 0.5, 1.0)
    chip = view(8, 1.5, 90.0, Sensor(400.0, 35.0, 0.8))
    chip = exposed(chip, scene_of((1, 0.3, 0, 0.5)), 2, shapes)
    expected, library, rng = enumerated(chip, shapes), library_of(shapes), np.random.default_rng(1)
    # A start that is wrong, and proposals about it, must not matter.
    _, sites = Search(
        exposed(chip._replace(sensor=SENSOR), scene_of((0, 1, 1, 0)), 0, shapes), library, 2, rng
    ).run(0)
    sites = [
        [mode._replace(information=np.diag([4.0, 4, 2, 1, 1, 1, 1, 1])) for mode in site] for site in sites
    ]
    samples = Sampler(chip, library, np.empty((0, COLUMNS)), sites, 2, rng).run(25_000, moves)
    kinds = [[0, 1 + int(each[:, SHAPE].sum()), 3][len(each)] for each in samples]
    assert sites
    assert expected.min() > 0.04
    assert_allclose(np.bincount(kinds) / len(kinds), expected, atol=0.035)


def test_diffusion_spreads_as_the_fisher_information_says():
    scene = scene_of((VAN, 0, 0, 1.0))
    chip, rng = exposed(view(40), scene), np.random.default_rng(0)
    information = settle(chip, LIBRARY, scene, 0, 10)[1]
    rows = np.array(
        [each[0, X:] for each in Sampler(chip, LIBRARY, scene, [], 1, rng).run(3000, ["diffuse"])]
    )
    assert_allclose(rows.std(axis=0), np.sqrt(np.diag(np.linalg.inv(information))), rtol=0.25)


def test_pose_errors_meet_the_cramer_rao_bound():
    truth, blank, errors = scene_of((CAR, 0, 0, 1.0)), view(40), []
    for seed in range(60):
        settle(exposed(blank, truth, seed), LIBRARY, found := truth.copy(), 0, 10)
        errors.append(found[0, X : HEADING + 1] - truth[0, X : HEADING + 1])
    bound = np.sqrt(np.diag(np.linalg.inv(slope(exposed(blank, truth), LIBRARY, truth, 0)[1]))[:3])
    assert_allclose(np.sqrt(np.mean(np.square(errors), axis=0)), bound, rtol=0.35)


@pytest.mark.parametrize("seed", range(3))
def test_a_partly_hidden_car_a_warm_van_and_a_cold_rock_are_told_apart(seed):
    scene = scene_of((VAN, -1.3, 0, 1.9, 0, 0, 1.5), (CAR, 1.6, 1.8, 2.2), (ROCK, 0, -4.5, 0, 0, 0, -1.5))
    found = recognise(exposed(view(), scene, seed), np.random.default_rng(seed))
    assert sorted(found.labels) == ["car", "clutter", "van"]
    van = found.scene[found.labels.index("van")]
    assert_allclose(van[X : Y + 1], scene[0, X : Y + 1], atol=0.15)
    assert van[THERMAL] == pytest.approx(1.5, abs=0.4)
    assert found.count_chances[3] > 0.8


def test_bare_ground_holds_nothing():
    found = recognise(exposed(view(), np.empty((0, COLUMNS))), np.random.default_rng(0))
    assert found.labels == []


def test_a_range_image_recognises_what_the_camera_cannot_see():
    scene, sensor, rng = scene_of((VAN, 0.4, -0.3, 1.0)), Sensor(400.0, 0.01), np.random.default_rng(0)
    blank = view(48, sensor=sensor, ranges_m=np.ones((48, 48)))
    ranges_m = rng.normal(mean_images(blank, scene)[1], sensor.range_sigma_m) / blank.depth_m
    ranges_m[rng.random(ranges_m.shape) < 0.05] = 20.0
    chip = exposed(view(48, sensor=sensor, ranges_m=ranges_m), scene)
    found = recognise(chip, rng)
    assert found.labels == ["van"]
    assert_allclose(found.scene[0, X : Y + 1], [0.4, -0.3], atol=0.2)
    assert "van" not in recognise(exposed(view(48, sensor=sensor), scene), rng).labels


def test_a_chip_that_reaches_the_sky_or_is_too_large_is_refused():
    with pytest.raises(ValueError, match="below the horizon"):
        view(64, 0.5, 10.0)
    with pytest.raises(ValueError, match="256 pixels"):
        view(300)


def test_chernoff_and_stein_match_their_closed_forms_and_bound_the_error():
    a, b = np.full(5, 10.0), np.full(5, 14.0)
    s = math.log((10 / 14 - 1) / math.log(10 / 14)) / math.log(10 / 14)
    assert bounds.chernoff(a, b) == pytest.approx(5 * (10 * s + 14 * (1 - s) - 10**s * 14 ** (1 - s)))
    one, other = stats.poisson.pmf(np.arange(300), [[50], [70]])  # the total count says all
    assert bounds.divergence(a, b) == pytest.approx(stats.entropy(one, other))
    assert np.minimum(one, other).sum() / 2 < math.exp(-bounds.chernoff(a, b)) / 2


def test_the_hilbert_schmidt_bound_is_twice_the_variance_when_sharp_and_4_for_a_symmetric_object():
    headings, pixels = np.arange(720)[:, None] * math.tau / 720, np.arange(50) * math.tau / 50
    lopsided, symmetric = (400 + 40 * np.cos(order * (headings - pixels)) for order in (1, 2))
    information, rng = ((40 * np.sin(pixels)) ** 2 / lopsided[0]).sum(), np.random.default_rng(0)
    assert bounds.orientation_error(lopsided, rng) == pytest.approx(2 / information, rel=0.1)
    assert bounds.orientation_error(symmetric, rng) == pytest.approx(4)


def test_a_range_image_adds_the_gaussian_exponents_and_breaks_a_symmetry():
    same, headings = np.full(5, 10.0), np.arange(360)[:, None] * math.tau / 360
    assert (bounds.chernoff(same, same, 16.0), bounds.divergence(same, same, 16.0)) == pytest.approx((2, 8))
    ranges = 10 * np.hstack([np.cos(headings), np.sin(headings)])
    error = bounds.orientation_error(np.ones((360, 1)), np.random.default_rng(0), ranges)
    assert error == pytest.approx(2 / 100, rel=0.1)
