import json
from pathlib import Path
from statistics import mean

import numpy as np
import pytest

from covey.commands.scoring import score
from covey.commands.tracking import track
from mot_tracker import METHODS
from mot_tracker.boxes.files import read_kitti, read_mot
from mot_tracker.boxes.scoring import compare_kitti
from mot_tracker.metrics import score_identities
from uav_core.errors import InputError

FILE, OUT = Path("det.txt"), Path("tracks.txt")
WALKERS = "".join(
    f"{f},-1,{x + v * f},50,20,60,0.99\n" for f in range(1, 31) for x, v in ((10, 2), (300, -3))
)


@pytest.fixture(autouse=True)
def two_walkers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_text(WALKERS)


def scored(capsys, truth, tracks):
    score(truth, tracks, format="mot")
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_follows_boxes(method):
    track(FILE, OUT, method=method, format="mot")
    last = read_mot(OUT, "tracks")[30]
    assert last.id.tolist() == [1, 2]
    np.testing.assert_allclose(last.corners, [[70, 50, 90, 110], [210, 50, 230, 110]], atol=2)


def test_a_spreadsheets_copy_gives_the_same_tracks():
    track(FILE, OUT, format="mot")
    FILE.write_text("Walkers\n\nframe;id;left;top;w;h;conf\n" + WALKERS.replace(",", ";").replace(".", ","))
    track(FILE, Path("again.txt"), format="MOT")
    assert Path("again.txt").read_text() == OUT.read_text()


@pytest.mark.parametrize(
    ("row", "complaint"),
    [("31,-1,nan,5,5,5,1", "not a number"), ("31,-1,5,5,-5,5,1", "inside out"), ("31,-1,5", "3 columns")],
)
def test_a_bad_row_is_named_and_an_earlier_result_is_kept(row, complaint):
    FILE.write_text(WALKERS + row)
    OUT.write_text("earlier")
    with pytest.raises(InputError, match=f"det.txt:61: .*{complaint}"):
        track(FILE, OUT, format="mot")
    assert OUT.read_text() == "earlier"


def test_the_scorer_gives_the_published_figures_of_another_tracker(shared, capsys):
    folder = shared / "data/tracking/mot15/TUD-Stadtmitte"
    result = scored(capsys, folder / "gt.txt", folder / "result_cem.txt")
    assert (result["mota"], result["idf1"]) == pytest.approx((56.4, 64.5), abs=0.06)


def test_mot15_is_three_points_above_sort(shared, capsys):
    gains = []
    for name, sort in {
        "TUD-Campus": 62.7,
        "TUD-Stadtmitte": 71.7,
        "KITTI-17": 60.2,
        "Venice-2": 18.6,
    }.items():
        folder = shared / "data/tracking/mot15" / name
        track(folder / "det.txt", OUT, format="mot")
        gains.append(scored(capsys, folder / "gt.txt", OUT)["mota"] - sort)
    assert mean(gains) >= 3


def test_kitti_cars_reach_86(shared):
    folder, sequences = shared / "data/tracking/kitti", []
    for name in (folder / "evaluate_tracking.seqmap.val").read_text().split()[::4]:
        track(folder / f"det_pointrcnn_Car/{name}.txt.gz", OUT, format="kitti")
        truth = read_kitti(folder / f"label/{name}.txt.gz", "truth")
        sequences.append(compare_kitti(truth, read_kitti(OUT, "tracks"), "Car"))
    assert len(sequences) == 11 and score_identities(*sequences).mota >= 86
