import math
from itertools import pairwise

import numpy as np
import pytest

from formation_control import consensus, graph
from formation_control.conditions import STEP_S
from formation_control.consensus import Copy
from formation_control.settings import Formation, FormationError
from formation_control.shapes import Form
from uav_core.equipment import Airframe
from uav_core.messages import Copies

IDS = list(range(1, 9))
CHAIN, RING = tuple(pairwise(IDS)), (*pairwise(IDS), (8, 1))


def disagreement(settings, delay_steps, seconds):
    """The spread of the copies' shifts at each step, as the flight code moves them."""
    listens, count = graph.listening(settings, graph.linked(settings, IDS)), len(IDS)
    copies = [Copy(0.0, complex(each), 0j) for each in np.random.default_rng(0).normal(0, 1, count) + IDS]
    shifts, none = [], np.zeros(count)
    for step in range(round(seconds / STEP_S)):
        shifts.append([each.shift_m.real for each in copies])
        sent_m = np.column_stack([shifts[max(step - delay_steps, 0)], none])
        whole = none.astype(int)
        sent = Copies(np.array(IDS), whole, whole + 7, none, none, none, sent_m, 0 * sent_m, whole, whole)
        for row, copy in enumerate(copies):
            heard = consensus.hear(sent, 7, 0.0, np.append(0, listens[row]).astype(int), 0)
            copy.agree(heard, settings.consensus_per_s, STEP_S)
    return np.ptp(shifts, axis=1)


def measured_rate_per_s(spread):
    half = len(spread) // 2
    return math.log(spread[half] / spread[-1]) / ((len(spread) - 1 - half) * STEP_S)


@pytest.mark.parametrize(
    ("links", "eigenvalue", "seconds"),
    [(CHAIN, 1 - math.cos(math.pi / 7), 100), (RING, 1 - math.cos(2 * math.pi / 8), 50), ((), 8 / 7, 12)],
    ids=["chain", "ring", "all"],
)
def test_the_measured_rate_is_the_graphs_second_eigenvalue(links, eigenvalue, seconds):
    rate_per_s = measured_rate_per_s(disagreement(Formation(links=links), 0, seconds))
    assert rate_per_s == pytest.approx(-math.log(1 - STEP_S * eigenvalue) / STEP_S, rel=0.01)


@pytest.mark.parametrize("scheme", ["virtual_structure", "leader_following"])
@pytest.mark.parametrize("delay_steps", [1, 3, 6])
def test_with_a_delay_it_is_the_certificates_rate(scheme, delay_steps):
    settings = Formation(links=CHAIN, scheme=scheme)
    listens = graph.listening(settings, graph.linked(settings, IDS))
    certified_per_s = graph.convergence_per_s(listens, 1.0, delay_steps * STEP_S)
    assert measured_rate_per_s(disagreement(settings, delay_steps, 200)) == pytest.approx(
        certified_per_s, rel=0.02
    )


def check(**settings):
    graph.check_consensus(Formation(**settings), IDS, Form(8, 50.0, "line").slots()[None], Airframe())


def test_a_gain_that_diverges_is_refused():
    assert disagreement(Formation(links=RING, consensus_per_s=7), 3, 30)[-1] > 1e3
    with pytest.raises(FormationError, match="does not converge"):
        check(links=RING, consensus_per_s=7)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"links": CHAIN[:3] + CHAIN[4:]}, "disconnected graph: no links lead from aircraft 1 to aircraft 5"),
        ({"radio_range_m": 300}, "disconnected graph: it is 350 m across"),
        ({"links": (*CHAIN, (8, 9))}, "links aircraft 9"),
        ({"radio_bytes_per_s": 400}, "so little radio"),
        ({"radio_delay_s": 3}, "radio delay of 3 s"),
        ({"scheme": "behavioural", "cohesion": 1.2}, "pose that runs away"),
    ],
)
def test_a_graph_that_cannot_agree_is_refused_by_name(settings, reason):
    check(links=CHAIN, scheme="behavioural")
    check(radio_range_m=360)
    with pytest.raises(FormationError, match=reason):
        check(**settings)


def test_a_copy_that_is_stale_broken_or_of_another_formation_is_ignored():
    ids, zeros = np.arange(1, 5), np.zeros(4)
    stamps_ns, lineups = np.array([9.5e9, 5e9, 9.5e9, 9.5e9], int), np.array([7, 7, 7, 8])
    progress_s, vectors = np.array([20.0, 15.0, np.nan, 90.0]), np.zeros((4, 2))
    copies = Copies(ids, stamps_ns, lineups, progress_s, zeros + 1, zeros, vectors, vectors, 0 * ids, 0 * ids)
    assert consensus.hear(copies, 7, 20.0, np.ones(5, int), 10**10)[:2] == (1, 20.5)
