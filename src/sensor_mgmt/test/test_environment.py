import math
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sensor_mgmt.environment import ContinuousLayer, EnvironmentModel, NominalLayer
from sensor_mgmt.environment.node import SHIPPED, Environment, EnvironmentParams
from uav_core import topics
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Happening
from uav_core.places import Place, PlaceKind, place_columns

SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])


class Level(ContinuousLayer):
    """A constant, which a gauge, a table of tides and another layer all measure alike."""

    name, sources, first_sigmas = "level", ("gauge", "tides", "other level"), (10.0,)

    def dynamics(self, step_s):
        return np.eye(1), np.zeros((1, 1))

    def update(self, source, data, now_ns):
        self.keep(["river"])
        for z in np.ravel(getattr(data, "mean", data)):
            self.measure(np.array([0]), np.array([[z]]), np.eye(1), np.eye(1))


class Weather(NominalLayer):
    name, sources, states, sojourn_s = "weather", ("umbrellas",), ("dry", "wet"), 3.0

    def update(self, source, data, now_ns):
        self.keep(["here"])
        self.weigh(np.array([0]), np.array(data))


def made(kind):
    return kind(ObjectKind(), Identity())


def test_a_continuous_layer_takes_sensors_knowledge_and_layers_alike_as_they_come_and_go():
    level, other = made(Level), made(Level)
    other.sources, model = (), EnvironmentModel([level])
    other.keep(["river"])
    other.mean[:] = 6.0
    model.sense("gauge", 1.0)
    model.sense("gauge", 2.0)
    model.cycle(0)
    model.knowledge["tides"], model.layers["other level"] = [3.0], other
    model.cycle(10**9)
    del model.knowledge["tides"], model.layers["other level"]
    model.cycle(2 * 10**9)
    assert_allclose([level.mean.item(), level.covariance.item()], [12 / 4.01, 1 / 4.01])


def test_a_nominal_layer_agrees_with_a_sum_over_all_histories():
    likelihoods, stay = np.random.default_rng(0).random((5, 2)), (1 + math.exp(-1 / 3)) / 2
    model, last = EnvironmentModel([made(Weather)]), np.zeros(2)
    for second, each in enumerate(likelihoods):
        model.sense("umbrellas", each)
        model.cycle(second * 10**9)
    for history in product((0, 1), repeat=5):
        last[history[-1]] += (
            likelihoods[range(5), history].prod() * np.where(np.diff(history), 1 - stay, stay).prod()
        )
    assert_allclose(model.layers["weather"].probability[0], last / last.sum())


@pytest.fixture
def ground(drive, make_mission, make_tracks):
    """watch(places) gives a station's environment, and a function that shows it one second's picture."""

    def watch(places=(), layers=SHIPPED, objects=None, noise_m=0.5):
        node, rng = (
            Environment(EnvironmentParams(identity=Identity(id=0), objects=objects or ObjectKind())),
            np.random.default_rng(0),
        )
        drive(node, 0, (topics.MISSION, make_mission(layers="\n".join(layers), **place_columns(places))))

        def show(second, places_m, velocities_mps, **fields):
            seen_m, seen_mps = rng.normal(places_m, noise_m), rng.normal(velocities_mps, noise_m / 3)
            tracks = make_tracks(seen_m, second, max(noise_m, 0.1), seen_mps, max(noise_m / 3, 0.1), **fields)
            return drive(node, second, (topics.PICTURE, tracks), tick=True)

        return node, show

    return watch


def test_each_activity_is_recognised_and_so_is_a_change(ground):
    node, show = ground()

    def doing():
        layer = node.model.layers["activity"]
        return [layer.states[i] for i in layer.probability.argmax(axis=1)]

    for t in range(1, 20):
        turning = 50 * np.exp(0.2j * t)
        places = np.array([0, 100 + 1.2 * t, 500 + 12 * t, turning + 900j])
        velocities = np.array([0, 1.2, 12, 0.2j * turning])
        show(t, *(np.column_stack([each.real, each.imag]) for each in (places, velocities)))
    assert doing() == ["still", "walking", "driving", "turning"]
    assert node.model.layers["turning"].mean[3, 1] == pytest.approx(0.2, abs=0.04)
    for t in range(20, 24):
        show(t, np.column_stack([places.real, places.imag]), np.zeros((4, 2)))
    assert doing() == ["still"] * 4


