"""`covey bounds`."""

import re

import pytest


@pytest.fixture
def height_m(run_covey):
    def height_m(*arguments):
        done = run_covey("bounds", *arguments)
        assert done.returncode == 0
        return int(re.search(r"apart from (\d+) m", done.stdout)[1])

    return height_m


def test_bounds_allow_a_greater_height_for_larger_objects_and_for_zoom(height_m):
    zoomed_m, larger_m = height_m("person", "animal", "--zoom", "3"), height_m("car", "van")
    assert height_m("Person,animal") < min(zoomed_m, larger_m)


def test_a_range_image_raises_the_height_of_a_faint_camera(height_m):
    faint = "car", "van", "--contrast=0.5"
    assert height_m(*faint, "--range-sigma=0.3") > height_m(*faint)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["car", "vna"], "Did you mean 'van'"),
        (["car"], "two or more"),
        (["car", "van", "--camera", "no.yaml"], "no.yaml"),
    ],
)
def test_bounds_refuses_bad_input_with_a_fix(run_covey, arguments, words):
    done = run_covey("bounds", *arguments)
    assert done.returncode == 2 and words in done.stderr
