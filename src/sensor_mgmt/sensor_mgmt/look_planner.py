"""One camera's decision: its next frames, given the belief, its gimbal and the looks that others intend."""

import math
from collections import defaultdict, deque
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sensor_mgmt.gimbal_watch import camera_angles
from sensor_mgmt.look_ahead import Options, Stakes, Step, after_looks, plan_looks
from sensor_mgmt.looks import Aims, look_pattern, moves, rotations_of, sharp_zoom
from sensor_mgmt.outlook import Assessor, Outlook
from sensor_mgmt.settings import PointingParams
from uav_core.camera import Optics, level_rotations
from uav_core.columns import Array
from uav_core.component import to_ns
from uav_core.errors import MessageError
from uav_core.frames import look_angles
from uav_core.messages import (
    Finds,
    LookReason,
    Looks,
    Pose,
    Reason,
    Tracks,
    Unfound,
)
from uav_geo.sight import Sight

DECISION_NS = to_ns(1.0)  # fusion's period
PEER_LOOKS_NS = to_ns(4.0)  # by then a peer's tracks and coverage begin to tell of a look
LOST_FRAME_NS = to_ns(5.0)
MAX_PEERS = 4  # the nearest, whose looks are allowed for
GOLDEN_ANGLE_RAD = math.pi * (3 - math.sqrt(5))  # turns the pattern, so that its seams never repeat
MAX_TRACK_LOOKS = 16
IDLE_FINDS = 1e-6


class Planned(NamedTuple):
    exposure_ns: int
    point_m: Array
    zoom: float


