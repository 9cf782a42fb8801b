"""The mission-control node: checks a mission against the fleet, sends it, and keeps the fleet's picture."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from mission_control.board import Board
from mission_control.checks import check_mission
from mission_control.switchboard import BATTERY_RESERVE, ON_GROUND
from sensor_mgmt.miss_distance import worth_reporting
from uav_core import topics
from uav_core.columns import row_fields
from uav_core.component import Component, on, serves, to_ns
from uav_core.config import Settings
from uav_core.equipment import Airframe
from uav_core.messages import (
    Finds,
    FlightMode,
    Mission,
    MissionStatus,
    Neighbours,
    Progress,
    Raster,
    Tracks,
    Verdict,
)
from uav_guidance.airspace import Spacing

HEARD_WITHIN_NS = to_ns(30.0)
LAUNCH_BATTERY = 2 * BATTERY_RESERVE
MAP_PERIOD_NS = to_ns(5.0)
_TRACK_COLUMNS = row_fields(Tracks)


class MissionControlParams(Settings):
    airframe: Airframe = Airframe()
    cutoff_m: float = Field(25.0, gt=0, description="A track is shown while it is probably this near.")


class MissionControl(Component[MissionControlParams]):
    name = "mission_control"
    Params = MissionControlParams
    outputs = (topics.ORDERED_MISSION, topics.PICTURE, topics.PICTURE_MAP, topics.MISSION_STATUS)
    period_s = 2.0

    def __init__(self, params: MissionControlParams) -> None:
        super().__init__(params)
        self._board = Board(params.airframe)
        self._fleet: Neighbours | None = None
        self._have_flown: set[int] = set()
        self._map_due_ns = 0

    @serves(topics.SUBMIT_MISSION)
    def submit(self, mission: Mission, now_ns: int) -> Verdict:
        problems = [f"{part}: {text}" for part, text in check_mission(mission, self.params.airframe)]
        problems = problems or list(self._not_ready(mission, now_ns))
        if not problems:
            mission = replace(mission, id=zlib.crc32(now_ns.to_bytes(8, "little")))
            self._board.start(mission)
            self._have_flown.clear()
            self.publish(topics.ORDERED_MISSION, mission)
        return Verdict(not problems, "\n".join(problems))

    @on(topics.NEIGHBOURS)
    def on_fleet(self, fleet: Neighbours, now_ns: int) -> None:
        self._fleet = fleet
        self._have_flown.update(self._flying())

    @on(topics.PEER_PROGRESS)
    def on_progress(self, progress: Progress, now_ns: int) -> None:
        self._board.note_progress(progress)

    @on(topics.FINDS)
    def on_finds(self, finds: Finds, now_ns: int) -> None:
        self._board.note_finds(finds)

    @on(topics.FUSED_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        sigma_m = np.sqrt((tracks.covariance[:, 0, 0] + tracks.covariance[:, 1, 1]) / 2)
        shown = worth_reporting(tracks.existence, sigma_m, self.params.cutoff_m)
        self.publish(
            topics.PICTURE, replace(tracks, **{n: getattr(tracks, n)[shown] for n in _TRACK_COLUMNS})
        )

    @on(topics.SEARCH_MAP)
    def on_search_map(self, search_map: Raster, now_ns: int) -> None:
        if now_ns >= self._map_due_ns:
            self._map_due_ns = now_ns + MAP_PERIOD_NS
            self.publish(topics.PICTURE_MAP, search_map)

    def tick(self, now_ns: int) -> None:
        if mission := self._board.mission:
            tasks = list(self._board.tasks)
            passes = np.array([self._board.passes(task) for task in tasks])
            complete = self._have_flown >= set(mission.aircraft.tolist()) and not self._flying()
            self.publish(topics.MISSION_STATUS, MissionStatus(now_ns, np.array(tasks), passes, complete))

    def _flying(self) -> list[int]:
        if self._fleet is None:
            return []
        modes = zip(self._fleet.aircraft.tolist(), self._fleet.mode.tolist(), strict=True)
        return [aircraft for aircraft, mode in modes if FlightMode(mode) not in ON_GROUND]

    def _not_ready(self, mission: Mission, now_ns: int) -> Iterator[str]:
        if flying := self._flying():
            yield f"aircraft {', '.join(map(str, flying))} must land before a new mission is sent."
            return
        fleet, spacing = self._fleet, Spacing.of(self.params.airframe, mission.separation_m)
        heard = fleet.aircraft.tolist() if fleet else []
        for aircraft, home_m in zip(mission.aircraft.tolist(), mission.homes_m, strict=True):
            row = heard.index(aircraft) if aircraft in heard else None
            if fleet is None or row is None or now_ns - fleet.stamp_ns[row] > HEARD_WITHIN_NS:
                yield f"aircraft {aircraft} has not been heard. Check its power, radio and fleet key."
            elif (off_m := math.dist(fleet.position_m[row, :2], home_m[:2])) > spacing.keep_out_m / 2:
                yield f"aircraft {aircraft} is {off_m:.0f} m from its home. Move it, or its home."
            elif fleet.battery[row] < LAUNCH_BATTERY:
                yield f"aircraft {aircraft}'s battery is at {fleet.battery[row]:.0%}. Change it."
