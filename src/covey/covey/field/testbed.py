"""A fleet on one computer, for tests and benchmarks: a network namespace a machine, on one channel.

It needs root, iproute2 and nftables. The namespaces have no names and no way out, and end with this process.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from covey.runners.supervisor import die_with_parent, private_network
from uav_core.errors import RunError
from uav_core.identity import GROUND_ID

INTERFACE, AUTOPILOT = "radio0", "127.0.0.1:14551"
HUB = -1
ETH_P_ALL, ETHERNET_BYTES, IPV4 = 3, 14, b"\x08\x00"
CONSOLE = "http://127.0.0.1:8642/api/"


def what_it_lacks() -> str:
    if missing := [tool for tool in ("ip", "nft", "unshare") if not shutil.which(tool)]:
        return f"{missing[0]} is not installed"
    refused = subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode
    return "only root can make network namespaces" if refused else ""


def children_of(process: subprocess.Popen[bytes]) -> dict[str, int]:
    """Process ids, by name."""
    pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text("ascii").split()
    return {Path(f"/proc/{pid}/comm").read_text("ascii").strip(): int(pid) for pid in pids}


class Testbed:
    __test__ = False

    def __init__(self, machines: Collection[int], folder: Path) -> None:
        self.folder, self._machines = folder, machines
        self._home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self._spaces = {name: self._new_space() for name in (HUB, *machines)}
        # Namespaces share the memory through which DDS could meet.
        self._leases = ExitStack()
        self._domains = {
            each: self._leases.enter_context(private_network())["ROS_DOMAIN_ID"] for each in machines
        }
        self._started: list[subprocess.Popen[bytes]] = []
        self.sent = defaultdict[int, list[tuple[float, bytes]]](list)  # each machine's IP packets, with times
        self.run(HUB, "ip link add air up type bridge mcast_snooping 0")
        for each in machines:
            space = f"/proc/{os.getpid()}/fd/{self._spaces[each]}"
            self.run(HUB, f"ip link add m{each} master air up type veth peer name {INTERFACE} netns {space}")
            self.run(each, f"ip address add {_address(each)}/16 dev {INTERFACE}")
            self.run(each, f"ip link set {INTERFACE} up")
            self.run(each, "ip link set lo up")
        with self.inside(HUB):
            self._sniffer = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self._sniffer.settimeout(0.5)
        threading.Thread(target=self._sniff, daemon=True).start()

    def close(self) -> None:
        for each in reversed(self._started):
            each.terminate()
        for each in self._started:
            each.wait(120)
        self._sniffer.close()
        self._leases.close()
        for space in (self._home, *self._spaces.values()):
            os.close(space)

    @contextmanager
    def inside(self, machine: int) -> Iterator[None]:
        """Sockets and processes that this thread makes are that machine's."""
        os.setns(self._spaces[machine], os.CLONE_NEWNET)
        try:
            yield
        finally:
            os.setns(self._home, os.CLONE_NEWNET)

    def run(self, machine: int, command: str, given: str = "") -> None:
        with self.inside(machine):
            subprocess.run(command.split(), input=given, text=True, check=True)

    def start(
        self, machine: int, name: str, *arguments: object, python: str = sys.executable
    ) -> subprocess.Popen[bytes]:
        """Python, with these arguments. What it prints is added to a file of that name."""
        own = {
            "ROS_DOMAIN_ID": self._domains[machine],
            "XDG_STATE_HOME": str(self.folder),
            "PYTHONDONTWRITEBYTECODE": "",  # as in an install
        }
        # Another Python must load its own ROS 2, and not ours.
        ours = () if python == sys.executable else ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
        inherited = {name: value for name, value in os.environ.items() if name not in ours}
        with self.inside(machine), (self.folder / f"{name}.txt").open("a") as said:
            self._started.append(
                subprocess.Popen(
                    [python, *map(str, arguments)],
                    stdout=said,
                    stderr=said,
                    cwd=self.folder,
                    env=inherited | own,
                    preexec_fn=die_with_parent,
                )
            )
        return self._started[-1]

    def start_autopilot(self, aircraft: int, home: str, *more: str) -> subprocess.Popen[bytes]:
        options = f"udpout:{AUTOPILOT}", f"--home={home}", f"--id={aircraft}", *more
        return self.start(aircraft, f"autopilot{aircraft}", "-m", "covey_sim.autopilot", *options)

    def said(self, name: str) -> str:
        return (self.folder / f"{name}.txt").read_text("utf-8")

    def impair(self, loss: float = 0.0, cut_off: Collection[int] = ()) -> None:
        """Each hearer loses its own share of packets, and those `cut_off` hear only each other."""
        for machine in self._machines:
            unheard = [each for each in self._machines if (each in cut_off) != (machine in cut_off)]
            drops = [f"ip saddr {_address(each)}" for each in unheard]
            drops += [f"numgen random mod 1000 < {round(1000 * loss)}"] * bool(loss)
            rules = "".join(f'iifname "{INTERFACE}" {each} drop\n' for each in drops)
            chain = f"chain hearing {{\ntype filter hook prerouting priority 0\n{rules}}}"
            self.run(machine, "nft -f -", f"flush ruleset\ntable ip radio {{\n{chain}\n}}\n")

    def worst_bytes_per_s(self, machine: int, window_s: float = 10.0) -> float:
        """All that it sent, from the IP header on."""
        times_s, sizes = np.array([(at_s, len(packet)) for at_s, packet in self.sent[machine]]).T
        totals = np.append(0, sizes.cumsum())
        return float((totals[np.searchsorted(times_s, times_s + window_s)] - totals[:-1]).max() / window_s)

    def ask(self, operation: str, **fields: Any) -> Any:
        """Of the console on the ground. Raises RunError with its refusal."""
        body = None if operation == "state" else json.dumps(fields).encode()
        request = Request(CONSOLE + operation, body, {"Content-Type": "application/json"})
        try:
            with self.inside(GROUND_ID), build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
                return json.load(reply)
        except HTTPError as error:
            raise RunError(error.read().decode()) from None

    def until(self, condition: Callable[[dict[str, Any]], Any], patience_s: float = 240.0) -> dict[str, Any]:
        """The console's state, once it meets the condition."""
        deadline_s, state = time.monotonic() + patience_s, {}
        while time.monotonic() < deadline_s:
            with suppress(OSError):
                if condition(state := self.ask("state")):
                    return state
            time.sleep(0.5)
        last = {name: state.get(name) for name in ("session", "checks", "fleet", "alarms")}
        raise RunError(f"It did not happen in {patience_s:g} s. The console says: {last}")

    def _new_space(self) -> int:
        os.unshare(os.CLONE_NEWNET)
        try:
            return os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        finally:
            os.setns(self._home, os.CLONE_NEWNET)

    def _sniff(self) -> None:
        while self._sniffer.fileno() >= 0:
            with suppress(OSError):
                frame, (port, _, kind, *_) = self._sniffer.recvfrom(65_536)
                if port != "air" and kind != socket.PACKET_OUTGOING and frame[12:14] == IPV4:
                    self.sent[int(port[1:])].append((time.monotonic(), frame[ETHERNET_BYTES:]))


def _address(machine: int) -> str:
    return f"10.86.1.{machine}"
