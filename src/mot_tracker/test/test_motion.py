import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

from mot_tracker import Mode, Motion, predict

MEAN = np.array([[10.0, -20.0, 3.0, 1.0]])
ROOT = np.random.default_rng(0).normal(size=(4, 4))
COVARIANCE = (ROOT @ ROOT.T + np.eye(4))[None]
MODES = st.builds(Mode, st.floats(0, 10), st.floats(0.05, 1e6) | st.just(math.inf), st.floats(-1, 1))


def van_loan(mode, dt_s):
    A = np.zeros((4, 4))
    A[:2, 2:] = np.eye(2)
    A[2:, 2:] = -np.eye(2) / mode.velocity_time_s + mode.turn_rate_radps * np.array([[0, -1], [1, 0]])
    block = expm(dt_s * np.block([[-A, mode.noise_m2ps3 * np.diag([0, 0, 1, 1])], [0 * A, A.T]]))
    return block[4:, 4:].T, block[4:, 4:].T @ block[:4, 4:]


@pytest.mark.parametrize("dt_s", [0.0, 1e-6, 0.2, 3.0, 15.0])
@pytest.mark.parametrize("mode", [Mode(2), Mode(0.3, 4), Mode(0.5, math.inf, 0.3), Mode(1, 20, -0.1)])
def test_prediction_equals_the_matrix_exponential(mode, dt_s):
    F, Q = van_loan(mode, dt_s)
    mean, covariance = predict(mode, MEAN, COVARIANCE, dt_s)
    assert_allclose(mean, MEAN @ F.T, rtol=1e-8)
    assert_allclose(covariance, F @ COVARIANCE @ F.T + Q, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("time_s", [0.01, 20.0])
def test_after_an_hour_a_decaying_velocity_has_diffused(time_s):
    _, (covariance,) = predict(Mode(0.1, time_s), MEAN, 0 * COVARIANCE, 3600.0)
    assert_allclose(covariance[0, 0], 0.1 * time_s**2 * (3600 - 1.5 * time_s), rtol=1e-8)
    assert_allclose(covariance[2, 2], 0.1 * time_s / 2, rtol=1e-8)


@settings(derandomize=True, deadline=None, database=None)
@given(MODES, st.floats(0, 3000), st.floats(0, 3000))
def test_two_steps_equal_one_and_stay_positive(mode, first_s, second_s):
    mean, covariance = predict(mode, *predict(mode, MEAN, COVARIANCE, first_s), second_s)
    direct_mean, direct = predict(mode, MEAN, COVARIANCE, first_s + second_s)
    assert_allclose(mean, direct_mean, rtol=1e-6, atol=1e-5)
    assert_allclose(covariance, direct, atol=1e-7 * direct.max())
    assert np.linalg.eigvalsh(direct).min() > -1e-9 * direct.max()


def test_each_row_has_its_own_step_and_the_inputs_are_untouched():
    mean = np.repeat(MEAN, 2, axis=0)
    moved, _ = predict(Mode(1), mean, np.repeat(COVARIANCE, 2, axis=0), np.array([0.0, 2.0]))
    assert_allclose(moved[:, :2], [[10, -20], [16, -18]])
    assert (mean == MEAN).all()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: predict(Mode(1), MEAN, COVARIANCE, -1.0),
        lambda: predict(Mode(1), MEAN, COVARIANCE, math.nan),
        lambda: predict(Mode(1), MEAN[:, :3], COVARIANCE, 1.0),
        lambda: predict(Mode(1), MEAN, COVARIANCE, [1.0, 2.0]),
        lambda: Mode(-1),
        lambda: Mode(1, 0),
        lambda: Motion((), 1, 1),
        lambda: Motion((Mode(1),), 0, 1),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(ValueError):
        mistake()