def test_zones_and_lines_tell_of_each_event_once_despite_noise(ground):
    gate = Place("gate", PlaceKind.COUNT_LINE, [np.array([[60.0, -20.0], [60.0, 20.0]])])
    _, show = ground([Place("yard", PlaceKind.ZONE, [SQUARE * 20]), gate], noise_m=1.0)
    # One dawdles on the yard's edge, stops inside, leaves, and crosses the gate twice. One passes its end.
    east_m = np.interp(np.arange(200), [0, 20, 50, 65, 95, 150, 170], [-50, -20, -20, 2, 2, 85, 40])
    events = []
    for t in range(1, 199):
        places_m, speed_mps = [[east_m[t], 0], [east_m[t], 40]], east_m[t + 1] - east_m[t]
        if told := show(t, places_m, [[speed_mps, 0]] * 2).get(topics.ZONE_EVENTS):
            events += zip(
                told.place.tolist(), told.track.tolist(), map(Happening, told.happening), strict=True
            )
    entered, left, stopped, rightwards, leftwards = Happening
    assert events == [(0, 1, entered), (0, 1, stopped), (0, 1, left), (1, 1, rightwards), (1, 1, leftwards)]


def test_a_track_that_is_only_predicted_makes_no_event(ground):
    _, show = ground([Place("yard", PlaceKind.ZONE, [SQUARE * 20])])
    told = [show(t, [[5 * t - 50, 0]], [[5, 0]], seen_ns=10**9) for t in range(1, 12)]
    assert not any(topics.ZONE_EVENTS in each for each in told)


def test_groups_agree_with_those_labelled_in_a_real_crowd(ground, shared):
    folder = shared / "data/trajectories/eth_ucy/seq_eth"
    rows = np.loadtxt(folder / "obsmat.txt.gz")
    groups = [sorted(map(int, line.split())) for line in (folder / "groups.txt").read_text().splitlines()]
    labelled, found = {pair for group in groups for pair in combinations(group, 2)}, set()
    node, show = ground(noise_m=0.0)
    for frame in np.unique(rows[:, 0])[::2]:
        now = rows[rows[:, 0] == frame]
        show(frame / 15, now[:, [2, 4]], now[:, [5, 7]], id=now[:, 1].astype(int))
        keys, values = node.model.layers["groups"].table()
        group = dict(zip(keys, values[:, 0], strict=True))
        found |= {(a, b) for a, b in combinations(sorted(keys), 2) if group[a] == group[b]}
    assert len(found & labelled) > 0.6 * len(found) and len(found & labelled) > 0.7 * len(labelled)


def test_a_layer_from_a_users_package_joins_and_leaves_in_flight_while_the_rest_keep_their_states(
    ground, drive, make_mission, tmp_path, monkeypatch
):
    (tmp_path / "fast.py").write_text(
        "from sensor_mgmt.environment import Layer\n"
        "class Speeds(Layer):\n"
        "    name, sources, columns = 'speeds', ('tracks',), ('east_mps',)\n"
        "    def update(self, source, data, now_ns): self.rows = list(data.rows), data.mean[:, 2:3]\n"
        "    def table(self): return self.rows\n"
    )
    (info := tmp_path / "fast-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: fast\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[covey.layers]\nspeeds = fast:Speeds\n")
    monkeypatch.syspath_prepend(tmp_path)
    node, show = ground(layers=["tracks", "activity"], noise_m=0.0)
    activity = node.model.layers["activity"]
    said = drive(node, 1, (topics.MISSION, make_mission(layers="tracks\nactivity\nspeeds\nos:system")))
    assert "'os:system' is not installed" in said[topics.ALERT].text
    state = show(2, [[0, 0]], [[7, 0]])[topics.LAYER_STATE]
    assert (state.layer, state.columns, state.values.tolist()) == ("speeds", "east_mps", [7])
    drive(node, 3, (topics.MISSION, make_mission(layers="tracks\nactivity")))
    assert show(4, [[0, 0]], [[7, 0]])[topics.LAYER_STATE].layer == "activity"
    assert node.model.layers["activity"] is activity
