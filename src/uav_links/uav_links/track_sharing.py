"""Chooses which local tracks are worth the radio's bytes, and when to send them again."""

from typing import NamedTuple

from uav_core.component import to_ns
from uav_core.messages import Tracks
from uav_links.payloads import pack_tracks

MIN_HITS = 2  # a single detection is more often a false alarm than not
MIN_EXISTENCE = 0.5
PROBABILITY_CHANGE = 0.2
RESEND_NS = to_ns(1.5)
RESEND_STILL_NS = to_ns(6.0)


class Shared(NamedTuple):
    seen_ns: int
    existence: float
    moving: float


class TrackSharing:
    def __init__(self) -> None:
        self._sent: dict[int, tuple[int, int, Shared]] = {}  # by track: its slot, when, and what
        self._free_slots: list[int] = []  # reused, so that deleted records do not pile up

    def changes(self, tracks: Tracks) -> list[tuple[int, bytes]]:
        """Record keys with their new payloads; an empty payload deletes."""
        ids, hits, changed = tracks.id.tolist(), tracks.hits.tolist(), {}
        for gone in sorted(self._sent.keys() - set(ids)):
            self._free_slots.append(self._sent.pop(gone)[0])
            changed[self._free_slots[-1]] = b""
        rows, slots = [], []
        for row, now in enumerate(map(Shared, *(getattr(tracks, name).tolist() for name in Shared._fields))):
            if ids[row] in self._sent:
                slot, sent_ns, sent = self._sent[ids[row]]
                if not _worth_resending(sent, now, tracks.stamp_ns - sent_ns):
                    continue
            elif hits[row] >= MIN_HITS and now.existence >= MIN_EXISTENCE:
                slot = self._free_slots.pop() if self._free_slots else len(self._sent)
            else:
                continue
            self._sent[ids[row]] = slot, tracks.stamp_ns, now
            rows.append(row)
            slots.append(slot)
        if rows:
            changed.update(zip(slots, pack_tracks(tracks, rows), strict=True))
        return list(changed.items())


def _worth_resending(sent: Shared, now: Shared, since_ns: int) -> bool:
    if since_ns < RESEND_NS:
        return False
    if max(abs(now.existence - sent.existence), abs(now.moving - sent.moving)) > PROBABILITY_CHANGE:
        return True
    return now.seen_ns > sent.seen_ns and (now.moving > PROBABILITY_CHANGE or since_ns >= RESEND_STILL_NS)
