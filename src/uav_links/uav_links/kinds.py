"""The kinds of record. Each joins the topic of a machine's own state to the topic on which others hear it.

To share a new message, add a `Kind`, two topics and a row of SHARED. `Whole` carries any message.
"""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from uav_core import topics
from uav_core.component import Topic
from uav_core.messages import Coverage, Sightings, Tracks
from uav_links.gossip import Urgency
from uav_links.ledger import Ledger
from uav_links.packet import Lane, Record
from uav_links.parts import join_message, split_message
from uav_links.payloads import Kind, pack_rows, unpack_rows
from uav_links.track_sharing import TrackSharing

Changes = Iterable[tuple[int, bytes]]  # keys with their payloads; an empty payload deletes
MAX_PARTS = 256  # of a message that stands beside others


class Rows:
    """A record for each row of a message, keyed by its place, so that only changed rows are sent."""

    def __init__(self, kind: Kind, heard: Topic[Any]) -> None:
        self._kind, self._heard, self._length = kind, heard, 0

    def changes(self, message: Any) -> Changes:
        rows = pack_rows(self._kind, message)
        deleted, self._length = [b""] * (self._length - len(rows)), len(rows)
        return enumerate(rows + deleted)

    def read(self, ledger: Ledger, news: list[Record], now_ns: int) -> list[Any]:
        """The messages to publish, now that these records have come."""
        return [unpack_rows(self._kind, *ledger.stream[:2], b"".join(ledger.payloads(self._kind)), now_ns)]


class TrackRows(Rows):
    def __init__(self, kind: Kind, heard: Topic[Any]) -> None:
        super().__init__(kind, heard)
        self._sharing = TrackSharing()

    def changes(self, message: Tracks) -> Changes:
        return self._sharing.changes(message)


class SightingRows(Rows):
    """Each keeps its key. If rows moved up, one whose new place was never heard would be lost."""

    def __init__(self, kind: Kind, heard: Topic[Any]) -> None:
        super().__init__(kind, heard)
        self._keys: dict[tuple[int, int], int] = {}

    def changes(self, message: Sightings) -> Changes:
        names = zip(message.find.tolist(), message.same_as.tolist(), strict=True)
        keys = [self._keys.setdefault(name, len(self._keys)) for name in names]
        rows = dict(zip(keys, pack_rows(self._kind, message), strict=True))
        return [(key, rows.get(key, b"")) for key in self._keys.values()]


class GrowingRows(Rows):
    """For rows that are never deleted and grow without end: only those that changed are published."""

    def read(self, ledger: Ledger, news: list[Record], now_ns: int) -> list[Any]:
        rows = b"".join([record.payload for record in news])
        return [unpack_rows(self._kind, *ledger.stream[:2], rows, now_ns)]


class Tiles(GrowingRows):
    def changes(self, message: Coverage) -> Changes:
        keys = (message.epoch << 18 | message.side << 16 | message.tile).tolist()
        return zip(keys, pack_rows(self._kind, message), strict=True)


class Whole(Rows):
    """A message of any size, heard all or not at all, and only from its author's newest boot."""

    def __init__(self, kind: Kind, heard: Topic[Any]) -> None:
        super().__init__(kind, heard)
        self._last_read: dict[int, tuple[int, bytes]] = {}  # each author's boot, and first part

    def changes(self, message: Any) -> Changes:
        return enumerate(split_message(message))

    def read(self, ledger: Ledger, news: list[Record], now_ns: int) -> list[Any]:
        author, boot, _ = ledger.stream
        parts, last = ledger.payloads(self._kind), self._last_read.get(author, (0, b""))
        # The tail of a longer message can come first, and leaves the last one whole.
        if (
            boot < last[0]
            or (boot, *parts[:1]) == last
            or not (message := join_message(self._heard.type, parts))
        ):
            return []
        self._last_read[author] = boot, parts[0]
        return [message]


class Final(Whole):
    """With one author. Once it has spoken, what the fleet remembers of its earlier boots is no news to it."""

    _has_spoken = False

    def changes(self, message: Any) -> Changes:
        self._has_spoken = True
        return super().changes(message)

    def read(self, ledger: Ledger, news: list[Record], now_ns: int) -> list[Any]:
        return [] if self._has_spoken else super().read(ledger, news, now_ns)


