"""Objects that give several detections a scan, tracked as ellipses and, for contrast, as points."""

import time

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from mot_tracker.arrays import Floats
from mot_tracker.metrics import match, score_run
from mot_tracker.model import Model
from mot_tracker.region_tracker import RegionTracker
from mot_tracker.sensors import RecordedScan

OBJECTS, SCANS, SIDE_M, DETECTIONS, FALSE_ALARMS, SIGMA_M = 10, 60, 300.0, 8, 30, 0.3


def scene(rng: np.random.Generator) -> tuple[Floats, Floats, list[RecordedScan]]:
    """Places (scans, objects, 2), extents and scans. The first two objects run abreast, 12 m apart."""
    start, end = rng.uniform(0.1 * SIDE_M, 0.9 * SIDE_M, (2, OBJECTS, 2))
    start[:2], end[:2] = [(40, 150), (40, 162)], [(260, 150), (260, 162)]
    along = (end - start) / np.linalg.norm(end - start, axis=1, keepdims=True)
    axes = np.stack([rng.uniform(2.5, 5, (OBJECTS, 1)) * along, 1.2 * along[:, ::-1] * (-1, 1)], axis=1)
    truth, scans = np.linspace(start, end, SCANS), []
    for step, places in enumerate(truth):
        source = np.repeat(range(OBJECTS), rng.poisson(DETECTIONS, OBJECTS) * (rng.random(OBJECTS) < 0.95))
        hits = places[source] + np.einsum("na,nab->nb", rng.normal(size=(len(source), 2)), axes[source])
        points = np.vstack(
            [rng.normal(hits, SIGMA_M), rng.uniform(0, SIDE_M, (rng.poisson(FALSE_ALARMS), 2))]
        )
        scans.append(RecordedScan(step, "radar", rng.permutation(points)))
    return truth, axes.transpose(0, 2, 1) @ axes + SIGMA_M**2 * np.eye(2), scans


def model_of(**sensor: float) -> Model:
    sensors = {"radar": {"detection_probability": 0.95, "clutter_per_scan": FALSE_ALARMS} | sensor}
    turnover = {"survival_probability": 0.99, "births_per_scan": 0.05, "initial_count": OBJECTS}
    region = {"x": (0, SIDE_M), "y": (0, SIDE_M)}
    return Model.model_validate(
        {"region": region, "sensors": sensors, "motion_noise": 0.05, "max_speed": 8} | turnover
    )


def run(rng: np.random.Generator, figure: Figure) -> dict[str, float]:
    (truth, extents, scans), scores = scene(rng), {}
    models = {
        "extended": model_of(sigma=SIGMA_M, extent_sigma=2.7, detections_per_object=DETECTIONS),
        "points": model_of(sigma=2.7),
    }
    for (name, model), axes in zip(models.items(), figure.subplots(1, 2), strict=True):
        RegionTracker(model, 1.0).update(scans[0])  # compiles
        tracker, began_s = RegionTracker(model, 1.0), time.process_time()
        shown = [tracker.update(scan).reported() for scan in scans]
        scores[f"{name}_ms_per_scan"] = 1e3 * (time.process_time() - began_s) / SCANS
        steps = [
            ((range(OBJECTS), real), (x.id, x.mean[:, :2])) for real, x in zip(truth, shown, strict=True)
        ]
        score, last = score_run(steps, 10.0), shown[-1]
        scores |= {f"{name}_gospa": score.gospa, f"{name}_switches": score.switches}
        scores[f"{name}_tracks"] = float(np.mean(list(map(len, shown))))
        axes.plot(truth[..., 0], truth[..., 1], color="0.85", lw=1)
        axes.plot(*scans[-1].points.T, "k.", ms=2)
        axes.plot(*last.mean[:, :2].T, "C1+")
        axes.set(
            title=f"As {'extended objects' * (name == 'extended') or name}: {len(last)} tracks",
            aspect="equal",
        )
        if tracker.extents:
            learnt, (i, j) = tracker.extents["radar"].of(last.id), match(truth[-1], last.mean[:, :2], 10.0)
            lengths = [np.sqrt(np.linalg.eigvalsh(each)[:, 1]) for each in (learnt[j], extents[i])]
            scores["length_error_share"] = np.abs(lengths[0] / lengths[1] - 1).mean()
            for centre, variances, directions in zip(last.mean[:, :2], *np.linalg.eigh(learnt), strict=True):
                angle, (width, length) = np.degrees(np.arctan2(*directions[::-1, 1])), 5 * np.sqrt(variances)
                axes.add_patch(Ellipse(centre, length, width, angle=angle, fill=False, color="C0"))
    return scores
