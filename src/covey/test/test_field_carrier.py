import pytest

from covey.field.testbed import INTERFACE, Testbed, what_it_lacks
from uav_links.carrier import LONELY_S

pytestmark = pytest.mark.skipif(bool(lack := what_it_lacks()), reason=lack)
MACHINES = range(1, 7)
CHATTER = f"""
import os, sys, time
from uav_links.carrier import Carrier
carrier = Carrier("{INTERFACE}", "239.255.67.86", 7447, lambda data: os.write(1, data[:1]))
while True:
    carrier.keep_up()
    os.write(1, b"!" * bool(carrier.trouble))
    carrier.send(sys.argv[1].encode() * 100)
    time.sleep(0.2)
"""


@pytest.fixture
def bed(tmp_path):
    yield (bed := Testbed(MACHINES, tmp_path))
    bed.close()


def test_six_peers_send_each_packet_once_and_outlast_a_restart_and_a_lost_interface(bed, until):
    def start(machine):
        return bed.start(machine, str(machine), "-c", CHATTER, machine)

    def source_ports():
        return [packet[20:22] for _, packet in bed.sent[1] if b"1" * 100 in packet]

    running = list(map(start, MACHINES))
    until(lambda: all(len(set(bed.said(str(each)))) == 5 for each in MACHINES))
    met = len(source_ports())
    running[-1].kill()
    start(MACHINES[-1])
    until(lambda: len(source_ports()) > met + 1.5 * LONELY_S / 0.2)
    assert len(set(source_ports()[met:])) == 1

    bed.run(1, f"ip link set {INTERFACE} down")
    until(lambda: "!" in bed.said("1"))
    heard = bed.said("2").count("1")
    bed.run(1, f"ip link set {INTERFACE} up")
    until(lambda: bed.said("2").count("1") > heard + 3)
    for machine in MACHINES:
        assert str(machine) not in bed.said(str(machine))
        sent = bed.sent[machine]
        upkeep = sum(len(packet) for _, packet in sent if str(machine).encode() * 100 not in packet)
        assert upkeep < 3000 + 40 * (sent[-1][0] - sent[0][0])
