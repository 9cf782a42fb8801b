"""The console under load, in a real browser. Prints Markdown.

    python benchmarks/console.py [--minutes N] [--aircraft N] [--tracks N]

The simulator cannot fly this many in real time, so a stand-in speaks for the ground station's nodes.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from covey.console.picture import Briefing
from covey.console.workspace import FILE, Stored
from covey.results.stored import save
from covey.runners.gateway import Gateway
from covey.scenario.loading import load_plan
from covey_sim.world import STEP_NS
from mission_control.commanding import Commanding
from mission_control.tasks import mission_tasks
from mot_tracker.prior import prior_of
from uav_core import topics
from uav_core.frames import camera_quaternion
from uav_core.identity import track_id
from uav_core.messages import Alert, Finds, Gaze, MissionStatus, Neighbours, Tracks, Unfound, Verdict

FINDS = 100
# Counts the frames that show a new state, and times each click until the page shows the console's answer.
PROBE = """async () => {
  const { state } = await import("./api.js"), frame = () => new Promise(requestAnimationFrame);
  window.updates = 0;
  (async () => {
    for (let shown; ; await frame()) {
      if (shown !== state.session.now_s) (shown = state.session.now_s), updates++;
    }
  })();
  window.timed = async (selector, answer) => {
    const began = performance.now();
    document.querySelector(selector).click();
    do await frame(); while (!document.querySelector(answer[0])?.textContent.includes(answer[1]));
    await frame();
    return performance.now() - began;
  };
}"""


class StandIn:
    """Everything moves at every step, which is five times as often as real tracks do."""

    def __init__(self, out: Path, aircraft: int, tracks: int) -> None:
        plan = load_plan("swarm", 0, [f"fleet.count={aircraft}"])
        world, self._mission, self._tracks, self.now_ns = plan.world, plan.mission, tracks, 0
        briefing = Briefing(
            "load", world.origin, world.airframe, world.camera, world.objects, world.terrain, plan.mission
        )
        self._tasks = np.array([each.id for each in mission_tasks(plan.mission, world.airframe)])
        self._gateway, self._commanding = Gateway(briefing, self, out, 1.0), Commanding()  # type: ignore[arg-type]
        self._rng = np.random.default_rng(0)
        self._centres_m = self._rng.uniform(
            plan.mission.area_m.min(0), plan.mission.area_m.max(0), (aircraft + tracks, 2)
        )

    def run(self) -> None:
        self._gateway.hear(topics.MISSION, self._mission)
        while not self._gateway.ended:
            self.now_ns += STEP_NS
            self._speak(self._gateway.hear, self._mission.aircraft, self.now_ns)
            self._gateway.attend(self._answer, threading.Event())
        self._gateway.close()

    def _answer(self, service: Any, request: Any) -> Verdict:
        if service is topics.SEND_COMMAND:
            self._commanding.issue(request.action, self._mission.aircraft.tolist(), 0.0, self.now_ns)
            self._gateway.hear(topics.COMMAND_STATUS, self._commanding.status(self.now_ns))
        return Verdict(True, "")

    def _speak(self, hear: Any, ids: Any, now_ns: int) -> None:
        count, rng = len(ids), self._rng
        turns = np.exp(1j * (now_ns / 5e9 + np.arange(len(self._centres_m))))[:, None]
        at_m, speeds = (
            self._centres_m + 50 * np.hstack([turns.real, turns.imag]),
            10 * np.hstack([-turns.imag, turns.real]),
        )
        fleet_m, ones = np.column_stack([at_m[:count], self._mission.levels_m]), np.ones(count, int)
        motion = fleet_m, np.column_stack([speeds[:count], 0 * ones]), rng.random(count)
        hear(topics.FLEET, Neighbours(ids, now_ns * ones, *motion, 2 * ones, ids, *[0 * ones] * 4))
        names, ones = track_id(1, 0, np.arange(self._tracks)), np.ones(self._tracks, int)
        states = (
            np.hstack([at_m[count:], speeds[count:] / 5]),
            np.eye(4) * rng.uniform(4, 100, (len(ones), 4, 1)),
        )
        hear(topics.PICTURE, Tracks(now_ns, 0, 0, names, ones, now_ns * ones, ones, ones, ones, *states))
        if now_ns % 10**9:
            return
        for name, camera_m in zip(ids.tolist(), fleet_m, strict=True):
            look = camera_quaternion(0.0, 1.0, rng.uniform(0, 6))
            hear(topics.PEER_GAZE, Gaze(name, 0, np.array([now_ns]), camera_m[None], look[None], np.ones(1)))
        ones = ones[:FINDS]
        hear(
            topics.FINDS,
            Finds(names[:FINDS], ones, now_ns * ones, at_m[count:][:FINDS], 3.0 * ones, 0 * ones, 0 * ones),
        )
        none = 0 * self._tasks
        hear(
            topics.MISSION_STATUS,
            MissionStatus(now_ns, self._tasks, none, none, rng.choice(ids, len(none)), ids[:0]),
        )
        if now_ns % (5 * 10**9) == 0:
            grid, values = prior_of(self._mission)
            seen = (
                (127 + 127 * np.sin(grid.centres_m() / 150 + now_ns / 1e10).prod(axis=2))
                .astype(np.uint8)
                .ravel()
            )
            unfound = Unfound(
                now_ns, grid.corner_m, grid.cell_m, grid.shape[1], values.ravel(), seen, seen, seen, 0.5
            )
            hear(topics.PICTURE_MAP, replace(unfound, values=unfound.values * (1 - seen / 255)))
            hear(topics.ALERT, Alert(now_ns, "Something has happened."))


def resident_mb(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * 4096 / 1e6


def measure(url: str, console: int, minutes: float) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        page.goto(url)
        page.wait_for_selector(".aircraft")
        page.evaluate(PROBE)
        tools = page.context.new_cdp_session(page)
        print("| Minute | Updates a second | Click, ms: median | 95% | worst | Console, MB | Page, MB |")
        print("|---" * 7 + "|")
        for part in range(1, 5):
            began_s, clicks_ms = time.monotonic(), []
            page.evaluate("updates = 0")
            while time.monotonic() - began_s < minutes * 15:
                verdict, action = (("Confirm", "Hold"), ("Reject", "Resume"))[len(clicks_ms) // 3 % 2]
                judged, nth = f"[aria-label='{verdict} find 1']", 1 + (action == "Resume")
                for selector, answer in (
                    ("#tabs :nth-child(4)", [".find", "Find"]),
                    (judged, [f"{judged}[aria-pressed=true]", verdict]),
                    (f".orders :nth-child({nth})", ["#toast", f"{action}: sent"]),
                ):
                    clicks_ms.append(page.evaluate("([a, b]) => timed(a, b)", [selector, answer]))
                    time.sleep(1.03)
            rate = page.evaluate("updates") / (time.monotonic() - began_s)
            tools.send("HeapProfiler.collectGarbage")
            heap_mb = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
            spread = " | ".join(f"{each:.0f}" for each in np.percentile(clicks_ms, (50, 95, 100)))
            memory = f"{resident_mb(console):.0f} | {heap_mb:.1f}"
            print(f"| {minutes * part / 4:g} | {rate:.1f} | {spread} | {memory} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("minutes", 2), ("aircraft", 100), ("tracks", 1000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, FILE), Stored(run=".", launched=True))
        threading.Thread(
            target=StandIn(Path(folder), arguments.aircraft, arguments.tracks).run, daemon=True
        ).start()
        command = [sys.executable, "-m", "covey", "console", f"--out={folder}", "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
            try:
                assert console.stdout
                measure(console.stdout.readline().split()[1], console.pid, arguments.minutes)
            finally:
                console.terminate()


if __name__ == "__main__":
    main()
