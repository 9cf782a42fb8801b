"""The follower: a multirotor's station beside the object that it follows, and how tightly to keep it.

The fleet's tracks tell standing from moving, once a second. Here the same tracker runs on every frame, with
one model for a steady object and one for a manoeuvring one, on the detections near the object alone.
"""

import cmath
import math

import numpy as np

import mot_tracker
from mot_tracker.motion import Mode, Motion
from uav_core import topics
from uav_core.columns import pair
from uav_core.component import Component, on
from uav_core.config import Settings
from uav_core.equipment import Airframe, Camera
from uav_core.errors import MessageError
from uav_core.messages import Controller, Goal, Scan, Station

MOTION = Motion((Mode(0.003), Mode(0.3, jerk_m2ps5=0.5)), 4.0, 6.0, 60.0, 2.0)
GATE_M = 30.0  # from where the fleet has the object
LEAST_HITS = 3
UNSEEN_S = 2.5  # then guidance follows the fleet's track instead
CALM = 0.6  # a chance of a manoeuvre up to this is often noise
ANTICIPATION = 0.6  # the share of an acceleration that is copied: it is seen late, and soon ends
DOUBT_M = 6.0  # an error in position this large is as much cause for care as a manoeuvre


class FollowerParams(Settings):
    airframe: Airframe = Airframe()
    camera: Camera = Camera()


class Follower(Component[FollowerParams]):
    name = "follower"
    Params = FollowerParams
    outputs = (topics.STATION,)

    def __init__(self, params: FollowerParams) -> None:
        super().__init__(params)
        self._goal: Goal | None = None
        self._tracker, self._stand_off_m = mot_tracker.Tracker(MOTION), 0j
        mot_tracker.warm_up()

    @on(topics.GOAL)
    def on_goal(self, goal: Goal, now_ns: int) -> None:
        if goal.controller != Controller.FOLLOW or self.params.airframe.fixed_wing:
            self._goal = None
            return
        if self._goal is None or self._goal.task != goal.task:  # it stays on the side from which it came
            self._tracker = mot_tracker.Tracker(MOTION)
            self._stand_off_m = cmath.rect(
                goal.radius_m, cmath.phase(complex(*goal.start_m - goal.end_m[:2]))
            )
        self._goal = goal

    @on(topics.SCAN)
    def on_scan(self, scan: Scan, now_ns: int) -> None:
        if (goal := self._goal) is None:
            return
        expected_m = goal.end_m[:2] + goal.velocity_mps * (scan.stamp_ns - goal.stamp_ns) * 1e-9
        near, time_s = np.hypot(*(scan.points_m - expected_m).T) < GATE_M, scan.stamp_ns * 1e-9
        seen = scan.points_m[near], scan.covariance_m2[near], self.params.camera.detection_probability
        try:
            tracks = self._tracker.update(
                mot_tracker.Scan(time_s, *seen, scan.clutter_density[near], 0.1 / GATE_M**2)
            )
        except ValueError as error:
            raise MessageError(str(error)) from error
        apart_m = np.hypot(*(tracks.mean[:, :2] - expected_m).T)
        apart_m[(tracks.hits < LEAST_HITS) | (time_s - tracks.last_seen_s > UNSEEN_S)] = np.inf
        if apart_m.min(initial=np.inf) > GATE_M:
            return
        row = apart_m.argmin()
        manoeuvring = max(tracks.mode_probability[row, 1] - CALM, 0.0) ** 2 / (1 - CALM) ** 2
        doubt = -math.expm1(-np.trace(tracks.covariance[row, :2, :2]) / DOUBT_M**2)
        place_m, stamp_ns = (
            tracks.mean[row, :2] + pair(self._stand_off_m),
            max(scan.stamp_ns, round(self._tracker.time_s * 1e9)),
        )
        agitation = 1 - (1 - manoeuvring) * (1 - doubt)
        self.publish(
            topics.STATION,
            Station(
                stamp_ns,
                goal.task,
                place_m,
                tracks.mean[row, 2:],
                ANTICIPATION * tracks.acceleration[row],
                agitation,
            ),
        )
