import pytest
from scipy.spatial.distance import pdist

from formation_control.shapes import grid_slots


@pytest.mark.parametrize(("count", "abreast"), [(2, 10), (7, 3), (25, 10)])
def test_a_grid_has_a_slot_each_at_its_spacing_and_none_ahead_of_the_front_rank(count, abreast):
    slots_m = grid_slots(count, 12.0, abreast)
    assert slots_m.shape == (count, 2)
    assert pdist(slots_m).min() == pytest.approx(12.0)
    assert slots_m[:, 0].max() == 0 and (slots_m[:, 0] == 0).sum() <= abreast
