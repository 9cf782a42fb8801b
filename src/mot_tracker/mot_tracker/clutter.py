"""A sensor's mean number of false alarms in a scan: as stated, or learnt from what no track explains."""

_MEMORY_SCANS = 20
_LEAST_PER_SCAN = 0.05  # with none, one stray detection would be a sure track
_LEAST_FIRST_SHARE = 0.1


class ClutterRate:
    def __init__(self, stated: float | None) -> None:
        self._stated, self._mean, self._scans = stated, 0.0, 0

    def per_scan(self, detections: int, expected_new: float) -> float:
        """For a scan of this size, in which `expected_new` objects should be seen for the first time."""
        if self._stated is not None:
            return self._stated
        first_guess = max(detections - expected_new, _LEAST_FIRST_SHARE * detections)
        return max(self._mean if self._scans else first_guess, _LEAST_PER_SCAN)

    def learn(self, detections: int, explained: float) -> None:
        self._scans = min(self._scans + 1, _MEMORY_SCANS)
        self._mean += (max(detections - explained, 0.0) - self._mean) / self._scans
