"""The one Bayes step by which every report updates the fused tracks and the search map.

Each object's density is multiplied by a + b g(x), where g is the chance that the report's region holds x.

- A rule of reliability ρ has a = 1 - ρ and b = ρ, scaled to keep the expected count.
- An empty region has a = 1 and b = -ρ.
- A sighting has the likelihood (1 - ρ) Z + ρ Σ g(x) over all objects, where Z is what the belief expected in
  the region when it was told. So a = 1 and b = ρ / ((1 - ρ) Z + ρ E), where E is what it now expects there
  apart from the object itself. A track in the region explains it, and fruitless looks discredit it.

The step starts each time from the belief that the cameras alone give, so a report counts once, and one that
is withdrawn leaves no trace. Mahler, "Statistical Multisource-Multitarget Information Fusion", 2007.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mot_tracker.map_grid import read_raster
from mot_tracker.nodes.models import moving_mode
from mot_tracker.nodes.track_tables import joined
from mot_tracker.search_map import spread_m2
from sensor_mgmt.evidence.region import Moments, Region
from uav_core.columns import Array
from uav_core.equipment import ObjectKind
from uav_core.messages import Claim, Report, Tracks, Unfound

COMPANIONS_DOUBT = 0.1  # of Z: once looks leave less than this, the rest of a party is not believed in either
UNDER_WAY_MPS = 0.3
LEAST_EXISTENCE = 0.02  # of a beacon's own track
SPEED_SIGMA_MPS = 0.3  # of a beacon


class Weighed(NamedTuple):
    credence: float
    track: int  # that it is probably about, or 0


class Statement:
    """A report, ready to be applied again and again."""

    def __init__(self, report: Report, objects: ObjectKind) -> None:
        self.report, self._objects, self._region = report, objects, Region(report)

    def age_s(self, now_ns: int) -> float:
        return max((now_ns - self.report.told_ns) * 1e-9, 0.0) + self.report.age_s

    def expected(self, belief: "Belief") -> float:
        """Z, for a report that is being told now."""
        in_cells, moments, _ = self._likelihood(belief)
        in_map = float(sum((part * g).sum() for part, g in zip(belief.parts, in_cells, strict=True)))
        if self.report.claim == Claim.RULE:
            return 1 - self.report.reliability * (1 - in_map / max(float(belief.parts.sum()), 1e-30))
        return in_map + float(belief.tracks.existence @ moments.mean)

    def apply(self, belief: "Belief") -> Weighed:
        report, rho = self.report, self.report.reliability
        in_cells, moments, gain = self._likelihood(belief)
        if report.claim in (Claim.RULE, Claim.EMPTY):
            a, b = (
                ((1 - rho) / report.expected, rho / report.expected)
                if report.claim == Claim.RULE
                else (1.0, -rho)
            )
            belief.weigh_tracks(a, b, moments, gain)
            belief.scale_map(a + b * np.array(in_cells), report.claim == Claim.EMPTY)
            return Weighed(rho, 0)
        in_map, in_tracks = belief.parts * in_cells, belief.tracks.existence * moments.mean
        unfound, tracked = float(in_map.sum()), float(in_tracks.sum())
        evidence = (1 - rho) * report.expected + rho * (unfound + tracked)
        credence, shares = rho * (unfound + tracked) / evidence, rho * in_tracks / evidence
        track = int(belief.tracks.id[shares.argmax()]) if shares.max(initial=0.0) > 0.5 else 0
        belief.weigh_tracks(1.0, rho / (evidence - rho * in_tracks), moments, gain)
        b = rho / evidence
        if report.claim == Claim.BEACON:
            if b * unfound > LEAST_EXISTENCE:
                belief.add_track(self._own_track(b * unfound, belief.tracks.stamp_ns))
            return Weighed(credence, track or report.id * (b * unfound > 0.5))
        companions = max(report.count - max(tracked, 1.0), 0.0) * credence
        belief.add_to_map(in_map * (b + companions / (unfound + COMPANIONS_DOUBT * report.expected)))
        return Weighed(credence, track)

    def _likelihood(self, belief: "Belief") -> tuple[tuple[Array, Array], Moments, Array]:
        """g in each cell, for still and for moving objects; its moments for each track; their gain."""
        report, tracks, grid, objects = self.report, belief.tracks, belief.grid, self._objects
        region, age_s, scale = self._region, self.age_s(tracks.stamp_ns) * (report.claim != Claim.RULE), 1.0
        if report.claim == Claim.BEACON:  # it says where it is going, so its region goes along
            place_m, variance_m2 = self._carried(age_s)
            region = Region(replace(report, points_m=place_m[None], fade_m=math.sqrt(variance_m2)))
            age_s, scale = 0.0, report.fade_m**2 / variance_m2
        # Where each track was then: back along its velocity, as far as a course lasts, give or take the rest.
        back_s = tracks.moving * -objects.course_time_s * math.expm1(-age_s / objects.course_time_s)
        then = np.concatenate(
            [np.broadcast_to(np.eye(2), (len(back_s), 2, 2)), -back_s[:, None, None] * np.eye(2)], axis=2
        )
        strayed_m2 = tracks.moving * np.maximum(
            spread_m2(objects, age_s) - (objects.speed_mps * back_s) ** 2 / 2, 0.0
        )
        cross = tracks.covariance @ then.transpose(0, 2, 1)
        root_m = np.linalg.cholesky(then @ cross + (strayed_m2[:, None, None] + 1e-6) * np.eye(2))
        moments = region.moments(np.einsum("nij,nj->ni", then, tracks.mean), root_m)
        in_cells = region.on_grid(grid), region.on_grid(grid, math.sqrt(max(spread_m2(objects, age_s), 0.0)))
        gain = cross @ np.linalg.inv(root_m).transpose(0, 2, 1)
        return (scale * in_cells[0], scale * in_cells[1]), Moments(*(scale * each for each in moments)), gain

    def _carried(self, age_s: float) -> tuple[Array, float]:
        report, course_s = self.report, self._objects.course_time_s
        under_way = 1.0 if math.hypot(*report.velocity_mps) > UNDER_WAY_MPS else age_s / self._objects.spell_s
        wander_m2 = min(
            moving_mode(self._objects).noise_m2ps3 * age_s**3 / 3, spread_m2(self._objects, age_s)
        )
        place_m = report.points_m[0] - report.velocity_mps * course_s * math.expm1(-age_s / course_s)
        return place_m, report.fade_m**2 + min(under_way, 1.0) * max(wander_m2, 0.0)

    def _own_track(self, existence: float, now_ns: int) -> Tracks:
        """An object that only its beacon tells of."""
        report, age_s = self.report, self.age_s(now_ns)
        place_m, variance_m2 = self._carried(age_s)
        seen_ns, moving = now_ns - round(age_s * 1e9), float(math.hypot(*report.velocity_mps) > UNDER_WAY_MPS)
        speed_m2 = SPEED_SIGMA_MPS**2 + moving * min(
            moving_mode(self._objects).noise_m2ps3 * age_s, self._objects.speed_mps**2
        )
        state = (
            np.append(place_m, report.velocity_mps),
            np.diag([variance_m2, variance_m2, speed_m2, speed_m2]),
        )
        row = report.id, seen_ns, seen_ns, 0, existence, moving, *state
        return Tracks(now_ns, 0, 0, *(np.array([value]) for value in row))  # type: ignore[arg-type]


class Belief:
    """Tracks and a map, as reports change them. The messages that it starts from are left alone."""

    def __init__(self, tracks: Tracks, unfound: Unfound, expected_objects: float) -> None:
        self.tracks, self._unfound, self._objects = tracks, unfound, expected_objects
        self.grid, values = read_raster(unfound)
        moving = values * unfound.moving.reshape(values.shape) / np.float32(255)
        self.parts = np.array([np.maximum(values - moving, 0), moving])  # of objects that stay, and that move
        self._unseen, self._left = 255.0 - unfound.seen, 1 - unfound.detected_share

    @property
    def unfound(self) -> Unfound:
        values = self.parts.sum(axis=0).ravel()
        moving = (255 * self.parts[1].ravel() / (values + 1e-30) + 0.5).astype(np.uint8)
        seen, detected = (255.5 - self._unseen).astype(np.uint8), max(1 - self._left, 0.0)
        return replace(
            self._unfound, values=values.astype(np.float32), moving=moving, seen=seen, detected_share=detected
        )

    def weigh_tracks(self, a: float, b: Array | float, g: Moments, gain: Array) -> None:
        """Each stays a Gaussian, with the moments of the exact result."""
        tracks, likelihood = self.tracks, np.maximum(a + b * g.mean, 1e-300)
        b = b / likelihood
        shift = b[:, None] * g.first
        spread = (
            (a / likelihood)[:, None, None] * np.eye(2)
            + b[:, None, None] * g.second
            - shift[:, None] * shift[..., None]
        )
        self.tracks = replace(
            tracks,
            existence=tracks.existence
            * likelihood
            / (1 - np.minimum(tracks.existence, 1 - 1e-9) + tracks.existence * likelihood),
            mean=tracks.mean + np.einsum("nij,nj->ni", gain, shift),
            covariance=tracks.covariance + gain @ (spread - (1 - 1e-9) * np.eye(2)) @ gain.transpose(0, 2, 1),
        )

    def scale_map(self, factors: Array, by_looking: bool) -> None:
        before, self.parts = float(self.parts.sum()), self.parts * factors
        self._left *= float(self.parts.sum()) / max(before, 1e-30)
        if by_looking:
            self._unseen = self._unseen * factors[0].ravel()

    def add_to_map(self, objects: Array) -> None:
        self.parts, self._left = self.parts + objects, self._left + float(objects.sum()) / self._objects

    def add_track(self, track: Tracks) -> None:
        head = {"stamp_ns": self.tracks.stamp_ns, "sender": self.tracks.sender, "boot": self.tracks.boot}
        self.tracks = replace(joined([self.tracks, track]), **head)  # type: ignore[arg-type]
        self._left += float(track.existence[0]) / self._objects
