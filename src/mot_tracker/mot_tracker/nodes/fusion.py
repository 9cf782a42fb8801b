"""The fused picture, recomputed every second from each sender's newest tracks. It feeds no tracker.

Senders give each track's last fix. One that has probably not moved since is shown there, with its small
ellipse; any other is predicted. Tracks are matched in that form first, with the GPS bias taken out of their
covariances and estimated instead. Those left alone get a second chance with the cloud into which they may
have wandered.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from mot_tracker.fusion.intersection import intersect
from mot_tracker.fusion.picture import ROUNDED_ONE, USABLE, first_unusable, match, number_groups
from mot_tracker.nodes.continuity import Continuity
from mot_tracker.nodes.forecast import forecast
from mot_tracker.nodes.track_tables import NO_TRACKS, joined, select
from uav_core import topics
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Navigation, ObjectKind
from uav_core.errors import MessageError
from uav_core.identity import Identity
from uav_core.messages import Mission, Tracks
from uav_core.messages.sensing import check_columns, check_times
from uav_geo.rings import from_rings

MIN_MEMBER_EXISTENCE = 0.3  # a track less likely than this does not date its object's last sighting
FORGET_LIFETIMES = 5.0  # of a sender's silence, after which under 1% of its objects remain
MAX_BOOTS = 8  # of one sender, whose last tracks are kept


class FusionParams(Settings):
    identity: Identity = Identity()
    objects: ObjectKind = ObjectKind()
    navigation: Navigation = Navigation()


class Fusion(Component[FusionParams]):
    name = "fusion"
    Params = FusionParams
    outputs = (topics.FUSED_TRACKS,)
    period_s = 1.0

    def __init__(self, params: FusionParams) -> None:
        super().__init__(params)
        self.dropped: Counter[int] = Counter()  # messages, by sender
        self._object_density = 1e-5  # until a mission says
        self._newest: dict[tuple[int, int], Tracks] = {}
        self._continuity = Continuity(params.identity, params.objects, params.navigation)
        _check(NO_TRACKS, 0)  # these two compile the kernels
        self._fuse([], 0)

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        area = from_rings(mission.area_m, mission.area_ring_ends)
        self._object_density = mission.expected_objects / area.area

    @on(topics.LOCAL_TRACKS)
    @on(topics.PEER_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        try:
            _check(tracks, now_ns)
        except MessageError as error:
            self.dropped[tracks.sender] += 1
            raise MessageError(
                f"machine {tracks.sender}'s {error} ({self.dropped[tracks.sender]} so far)"
            ) from error
        key = tracks.sender, tracks.boot
        if key not in self._newest:
            boots = [other for other in self._newest if other[0] == tracks.sender]
            if len(boots) == MAX_BOOTS:
                del self._newest[min(boots)]
        if tracks.stamp_ns >= self._newest.get(key, tracks).stamp_ns:
            self._newest[key] = tracks

    def tick(self, now_ns: int) -> None:
        me, since_ns = self.params.identity, now_ns - FORGET_LIFETIMES * self.params.objects.lifetime_s * 1e9
        senders = [
            each for _, each in sorted(self._newest.items()) if len(each.id) and each.stamp_ns > since_ns
        ]
        picture = self._fuse(senders, now_ns) if senders else NO_TRACKS
        self.publish(topics.FUSED_TRACKS, replace(picture, stamp_ns=now_ns, sender=me.id, boot=me.boot))

    def _fuse(self, senders: list[Tracks], now_ns: int) -> Tracks:
        params = self.params
        heard, sender = joined(senders), np.arange(len(senders)).repeat([len(each.id) for each in senders])
        # Counted from the fix, not from when it was heard, so that a repeat restores nothing.
        survival = np.exp(np.minimum(heard.seen_ns - now_ns, 0) * (1e-9 / params.objects.lifetime_s))
        np.minimum(heard.existence, survival, out=heard.existence)
        if (current := self._continuity.current(heard)) is not None:
            heard, sender = select(heard, current), sender[current]
        ahead = forecast(heard, now_ns, params.objects, params.navigation)
        beliefs = params.navigation.gps_bias_m, self._object_density
        group, bias, fell_back = match(
            sender, heard.existence, ahead.mean, ahead.relative, ahead.cloud, ahead.bias_share, *beliefs
        )
        group, oldest = number_groups(group, np.lexsort((heard.id, heard.born_ns)))
        ahead.mean[:, :2] -= bias
        order = np.lexsort((heard.seen_ns, heard.existence >= MIN_MEMBER_EXISTENCE, group))
        freshest = order[np.bincount(group).cumsum() - 1]
        # An older fix that was matched only by its cloud is of an object that has left it.
        fell_back[freshest] = False
        ahead.covariance[fell_back] = ahead.cloud[fell_back]
        existence, mean, P = intersect(group, oldest, heard.existence, ahead.mean, ahead.covariance)
        hits = np.bincount(group, heard.hits).astype(np.int64)
        history = heard.id[oldest], heard.born_ns[oldest], heard.seen_ns[freshest], hits
        picture = Tracks(now_ns, 0, 0, *history, existence, ahead.moving[freshest], mean, P)
        return self._continuity.label(picture, heard, ahead, group, freshest, self._object_density)


def _check(tracks: Tracks, now_ns: int) -> None:
    check_columns(tracks)
    check_times([tracks.stamp_ns, *tracks.seen_ns.tolist()], now_ns)
    if first_unusable(tracks.existence, tracks.mean, tracks.covariance) >= 0:
        raise MessageError(f"tracks each need {USABLE}")
    if not all(0.0 <= moving <= ROUNDED_ONE for moving in tracks.moving.tolist()):
        raise MessageError("tracks each need a chance of moving from 0 to 1")
