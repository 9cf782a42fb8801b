"""One console and its fleet: which run is flying, the picture of it, and the upkeep that joins the two."""

import pickle
import shutil
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing import AuthenticationError
from pathlib import Path
from typing import Any, Literal

import numpy as np

from covey.console import views
from covey.console.checks import Cell, go_no_go, ground_checks, sight_check
from covey.console.draft import Draft
from covey.console.drafting import advice_in_flight, has_site, plan_of, read_fleet, revised
from covey.console.picture import Picture
from covey.console.playback import Playback
from covey.console.preview import Preview, preview_of
from covey.console.runner import Runner
from covey.console.uplink import Uplink
from covey.console.workspace import FILE, Stored, changed_items, checksum
from covey.field.fleet import RealFleet
from covey.field.orders import ORDERS_FILE, Orders
from covey.results.stored import claim, load, save
from covey.results.verdicts import Verdicts, read_verdicts, write_verdicts
from mission_control.rulings import Decision
from uav_core import topics
from uav_core.component import Service
from uav_core.errors import InputError
from uav_core.messages import Adjustment, Judgement, Mission, Ruling
from uav_geo.positions import with_degrees

LOG = "flight.mcap"
UPKEEP_S, END_S = 0.3, 120.0
FIXED = ("aircraft", "airframe", "camera", "objects")  # each aircraft reads them from the fleet's file
Phase = Literal["planning", "starting", "standby", "regaining", "launched", "ended", "replay"]


