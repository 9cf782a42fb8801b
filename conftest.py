"""Fixtures for every package's tests."""

import gc
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mission_control.orders import Kind, Order, order_columns
from mission_control.tasks import numbered
from uav_core.frames import camera_quaternion
from uav_core.messages import FlightMode, Mission, Neighbours, Pattern, Pose, Raster, Tracks, Unfound
from uav_core.places import place_columns


def pytest_collection_finish():
    """A flight makes many objects, for which the collector would go over every module again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and benchmark cases: $COVEY_SHARED, or `shared` beside the checkout."""
    folder = Path(os.environ.get("COVEY_SHARED", Path(__file__).parent.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"public test data not found in {folder}; set COVEY_SHARED")
    return folder


@pytest.fixture
def drive():
    """drive(component, time_s, (topic, message)..., tick=False) gives its last message on each topic."""

    def drive(component, time_s, *inputs, tick=False):
        now_ns = round(time_s * 1e9)
        for topic, message in inputs:
            component.inputs[topic](component, message, now_ns)
        if tick:
            component.tick(now_ns)
        return dict(component.take_outbox())

    return drive


@pytest.fixture
def level_ground():
    return Raster(0, np.array([-2000.0, -2000.0]), 2000.0, 2, np.zeros(4, np.float32))


@pytest.fixture
def make_mission():
    """By default, two multirotors search 400 by 200 m about the origin, from homes to its south.

    `orders` replace the search. Their tasks are numbered as mission control would.
    """
    corners = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
    mission = Mission(
        id=7, revision=0, start_ns=0, map_id=7, auction=True, capabilities=np.zeros(2, int),
        capability_names="", next_task=0, **order_columns([Order(Kind.SEARCH, [corners * (200, 100)])]),
        area_m=corners * (200, 100), area_ring_ends=np.array([4]), expected_objects=5.0, cell_m=10.0,
        lane_spacing_m=100.0, leg_length_m=200.0, pattern=Pattern.LAWNMOWER, area_order=0, search_goal=0.99,
        moving_share=0.0, prior_step=1, prior=np.empty(0, np.uint8), layers="", **place_columns([]),
        orbit_radius_m=30.0, orbit_s=20.0, orbit_finds=True,
        fence_m=corners * 300, fence_ring_ends=np.array([4]), ceiling_m=120.0, separation_m=10.0,
        aircraft=np.array([1, 2]), homes_m=np.array([[-20.0, -200.0, 0.0], [20.0, -200.0, 0.0]]),
        levels_m=np.array([50.0, 65.0]), return_levels_m=np.array([50.0, 65.0]), clearance_m=15.0,
    )  # fmt: skip

    def make_mission(orders=(), **changes):
        ordered = numbered(
            replace(mission, area_order=-1, **order_columns(orders)) if orders else mission, None
        )
        return replace(ordered, **changes)

    return make_mission


@pytest.fixture
def make_unfound():
    """A search map from its values [row north, column east], about the origin. Nothing hides or moves."""

    def make_unfound(values, cell_m=10.0, **changes):
        values = np.asarray(values, np.float32)
        corner_m, none = -cell_m / 2 * np.array(values.shape[::-1], float), np.zeros(values.size, np.uint8)
        in_sight = np.full(4 * values.size, 255, np.uint8)
        unfound = Unfound(0, corner_m, cell_m, values.shape[1], values.ravel(), none, in_sight, none, 0.0)
        return replace(unfound, **changes)

    return make_unfound


@pytest.fixture
def make_tracks():
    """Sure, still and long-known tracks at places (n, 2), seen just now. A field is for all, or for each."""

    def make_tracks(places_m, time_s=0.0, sigma_m=3.0, velocity_mps=0.0, speed_sigma_mps=0.3, **fields):
        places_m, stamp_ns = np.reshape(places_m, (-1, 2)).astype(float), round(time_s * 1e9)
        count, fields = len(places_m), {"hits": 50, "existence": 0.9999, "moving": 0.0} | fields
        columns = {"id": np.arange(count) + 1, "born_ns": 0, "seen_ns": stamp_ns} | fields
        return Tracks(
            stamp_ns, 1, 0, **{name: np.broadcast_to(each, count).copy() for name, each in columns.items()},
            mean=np.hstack([places_m, np.broadcast_to(velocity_mps, (count, 2))]),
            covariance=np.tile(np.diag(np.repeat([sigma_m, speed_sigma_mps], 2) ** 2), (count, 1, 1)),
        )  # fmt: skip

    return make_tracks


@pytest.fixture
def make_pose():
    """By default, hovering with the camera straight down."""

    def make_pose(
        time_s, position_m, velocity_mps=(0, 0, 0), battery=1.0, airborne=True, look=(np.pi / 2, 0)
    ):
        motion = np.array(position_m, float), np.array(velocity_mps, float)
        return Pose(round(time_s * 1e9), *motion, camera_quaternion(0.0, *look), battery, airborne)

    return make_pose


@pytest.fixture
def make_neighbours():
    """From the position of each aircraft by id. The other fields are the same for all."""

    def make_neighbours(
        time_s,
        at,
        velocity_mps=(0, 0, 0),
        battery=1.0,
        mode=FlightMode.WORK,
        task=-1,
        bid=0.0,
        response=0,
        alarms=0,
        drift_m=0.0,
    ):
        stamp_ns, velocity_mps = round(time_s * 1e9), np.array(velocity_mps, float)
        values = stamp_ns, velocity_mps, battery, mode, task, bid, response, alarms, drift_m
        each = [np.array([value] * len(at)) for value in values]
        return Neighbours(np.array(list(at)), each[0], np.array(list(at.values()), float), *each[1:])

    return make_neighbours
