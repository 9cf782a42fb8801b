import time

import pytest

from covey.field.testbed import INTERFACE, Testbed, what_it_lacks
from uav_links.carrier import LONELY_S

pytestmark = pytest.mark.skipif(bool(lack := what_it_lacks()), reason=lack)
ECHO = f"""
import sys, time
from uav_links.carrier import Carrier
carrier = Carrier("{INTERFACE}", "239.255.67.86", 7447, lambda data: print(data.decode()[:1], flush=True))
while True:
    carrier.keep_up()
    print(carrier.trouble, end="", flush=True)
    carrier.send(sys.argv[1].encode() * 100)
    time.sleep(0.2)
"""


def test_one_session_lasts_while_it_has_peers_and_another_follows_a_lost_interface(tmp_path):
    def until(condition):
        deadline_s = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline_s
            time.sleep(0.1)

    def source_ports():
        return [packet[20:22] for _, packet in bed.sent[1] if b"a" * 100 in packet]

    bed = Testbed([1, 2], tmp_path)
    try:
        bed.start(1, "a", "-c", ECHO, "a")
        bed.start(2, "b", "-c", ECHO, "b")
        until(lambda: "b\n" in bed.said("a") and "a\n" in bed.said("b"))
        met = len(source_ports())
        until(lambda: len(source_ports()) > met + 1.5 * LONELY_S / 0.2)
        assert len(set(source_ports()[met:])) == 1 and "a\n" not in bed.said("a")

        bed.run(1, f"ip link set {INTERFACE} down")
        until(lambda: "Bring it up" in bed.said("a"))
        heard = bed.said("b").count("a\n")
        bed.run(1, f"ip link set {INTERFACE} up")
        until(lambda: bed.said("b").count("a\n") > heard + 3)
    finally:
        bed.close()
