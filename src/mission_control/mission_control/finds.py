"""Finds: durable records of the objects that the fleet has confirmed.

Track ids do not survive minutes out of sight, so finds are built from encounters: runs of detections of one
track. An encounter is taken for the earlier find most likely to be there, or starts a new find if an unfound
object is likelier still. Two encounters cannot be one find while they are seen apart. Place alone confuses a
walker with someone whom they pass, so the choice is made again as the track shows whether it moves, and as
others are met beside it. Each aircraft shares its latest sighting of each find. These outlive their authors,
and all machines read the same finds from them.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from mission_control.novelty import Novelty
from mission_control.rulings import Decision, decisions_in, newest, ruled
from mission_control.sightings import (
    NO_FIND,
    Sighting,
    by_find,
    has_left,
    log_density,
    merged_ids,
    oldest_first,
    renewed,
    too_far_apart,
)
from uav_core import topics
from uav_core.component import Component, on, to_ns
from uav_core.config import Settings
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity, track_id, track_label
from uav_core.messages import Finds, Mission, Ruling, Rulings, Sightings, Tracks, Unfound
from uav_core.messages.sensing import CONFIRMED_EXISTENCE, CONFIRMED_HITS
from uav_geo.rings import from_rings

TOGETHER_FRAMES = 3  # two tracks detected in this many of the same frames are two objects
ENCOUNTER_GAP_NS = to_ns(15.0)
UPDATE_NS = to_ns(3.0)
FOUNDER_FIT = 100.0
SETTLING_NS = to_ns(20.0)  # for which a new encounter may change its find for a likelier one
LEAST_GAIN = 1.0  # in log likelihood, for such a change


@dataclass(slots=True)
class Encounter:
    unfound_density: float  # where it began
    hits: int = 0
    seen_ns: int = 0
    latest: Sighting | None = None  # not yet taken for any find
    sighting: Sighting | None = None
    seen_with: Counter[int] = field(default_factory=Counter)  # frames shared with each other track
    first: Sighting | None = None
    earlier: dict[int, Sighting] = field(default_factory=dict)  # the finds in reach, as they then were


def _is_young(encounter: Encounter) -> bool:
    return encounter.first is not None and encounter.seen_ns - encounter.first.seen_ns <= SETTLING_NS


class FindKeeperParams(Settings):
    identity: Identity = Identity()
    objects: ObjectKind = ObjectKind()


class FindKeeper(Component[FindKeeperParams]):
    name = "finds"
    Params = FindKeeperParams
    outputs = (topics.SIGHTINGS, topics.FINDS)
    period_s = 1.0

    def __init__(self, params: FindKeeperParams) -> None:
        super().__init__(params)
        self._map_id: int | None = None
        self._encounters: dict[int, Encounter] = {}  # by track
        self._past: dict[int, Sighting] = {}  # by find: from our encounters that have ended
        self._heard: dict[tuple[int, int], list[Sighting]] = {}
        self._heard_changed = False
        self._founded: dict[int, tuple[Sighting, float]] = {}  # ours as made, with the unfound density
        self._heard_of: set[int] = set()
        self._withdrawn: list[Sighting] = []
        self._merged_ids: dict[int, int] = {}
        self._novelty = Novelty(1.0, 1e6, params.objects.lifetime_s)  # until a mission says
        self._known_finds = 0
        self._decisions: dict[int, Decision] = {}

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        area_m2 = from_rings(mission.area_m, mission.area_ring_ends).area
        if mission.map_id != self._map_id:
            self._map_id = mission.map_id
            self._novelty = Novelty(mission.expected_objects, area_m2, self.params.objects.lifetime_s)

    @on(topics.SEARCH_MAP)
    def on_search_map(self, search_map: Unfound, now_ns: int) -> None:
        self._novelty.note_map(search_map)

    @on(topics.PEER_SIGHTINGS)
    def on_sightings(self, heard: Sightings, now_ns: int) -> None:
        columns = (getattr(heard, name).tolist() for name in Sighting._fields)
        self._heard[heard.sender, heard.boot] = list(map(Sighting, *columns))
        self._heard_changed = True

    @on(topics.RULINGS)
    def on_rulings(self, rulings: Rulings, now_ns: int) -> None:
        self._decisions = newest([*self._decisions.values(), *decisions_in(rulings)])
        self._heard_changed = True

    @on(topics.LOCAL_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        rows = np.flatnonzero(tracks.stamp_ns - tracks.seen_ns < 1_000_000).tolist()
        detected = tracks.id[rows].tolist()
        for row, track in zip(rows, detected, strict=True):
            x, y, *velocity_mps = tracks.mean[row].tolist()
            if track not in self._encounters:
                self._encounters[track] = Encounter(self._novelty.density(x, y, self._known_finds))
            encounter = self._encounters[track]
            encounter.hits, encounter.seen_ns = encounter.hits + 1, int(tracks.seen_ns[row])
            encounter.seen_with.update(detected)
            due = encounter.sighting is None or encounter.seen_ns - encounter.sighting.seen_ns >= UPDATE_NS
            if due and encounter.hits >= CONFIRMED_HITS and tracks.existence[row] >= CONFIRMED_EXISTENCE:
                seen_ns, sigma_m = encounter.seen_ns, math.sqrt(tracks.covariance[row, :2, :2].trace() / 2)
                moving = float(tracks.moving[row])
                encounter.latest = Sighting(0, seen_ns, seen_ns, [x, y], sigma_m, velocity_mps, moving, 0.0)

    def tick(self, now_ns: int) -> None:
        changed = self._heard_changed and self._withdraw_duplicates()
        for track, encounter in list(self._encounters.items()):
            if encounter.latest:
                if encounter.first is None:
                    encounter.first, encounter.earlier = encounter.latest, self._in_reach(encounter.latest)
                encounter.sighting, encounter.latest = self._place(track, encounter, encounter.latest), None
                self._reconsider(track, encounter)
                changed = True
            elif now_ns - encounter.seen_ns > ENCOUNTER_GAP_NS:
                del self._encounters[track]
                if ended := encounter.sighting:
                    self._past = by_find([*self._past.values(), ended])
        if changed:
            ours = oldest_first(self._ours())
            me, columns = self.params.identity, zip(*ours, *self._withdrawn, strict=True)
            self.publish(topics.SIGHTINGS, Sightings(me.id, me.boot, *map(np.array, columns)))
        if changed or self._heard_changed:
            finds = oldest_first(self._ours() + self._theirs())
            self._known_finds, self._heard_changed = len(finds), False
            if finds:
                seen, unruled = list(zip(*finds, strict=True))[:5], [[0] * len(finds)] * 2
                self.publish(topics.FINDS, ruled(Finds(*map(np.array, (*seen, *unruled))), self._rulings()))

    def _ours(self, but: Encounter | None = None) -> list[Sighting]:
        live = [each.sighting for each in self._encounters.values() if each.sighting and each is not but]
        return self._merged([*self._past.values(), *live])

    def _theirs(self) -> list[Sighting]:
        return self._merged(sighting for _, each in sorted(self._heard.items()) for sighting in each)

    def _merged(self, sightings: Iterable[Sighting]) -> list[Sighting]:
        ids = self._merged_ids
        return [s._replace(find=ids[s.find], same_as=NO_FIND) if s.find in ids else s for s in sightings]

    def _place(self, track: int, encounter: Encounter, latest: Sighting) -> Sighting:
        """The encounter's sighting, brought up to date and with its find judged again."""
        objects, before = self.params.objects, encounter.sighting
        ours = self._merged([renewed(before, latest)._replace(fit=before.fit)])[0] if before else latest
        others = self._ours(but=encounter) + self._theirs()
        rivals = self._elsewhere(ours, others) + self._merged(
            other.sighting for _, other in self._beside(track) if other.sighting
        )
        if before and not any(rival.find == ours.find and rival.fit >= ours.fit for rival in rivals):
            return ours
        taken = {rival.find for rival in rivals}
        fits = [
            (log_density(each, ours, objects, ours.moving), f)
            for f, each in by_find(others).items()
            if f not in taken
        ]
        fit, find = max(fits, default=(-math.inf, 0))
        if fit > math.log(encounter.unfound_density):
            return ours._replace(find=find, fit=fit)
        me = self.params.identity
        ours = ours._replace(find=track_id(me.id, me.boot, len(self._founded) + 1), fit=FOUNDER_FIT)
        self._founded[ours.find] = ours, encounter.unfound_density
        self.debug(f"track {track_label(track)} is new find {track_label(ours.find)}")
        return ours

    def _elsewhere(self, ours: Sighting, others: list[Sighting]) -> list[Sighting]:
        """Sightings of finds that ours must not be taken for, unless it fits them better.

        Only its founder's track may move a confirmed find that was still. A second find costs a verdict,
        but a passer-by or a false track that carries one off loses a person.
        """
        confirmed = {f for f, each in self._rulings().items() if each.ruling == Ruling.CONFIRMED}
        anchors = by_find([each for each in others if each.find in confirmed]).values()
        return [each for each in others if too_far_apart(ours, each, self.params.objects)] + [
            each._replace(fit=FOUNDER_FIT - 1) for each in anchors if has_left(each, ours)
        ]

    def _rulings(self) -> dict[int, Decision]:
        return newest(self._decisions.values(), self._merged_ids)

    def _beside(self, track: int) -> list[tuple[int, Encounter]]:
        """Those that are surely of other objects, with their tracks."""
        frames = self._encounters[track].seen_with
        return [(t, e) for t, e in self._encounters.items() if t != track and frames[t] >= TOGETHER_FRAMES]

    def _in_reach(self, first: Sighting) -> dict[int, Sighting]:
        """Our young encounters are left out, since they may have been taken for the wrong finds."""
        settled = [e.sighting for e in self._encounters.values() if e.sighting and not _is_young(e)]
        finds = by_find(self._merged([*self._past.values(), *settled]) + self._theirs())
        return {
            find: each for find, each in finds.items() if not too_far_apart(first, each, self.params.objects)
        }

    def _reconsider(self, track: int, encounter: Encounter) -> None:
        """Take a likelier find, if it is free or a young encounter beside it would do well to give way."""
        ours, ids = encounter.sighting, self._merged_ids
        if not (ours and _is_young(encounter) and encounter.earlier.keys() - {ours.find}):
            return
        is_founder = ours.fit == FOUNDER_FIT
        if is_founder and encounter.first and ours.seen_ns > encounter.first.seen_ns:
            return  # its find has been shared
        holders = {ids.get(e.sighting.find, e.sighting.find): t for t, e in self._beside(track) if e.sighting}
        others = self._ours(but=encounter) + self._theirs()
        elsewhere = {each.find for each in self._elsewhere(ours, others)}
        gains = []
        for find in encounter.earlier.keys() - {ours.find} - {each for each in ids if ids[each] != each}:
            gain = self._fit(encounter, find) - self._fit(encounter, ours.find)
            if find not in holders and find not in elsewhere:
                gains.append((gain, find))
            elif (
                find in holders
                and _is_young(other := self._encounters[holders[find]])
                and find in other.earlier
            ):
                gains.append((gain + self._fit(other, ours.find) - self._fit(other, find), find))
        gain, find = max(gains, default=(0.0, NO_FIND))
        if gain > LEAST_GAIN:
            encounter.sighting = ours._replace(find=find, fit=self._fit(encounter, find))
            if is_founder:
                del self._founded[ours.find]
            if find in holders and (ousted := (other := self._encounters[holders[find]]).sighting):
                if is_founder:
                    other.sighting = None
                    other.sighting = self._place(holders[find], other, ousted)
                else:
                    other.sighting = ousted._replace(find=ours.find, fit=self._fit(other, ours.find))

    def _fit(self, encounter: Encounter, find: int) -> float:
        """By where it was first seen, and by how it has moved since."""
        assert encounter.first and encounter.sighting
        if find not in encounter.earlier:
            return math.log(encounter.unfound_density)
        earlier, moving = encounter.earlier[find], encounter.sighting.moving
        return log_density(earlier, encounter.first, self.params.objects, moving)

    def _withdraw_duplicates(self) -> bool:
        """Two aircraft can make the same find before they hear of each other's. The later one gives way."""
        objects, ours, withdrawn = self.params.objects, by_find(self._ours()), False
        news = [s for s in self._theirs() if s.find not in self._heard_of and s.find not in self._founded]
        for find, theirs in by_find(news).items():
            self._heard_of.add(find)
            fits = [
                (max(log_density(theirs, each, objects) for each in (first, ours[own])), own, unfound_density)
                for own, (first, unfound_density) in self._founded.items()
                if own in ours
                and (theirs.found_ns, find) < (first.found_ns, own)
                and not too_far_apart(ours[own], theirs, objects)
            ]
            fit, own, unfound_density = max(fits, default=(-math.inf, 0, 1.0))
            if fit > math.log(unfound_density):
                self._withdrawn.append(self._founded[own][0]._replace(same_as=find))
                del ours[own]
                withdrawn = True
        self._merged_ids = merged_ids(chain(self._withdrawn, *self._heard.values()))
        return withdrawn
