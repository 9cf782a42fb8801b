"""Caveney's motorway: 34 objects all round a moving car, seen by three kinds of sensor at their own rates."""

import time
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Wedge

from mot_tracker.arrays import Floats
from mot_tracker.metrics import score_run
from mot_tracker.model import Model
from mot_tracker.region_tracker import RegionTracker
from mot_tracker.sensors import Mount, RecordedScan, Sensor

SPEED_MPS, DURATION_S, LANE_M = 25.0, 20.0, 3.5
SWITCHED_OFF = "short lidar 0", 8.0, 12.0
# Degrees of view, reach, period, compass headings (the car drives east) and noise.
KINDS: dict[str, tuple[float, float, float, Sequence[float], dict[str, float]]] = {
    "long lidar": (14.4, 165, 0.10, (90, 270), {"range_sigma": 0.15, "bearing_sigma_deg": 0.15}),
    "short lidar": (
        57,
        60,
        0.08,
        [90 + i * 360 / 7 for i in range(7)],
        {"range_sigma": 0.2, "bearing_sigma_deg": 0.6},
    ),
    "radar": (
        20,
        20,
        0.05,
        (0, 90, 180, 270),
        {"range_sigma": 0.1, "bearing_sigma_deg": 3, "range_rate_sigma": 0.2},
    ),
}


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    traffic, model = _Traffic(rng), _model()
    times = sorted(
        (round(time_s, 3), name)
        for name, sensor in model.sensors.items()
        for time_s in np.arange(rng.uniform(0, 0.05), DURATION_S, sensor.period).tolist()
        if not (name == SWITCHED_OFF[0] and SWITCHED_OFF[1] < time_s < SWITCHED_OFF[2])
    )
    scans = [_scan(rng, time_s, name, model.sensors[name], traffic.at(time_s)) for time_s, name in times]
    scans, scores, (left, right) = model.worst_first(scans), {}, figure.subplots(2, 1, height_ratios=(2, 1))
    for method, style in (("pdaf", "C1"), ("pmb", "C0--")):
        tracker, began_s = RegionTracker(model, 0.1, method, late_s=0), time.process_time()
        shown = {scan.time_s: tracker.update(scan).reported() for scan in scans}
        scores[f"{method}_share_of_a_core"] = (time.process_time() - began_s) / DURATION_S
        steps = [
            ((range(34), traffic.at(t)[:, :2]), (x.id, x.mean[:, :2])) for t, x in shown.items() if t > 1
        ]
        score = score_run(steps[::10], 2.0)
        scores |= {f"{method}_{name}": getattr(score, name) for name in ("gospa", "switches")}
        scores[f"{method}_tracks"] = float(np.mean([len(found) for _, (found, _) in steps]))
        right.plot(list(shown), list(map(len, shown.values())), style, label=method)
    right.axvspan(*SWITCHED_OFF[1:], color="0.92", label="the forward short lidar is off")
    right.set(xlabel="time, s", ylabel="tracks", ylim=(28, 38))
    right.legend(ncols=3, loc="lower right")
    for colour, (kind, (view, reach, _, headings, _)) in enumerate(KINDS.items()):
        for i, heading in enumerate(headings):
            angles, label = (90 - heading - view / 2, 90 - heading + view / 2), None if i else kind
            left.add_patch(
                Wedge((0, 0), reach, *angles, color=f"C{colour + 2}", alpha=0.15, lw=0, label=label)
            )
    last_s = max(shown)
    left.plot(*(traffic.at(last_s)[:, :2] - (SPEED_MPS * last_s, 0)).T, "k+", label="truth")
    left.plot(*(shown[last_s].mean[:, :2] - (SPEED_MPS * last_s, 0)).T, "C0o", mfc="none", label="tracks")
    left.set(title="From the car, in metres, at the end", xlim=(-170, 170), ylim=(-38, 38), aspect="equal")
    left.legend(ncols=5, loc="lower center")
    return scores


class _Traffic:
    """Thirty cars in the six lanes beside ours, and four in it. Each surges and weaves a little."""

    def __init__(self, rng: np.random.Generator) -> None:
        beside = [(x, LANE_M * lane) for lane in (-3, -2, -1, 1, 2, 3) for x in range(-44, 45, 22)]
        self._home_m = np.array([*beside, (15, 0), (-15, 0), (110, 0), (-130, 0)], float)
        self._rate, self._phase = rng.uniform(0.15, 0.4, (34, 2)), rng.uniform(0, 7, (34, 2))

    def at(self, time_s: float) -> Floats:
        angle, swing_m = self._rate * time_s + self._phase, np.array([5.0, 0.4])
        position = self._home_m + swing_m * np.sin(angle) + (SPEED_MPS * time_s, 0)
        return np.hstack([position, swing_m * self._rate * np.cos(angle) + (SPEED_MPS, 0)])


def _model() -> Model:
    sensors = {
        f"{kind} {i}": noise
        | {
            "detection_probability": 0.9,
            "clutter_per_scan": 0.3,
            "period": period,
            "heading_deg": heading % 360,
        }
        | {"range": (0.5, reach), "bearing_deg": (-view / 2, view / 2)}
        for kind, (view, reach, period, headings, noise) in KINDS.items()
        for i, heading in enumerate(headings)
    }
    turnover = {"survival_probability": 0.999, "births_per_scan": 0.05, "initial_count": 100}
    region = {"x": (-200, 700), "y": (-70, 70)}
    return Model.model_validate(
        {"region": region, "sensors": sensors, "motion_noise": 0.5, "max_speed": 50} | turnover
    )


def _scan(rng: np.random.Generator, time_s: float, name: str, sensor: Sensor, truth: Floats) -> RecordedScan:
    assert sensor.range and sensor.bearing_deg and sensor.clutter_per_scan
    mount = Mount(SPEED_MPS * time_s, 0.0, sensor.heading_deg, SPEED_MPS, 0.0)
    east, north, east_mps, north_mps = (truth - (mount.x, 0, SPEED_MPS, 0)).T
    range_m = np.hypot(east, north)
    bearing = (np.degrees(np.arctan2(east, north)) - mount.heading_deg + 180) % 360 - 180
    exact = np.column_stack([range_m, bearing, (east * east_mps + north * north_mps) / range_m])
    seen = (range_m < sensor.range[1]) & (abs(bearing) < sensor.bearing_deg[1])
    seen &= rng.random(len(truth)) < sensor.detection_probability
    noise = np.array([sensor.range_sigma, sensor.bearing_sigma_deg, sensor.range_rate_sigma or 0.0], float)
    low, high = np.transpose([sensor.range, sensor.bearing_deg, (-40, 40)])
    false = rng.uniform(low, high, (rng.poisson(sensor.clutter_per_scan), 3))
    points = np.vstack([rng.normal(exact[seen], noise), false])[:, : len(sensor.measures)]
    return RecordedScan(time_s, name, points, mount=mount)
