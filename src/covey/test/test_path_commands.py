import numpy as np
import pytest

SQUARE = "id,x,y\na,0,0\nc,100,100\nb,100,0\nd,0,100\n"


@pytest.fixture
def run(run_covey, tmp_path):
    def run(*arguments, points=SQUARE):
        (tmp_path / "points.csv").write_text(points)
        return run_covey(*arguments)

    return run


@pytest.mark.parametrize(
    "points", [SQUARE, "Masts\n\n" + SQUARE.replace(",", ";").replace("id", "ID") + ";;\n"]
)
def test_a_tour_goes_round_a_square(run, tmp_path, points):
    done = run("tour", "points.csv", "--out=order.csv", points=points)
    header, *rows = (tmp_path / "order.csv").read_text().splitlines()
    assert header == "id,x,y" and "".join(row[0] for row in rows) in ("abcd", "adcb")
    assert "400.0 m round" in done.stderr


def test_a_turning_tour_writes_its_flight_path(run, tmp_path):
    run("tour", "points.csv", "--out=order.csv", "--turn-radius=70", "--path=path.csv")
    x, y, _ = np.loadtxt(tmp_path / "path.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(np.hypot(x - 50, y - 50), 70.7, atol=5)


@pytest.mark.parametrize(
    ("points", "option", "words"),
    [
        (SQUARE + "a,5,5\n", "--reach=0", "already given"),
        (SQUARE + "e,five,5\n", "--reach=0", "points.csv:6"),
        (SQUARE + "Total,200,200\n", "--reach=0", "row of totals"),
        ("id,x\na,1\n", "--reach=0", "no 'y' column"),
        (SQUARE, "--turn-radius=nan", "not a distance"),
        (SQUARE, "--path=points.csv", "the points"),
    ],
)
def test_bad_points_are_refused_and_nothing_is_written(run, tmp_path, points, option, words):
    done = run("tour", "points.csv", "--out=order.csv", option, points=points)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "order.csv").exists() and (tmp_path / "points.csv").read_text() == points


def test_a_route_keeps_its_clearance_from_a_keep_out_and_a_goal_inside_one_is_refused(run, tmp_path):
    command = "route", "patrol", "--out=route.csv", "--clearance=5", "--start", "0", "60", "--goal"
    assert run(*command, "120", "60").returncode == 2
    assert run(*command, "240", "60").returncode == 0
    _, x, y, *_ = np.loadtxt(tmp_path / "route.csv", delimiter=",", skiprows=1).T
    assert 75 < np.hypot(x - 120, y - 60).min() < 85 and (x[-1], y[-1]) == pytest.approx((240, 60), abs=0.01)