class Station:
    """`lock` is held across any change of what is stored. Readers need none."""

    def __init__(
        self, folder: Path, fleet: str, seed: int = 0, awaits_run: bool = False, real: RealFleet | None = None
    ) -> None:
        self.real = real
        self.folder, self._fleet, self._seed, self._awaits_run = folder.absolute(), fleet, seed, awaits_run
        scenario = read_fleet(fleet)
        self.fleet_defaults = {
            "aircraft": scenario.fleet.count or len(scenario.fleet.aircraft) or None,
            "expected": scenario.objects.count,
            "height_m": scenario.mission.height_m,
            # The file's is over the lowest ground, so on its own terrain it is not the figure asked for.
            "ceiling_m": None if scenario.terrain.file else scenario.mission.ceiling_m,
            "airframe": scenario.fleet.airframe.kind.replace("_", "-"),
            "objects": scenario.objects.kind.label,
            "pattern": scenario.search.pattern,
            "has_terrain": bool(scenario.terrain.file),
        }
        self._knows_ground = bool(scenario.terrain.file or (has_site(scenario) and scenario.terrain.relief_m))
        self._claim = claim(folder, "another console has it open. Use that one, or another --out.")
        self.lock, self._planning, self._closing = threading.RLock(), threading.Lock(), threading.Event()
        self._stored = load(folder / FILE, Stored)
        if self._stored.run and (self.folder / self._stored.run / ORDERS_FILE).exists() != bool(real):
            raise InputError(
                f"{folder}: it is a {'simulated' if real else 'real'} fleet's. Choose another --out."
            )
        if has_site(scenario) and self.draft.choices.level_ground:
            self.store(draft=self.draft.not_level())  # the file may now say another site
        self.log = self.folder / self._stored.run / LOG
        self.verdicts = read_verdicts(self.log.parent) if self._stored.run else Verdicts()
        self.uplink: Uplink | None = None
        self.playback: Playback | None = None
        self.preview: Preview | None = None
        self.trouble, self.is_replay = "", False
        self._previewed: Draft | None = None
        self._runner: Runner | None = None
        self._blank, self._is_settled = Picture(), not self._stored.run
        self._summed: tuple[Draft | None, int] = None, 0

    @property
    def draft(self) -> Draft:
        return self._stored.draft

    @property
    def picture(self) -> Picture:
        return source.picture if (source := self.uplink or self.playback) else self._blank

    @property
    def is_planned(self) -> bool:
        return self._previewed is self.draft

    @property
    def is_at_latest(self) -> bool:
        return not self.playback or self.playback.picture.now_ns == self.playback.end_ns

    @property
    def phase(self) -> Phase:
        if self.is_replay:
            return "replay"
        if not self.uplink:
            return "starting" if not self._is_settled else "ended" if self.playback else "planning"
        if mission := self._mission:
            return "standby" if mission.standby else "launched"
        return "regaining" if self._stored.launched and not self._awaits_run else "starting"

    @property
    def _mission(self) -> Mission | None:
        return self.picture.latest(topics.MISSION) if self._stored.is_sent or not self.real else None

    def open(self) -> None:
        for work in (self._keep_up, self._keep_previewing):
            threading.Thread(target=self._repeat, args=[work], daemon=True).start()

    def replay(self, log: Path) -> None:
        self.log, self.is_replay, self.verdicts = log, True, read_verdicts(log.parent)
        self.playback = Playback(log)
        self.playback.seek(0)

    def close(self) -> None:
        """A simulated fleet stops with the console that is closed on purpose. A real one can be regained."""
        self._closing.set()
        self._stop_runner()
        self._claim.close()

    def store(self, **changes: Any) -> None:
        stored = self._stored.model_copy(update=changes)
        save(self.folder / FILE, stored)
        self._stored = stored

    def edit(self, draft: Draft) -> None:
        """Once launched, the fleet's mission changes with the draft, or neither does."""
        if self.phase == "regaining" or (self.phase == "starting" and self._stored.launched):
            raise InputError("The fleet has yet to say what it is flying. Try again in a moment.")
        if self.phase == "launched":
            self._change_in_flight(self.draft, draft)
        else:
            draft = draft.following(self.draft)
        if self.real and (fixed := [name for name in FIXED if getattr(draft.choices, name) is not None]):
            raise InputError(f"A real fleet's {fixed[0]} cannot be chosen here. Change {self._fleet}.")
        before = self.draft
        self.store(draft=draft)
        for file in set(before.files) - set(draft.files):
            if file.id not in {each.id for each in draft.files}:
                shutil.rmtree(file.path(self.folder).parent, ignore_errors=True)

    def planned(self) -> Preview:
        """Of the draft as it is now."""
        with self._planning:
            draft = self.draft
            if self.preview is None or self._previewed is not draft:
                try:
                    preview = preview_of(plan_of(draft, self._fleet, self.folder, self._seed))
                except InputError as error:
                    preview = Preview(None, {"problems": error.problems})
                self.preview, self._previewed = preview, draft
            return self.preview

    def start_run(self) -> None:
        preview = self.planned()
        if preview.plan is None:
            raise InputError(*preview.shown["problems"])
        self.end_run()
        name = next(name for number in count(1) if not (self.folder / (name := f"run-{number}")).exists())
        (self.folder / name).mkdir()
        if self.real:
            save(self.folder / name / ORDERS_FILE, Orders.of(self.real.path, preview.plan))
        self.store(run=name, checked=self._checksum(), launched=False, is_sent=False, is_open=bool(self.real))
        self.log, self.verdicts, self.playback, self.trouble = self.folder / name / LOG, Verdicts(), None, ""
        if not self.real:
            self._start_runner("covey.console.simulated", pickle.dumps(preview.plan))
        self._is_settled = self._awaits_run = False

    def end_run(self) -> None:
        with self.lock:
            if self._stored.is_open:
                self.store(is_open=False)
            self._stop_runner()

    def _start_runner(self, module: str, given: bytes = b"") -> None:
        self._runner = Runner(
            module, self.log.with_name("ground.txt" if self.real else "simulator.txt"), given
        )

    def _stop_runner(self) -> None:
        with self.lock:
            if self.uplink:
                with suppress(InputError):
                    self.uplink.send("end")
            elif self._runner:
                self._runner.terminate()
            if self._runner:
                self._runner.wait(END_S)
            if self.uplink:
                self.uplink.closed.wait(END_S)
            self._runner = self.uplink = None

    def call[M](self, service: Service[M, Any], request: M) -> Any:
        """Raises InputError unless it is accepted."""
        if not (uplink := self.uplink):
            raise InputError("No fleet is running.")
        if not (reply := uplink.call(service, request)).accepted:
            problems = self.with_degrees(reply.problems).split("\n")
            raise InputError(*(line[:1].upper() + line[1:] for line in problems))
        return reply

    def with_degrees(self, text: str) -> str:
        return with_degrees(text, briefing.frame) if (briefing := self.picture.briefing) else text

    def rule(self, decision: Decision) -> None:
        """The fleet is told later, and again if it has forgotten."""
        others = (each for each in self.verdicts.decisions if each.find != decision.find)
        self._keep(self.verdicts.model_copy(update={"decisions": (*others, decision)}))

    def checks(self) -> dict[str, Any] | None:
        picture, draft = self.picture, self.draft
        mission, briefing, uplink = self._mission, picture.briefing, self.uplink
        if not (uplink and mission and mission.standby and briefing):
            return None
        own = ground_checks(draft, self._knows_ground, self._stored.checked == self._checksum(), self.folder)
        own["sight"] = self.sight_check()
        return go_no_go(picture, mission, briefing.airframe, own | uplink.checks)

    def sight_check(self) -> Cell:
        return sight_check(self.preview.plan if self.preview else None, self._stored.accepted)

    def _keep(self, verdicts: Verdicts) -> None:
        if verdicts is not self.verdicts:
            write_verdicts(self.log.parent, verdicts)
            self.verdicts = verdicts

    def _checksum(self) -> int:
        if self._summed[0] is not (draft := self.draft):
            self._summed = draft, checksum(draft)
        return self._summed[1]

    def _change_in_flight(self, before: Draft, after: Draft) -> None:
        gone, come = changed_items(before, after)
        mission, briefing = self.picture.latest(topics.MISSION), self.picture.briefing
        if (gone or come) and mission and briefing and briefing.mission:
            changed = revised(mission, briefing.mission, briefing.frame, after, gone, come)
            try:
                self.call(topics.SUBMIT_MISSION, changed)
            except InputError as error:
                raise InputError(*map(advice_in_flight, error.problems)) from None

    def _repeat(self, work: Callable[[], None]) -> None:
        """A fault is shown for as long as it lasts, and must not end the upkeep of a flying fleet."""
        shown = ""
        while not self._closing.is_set():
            try:
                work()
            except Exception as error:
                if str(error) != shown and not isinstance(error, InputError | OSError):
                    traceback.print_exc()
                self.trouble = shown = str(error)
            else:
                self.trouble = "" if self.trouble == shown and self.uplink else self.trouble
            self._closing.wait(UPKEEP_S)

    def _keep_previewing(self) -> None:
        if self.phase in ("planning", "standby", "ended"):
            self.planned()

    def _keep_up(self) -> None:
        with self.lock:
            if self.uplink and self.uplink.closed.is_set():
                self.uplink, self._awaits_run = None, False
            if not (self.uplink or self._is_settled or self._closing.is_set()):
                self._find_fleet()
            if (uplink := self.uplink) and self._mission:
                self._keep(self.verdicts.listing(uplink.picture.latest(topics.FINDS)))
            elif uplink and not self._stored.launched:
                self.call(topics.SUBMIT_MISSION, replace(_planned_mission(uplink), standby=True))
                self.store(is_sent=True)
        if uplink and self._mission:
            self._remind(uplink.picture)

    def _find_fleet(self) -> None:
        try:
            self.uplink, self.trouble = Uplink(self.log.parent), ""
        except (OSError, EOFError, AuthenticationError):
            if self._awaits_run or (self._runner and self._runner.poll() is None):
                return None
            if self.real and self._stored.is_open:
                if self._runner and self._runner.returncode:
                    self.trouble = (
                        f"The ground's nodes stopped, and are starting again. {self._runner.last_words}"
                    )
                return self._start_runner("covey.field.ground")
            if self._runner and self._runner.returncode:
                self.trouble = f"The simulator stopped. See {self._runner.said}."
            try:
                self.playback = Playback(self.log) if self._stored.launched else None
            finally:
                self._is_settled = True

    def _remind(self, picture: Picture) -> None:
        controls, finds = picture.latest(topics.CONTROLS), picture.latest(topics.FINDS)
        if not controls or "footprints=" not in controls.settings:
            self.call(topics.ADJUST, Adjustment(np.empty(0, int), "footprints", "true"))
        held = views.decisions(picture, [])
        for each in self.verdicts.decisions:
            if (
                finds
                and each.find in finds.id
                and (each.find not in held or held[each.find].made_ns < each.made_ns)
            ):
                judgement = Judgement(each.find, Ruling(each.ruling), each.made_ns, np.array(each.position_m))
                self.call(topics.JUDGE_FIND, judgement)


def _planned_mission(uplink: Uplink) -> Mission:
    assert uplink.picture.briefing and uplink.picture.briefing.mission
    return uplink.picture.briefing.mission
