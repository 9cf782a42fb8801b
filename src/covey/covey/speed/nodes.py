"""Seconds of messages for some of an aircraft's components, which `ros` feeds to real nodes too."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from covey.scenario.loading import load_plan
from covey.speed.fusion import WITH_BIAS, heard_tracks
from covey.speed.meters import Trial, Work, Works
from covey.speed.pointing import LEVEL, square_map
from covey.wiring import PROCESSES, components_in
from uav_core import topics
from uav_core.component import Component, Topic
from uav_core.frames import camera_quaternion
from uav_core.identity import track_id
from uav_core.machine import Machine
from uav_core.messages import Controller, Detections, FlightMode, Goal, Pose, Tracks

Messages = list[tuple[Topic[Any], Any]]


class Feed(NamedTuple):
    names: tuple[str, ...]
    first: Messages
    steps: Iterator[tuple[int, Messages]]  # each with its time
    answer: Topic[Any]  # comes at each step


def kinds_named(*names: str) -> list[type[Component[Any]]]:
    return [kind for kind in dict.fromkeys(components_in(*PROCESSES)) if kind.name in names]


def _ground(trial: Trial) -> Messages:
    plan = load_plan("search", trial.seed, ["terrain.relief_m=0", "mission.size_m=[2000, 2000]"])
    return [(topics.TERRAIN, LEVEL), (topics.MISSION, plan.mission)]


def _pose(now_ns: int) -> Pose:
    return Pose(now_ns, np.array([0, 0, 60.0]), np.zeros(3), camera_quaternion(0, 1, 0), 1.0, True)


def _tracks(now_ns: int, sender: int, mean: Any, covariance: Any, hits: Any, existence: Any) -> Tracks:
    ids, times_ns = track_id(sender, 0, np.arange(len(mean))), np.full(len(mean), now_ns)
    return Tracks(now_ns, sender, 0, ids, 0 * ids, times_ns, hits, existence, existence, mean, covariance)


def fusion(trial: Trial) -> Feed:
    """Three aircraft's tracks of a road, to the picture."""
    _, source, _, mean = heard_tracks(trial.rng(), 3, trial.size)

    def step(now_ns: int) -> tuple[int, Messages]:
        each = [(i + 1, mean[source == i], np.ones((source == i).sum())) for i in range(3)]
        return now_ns, [
            (topics.PEER_TRACKS, _tracks(now_ns, i, x, WITH_BIAS * one[:, None, None], one.astype(int), one))
            for i, x, one in each
        ]

    return Feed(("fusion",), [], map(step, count(10**9, 10**9)), topics.FUSED_TRACKS)


def pixels(trial: Trial) -> Feed:
    """A frame's detections, to the aircraft's own tracks."""
    rng = trial.rng()
    spots_px = rng.uniform(10, (630, 500), (trial.size, 2))

    def step(now_ns: int) -> tuple[int, Messages]:
        frame = Detections(now_ns, rng.normal(spots_px, 1))
        return now_ns, [(topics.POSE, _pose(now_ns)), (topics.DETECTIONS, frame)]

    steps = map(step, count(10**9, 2 * 10**8))
    return Feed(("geolocator", "tracker"), _ground(trial), steps, topics.LOCAL_TRACKS)


def _decisions(trial: Trial, name: str, period_s: int, answer: Topic[Any]) -> Feed:
    """The map has a thousand cells for each track, and the tracks are spread over it."""
    rng, size = trial.rng(), trial.size
    unfound = square_map(rng, 1000 * size).unfound()
    mean = np.hstack([rng.uniform(-1, 1, (size, 2)) * unfound.corner_m, np.zeros((size, 2))])
    beliefs = mean, np.eye(4) * rng.uniform(4, 60, (size, 1, 1)), rng.integers(1, 30, size), rng.random(size)

    def step(now_ns: int) -> tuple[int, Messages]:
        goal = Goal(
            now_ns, FlightMode.WORK, "", -1, 0.0, Controller.IDLE, np.zeros(2), np.zeros(3), 0.0, False
        )
        tracks = _tracks(now_ns, 1, *beliefs)
        return now_ns, [(topics.POSE, _pose(now_ns)), (topics.GOAL, goal), (topics.BELIEVED_TRACKS, tracks)]

    first = [*_ground(trial), (topics.BELIEVED_MAP, unfound), *step(0)[1][:2]]
    return Feed((name,), first, map(step, count(period_s * 10**9, period_s * 10**9)), answer)


FEEDS = {
    "fusion": fusion,
    "pixels": pixels,
    "look": lambda trial: _decisions(trial, "sensor_manager", 1, topics.LOOK_REASON),
    "way": lambda trial: _decisions(trial, "scout", 60, topics.LOOK_REQUEST),  # always its turn
}


def in_python(trial: Trial, name: str) -> Works:
    feed, published = FEEDS[name](trial), set[Topic[Any]]()
    machine = Machine([kind(kind.Params()) for kind in kinds_named(*feed.names)])
    machine.tap = lambda topic, message: published.add(topic)

    def run(now_ns: int, messages: Messages) -> None:
        for topic, message in messages:
            machine.deliver(topic, message, now_ns)
        machine.tick(now_ns)

    run(0, feed.first)
    for step in feed.steps:
        published.clear()
        yield Work(partial(run, *step))
        assert feed.answer in published
