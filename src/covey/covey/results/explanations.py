"""The report's account of what the fleet thought: why each camera looked, and what came of each report."""

from collections import Counter
from typing import Any

import numpy as np

from covey.results.history import History
from sensor_mgmt.evidence.checks import in_words
from sensor_mgmt.evidence.desk import number_of
from uav_core.identity import track_label
from uav_core.messages import Claim, Figure, LookReason, Reason

SHARE_WINDOW_S = 30
MOST_REPORTS = 200


def look_at(history: History, second: int, aircraft: int) -> list[Any] | None:
    """Its words, and the place that it was drawn to."""
    look = history.look_reasons.get((second, aircraft))
    if look is None:
        return None
    aim_m = None if look.reason == Reason.BASELINE else look.aim_m.round().tolist()
    return [*_words(look, history.plan.scenario.pointing.policy), aim_m]


def _words(look: LookReason, policy: str) -> tuple[str, str]:
    headline = {
        Reason.SEARCH: f"searching: {look.unfound:.2g} finds expected",
        Reason.TRACK: f"renewing track {track_label(look.track)}",
        Reason.CONFIRM: f"checking new track {track_label(look.track)}",
        Reason.TASK: "held by its task",
        Reason.BASELINE: policy,
        Reason.IDLE: "nothing in reach is worth a look",
        Reason.STUCK: "gimbal stuck",
    }[look.reason] + f", zoom {look.zoom:.1f}" * (look.zoom > 1)
    unit, weighed = "nats" if policy == "information" else "m", look.reason <= Reason.CONFIRM
    gains = f"gains {look.search_gain:.3f} {unit} by search, {look.track_gain:.3f} by tracks"
    return headline, gains * weighed


def reason_shares(history: History) -> dict[str, list[list[float]]]:
    """For each reason that was given: times, and its percentage of all cameras' decisions about then."""
    counts = Counter(
        (second // SHARE_WINDOW_S, each.reason) for (second, _), each in history.look_reasons.items()
    )
    totals = Counter(second // SHARE_WINDOW_S for second, _ in history.look_reasons)
    return {
        reason.name.lower(): [
            [(at + 0.5) * SHARE_WINDOW_S, round(100 * counts[at, reason] / total)]
            for at, total in sorted(totals.items())
        ]
        for reason in sorted({reason for _, reason in counts})
    }


def report_rows(history: History) -> list[dict[str, Any]]:
    """Beacons, which are many and change all the time, come last."""
    credences: dict[int, list[list[float]]] = {}
    for second, each in history.credences.items():
        for report, credence in zip(each.report.tolist(), each.credence.round(2).tolist(), strict=True):
            series = credences.setdefault(report, [])
            if not series or abs(series[-1][1] - credence) >= 0.02:
                series.append([second, credence])
    reports = sorted(history.reports.values(), key=lambda each: (each.claim == Claim.BEACON, each.id))
    return [
        {
            "number": number_of(each.id),
            "time": each.told_ns / 1e9,
            "withdrawn": history.withdrawn_ns[each.id] / 1e9 if each.id in history.withdrawn_ns else None,
            "text": each.text,
            "reading": in_words(each),
            "credence": credences.get(each.id, []) if each.claim in (Claim.SIGHTING, Claim.BEACON) else [],
            "parts": [part.round().tolist() for part in np.split(each.points_m, each.part_ends[:-1])]
            * (each.claim != Claim.BEACON),
            "closed": each.figure == Figure.AREA,
            "reach": each.radius_m + each.fade_m,
        }
        for each in reports[:MOST_REPORTS]
    ]


def activity_counts(history: History, stride: int) -> dict[str, list[list[int]]]:
    """How many tracks of the picture are probably doing each thing, and how many are in groups."""
    series: dict[str, list[list[int]]] = {}
    for second in list(history.pictures)[::stride]:
        if state := history.layers.get((second, "activity")):
            names = state.columns.split("\n")
            for name, count in zip(
                names, (state.values.reshape(-1, len(names)) > 0.5).sum(axis=0).tolist(), strict=True
            ):
                series.setdefault(name, []).append([second, count])
            groups = history.layers.get((second, "groups"))
            series.setdefault("in groups", []).append([second, len(groups.key) if groups else 0])
    return series