class LookPlanner:
    def __init__(self, params: PointingParams) -> None:
        self._params, self._assessor = params, Assessor(params)
        self._optics = Optics(params.camera, params.objects.size_m)
        self._period_ns, self._decisions = to_ns(params.camera.period_s), 0
        self.plan: list[Planned] = []  # from the oldest frame that the map has yet to hear of
        self.scanned_ns = 0  # the newest that it has
        self._peers: defaultdict[int, deque[Looks]] = defaultdict(lambda: deque(maxlen=4))
        self._patterns: dict[int, Array] = {}
        one, still = np.ones((1, 1)), np.zeros(3)  # compiles the kernels, before take-off
        options = Options(one, one[None], *moves(params.camera, still, still[None]))
        plan_looks(options, Stakes(one[0], np.ones((1, 2)), one), 1)

    def hear(self, looks: Looks) -> None:
        zooms = looks.zoom.tolist()
        numbers = sum(looks.camera_m.tolist() + looks.aim_m.ravel().tolist() + zooms)
        if len(looks.aim_m) != len(zooms) or not math.isfinite(numbers) or min(zooms, default=1) < 1:
            raise MessageError(f"machine {looks.sender}'s looks each need a place, and a zoom of 1 or more")
        self._peers[looks.sender].append(looks)

    def decide(
        self,
        tracks: Tracks,
        finds: Finds | None,
        unfound: Unfound,
        pose: Pose,
        sight: Sight,
        stuck: bool,
        now_ns: int,
    ) -> LookReason:
        params, period_ns = self._params, self._period_ns
        last_ns = now_ns - (now_ns - self.scanned_ns) % period_ns
        start = np.array([*camera_angles(pose), math.log(pose.zoom)])
        camera_m = pose.position_m + pose.velocity_mps * (DECISION_NS * 1e-9 / 2 + params.camera.period_s)
        # A look that the gimbal is already turning to, and will reach for the next frame, stands.
        until_ns = last_ns + period_ns * (now_ns - last_ns > period_ns // 4)
        since_ns = max(self.scanned_ns, now_ns - LOST_FRAME_NS)
        kept = [each for each in self.plan if since_ns < each.exposure_ns <= until_ns and not stuck]
        reach_m = self.reach_m(camera_m, sight)
        outlook = self._assessor.assess(tracks, finds, unfound, sight, camera_m, reach_m)
        aims = self._aims(tracks, outlook, sight, camera_m, kept)
        angles, count = aims.angles(camera_m), len(aims.zoom) - len(kept)
        if kept and kept[-1].exposure_ns > now_ns:
            start, last_ns = angles[-1], until_ns
        cell_pd, track_pd = outlook.seen(sight, camera_m, rotations_of(angles), aims.zoom)
        # Each detection takes a track that is not yet a find only part of the way.
        progress = track_pd / np.maximum(outlook.hits_wanted, 1)[:, None]
        stakes = after_looks(outlook.stakes, cell_pd[count:], progress[count:])
        stakes = self._after_peers(stakes, outlook, sight, camera_m, reach_m, now_ns)
        frames, effort_rad = moves(params.camera, start, angles[:count])
        penalty = effort_rad * (params.pointing.effort * outlook.per_find)
        options = Options(cell_pd[:count], progress[:count], frames, penalty)
        steps = plan_looks(options, stakes, params.pointing.look_ahead)

        exposures_ns = [last_ns + period_ns * frames for frames in accumulate(step.frames for step in steps)]
        self.plan = kept + [
            Planned(exposure_ns, aims.point_m[step.look], float(aims.zoom[step.look]))
            for exposure_ns, step in zip(exposures_ns, steps, strict=True)
        ]
        while self.plan[-1].exposure_ns < now_ns + DECISION_NS + period_ns:
            self.plan.append(self.plan[-1]._replace(exposure_ns=self.plan[-1].exposure_ns + period_ns))
        soon = steps[: sum(each <= now_ns + DECISION_NS + period_ns * 3 // 4 for each in exposures_ns)]
        if soon and not stuck and len(outlook.rows):
            self._assessor.note_looks(outlook.rows, track_pd[[step.look for step in soon]])
        return self._reason(soon or steps[:1], aims, cell_pd, tracks, outlook, stuck, now_ns)

    def reach_m(self, camera_m: Array, sight: Sight) -> float:
        optics, height_m = self._optics, max(camera_m[2] - sight.terrain.lowest_m, 1.0)
        return float(
            min(
                height_m / math.tan(optics.min_depression_rad),
                1.5 * optics.half_range_m * optics.camera.max_zoom,
            )
        )

    def _aims(
        self, tracks: Tracks, outlook: Outlook, sight: Sight, camera_m: Array, kept: list[Planned]
    ) -> Aims:
        """The pattern's looks and those at the tracks with most at stake; and last, those that are `kept`."""
        self._decisions += 1
        terrain, optics = sight.terrain, self._optics
        band = round(4 * math.log2(max(camera_m[2] - terrain.height_m(*camera_m[:2]), 1.0)))
        if band not in self._patterns:
            self._patterns[band] = look_pattern(optics, 2 ** (band / 4))
        tilt_rad, azimuth_rad, zoom = self._patterns[band].T
        rays = level_rotations(tilt_rad, azimuth_rad + self._decisions * GOLDEN_ANGLE_RAD)[:, :, 2]
        around_m = camera_m + rays * np.maximum(terrain.ranges_m(camera_m, rays), 1.0)[:, None]
        at_tracks_m = terrain.drape(tracks.mean[outlook.rows[:MAX_TRACK_LOOKS]])
        offsets_m = at_tracks_m - camera_m
        closer = sharp_zoom(optics, np.sqrt((offsets_m * offsets_m).sum(axis=1)))
        zoomed = closer > 1
        return Aims(
            np.concatenate(
                [at_tracks_m, around_m, at_tracks_m[zoomed], *(each.point_m[None] for each in kept)]
            ),
            np.concatenate([[1.0] * len(closer), zoom, closer[zoomed], [each.zoom for each in kept]]),
        )

    def _after_peers(
        self, stakes: Stakes, outlook: Outlook, sight: Sight, camera_m: Array, reach_m: float, now_ns: int
    ) -> Stakes:
        here_m, near = camera_m.tolist(), []
        for sender, told in self._peers.items():
            if abs(now_ns - told[-1].stamp_ns) < PEER_LOOKS_NS:
                near.append((math.dist(told[-1].camera_m.tolist(), here_m), sender))
        clear = 1 - self._params.objects.hidden_share
        # Only one aircraft's own detections make a find, so both keep at a track that is not yet one.
        shared = clear * (outlook.hits_wanted == 0)[:, None]
        for away_m, sender in sorted(near)[:MAX_PEERS]:
            looks = [each for each in self._peers[sender] if abs(now_ns - each.stamp_ns) < PEER_LOOKS_NS]
            if away_m < 3 * reach_m and len(zooms := np.concatenate([each.zoom for each in looks])):
                theirs_m = looks[-1].camera_m
                aims_m = sight.terrain.drape(np.concatenate([each.aim_m for each in looks]))
                rotations = level_rotations(*look_angles(aims_m - theirs_m))
                cell_pd, track_pd = outlook.seen(sight, theirs_m, rotations, zooms)
                stakes = after_looks(stakes, clear * cell_pd, shared * track_pd)
        return stakes

    def _reason(
        self,
        steps: list[Step],
        aims: Aims,
        cell_pd: Array,
        tracks: Tracks,
        outlook: Outlook,
        stuck: bool,
        now_ns: int,
    ) -> LookReason:
        best = max(steps, key=lambda step: step.search_gain + step.track_gain)
        reason, track = Reason.SEARCH, 0
        if best.track_gain > best.search_gain and best.track >= 0:
            reason = Reason.CONFIRM if outlook.hits_wanted[best.track] else Reason.TRACK
            track = int(tracks.id[outlook.rows[best.track]])
        if stuck or best.search_gain + best.track_gain < IDLE_FINDS * outlook.per_find:
            reason = Reason.STUCK if stuck else Reason.IDLE
        finds = float(outlook.finds @ (1 - (1 - cell_pd[[step.look for step in steps]]).prod(axis=0)))
        _, _, search_gain, track_gain, _, penalty = map(sum, zip(*steps, strict=True))
        look = aims.point_m[best.look, :2], float(aims.zoom[best.look])
        return LookReason(now_ns, reason, *look, track, finds, search_gain, track_gain, penalty)
