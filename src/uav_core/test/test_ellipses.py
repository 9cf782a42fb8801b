import numpy as np

from uav_core.ellipses import ellipses_95


def test_a_diagonal_ellipse_has_the_axes_worked_by_hand():
    # Variances of 9 along (1, 1) and 1 across it; 95% is 2.448 sigmas.
    np.testing.assert_allclose(
        ellipses_95(np.array([[5.0, 4], [4, 5]])), [7.343, 2.448, np.pi / 4], atol=1e-3
    )
