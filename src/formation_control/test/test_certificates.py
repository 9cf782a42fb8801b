import numpy as np
import pytest
from scipy.linalg import expm

from formation_control import bank, certificates
from formation_control.bank import SMOOTH, TIGHT, Bank
from formation_control.certificates import UnstableError, certify, spectral_radius
from formation_control.settings import Gains
from uav_core.equipment import Airframe

STEP_S = 0.1
# Two state feedbacks for ẋ = u. Each has a double pole at -1; their mean has a pole at +4.
SHEARS = [expm(STEP_S * A) for A in (np.array([[-1.0, 10], [0, -1]]), np.array([[-1.0, 0], [10, -1]]))]
FAR_APART = Gains(surface_per_s=0.1, reach_per_s=0.1), Gains(surface_per_s=1.5, reach_per_s=1.5)


def switched(loops, steps_each, steps=2000):
    x = np.ones(len(loops[0]))
    for step in range(steps):
        x = loops[step // steps_each % len(loops)] @ x
    return np.linalg.norm(x)


def test_two_stable_controllers_diverge_when_blended_or_switched_and_the_certificate_refuses_them():
    assert switched(SHEARS[:1], 1) < 1e-6 and switched(SHEARS[1:], 1) < 1e-6
    assert switched([(SHEARS[0] + SHEARS[1]) / 2], 1, 200) > 1e6 and switched(SHEARS, 5, 200) > 1e6
    with pytest.raises(UnstableError, match="no common Lyapunov function, so a blend"):
        certify([[A] for A in SHEARS], STEP_S, must_blend=True)


def test_their_dwell_time_makes_every_slower_switching_stable():
    steps = round(certify([[A] for A in SHEARS], STEP_S).dwell_s / STEP_S)
    stays = [np.linalg.matrix_power(A, n) for A in SHEARS for n in range(steps, steps + 30)]
    assert steps > 5 and max(spectral_radius(one @ other) for one in stays for other in stays) < 1


def test_real_gains_that_a_switching_makes_diverge_get_a_dwell_time_and_no_blend():
    loops = [bank.closed_loop(gains, Airframe()) for gains in FAR_APART]
    # Coast outwards on the soft controller, and swing back on the stiff one.
    growth = max(
        spectral_radius(np.linalg.matrix_power(loops[0], n) @ np.linalg.matrix_power(loops[1], m))
        for n in range(1, 80)
        for m in range(1, 6)
    )
    assert growth > 1.2 and bank.certificate(FAR_APART, Airframe()).dwell_s > 1
    with pytest.raises(UnstableError, match="blend"):
        bank.certificate(FAR_APART, Airframe(), must_blend=True)


def test_the_default_bank_has_one_lyapunov_function_that_falls_under_any_blend():
    dwell_s, [P] = bank.certificate((SMOOTH, TIGHT), Airframe(), must_blend=True)
    loops = [
        bank.closed_loop(g, Airframe(), response) for g in (SMOOTH, TIGHT) for response in bank.RESPONSES
    ]
    rng = np.random.default_rng(0)
    for x, weights in zip(rng.standard_normal((500, 3)), rng.dirichlet(np.full(4, 0.3), 500), strict=True):
        after = np.tensordot(weights, loops, 1) @ x
        assert dwell_s == 0 and 0 < after @ P @ after < x @ P @ x


def test_an_unstable_controller_is_named():
    with pytest.raises(UnstableError, match="controller 2 is unstable"):
        bank.certificate((SMOOTH, Gains(surface_per_s=5, reach_per_s=8)), Airframe())


def test_a_wrong_answer_from_the_solver_is_not_believed(monkeypatch):
    def claim_the_identity(problem, *_):
        for each in problem.variables():
            each.value = np.eye(2) / 2 if each.shape else 0.1

    monkeypatch.setattr("cvxpy.Problem.solve", claim_the_identity)
    assert certificates.lyapunov_matrix(SHEARS) is None
    assert certificates.lyapunov_matrix([np.eye(2) / 2]) is not None


def test_a_bank_blends_its_neighbouring_controllers():
    assert Bank([SMOOTH] * 3).weights(0.25, 0.0) == [0.5, 0.5, 0.0]


def test_a_bank_with_a_dwell_time_never_blends_and_never_switches_sooner():
    mixed, times_s = Bank(FAR_APART, dwell_s=3.0), np.arange(0, 60, 0.2)
    weights = np.array(
        [mixed.weights(p, t) for p, t in zip(np.random.default_rng(0).random(300), times_s, strict=True)]
    )
    switches_s = times_s[1:][np.diff(weights[:, 0]) != 0]
    assert set(weights.ravel()) == {0, 1} and len(switches_s) > 10 and np.diff(switches_s).min() > 2.99
