"""What one picture remembers of the last: its ids, and which tracks have been handed over.

None of it is evidence. It decides what a fused track is called, and leaves out fixes that newer ones have
overtaken, but never makes an estimate more certain.
"""

from dataclasses import replace
from itertools import count

import numpy as np

from mot_tracker.fusion.labels import NO_LABEL, Labels, inherit
from mot_tracker.fusion.picture import match
from mot_tracker.nodes.forecast import Forecast, forecast
from mot_tracker.nodes.track_tables import NO_TRACKS, joined, select
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.equipment import Navigation, ObjectKind
from uav_core.identity import COUNTER_MASK, GROUND_ID, Identity, track_id
from uav_core.messages import Tracks

SURE_EXISTENCE = 0.5  # below this a fused track is not shown, so it neither keeps a label nor takes one
FOLLOWER_SHARE = 0.95  # of a track's existence, which another needs to take over from it
LOST_KEPT_NS = to_ns(600.0)


class Continuity:
    def __init__(self, me: Identity, objects: ObjectKind, navigation: Navigation) -> None:
        self._objects, self._navigation = objects, navigation
        # An aircraft's own tracks use the lower counters.
        self._labels = Labels(count(track_id(me.id, me.boot, 1 if me.id == GROUND_ID else COUNTER_MASK // 2)))
        self._handed_over: set[tuple[int, int]] = set()  # tracks, each with its seen_ns
        self._last, self._last_sure = NO_TRACKS, set[int]()
        self._lost = NO_TRACKS  # labels that left the picture, with seen_ns the time of their last state

    def current(self, heard: Tracks) -> Array | None:
        """A mask of the tracks to fuse, or None for all.

        A track that was handed over would drift off its object and haunt the picture. It rests until it is
        seen again.
        """
        if not self._handed_over:
            return None
        fixes = list(zip(heard.id.tolist(), heard.seen_ns.tolist(), strict=True))
        self._handed_over.intersection_update(fixes)
        return np.array([fix not in self._handed_over for fix in fixes], bool)

    def label(
        self, picture: Tracks, heard: Tracks, ahead: Forecast, group: Array, freshest: Array, density: float
    ) -> Tracks:
        """`picture`, which has its oldest members' ids, with lasting ones. `freshest` is a member of each."""
        held, tenure = self._labels.held(heard.id)
        spread_m2 = ahead.relative[:, 0, 0] + ahead.relative[:, 1, 1]
        labels = inherit(group, held, tenure * heard.existence / spread_m2**2, len(freshest))
        sure = picture.existence >= SURE_EXISTENCE
        self._note_lost(set(labels[sure].tolist()), picture.stamp_ns)
        if len(self._lost.id) and len(new := (sure & (labels == NO_LABEL)).nonzero()[0]):
            self._lost = select(self._lost, ~np.isin(self._lost.id, labels))
            labels[new] = self._found_again(select(picture, new), density)
        self._labels.complete(labels, picture.id)
        self._hand_over(heard, ahead, held, freshest[group])
        given, kept = labels[group], sure[group]
        self._labels.remember(heard.id[kept], given[kept], (tenure * (given == held))[kept])
        self._last, self._last_sure = replace(picture, id=labels), set(labels[sure].tolist())
        return self._last

    def _note_lost(self, present: set[int], now_ns: int) -> None:
        if gone := self._last_sure - present:
            lost = select(self._last, np.isin(self._last.id, list(gone)))
            lost = replace(
                lost, seen_ns=np.full(len(lost.id), lost.stamp_ns), existence=np.ones(len(lost.id))
            )
            old = self._lost
            kept = (old.seen_ns > now_ns - LOST_KEPT_NS) & ~np.isin(old.id, lost.id)
            self._lost = joined([select(old, kept), lost])

    def _found_again(self, new: Tracks, density: float) -> list[int]:
        """For each new track, the label of a lost one that would now be there, or NO_LABEL."""
        lost, first = self._lost, len(new.id)
        ahead = forecast(lost, new.stamp_ns, self._objects, self._navigation)
        both = joined([new, replace(lost, mean=ahead.mean, covariance=ahead.covariance)])
        side = (np.arange(len(both.id)) >= first).astype(np.int64)
        cloud = np.vstack([new.covariance, ahead.cloud])
        no_bias = np.zeros(len(side)), 0.0
        group = match(side, both.existence, both.mean, both.covariance, cloud, *no_bias, density)[0].tolist()
        label_of = dict(zip(group[first:], lost.id.tolist(), strict=True))
        found = [label_of.get(each, NO_LABEL) for each in group[:first]]
        self._lost = select(lost, ~np.isin(lost.id, found))
        return found

    def _hand_over(self, heard: Tracks, ahead: Forecast, held: Array, follower: Array) -> None:
        """Rest each track that has blurred while its `follower`, by row, has seen the object since.

        The two must have had one label already, so that a chance meeting rests nobody.
        """
        rested = ahead.blurred & (held[follower] == held) & (held != NO_LABEL)
        rested[follower] = False
        if rested.any():
            rested &= heard.existence[follower] >= FOLLOWER_SHARE * heard.existence
            self._handed_over.update(
                zip(heard.id[rested].tolist(), heard.seen_ns[rested].tolist(), strict=True)
            )