class SideBySide(Whole):
    """Whole messages that each stand under their own value of one field, whichever boot told them."""

    def __init__(self, field: str, kind: Kind, heard: Topic[Any]) -> None:
        super().__init__(kind, heard)
        self._field = field
        self._slots: dict[object, int] = {}

    def changes(self, message: Any) -> Changes:
        slot = self._slots.setdefault(getattr(message, self._field), len(self._slots))
        return enumerate(split_message(message), slot * MAX_PARTS)

    def read(self, ledger: Ledger, news: list[Record], now_ns: int) -> list[Any]:
        messages = []
        for first in sorted({record.key - record.key % MAX_PARTS for record in news}):
            records = takewhile(bool, (ledger.get(self._kind, first + part) for part in range(MAX_PARTS)))
            messages.append(join_message(self._heard.type, [record.payload for record in records if record]))
        return [message for message in messages if message]


class Audience(Enum):
    """Who publishes a record when it is heard. The others only relay it."""

    ALL = auto()
    NEAR = auto()  # the aircraft to which its author is one of the nearest, and the ground
    GROUND = auto()


class Shared(NamedTuple):
    own: Topic[Any]
    heard: Topic[Any]
    form: Callable[[Kind, Topic[Any]], Rows]
    urgency: Urgency
    echo: bool = False  # its author publishes it as heard too
    audience: Audience = Audience.ALL


BY_ID, BY_FIND, BY_PROCESS, BY_SUBJECT = (
    partial(SideBySide, field) for field in ("id", "find", "process", "subject")
)
URGENT, BULK = partial(Urgency, Lane.URGENT), partial(Urgency, Lane.BULK)
SHARED: dict[int, Shared] = {
    # Negative patience overtakes whatever is already late, such as the parts of a long mission.
    Kind.COMMANDS: Shared(topics.ORDERED_COMMANDS, topics.COMMANDS, Whole, URGENT(-600, repeats=8), True),
    Kind.RECEIPT: Shared(topics.RECEIPT, topics.PEER_RECEIPT, Whole, URGENT(-600, repeats=4)),
    Kind.PROGRESS: Shared(topics.PROGRESS, topics.PEER_PROGRESS, GrowingRows, URGENT(0)),
    Kind.LINEUP: Shared(topics.LINEUP, topics.PEER_LINEUP, Whole, URGENT(-300, repeats=5)),
    Kind.BIDS: Shared(topics.BIDS, topics.PEER_BIDS, Whole, URGENT(0.5)),
    Kind.MISSION: Shared(topics.ORDERED_MISSION, topics.MISSION, Final, URGENT(1), True),
    Kind.REPORT: Shared(topics.TOLD_REPORT, topics.REPORT, BY_ID, URGENT(2), True),
    Kind.RULING: Shared(topics.TOLD_RULINGS, topics.RULINGS, Rows, URGENT(0), True),
    Kind.CONTROLS: Shared(topics.ORDERED_CONTROLS, topics.CONTROLS, Whole, URGENT(2), True),
    Kind.READINESS: Shared(
        topics.READINESS, topics.PEER_READINESS, Whole, URGENT(1), audience=Audience.GROUND
    ),
    # These go only while a console asks, and then ahead of any backlog of tracks and coverage.
    Kind.GAZE: Shared(topics.GAZE, topics.PEER_GAZE, Rows, BULK(-600), audience=Audience.GROUND),
    Kind.HEALTH: Shared(topics.HEALTH, topics.PEER_HEALTH, BY_PROCESS, BULK(-600), audience=Audience.GROUND),
    Kind.BULLETIN: Shared(
        topics.BULLETIN, topics.PEER_BULLETIN, BY_SUBJECT, URGENT(5), audience=Audience.GROUND
    ),
    # Intentions are of no use late, and are not worth a repair.
    Kind.LOOKS: Shared(topics.LOOKS, topics.PEER_LOOKS, Whole, BULK(-600), audience=Audience.NEAR),
    Kind.LOOK_REQUEST: Shared(topics.LOOK_REQUEST, topics.PEER_LOOK_REQUEST, Whole, BULK(-600)),
    Kind.TALLY: Shared(topics.TALLIES, topics.PEER_TALLIES, Rows, BULK(5, gather_s=5)),
    Kind.SITE: Shared(topics.ORDERED_SITE, topics.SITE, Whole, BULK(10)),
    Kind.SIGHTING: Shared(topics.SIGHTINGS, topics.PEER_SIGHTINGS, SightingRows, BULK(0)),
    Kind.TRACK: Shared(topics.LOCAL_TRACKS, topics.PEER_TRACKS, TrackRows, BULK(2)),
    # A tile changes with every frame while the camera is on it.
    Kind.COVERAGE: Shared(topics.COVERAGE, topics.PEER_COVERAGE, Tiles, BULK(10, gather_s=6)),
    # Pictures get only the bytes that nothing else wants.
    Kind.THUMBNAIL: Shared(
        topics.THUMBNAIL, topics.PEER_THUMBNAIL, BY_FIND, BULK(1e6), audience=Audience.GROUND
    ),
}
