"""`covey recognise`, on chips drawn from its model and on measured ones."""

import csv
import re

import numpy as np
import pytest


@pytest.fixture
def recognise(run_covey, tmp_path):
    def recognise(train, test, *options):
        for name, arrays in (("train", train), ("test", test)):
            np.savez(tmp_path / f"{name}.npz", **arrays)
        arguments = "--train=train.npz", "--test=test.npz", "--out=labels.csv", *options
        return run_covey("recognise", *arguments)

    return recognise


def column(path):
    [heading, *rows] = csv.reader(path.open())
    assert heading[0] == "index" and [int(row[0]) for row in rows] == list(range(len(rows)))
    return [row[1] for row in rows]


def speckled(count, seed):
    """Bars of two lengths with a bright end, at any azimuth and gain, and up to two pixels off centre."""
    rng = np.random.default_rng(seed)
    label, azimuth_deg = rng.integers(0, 2, count), rng.uniform(0, 360, count)
    rows, columns = np.indices((40, 40)) - 19.5
    off = rng.integers(-1, 2, count) + 1j * rng.integers(-1, 2, count)
    at = (columns + 1j * rows - off[:, None, None]) * np.exp(-1j * np.radians(azimuth_deg))[:, None, None]
    is_bar = (abs(at.real) < 9 + 5 * label[:, None, None]) & (abs(at.imag) < 3)
    variance = (1 + is_bar * (10 + 60 * (at.real > 5))) * rng.uniform(0.1, 10, (count, 1, 1))
    return {"image": np.sqrt(rng.exponential(variance)), "label": label, "azimuth_deg": azimuth_deg}


def test_kinds_and_azimuths_are_recovered_from_speckle_whatever_the_gain(recognise, tmp_path):
    test = speckled(100, 1)
    done = recognise(speckled(400, 0), {"image": test["image"]}, "--azimuths=angles.csv")
    assert (done.returncode, done.stdout) == (0, "")
    assert (np.array(column(tmp_path / "labels.csv"), int) == test["label"]).mean() >= 0.98
    errors_deg = (np.array(column(tmp_path / "angles.csv"), float) - test["azimuth_deg"] + 180) % 360 - 180
    assert np.abs(errors_deg).mean() < 3


def test_measured_chips_at_another_depression_are_recognised(recognise, shared):
    train, test = (dict(np.load(shared / f"data/sar/mstar_{each}deg.npz")) for each in (17, 15))
    # Its classes are numbered the other way, and are matched by name.
    test = {
        "image": test["image"][::3],
        "label": 9 - test["label"][::3],
        "class_names": test["class_names"][::-1],
    }
    assert float(re.search(r"or ([\d.]+)%", recognise(train, test).stdout)[1]) >= 99.2


def test_the_azimuth_of_measured_chips_is_within_four_degrees(recognise, shared):
    chips = dict(np.load(shared / "data/sar/sample_measured_2class.npz"))
    is_high = chips["depression_deg"] > 16.5
    train, test = (
        {n: chips[n][rows] for n in ("image", "label", "azimuth_deg")} for rows in (is_high, ~is_high)
    )
    said = recognise(train, test).stdout
    assert float(re.search(r"azimuth: ([\d.]+)", said)[1]) < 4


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"label": None}, "no array 'label'"),
        ({"label": np.zeros(3)}, "one value for each"),
        ({"label": np.array([{}] * 4)}, "plain arrays"),
        ({"image": np.ones((4, 8, 8))}, "at least 20 pixels"),
        ({"image": np.full((4, 40, 40), np.nan)}, "chip 0 has NaN"),
        ({"azimuth_deg": None}, "no azimuth_deg"),
    ],
)
def test_bad_chips_are_refused_with_the_cause(recognise, changes, why):
    train = {name: each for name, each in (speckled(4, 0) | changes).items() if each is not None}
    done = recognise(train, speckled(2, 1), "--azimuths=angles.csv")
    assert done.returncode == 2 and why in done.stderr and "Traceback" not in done.stderr
