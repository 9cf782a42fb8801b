"""From a model's own class names to Covey's."""

import numpy as np

from uav_core.columns import Array
from uav_core.messages.sensing import CLASSES

DOUBT = 0.5  # real chips are often mistaken, and successive frames repeat each other's mistakes
_OTHER_NAMES = {
    "person": "people pedestrian human swimmer",
    "truck": "bus lorry",
    "boat": "ship vessel",
    "animal": "bird cat dog horse sheep cow deer elephant bear zebra giraffe",
}
_COLUMNS = {
    name: column for column, own in enumerate(CLASSES) for name in (own, *_OTHER_NAMES.get(own, "").split())
}


def doubted(chances: Array) -> Array:
    return (1 - DOUBT) * chances + DOUBT / len(CLASSES)


def class_likelihood(labels: Array) -> Array:
    """A row for each label, level for one that is unknown; no rows if all are."""
    columns = np.array([_COLUMNS.get(label.casefold(), -1) for label in labels.tolist()], int)
    rows = np.where(columns[:, None] < 0, 1 / len(CLASSES), columns[:, None] == np.arange(len(CLASSES)))
    return doubted(rows) if (columns >= 0).any() else rows[:0]
