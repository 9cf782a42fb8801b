"""The mission-control node: checks and sends missions and commands, and keeps the fleet's picture."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from mission_control import alerts
from mission_control.allocation.bidders import CLAIM_LIFE_NS, Fleet
from mission_control.allocation.claims import HOLDER, Claims
from mission_control.board import WHOLE, Board
from mission_control.certification import follow_dwell_s
from mission_control.checks import check_mission
from mission_control.commanding import Commanding
from mission_control.modes import ON_GROUND
from mission_control.switchboard import LAUNCH_BATTERY
from mission_control.tasks import numbered
from sensor_mgmt.objectives import worth_reporting
from uav_core import topics
from uav_core.columns import Array, empty, row_fields
from uav_core.component import Component, on, serves, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import (
    Action,
    Bids,
    Bulletin,
    Commands,
    Controls,
    Finds,
    FlightMode,
    Looks,
    Mission,
    MissionStatus,
    Neighbours,
    OperatorCommand,
    Progress,
    Receipt,
    Tracks,
    Unfound,
    Verdict,
)
from uav_core.messages.autopilot import AUTOPILOT_SUBJECT
from uav_guidance.airspace import Spacing

HEARD_WITHIN_NS = to_ns(30.0)
MAP_PERIOD_NS, FLEET_PERIOD_NS = to_ns(5.0), to_ns(0.2)
MAX_COMMAND_LIFE_S = 86_400.0
# These keep aircraft apart with no radio, so they cannot change while any flies.
AIRSPACE = ("aircraft", "homes_m", "levels_m", "return_levels_m", "separation_m")
_TRACK_COLUMNS = row_fields(Tracks)


class MissionControlParams(Settings):
    airframe: Airframe = Airframe()
    cutoff_m: float = Field(25.0, gt=0, description="A track is shown while it is probably this near.")


class MissionControl(Component[MissionControlParams]):
    name = "mission_control"
    Params = MissionControlParams
    outputs = (
        topics.ORDERED_MISSION,
        topics.ORDERED_COMMANDS,
        topics.PICTURE,
        topics.PICTURE_MAP,
        topics.MISSION_STATUS,
        topics.COMMAND_STATUS,
        topics.ALERT,
        topics.ALARMS,
        topics.FLEET,
    )
    period_s = 1.0

    def __init__(self, params: MissionControlParams) -> None:
        super().__init__(params)
        self._board, self._claims, self._commanding = Board(params.airframe), Claims(), Commanding()
        self._beacons = empty(Neighbours)
        self._annunciator, self._alarm_texts = alerts.Annunciator(), ""
        self._controls: Controls | None = None
        self._outcomes: object = {}
        self._map_due_ns = self._fleet_due_ns = 0
        self._stuck: set[int] = set()
        self._autopilots: dict[int, Bulletin] = {}

    @serves(topics.SUBMIT_MISSION)
    def submit(self, mission: Mission, now_ns: int) -> Verdict:
        """It is a change if it has the present mission's id, or any aircraft flies. Otherwise it is new."""
        held = self._board.mission
        present = held if self._flying() or (held and held.id == mission.id) else None
        problems = [f"{part}: {text}" for part, text in check_mission(mission, self.params.airframe)]
        problems = problems or list(
            _changes(present, mission) if present else self._not_ready(mission, now_ns)
        )
        if problems:
            return Verdict(False, "\n".join(problems))
        name = zlib.crc32(now_ns.to_bytes(8, "little"))
        stamp = (present.id, present.revision + 1, present.start_ns) if present else (name, 0, now_ns)
        grid = mission.area_m.tobytes() + np.array([stamp[0], mission.cell_m]).tobytes()
        mission = replace(mission, id=stamp[0], revision=stamp[1], start_ns=stamp[2], map_id=zlib.crc32(grid))
        mission = numbered(
            replace(mission, follow_dwell_s=follow_dwell_s(mission, self.params.airframe)), present
        )
        self.on_mission(mission, now_ns)
        self.publish(topics.ORDERED_MISSION, mission)
        return Verdict(True, "")

    @serves(topics.SEND_COMMAND)
    def command(self, command: OperatorCommand, now_ns: int) -> Verdict:
        fleet = self._board.mission.aircraft.tolist() if self._board.mission else []
        if not fleet:
            return Verdict(False, "there is no mission. Send one first.")
        if strangers := sorted(set(command.aircraft.tolist()) - set(fleet)):
            return Verdict(False, f"aircraft {', '.join(map(str, strangers))} is not in the mission.")
        if not 0 <= command.life_s <= MAX_COMMAND_LIFE_S:
            return Verdict(False, f"life_s must be from 0 to {MAX_COMMAND_LIFE_S:g}.")
        if command.action == Action.ENABLE and not len(command.aircraft):
            return Verdict(False, "name the aircraft to enable. It may arm, or be taken from its pilot.")
        commands = self._commanding.issue(
            command.action, command.aircraft.tolist() or fleet, command.life_s, now_ns
        )
        self.publish(topics.ORDERED_COMMANDS, commands)
        return Verdict(True, "")

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        """After a restart, the fleet tells us what it is flying."""
        held = self._board.mission
        if not held or (mission.start_ns, mission.revision) > (held.start_ns, held.revision):
            self._board.start(mission)
            self._fleet = Fleet(mission, self.params.airframe)
            self._launch_m = Spacing.of(self.params.airframe, mission.separation_m).launch_m

    @on(topics.COMMANDS)
    def on_commands(self, commands: Commands, now_ns: int) -> None:
        self._commanding.adopt(commands)

    @on(topics.NEIGHBOURS)
    def on_fleet(self, fleet: Neighbours, now_ns: int) -> None:
        self._beacons = fleet
        if now_ns >= self._fleet_due_ns:
            self._fleet_due_ns = now_ns + FLEET_PERIOD_NS
            self.publish(topics.FLEET, fleet)

    @on(topics.CONTROLS)
    def on_controls(self, controls: Controls, now_ns: int) -> None:
        self._controls = controls

    @on(topics.PEER_PROGRESS)
    def on_progress(self, progress: Progress, now_ns: int) -> None:
        self._board.note_progress(progress, now_ns)

    @on(topics.PEER_BIDS)
    def on_bids(self, bids: Bids, now_ns: int) -> None:
        self._claims.hear(bids)

    @on(topics.PEER_RECEIPT)
    def on_receipt(self, receipt: Receipt, now_ns: int) -> None:
        self._commanding.receipts[receipt.sender] = receipt

    @on(topics.PEER_LOOKS)
    def on_looks(self, looks: Looks, now_ns: int) -> None:
        self._stuck = self._stuck | {looks.sender} if looks.stuck else self._stuck - {looks.sender}

    @on(topics.PEER_BULLETIN)
    def on_bulletin(self, bulletin: Bulletin, now_ns: int) -> None:
        """One from an earlier boot may come last."""
        held = self._autopilots.get(bulletin.sender, bulletin)
        if bulletin.subject == AUTOPILOT_SUBJECT and bulletin.stamp_ns >= held.stamp_ns:
            self._autopilots[bulletin.sender] = bulletin

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._board.note_finds(finds)

    @on(topics.BELIEVED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        sigma_m = np.sqrt((tracks.covariance[:, 0, 0] + tracks.covariance[:, 1, 1]) / 2)
        shown = worth_reporting(tracks.existence, sigma_m, self.params.cutoff_m)
        self.publish(
            topics.PICTURE, replace(tracks, **{n: getattr(tracks, n)[shown] for n in _TRACK_COLUMNS})
        )

    @on(topics.BELIEVED_MAP)
    def on_search_map(self, search_map: Unfound, now_ns: int) -> None:
        if now_ns >= self._map_due_ns:
            self._map_due_ns = now_ns + MAP_PERIOD_NS
            self.publish(topics.PICTURE_MAP, search_map)

    def tick(self, now_ns: int) -> None:
        board, mission, receipts = self._board, self._board.mission, self._commanding.receipts
        if mission is None:
            return
        bidders = self._fleet.now(self._beacons, board, now_ns)
        if mission.auction:
            bidders = bidders.take(np.isin(bidders.id, self._claims.bidding(mission)))
        holder = self._claims.holdings(board, bidders).claim[:, HOLDER]
        laps = [lap + (head + tail) / WHOLE for lap, head, tail in map(board.standing, board.id.tolist())]
        current = {
            name for name, r in receipts.items() if (r.mission, r.revision) == (mission.id, mission.revision)
        }
        behind = np.array(sorted(set(mission.aircraft.tolist()) - current), int)
        status = MissionStatus(now_ns, board.id, np.array(laps), board.done.astype(int), holder, behind)
        self.publish(topics.MISSION_STATUS, status)
        if (outcomes := self._commanding.outcomes(now_ns)) != self._outcomes:
            self._outcomes = outcomes
            self.publish(topics.COMMAND_STATUS, self._commanding.status(now_ns))
        rows = board.open(now_ns, bidders.begun[bidders.begun >= 0])
        unheld = rows[(holder[rows] == 0) & (mission.auction or not self._flying())]
        unheld, elapsed_s = self._with_formations(unheld, mission, now_ns), board.elapsed_s(now_ns)
        if any(not each.aircraft and each.earliest_s <= elapsed_s <= each.latest_s for each in board.returns):
            unheld = unheld[board.laps_wanted[unheld] > 0]  # work with no end was meant to stop now
        troubles = [
            *alerts.aircraft_troubles(self._beacons, now_ns),
            *alerts.stranded_troubles(self._beacons, mission, self._launch_m),
            *alerts.autopilot_troubles(self._autopilots.values()),
            *alerts.gimbal_troubles(self._stuck),
            *alerts.switch_troubles(self._controls),
            *alerts.command_troubles(self._commanding, now_ns),
            *(() if mission.standby else alerts.work_troubles(board, unheld, now_ns)),
        ]
        # Once all that are heard have the mission and are down, nothing more will change.
        heard = self._beacons.aircraft[now_ns - self._beacons.stamp_ns <= CLAIM_LIFE_NS].tolist()
        is_over = set(heard).isdisjoint([*self._flying(), *behind.tolist()])
        for alert in self._annunciator.update(troubles, 6.0 if heard and is_over else math.inf, now_ns):
            self.publish(topics.ALERT, alert)
        if (alarms := self._annunciator.alarms()).texts != self._alarm_texts:
            self._alarm_texts = alarms.texts
            self.publish(topics.ALARMS, alarms)

    def _with_formations(self, unheld: Array, mission: Mission, now_ns: int) -> Array:
        """Open formations are unheld too. But work only waits, if one that may fly it is in a formation."""
        board, beacons, formations = self._board, self._beacons, self._board.open_formations(now_ns)
        if not formations:
            return unheld
        busy = np.isin(beacons.task, board.id[formations]) | (beacons.mode == FlightMode.CLIMB)
        busy_ids, rows = (
            beacons.aircraft[busy & (now_ns - beacons.stamp_ns < CLAIM_LIFE_NS)],
            np.append(unheld, formations),
        )
        return np.asarray(rows[~board.able[np.isin(mission.aircraft, busy_ids)][:, rows].any(axis=0)])

    def _flying(self) -> list[int]:
        return list(self._beacons.aircraft[~np.isin(self._beacons.mode, ON_GROUND)].tolist())

    def _not_ready(self, mission: Mission, now_ns: int) -> Iterator[str]:
        if flying := self._flying():
            yield f"aircraft {', '.join(map(str, flying))} must land before a new mission is sent."
        if flying or mission.standby:
            return
        fleet, spacing = self._beacons, Spacing.of(self.params.airframe, mission.separation_m)
        heard = fleet.aircraft.tolist()
        for aircraft, home_m in zip(mission.aircraft.tolist(), mission.homes_m, strict=True):
            row = heard.index(aircraft) if aircraft in heard else None
            if row is None or now_ns - fleet.stamp_ns[row] > HEARD_WITHIN_NS:
                yield f"aircraft {aircraft} has not been heard. Check its power, radio and fleet key."
            elif (off_m := math.dist(fleet.position_m[row, :2], home_m[:2])) > spacing.keep_out_m / 2:
                yield f"aircraft {aircraft} is {off_m:.0f} m from its home. Move it, or its home."
            elif fleet.battery[row] < LAUNCH_BATTERY:
                yield f"aircraft {aircraft}'s battery is at {fleet.battery[row]:.0%}. Change it."


def _changes(present: Mission, mission: Mission) -> Iterator[str]:
    for name in (*AIRSPACE, "auction", "standby"):
        if not np.array_equal(getattr(present, name), getattr(mission, name)):
            yield f"{name} cannot change in flight. Keep it, or bring the fleet down first."
