"""The fused picture, recomputed every second from each sender's newest tracks. It feeds no tracker.

Senders give each track's last fix. One that has probably not moved since is shown there, with its small
ellipse; any other is predicted. Tracks are matched in that form first. Those left alone then get a second
chance with the cloud into which they may have wandered.
"""

from functools import partial

import numpy as np

from mot_tracker import Fused, fuse, predict, warm_up
from mot_tracker.nodes.models import STANDING, moving_mode
from uav_core import topics
from uav_core.columns import Array, row_fields
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Navigation, ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Mission, Tracks
from uav_geo.rings import from_rings

MIN_MEMBER_EXISTENCE = 0.3  # a track less likely than this does not date its object's last sighting
_COLUMNS = row_fields(Tracks)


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
        self._moving = moving_mode(params.objects)
        self._object_density = 1e-5  # until a mission says
        nothing = {name: np.zeros((0, *kind.shape[1:]), kind.dtype) for name, kind in _COLUMNS.items()}
        self._newest = {(params.identity.id, params.identity.boot): Tracks(0, 0, 0, **nothing)}
        warm_up()

    @on(topics.MISSION)
    def on_mission(self, mission: Mission, now_ns: int) -> None:
        area = from_rings(mission.area_m, mission.area_ring_ends)
        self._object_density = mission.expected_objects / area.area

    @on(topics.LOCAL_TRACKS)
    @on(topics.PEER_TRACKS)
    def on_tracks(self, tracks: Tracks, now_ns: int) -> None:
        self._newest[tracks.sender, tracks.boot] = tracks

    def tick(self, now_ns: int) -> None:
        objects, senders = self.params.objects, [tracks for _, tracks in sorted(self._newest.items())]
        heard = Tracks(0, 0, 0, **{n: np.concatenate([getattr(s, n) for s in senders]) for n in _COLUMNS})
        source = np.repeat(np.arange(len(senders)), [len(tracks.id) for tracks in senders])
        silence_s = np.array([max(now_ns - tracks.stamp_ns, 0) * 1e-9 for tracks in senders])
        existence = heard.existence * np.exp(-silence_s / objects.lifetime_s)[source]
        age_s = np.maximum(now_ns - heard.seen_ns, 0) * 1e-9
        moving = 1 - (1 - heard.moving) * np.exp(-age_s / objects.spell_s)
        mean, likeliest, cloud = self._predict(heard, age_s, moving)

        match = partial(fuse, source, heard.id, heard.born_ns * 1e-9, existence, mean)
        beliefs = self.params.navigation.gps_bias_m, self._object_density
        fused = match(likeliest, *beliefs)
        alone = (np.bincount(fused.group)[fused.group] == 1) & (moving < 0.5)
        if alone.any():
            fused = match(np.where(alone[:, None, None], cloud, likeliest), *beliefs)
        members = existence >= MIN_MEMBER_EXISTENCE
        self.publish(
            topics.FUSED_TRACKS, self._picture(fused, heard, mean, likeliest, moving, members, now_ns)
        )

    def _predict(self, tracks: Tracks, age_s: Array, moving: Array) -> tuple[Array, Array, Array]:
        """The likelier case's mean and covariance, and a covariance over both cases."""
        mean, if_moving = predict(self._moving, tracks.mean, tracks.covariance, age_s)
        still_mean, if_still = predict(STANDING, tracks.mean, tracks.covariance, age_s)
        cloud = if_still + moving[:, None, None] * (if_moving - if_still)
        still = moving[:, None] < 0.5
        return np.where(still, still_mean, mean), np.where(still[:, None], if_still, cloud), cloud

    def _picture(
        self,
        fused: Fused,
        heard: Tracks,
        mean: Array,
        covariance: Array,
        moving: Array,
        members: Array,
        now_ns: int,
    ) -> Tracks:
        count, me = len(fused.id), self.params.identity
        order = np.lexsort((heard.seen_ns, members, fused.group))
        freshest = order[np.cumsum(np.bincount(fused.group, minlength=count)) - 1]
        born_ns = heard.born_ns[freshest]
        np.minimum.at(born_ns, fused.group, heard.born_ns)
        # A cloud served only for matching.
        sharper = (covariance[freshest, :2, :2] - fused.covariance[:, :2, :2]).trace(axis1=1, axis2=2) < 0
        return Tracks(
            now_ns,
            me.id,
            me.boot,
            fused.id,
            born_ns,
            heard.seen_ns[freshest],
            np.bincount(fused.group, heard.hits, count).astype(np.int64),
            fused.existence,
            moving[freshest],
            np.where(sharper[:, None], mean[freshest], fused.mean),
            np.where(sharper[:, None, None], covariance[freshest], fused.covariance),
        )
