import os
import select
import socket
import time
from contextlib import closing

import pytest

from uav_core.errors import InputError
from uav_links.autopilot import port as driver
from uav_links.autopilot.port import open_port


@pytest.fixture(autouse=True)
def quick_reconnection(monkeypatch):
    monkeypatch.setattr(driver, "RECONNECT_S", 0.01)


def eventually(attempt):
    deadline_s = time.monotonic() + 30
    while not (result := attempt()):
        assert time.monotonic() < deadline_s
        time.sleep(0.005)
    return result


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cable:
    """A serial device under a fixed name, which can be pulled out."""

    def __init__(self, path):
        self.path = path
        self.plug_in()

    def plug_in(self):
        self.far_end, self._near_end = os.openpty()
        self.path.symlink_to(os.ttyname(self._near_end))

    def pull_out(self):
        self.path.unlink()
        os.close(self.far_end)
        os.close(self._near_end)


@pytest.fixture
def cable(tmp_path):
    yield (cable := Cable(tmp_path / "ttyUSB0"))
    cable.pull_out()


def test_a_serial_port_carries_every_byte_and_comes_back_when_it_is_plugged_in_again(cable):
    with closing(open_port(f"serial:{cable.path}:921600")) as port:
        for _ in range(2):
            assert port.read() == b""
            os.write(cable.far_end, bytes(range(256)))
            assert eventually(port.read) == bytes(range(256))
            port.write(b"\xfd\n\r\x11")
            assert os.read(cable.far_end, 100) == b"\xfd\n\r\x11"
            cable.pull_out()
            eventually(lambda: port.read() == b"" and port.fileno() < 0)
            port.write(b"lost")
            cable.plug_in()
            eventually(lambda: port.read() == b"" and port.fileno() >= 0)


def test_a_serial_port_that_nobody_drains_never_blocks(cable):
    with closing(open_port(f"serial:{cable.path}:57600")) as port:
        for _ in range(2000):
            port.write(bytes(280))
        assert port.fileno() >= 0


def test_a_busy_or_missing_port_says_what_to_do(cable):
    for url in (f"serial:{cable.path}:57600", f"udp:127.0.0.1:{free_port()}"):
        with closing(open_port(url)), pytest.raises(InputError, match=f"{url} is in use. Stop the program"):
            open_port(url)
    with pytest.raises(InputError, match="Check the cable"):
        open_port(f"serial:{cable.path}9:57600")
    (cable.path.parent / "file").touch()
    with pytest.raises(InputError, match="cannot be opened"):
        open_port(f"serial:{cable.path.parent}/file:57600")


@pytest.mark.parametrize(
    "url", ["", "/dev/ttyS0", "serial:/dev/ttyS0", "udp:14550", "tcp:a:70000", "ftp:a:1"]
)
def test_a_bad_url_is_shown_the_forms(url):
    with pytest.raises(InputError, match="Write it like serial:"):
        open_port(url)


def test_a_listening_port_answers_its_peer_and_not_a_latecomer(monkeypatch):
    monkeypatch.setattr(driver, "RECONNECT_S", 100.0)
    number = free_port()
    ports = [open_port(f"{scheme}:127.0.0.1:{number}") for scheme in ("udp", "udpout", "udpout")]
    listener, peer, latecomer = ports
    listener.write(b"to nobody")
    for sender in (peer, latecomer):
        sender.write(b"hello")
        assert eventually(listener.read) == b"hello"
    listener.write(b"answer")
    assert (eventually(peer.read), latecomer.read()) == (b"answer", b"")
    for each in ports:
        each.close()


def test_tcp_waits_for_its_peer_and_calls_again_when_it_hangs_up():
    number = free_port(socket.SOCK_STREAM)
    with closing(open_port(f"tcp:127.0.0.1:{number}")) as port:
        port.write(b"too early")
        assert port.read() == b""
        with socket.create_server(("127.0.0.1", number)) as server:
            for _ in range(2):
                eventually(lambda: port.read() == b"" and select.select([server], [], [], 0)[0])
                with server.accept()[0] as peer:
                    peer.sendall(b"hello")
                    assert eventually(port.read) == b"hello"
                    port.write(b"answer")
                    assert peer.recv(100) == b"answer"
