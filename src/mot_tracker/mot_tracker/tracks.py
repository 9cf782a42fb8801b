"""What a tracker returns."""

from dataclasses import dataclass
from operator import attrgetter

from mot_tracker import lifecycle
from mot_tracker.arrays import Floats, Ints, Mask

# Showing a real object saves less than showing a false one costs, by the error in its position.
REPORTED_EXISTENCE = 0.65


@dataclass(slots=True, eq=False)  # not frozen, which would make each ten times as dear to build
class Tracks:
    """Every live track at the time of the latest scan, however doubtful, in order of id."""

    id: Ints
    existence: Floats
    mean: Floats  # (n, 4): x, y, vx, vy
    covariance: Floats  # (n, 4, 4)
    mode_probability: Floats  # (n, k)
    hits: Ints  # detections firmly associated, counting the first
    first_seen_s: Floats
    last_seen_s: Floats
    detection: Ints  # in the latest scan, the likeliest; -1 if a miss is likelier
    expected_count: Floats  # the existence, except under phd and cphd, where it is the intensity's weight
    acceleration: Floats  # (n, 2); zero with four states
    class_probability: Floats  # (n, classes)

    @staticmethod
    def of(
        records: lifecycle.Records,
        existence: Floats,
        mean: Floats,
        covariance: Floats,
        modes: Floats,
        acceleration: Floats,
        classes: Floats,
        count: Floats | None = None,
    ) -> "Tracks":
        counts, values = records[0].copy(), records[1].copy()
        return Tracks(
            counts[lifecycle.ID],
            existence,
            mean,
            covariance,
            modes,
            counts[lifecycle.HITS],
            values[lifecycle.FIRST_SEEN_S],
            values[lifecycle.LAST_SEEN_S],
            counts[lifecycle.DETECTION],
            existence if count is None else count,
            acceleration,
            classes,
        )

    def __len__(self) -> int:
        return len(self.id)

    def select(self, mask: Mask) -> "Tracks":
        return self.take(mask.nonzero()[0])

    def take(self, rows: Ints) -> "Tracks":
        return Tracks(*[column.take(rows, 0) for column in _COLUMNS(self)])

    def reported(self) -> "Tracks":
        """The tracks likely enough to show."""
        return self.take((self.existence > REPORTED_EXISTENCE).nonzero()[0])


_COLUMNS = attrgetter(*Tracks.__slots__)
