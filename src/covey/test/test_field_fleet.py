"""A real fleet's file and its key."""

import pytest

from covey.console.station import Station
from covey.field.fleet import read_real_fleet
from covey.scenario.schema import CONFIG
from uav_core.errors import InputError


def fleet_file(folder, field="", more=""):
    text = f"fleet: {{count: 2}}\n{more}field:\n  interface: wlan0\n  port: udp:127.0.0.1:14550\n{field}"
    (path := folder / "fleet.yaml").write_text(text)
    return path


def test_a_machine_takes_the_common_keys_that_it_does_not_replace():
    fleet = read_real_fleet(CONFIG / "fleets/field.yaml")
    ground, first, third = map(fleet.computer, (0, 1, 3))
    assert (ground.interface, first.interface, third.port) == ("eth0", "wlan0", first.port)
    assert (first.video.source, third.video.source[:7]) == ("/dev/video0", "rtsp://")


@pytest.mark.parametrize(
    ("field", "more", "problem"),
    [
        ("  group: 192.168.1.4\n", "", r"fleet.yaml:5: .*multicast address"),
        ("  video: {source: 'http://camera'}\n", "", r"fleet.yaml:5: .*rtsp://"),
        ("  machines: {9: {log_mb: 50}}\n", "", r"fleet.yaml:5: aircraft 9 is not in the fleet"),
        ("  machines: {2: {port: ''}}\n", "", r"machine 2 has no port"),
        ("  interfac: eth0\n", "", r"fleet.yaml:5: .*Did you mean 'interface'"),
        ("", "terrain: {relief_m: 20}\n", r"fleet.yaml:2: .*made-up hills"),
        ("", "radio: {budget_bytes_per_s: 400}\n", r"fleet.yaml:2: Zenoh takes"),
    ],
)
def test_a_fleet_that_cannot_be_real_is_refused_at_its_line(field, more, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        read_real_fleet(fleet_file(tmp_path, field, more)).computer(2)


def test_only_the_ground_makes_a_key_and_it_never_replaces_one(tmp_path):
    fleet = read_real_fleet(fleet_file(tmp_path))
    with pytest.raises(InputError, match="Copy it from the ground"):
        fleet.key()
    fleet.make_key()
    key = fleet.key()
    fleet.make_key()
    assert fleet.key() == key and (tmp_path / "fleet.key").stat().st_mode & 0o777 == 0o600


def test_the_console_cannot_change_what_a_real_aircraft_is(tmp_path):
    path = fleet_file(tmp_path)
    station = Station(tmp_path / "out", str(path), real=read_real_fleet(path))
    plane = station.draft.choices.model_copy(update={"airframe": "plane"})
    with pytest.raises(InputError, match="airframe cannot be chosen here"):
        station.edit(station.draft.model_copy(update={"choices": plane}))
    station.close()
