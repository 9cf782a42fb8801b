from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from formation_control.shapes import Form, assign, grid_slots

SHAPES = ("line", "column", "wedge", "grid", "circle")


def closest(places):
    return pdist(np.column_stack([places.real, places.imag])).min()


@pytest.mark.parametrize(("count", "abreast"), [(2, 10), (7, 3), (25, 10)])
def test_a_grid_has_a_slot_each_at_its_spacing_and_none_ahead_of_the_front_rank(count, abreast):
    slots_m = grid_slots(count, 12.0, abreast)
    assert slots_m.shape == (count, 2)
    assert pdist(slots_m).min() == pytest.approx(12.0)
    assert slots_m[:, 0].max() == 0 and (slots_m[:, 0] == 0).sum() <= abreast


def test_small_shapes_are_as_drawn_by_hand():
    root = 10 / np.sqrt(2)
    assert_allclose(Form(3, 10.0, "line").slots(), [10j, 0, -10j], atol=1e-9)
    assert_allclose(Form(3, 10.0, "column").slots(), [10, 0, -10], atol=1e-9)
    assert_allclose(Form(3, 10.0, "wedge").slots(), root * (np.array([0, -1 + 1j, -1 - 1j]) + 2 / 3))
    assert_allclose(Form(4, 10.0, "grid").slots(), [5 + 5j, 5 - 5j, -5 + 5j, -5 - 5j])
    assert_allclose(abs(Form(6, 10.0, "circle").slots()), 10.0)
    assert_allclose(Form(2, 10.0, "offsets", ((0, 0), (-30, 40))).slots(), [15 - 20j, -15 + 20j])


@settings(deadline=None)
@given(st.sampled_from(SHAPES), st.integers(2, 60), st.none() | st.integers(1, 12), st.integers(1, 3))
def test_no_two_slots_are_nearer_than_the_spacing(shape, count, most_in_row, groups):
    form = Form(count, 10.0, shape, most_in_row=most_in_row, groups=groups)
    assert len(form.slots()) == count and closest(form.slots()) >= 10 - 1e-6
    assert closest(form.slots(max(count - 1, 2), mirrored=True)) >= 10 - 1e-6


def test_a_sweep_that_loses_a_member_keeps_its_swath():
    form = Form(4, 90.0, "line", keeps_width=True)
    assert_allclose(form.slots(3).imag, [120, 0, -120], atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_assignment_is_the_best_of_all_permutations(seed):
    places, slots = np.random.default_rng(seed).uniform(-50, 50, (2, 6, 2)) @ (1, 1j)
    least = min((abs(places - slots[list(order)]) ** 2).sum() for order in permutations(range(6)))
    assert (abs(places - slots[assign(places, slots)]) ** 2).sum() == pytest.approx(least)


@pytest.mark.parametrize(("before", "after"), list(permutations(SHAPES, 2)))
def test_members_that_change_shape_together_never_come_near(before, after):
    old, new = Form(17, 10.0, before).slots(), Form(17, 10.0, after).slots()
    new = new[assign(old, new)]
    assert (
        min(closest(old + share * (new - old)) for share in np.linspace(0, 1, 50)) >= 10 / np.sqrt(2) - 0.01
    )
