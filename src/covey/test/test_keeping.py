"""The driver that keeps a real machine's records on its disk."""

from covey.field.host import Host
from covey.field.keeping import Keeping
from uav_core import topics
from uav_core.clock import Clock
from uav_core.identity import GROUND_ID, Identity
from uav_links.link import Link, LinkParams


def station(boot):
    params = LinkParams(identity=Identity(id=GROUND_ID, boot=boot), budget_bytes_per_s=5000)
    host, said = Host([Link(params)], Clock()), {}
    host.on_output.append(said.__setitem__)
    return host, said


def mission_after_a_restart(folder):
    host, said = station(2)
    with Keeping(host, folder):
        host.tick(host.clock())
    return said.get(topics.MISSION)


def send(host, mission):
    host.take(topics.ORDERED_MISSION, mission)
    host.tick(host.clock())


def test_a_mission_outlives_a_restart_and_a_write_that_was_cut_short(tmp_path, make_mission):
    host, _ = station(1)
    with Keeping(host, tmp_path):
        send(host, make_mission())
    (tmp_path / "link.new").write_bytes(b"covey rec")
    assert mission_after_a_restart(tmp_path).id == make_mission().id


def test_a_damaged_file_is_named_and_the_machine_starts_without_it(tmp_path, capsys):
    (tmp_path / "link.kept").write_bytes(bytes(100))
    assert mission_after_a_restart(tmp_path) is None
    assert "link.kept is left out: it is damaged" in capsys.readouterr().err


def test_a_file_cut_short_or_changed_gives_no_mission(tmp_path, make_mission, capsys):
    host, _ = station(1)
    with Keeping(host, tmp_path):
        send(host, make_mission())
    whole = (file := tmp_path / "link.kept").read_bytes()
    assert mission_after_a_restart(tmp_path)
    for at in range(1, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert mission_after_a_restart(tmp_path) is None
            assert "starts without what it held" in capsys.readouterr().err


def test_an_empty_file_is_a_machine_that_held_nothing(tmp_path, capsys):
    (tmp_path / "link.kept").touch()
    assert mission_after_a_restart(tmp_path) is None and capsys.readouterr().err == ""


def test_a_disk_that_fails_stops_nothing(tmp_path, make_mission, capsys):
    host, _ = station(1)
    with Keeping(host, tmp_path / "gone") as keeping:
        send(host, make_mission())
        keeping.keep()
    assert capsys.readouterr().err.count("cannot be written: No such file") == 1
