"""ArduPilot's own simulator, from the user's binaries, stepped as the stand-in is.

It has no lockstep, so it is stopped whenever its clock has passed ours. A busy machine then slows a run, and
fires no timeout.
"""

import select
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np

from covey_sim.autopilot.stand_in import STEP_S
from uav_core.equipment import Origin
from uav_core.errors import InputError, RunError
from uav_geo.geodesy import LocalFrame
from uav_links.autopilot.port import open_port
from uav_links.autopilot.wire import Framer, mavlink

# The binary, its physics, and its stock parameters in ArduPilot's Tools/autotest.
VEHICLES = {
    "copter": ("arducopter", "quad", "default_params/copter.parm"),
    "plane": ("arduplane", "plane", "models/plane.parm"),
}
# A stabilised gimbal, a battery that lasts, and no log.
EQUIPMENT = {
    "MNT1_TYPE": 7, "MNT1_PITCH_MIN": -90, "SERVO9_FUNCTION": 6, "SERVO10_FUNCTION": 7, "SERVO11_FUNCTION": 8,
    "BATT_CAPACITY": 60_000, "LOG_BACKEND_TYPE": 0,
}  # fmt: skip
SPEEDUP, PATIENCE_S = 10, 120.0
OBSERVER = 250  # a system id that no failsafe watches


class Sitl:
    def __init__(
        self, binaries: Path, kind: str, system: int, home: Origin, folder: Path, parameters: dict[str, float]
    ) -> None:
        program, model, stock = VEHICLES[kind]
        places = [
            binaries / Path(stock).name,
            *(each / "Tools/autotest" / stock for each in binaries.parents),
        ]
        stock_file = next((each for each in places if each.is_file()), None)
        if not (stock_file and (binaries / program).is_file()):
            raise InputError(
                f"{binaries} needs {program} and {places[0].name}. Name ArduPilot's build/sitl/bin, or copy "
                f"Tools/autotest/{stock} beside the binary."
            )
        folder.mkdir(parents=True)
        (folder / "own.parm").write_text("".join(f"{k} {v}\n" for k, v in (EQUIPMENT | parameters).items()))
        self.system, self._home, self._framer = system, home, Framer(OBSERVER, 1)
        self._frame = LocalFrame(home.latitude_deg, home.longitude_deg)
        numbers = _free_port(), _free_port()
        self._observer, self._companion = (open_port(f"udp:127.0.0.1:{each}") for each in numbers)
        self._output = folder / "output.txt"
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [
                    *("nice", binaries / program, "--wipe", f"--model={model}", f"--speedup={SPEEDUP}"),
                    f"--home={home.latitude_deg},{home.longitude_deg},{home.height_m},0",
                    f"--defaults={stock_file},own.parm",
                    f"--sysid={system}",
                    f"--rc-in-port={_free_port()}",
                    *(f"--serial{n}=udpclient:127.0.0.1:{each}" for n, each in enumerate(numbers)),
                    *(f"--serial{n}=none" for n in (2, 5, 6, 7, 8)),
                ],
                cwd=folder,
                stdout=output,
                stderr=output,
            )
        self.position_m = np.zeros(3)  # the truth: east, north and up from home
        self.mode, self.armed, self._is_streaming = 0, False, False
        self.said: list[str] = []
        self._boot_s = self._due_s = 0.0

    def receive(self, data: bytes) -> None:
        self._companion.write(data)

    def take(self) -> bytes:
        return self._companion.read()

    def step(self) -> None:
        self._due_s += STEP_S
        if self._boot_s < self._due_s:
            self._process.send_signal(signal.SIGCONT)
            while self._boot_s < self._due_s:
                self._observe()
            self._process.send_signal(signal.SIGSTOP)

    def set_mode(self, mode: int) -> None:
        """As a pilot would, by another link."""
        self._command(mavlink.MAV_CMD_DO_SET_MODE, 1, mode)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._observer.close()
        self._companion.close()

    def _observe(self) -> None:
        if not select.select([self._observer], [], [], PATIENCE_S)[0]:
            raise RunError(f"ArduPilot's simulator has stopped. See {self._output}.")
        for message in self._framer.parse(self._observer.read()):
            kind = message.get_type()
            if kind == "HEARTBEAT" and message.get_srcComponent() == 1:
                self.mode, self.armed = message.custom_mode, bool(message.base_mode & 128)
                if not self._boot_s:
                    for number in (mavlink.MAVLINK_MSG_ID_SYSTEM_TIME, mavlink.MAVLINK_MSG_ID_SIM_STATE):
                        self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, STEP_S / 2 * 1e6)
            elif kind == "SIM_STATE":
                east_m, north_m = self._frame.to_map(message.lat_int / 1e7, message.lon_int / 1e7)
                self.position_m = np.array([east_m, north_m, message.alt - self._home.height_m])
                self._is_streaming = True
            elif kind == "SYSTEM_TIME" and self._is_streaming:
                self._due_s = self._due_s if self._boot_s else message.time_boot_ms / 1e3
                self._boot_s = message.time_boot_ms / 1e3
            elif kind == "STATUSTEXT":
                self.said.append(message.text)

    def _command(self, command: int, *params: float) -> None:
        padded = (*params, *[0.0] * (7 - len(params)))
        self._framer.send(mavlink.MAVLink_command_long_message(self.system, 1, command, 0, *padded))
        self._observer.write(b"".join(self._framer.take_frames()))


def _free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
