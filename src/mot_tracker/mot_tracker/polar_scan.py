"""Scans of range, bearing and range rate."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from mot_tracker import detections
from mot_tracker.arrays import Floats, as_rows, one_each
from mot_tracker.scan import Scan

QUANTITIES = ("range", "bearing", "range_rate")


@dataclass(slots=True, eq=False)
class PolarScan(Scan):
    """`points` has one column for each name in `measures`, and `covariance` their variances (d,) or (m, d).

    Bearings are radians anticlockwise from x, and a range rate is positive away from the sensor.
    `clutter_density` is per unit of what is measured, such as per metre and radian. `birth_density` stays
    per m². Only a scan with bearings starts tracks; with no range, they start spread over `reach_m`.
    """

    _: KW_ONLY
    measures: tuple[str, ...] = ("range", "bearing")
    position_m: tuple[float, float] = (0.0, 0.0)
    velocity_mps: tuple[float, float] = (0.0, 0.0)
    reach_m: tuple[float, float] = (0.0, 1000.0)

    def table(self, motion_speed_sigma_mps: float) -> Floats:
        measured, variance = self._by_quantity()
        sensor = one_each("position_m and velocity_mps", (*self.position_m, *self.velocity_mps), 1, 4)[0]
        near_m, far_m = self.reach_m
        if not (np.isfinite(sensor).all() and 0 <= near_m < far_m < math.inf):
            raise ValueError("The sensor's position and velocity must be finite, and reach_m must rise.")
        m, (range_m, bearing, rate) = len(measured), measured.T
        if "range" in self.measures:
            along_m2 = variance[:, 0]
            area_m2 = np.hypot(range_m, np.sqrt(along_m2))  # per metre and radian
        else:
            range_m, along_m2 = np.full(m, (near_m + far_m) / 2), np.full(m, (far_m - near_m) ** 2 / 12)
            area_m2 = np.full(m, (far_m**2 - near_m**2) / 2)
        birth = one_each("birth_density", self.birth_density, m) * area_m2
        if "bearing" in self.measures:
            along = np.column_stack([np.cos(bearing), np.sin(bearing)])
            across_m2 = (range_m**2 + along_m2) * variance[:, 1]
            ray = along[:, :, None] * along[:, None, :]
            covariance = along_m2[:, None, None] * ray + across_m2[:, None, None] * (np.eye(2) - ray)
            if "range_rate" in self.measures:
                spread = motion_speed_sigma_mps**2 + variance[:, 2]
                birth *= np.exp(-0.5 * (rate + along @ sensor[2:]) ** 2 / spread) / np.sqrt(math.tau * spread)
        else:
            along, covariance, birth = np.zeros((m, 2)), np.maximum(range_m, far_m), np.zeros(m)
            covariance = covariance[:, None, None] ** 2 * np.eye(2)
        table = self._tabulate(sensor[:2] + range_m[:, None] * along, covariance, birth)
        if table.shape[1] == detections.PLAIN:
            table = detections.widen(table)
        table[:, detections.MEASURED : detections.SENSOR] = np.hstack([measured, variance])
        table[:, detections.SENSOR : detections.CLASSES] = sensor
        return table

    def _by_quantity(self) -> tuple[Floats, Floats]:
        """Values and variances (m, 3) in the order of QUANTITIES, with NaN for what is not measured."""
        names = self.measures
        if not names or len(set(names) & set(QUANTITIES)) < len(names):
            raise ValueError(f"measures is {names}; name some of {QUANTITIES}, once each.")
        values = as_rows("points", self.points, len(names))
        noise = one_each("covariance", self.covariance, len(values), len(names))
        if not (np.isfinite(values).all() and (noise > 0).all() and np.isfinite(noise).all()):
            raise ValueError(
                f"The scan at {self.time_s} s needs finite values and positive, finite variances."
            )
        measured, variance = np.full((2, len(values), 3), np.nan)
        columns = [QUANTITIES.index(name) for name in names]
        measured[:, columns], variance[:, columns] = values, noise
        return measured, variance
