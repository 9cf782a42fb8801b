"""A tracker that needs only a `Model`: it turns readings into scans, and keeps the Poisson part."""

import math
from collections import Counter
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mot_tracker.arrays import Floats, as_rows
from mot_tracker.clutter import ClutterRate
from mot_tracker.extended import Extents, Groups
from mot_tracker.field_of_view import Sector, share_inside
from mot_tracker.model import Model
from mot_tracker.polar_scan import PolarScan
from mot_tracker.scan import Scan
from mot_tracker.sensors import Mount, RecordedScan, Sensor, from_compass
from mot_tracker.tracker import MAX_REMEMBERED_SCANS, Tracker
from mot_tracker.tracks import Tracks
from mot_tracker.undetected import Gridded, Undetected, Uniform


class RegionTracker:
    """`step_s` is the gap between scan times to which the model's births and survival refer."""

    def __init__(self, model: Model, step_s: float, method: str = "pmb", late_s: float = 5.0) -> None:
        self.model, self._step_s, region = model, step_s, model.region.box
        self.tracker = Tracker(
            model.motion(step_s), method, region=region, class_count=len(model.classes), late_s=late_s
        )
        self.clutter = {name: ClutterRate(sensor.clutter_per_scan) for name, sensor in model.sensors.items()}
        self.dropped_scans: Counter[str] = Counter()  # by `offer`, for each sensor
        count, uniform = model.initial_count, all(each.sees_everything for each in model.sensors.values())
        self._undetected: Undetected = (
            Uniform(count, model.region.area_m2) if uniform else Gridded.over(region, count)
        )
        self._time_s, self._area_m2 = math.inf, model.region.area_m2
        self.extents = {
            name: Extents(math.hypot(sensor.sigma, sensor.extent_sigma), sensor.detections_per_object)
            for name, sensor in model.sensors.items()
            if sensor.sigma and sensor.extent_sigma and sensor.detections_per_object
        }
        self._noise = {name: np.eye(2) * each.sigma**2 for name, each in model.sensors.items() if each.sigma}
        self._recent_groups: dict[tuple[str, float, int], Groups] = {}
        self._tracks: Tracks | None = None
        self._class_index = {name.casefold(): index for index, name in enumerate(model.classes)}

    def offer(self, reading: RecordedScan) -> Tracks | None:
        """As `update`, for a live sensor: a bad reading is dropped and counted."""
        try:
            return self.update(reading)
        except ValueError:
            self.dropped_scans[reading.sensor if reading.sensor in self.clutter else "unknown"] += 1
            return None

    def update(self, reading: RecordedScan) -> Tracks:
        """See `Tracker.update`."""
        sensor = self.model.sensors.get(reading.sensor)
        if sensor is None:
            raise ValueError(f"There is no sensor {reading.sensor!r}. Use {', '.join(self.model.sensors)}.")
        sector, undetected, repeats = None, self._undetected, self.tracker.repeated_scans
        if sensor.sigma is None or not sensor.sees_everything:
            mount = sensor.mount(reading)
            if not all(map(math.isfinite, mount)):
                raise ValueError(f"The sensor's place at {reading.time_s} s is {mount}; it must be finite.")
            sector = sensor.sector(mount, self.model.region.furthest_m(mount.x, mount.y))
        if self._time_s < reading.time_s < math.inf:
            undetected = undetected.advanced(*self._turnover(reading.time_s - self._time_s))
        groups = self._groups(reading, sensor, sector) if reading.sensor in self.extents else None
        tracks = self._tracks = self.tracker.update(self._scan(reading, sensor, sector, undetected, groups))
        if self.tracker.repeated_scans == repeats:
            self._undetected = undetected.missed(sensor.detection_probability, sector)
            self._time_s = self.tracker.time_s
            scanned = self.tracker.of_last_scan
            if groups:
                self.extents[reading.sensor].learn(groups, scanned)
            if sensor.clutter_per_scan is None:
                seen = scanned.detection >= 0
                counts = groups.size[scanned.detection[seen]] if groups else 1.0
                explained = float((scanned.existence[seen] * counts).sum())
                self.clutter[reading.sensor].learn(len(reading.points), explained)
        return tracks

    def _groups(self, reading: RecordedScan, sensor: Sensor, sector: Sector | None) -> Groups:
        """A repeat is divided as it was before, so that the tracker knows it for one."""
        points = as_rows("points", reading.points, 2)
        if not (np.isfinite(points).all() and math.isfinite(reading.time_s)):
            raise ValueError(f"The scan at {reading.time_s} s needs a finite time and finite positions.")
        key, recent = (reading.sensor, reading.time_s, hash(points.tobytes())), self._recent_groups
        if key not in recent:
            density = self._false_alarms(reading, sensor, self._undetected) / self._watched_m2(sensor, sector)
            ahead_s = reading.time_s - self.tracker.time_s
            recent[key] = self.extents[reading.sensor].group(points, self._tracks, ahead_s, density)
        groups, since_s = recent[key], self.tracker.time_s - self.tracker.late_s
        self._recent_groups = dict(
            [each for each in recent.items() if each[0][1] >= since_s][-MAX_REMEMBERED_SCANS:]
        )
        return groups

    def _false_alarms(self, reading: RecordedScan, sensor: Sensor, undetected: Undetected) -> float:
        new = sensor.detection_probability * undetected.expected * (sensor.detections_per_object or 1.0)
        return self.clutter[reading.sensor].per_scan(len(reading.points), new)

    def _watched_m2(self, sensor: Sensor, sector: Sector | None) -> float:
        if sector is None:
            return self._area_m2
        return sector.area_m2 if sensor.range else self._area_m2 * sector.half_width / math.pi

    def _turnover(self, dt_s: float) -> tuple[float, float, float]:
        model, steps = self.model, dt_s / self._step_s
        survival, loss = model.survival_probability**steps, 1.0 - model.survival_probability
        births = model.births_per_scan * ((1.0 - survival) / loss if loss else steps)
        return survival, births, model.max_speed * dt_s / 2

    def _scan(
        self,
        reading: RecordedScan,
        sensor: Sensor,
        sector: Sector | None,
        undetected: Undetected,
        groups: Groups | None,
    ) -> Scan:
        detected, points = sensor.detection_probability, reading.points
        false_alarms = self._false_alarms(reading, sensor, undetected)
        name, classes = reading.sensor, None
        if reading.labels is not None and self._class_index and len(points):
            classes = self._class_likelihood(reading.labels, sensor.class_accuracy)
        chance = (
            detected if sector is None or sensor.sees_everything else partial(_of_a_miss, detected, sector)
        )
        if groups:
            densities = groups.clutter_density, detected * undetected.density(groups.centre), detected
            return Scan(reading.time_s, groups.centre, groups.covariance, chance, *densities, sensor=name)
        if sensor.sigma is not None:
            area_m2 = self._watched_m2(sensor, sector)
            noise = self._noise[reading.sensor] if reading.covariance is None else reading.covariance
            births = detected * undetected.density(points)
            return Scan(
                reading.time_s,
                points,
                noise,
                chance,
                false_alarms / area_m2,
                births,
                detected,
                sensor=name,
                score=reading.score,
                class_likelihood=classes,
            )
        assert sector
        mount, measures = sensor.mount(reading), sensor.measures
        values, places = _polar_values(as_rows("points", points, len(measures)), measures, mount, sector)
        fastest_mps = (
            self.model.max_speed + math.hypot(mount.vx, mount.vy) + 3 * (sensor.range_rate_sigma or 0)
        )
        spans = {
            "range": sector.far_m - sector.near_m,
            "bearing": 2 * sector.half_width,
            "range_rate": 2 * fastest_mps,
        }
        return PolarScan(
            reading.time_s,
            values,
            [sigma**2 for sigma in sensor.polar_sigmas.values()],
            chance,
            false_alarms / math.prod(spans[each] for each in measures),
            detected * undetected.density(places),
            detected,
            measures=measures,
            position_m=(mount.x, mount.y),
            velocity_mps=(mount.vx, mount.vy),
            reach_m=(sector.near_m, sector.far_m),
            sensor=name,
            score=reading.score,
            class_likelihood=classes,
        )

    def _class_likelihood(self, labels: ArrayLike, accuracy: float) -> Floats:
        """A label that is empty, or no class of the model, says nothing."""
        index = np.array([self._class_index.get(str(label).casefold(), -1) for label in np.ravel(labels)])
        others = len(self._class_index) - 1
        wrong = max(1.0 - accuracy, 1e-6) / max(others, 1)
        return np.where(index[:, None] == np.arange(others + 1), accuracy, wrong)


def _polar_values(
    values: Floats, measures: tuple[str, ...], mount: Mount, sector: Sector
) -> tuple[Floats, Floats]:
    """The values with bearings in radians from x, and a place on the map for each."""
    range_m = (
        values[:, 0] if "range" in measures else np.full(len(values), (sector.near_m + sector.far_m) / 2)
    )
    angle = np.full(len(values), sector.middle)
    if "bearing" in measures:
        column = measures.index("bearing")
        angle = values[:, column] = from_compass(mount.heading_deg + values[:, column])
    with np.errstate(invalid="ignore"):  # the scan refuses what is not finite
        return values, mount[:2] + range_m[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def _of_a_miss(detection_probability: float, sector: Sector, mean: Floats, covariance: Floats) -> Floats:
    """The share is squared because a Gaussian cannot be hollowed out where the sensor has looked."""
    return detection_probability * share_inside(sector, mean, covariance) ** 2
