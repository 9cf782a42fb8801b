import json

import pytest

from covey.commands.bench import bench
from covey.papers import close_pairs, faint, racetrack

CLAIMS = {
    "racetrack": lambda s: s["held_after_reversal"] > 0.6 > s["held_after_with_no_reversal_in_the_model"],
    "lane-change": lambda s: (
        s["imm_rms_m"] < min(s["constant_velocity_rms_m"], s["constant_acceleration_rms_m"])
    ),
    "surround": lambda s: abs(s["pmb_tracks"] - 34) < 0.3 and abs(s["pdaf_tracks"] - 34) < 0.6,
    "coalescence": lambda s: s["jpda_gap"] < 0.85 * s["true_gap"] < s["pmb_gap"],
    "repulsion": lambda s: s["mht_gap"] > 1.5 * s["true_gap"],
    "spooky": lambda s: s["cphd_far_away"] > 1.4 and s["pmb_far_away"] == 1,
    "faint": lambda s: s["snr_1.5_before_detection"] < s["snr_1.5_best_threshold"],
    "extended": lambda s: abs(s["extended_tracks"] - 10) < 0.3 and s["length_error_share"] < 0.15,
}


@pytest.mark.parametrize("name", CLAIMS)
def test_each_experiment_shows_its_effect_and_draws_it(name, tmp_path, monkeypatch):
    for module, runs in ((racetrack, 2), (close_pairs, 30), (faint, 2)):
        monkeypatch.setattr(module, "RUNS", runs)
    monkeypatch.setattr(faint, "SNRS", (1.5,))
    bench([name], tmp_path, seed=7)
    scores = json.loads((tmp_path / f"{name}.json").read_text())
    assert CLAIMS[name](scores), scores
    assert (tmp_path / f"{name}.png").stat().st_size > 10_000
