"""The logs that a real machine keeps."""

import shutil

import numpy as np

from covey.field import recorder
from covey.results.log_reading import LogReader
from uav_core import topics
from uav_core.clock import Clock
from uav_core.messages import Alert, Logging, Packets


def test_logs_keep_to_their_allowance_and_each_file_stands_alone(tmp_path, level_ground):
    (tmp_path / "00001-flight-001.mcap").write_bytes(bytes(300_000))
    (tmp_path / "notes.mcap").write_bytes(b"not ours")
    seconds, rng = iter(range(10**6)), np.random.default_rng(0)
    log = recorder.RollingRecorder(
        tmp_path / "00002-flight", "uav1", {"format_version": "1"}, lambda: next(seconds) * 10**9, 400_000
    )
    log(topics.TERRAIN, level_ground)
    for _ in range(300):
        log(topics.RADIO_IN, Packets.of([rng.bytes(5000)]))
        log.write()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 400_000
    with log:
        log(topics.ALERT, Alert(0, "the last word"))
        log(topics.LOGGING, Logging(False))
        log(topics.ALERT, Alert(0, "off the record"))
    files = sorted(tmp_path.glob("0*.mcap"))
    names = [[entry.topic for entry in LogReader(path).entries()] for path in files]
    assert len(files) > 10 and files[0].name > "00002-flight-020" and (tmp_path / "notes.mcap").exists()
    assert {each[0] for each in names} == {"terrain"} and names[-1][-2:] == ["alert", "logging"]


def test_a_full_disk_stops_the_log_and_nothing_else(tmp_path, monkeypatch, capsys):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=50_000_000))
    with recorder.RollingRecorder(tmp_path / "00001-flight", "uav1", {}, Clock(), 10**7) as log:
        log(topics.ALERT, Alert(0, "news"))
    assert not list(tmp_path.iterdir()) and "not logging: under 100 MB are free" in capsys.readouterr().err
