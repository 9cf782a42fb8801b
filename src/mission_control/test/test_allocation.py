from itertools import pairwise, permutations

import numpy as np
import pytest

from mission_control.allocation.auction import first_round
from mission_control.allocation.bidders import Fleet
from mission_control.allocation.claims import HOLDER, Claims
from mission_control.allocation.costs import Costs
from mission_control.board import WHOLE, Board, Standing
from mission_control.orders import Kind, Order, orders_of
from mission_control.tasks import numbered
from uav_core.equipment import Airframe
from uav_core.errors import MessageError
from uav_core.messages import Bids


def visit(*place_m, **how):
    return Order(Kind.VISIT, [np.array([place_m], float)], **how)


def opened(mission):
    board = Board(Airframe())
    board.start(mission)
    return board, Fleet(mission, Airframe()).at_launch()


def solved(mission):
    board, bidders = opened(mission)
    problem = Costs(mission, Airframe()).problem(board, np.arange(len(board.id)), bidders, 0, afresh=True)
    routes = first_round(problem)
    return problem, [[node // 2 for node in routes.nodes(aircraft)] for aircraft in (0, 1)]


def last_task_s(problem, bundles):
    starts = 2 * len(problem.work_s) + np.arange(2)
    return max(
        free_s + sum(problem.legs.table_s[leg] for leg in pairwise([start, *(2 * task for task in bundle)]))
        for free_s, start, bundle in zip(problem.free_s, starts, bundles, strict=True)
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_last_task_is_done_nearly_as_soon_as_in_the_best_of_all_plans(make_mission, seed):
    places_m = np.random.default_rng(seed).uniform((-250, -100), (250, 250), (6, 2))
    problem, bundles = solved(make_mission([visit(*place_m) for place_m in places_m]))
    plans = ((order[:cut], order[cut:]) for order in permutations(range(6)) for cut in range(7))
    assert sorted(bundles[0] + bundles[1]) == list(range(6))
    assert last_task_s(problem, bundles) <= 1.03 * min(last_task_s(problem, plan) for plan in plans)


def test_many_tasks_need_no_table_of_times_to_get_the_same_routes(make_mission, monkeypatch):
    orders = [visit(*place_m) for place_m in np.random.default_rng(0).uniform((-250, -100), 250, (12, 2))]
    mission = make_mission([*orders, Order(Kind.LINE, [np.array([(-200.0, 0), (90, 200)])])])
    _, tabled = solved(mission)
    monkeypatch.setattr("mission_control.allocation.costs.MOST_ROUTED", 0)
    problem, bundles = solved(mission)
    assert (problem.legs.table_s.size, bundles) == (0, tabled)


@pytest.mark.parametrize("urgency", [{"priority": 3}, {"latest_s": 75}])
def test_an_urgent_task_goes_first_though_it_is_furthest(make_mission, urgency):
    near = [visit(200, -100, aircraft=1), visit(200, 50, aircraft=1)]
    assert solved(make_mission([*near, visit(-200, 250, aircraft=1)]))[1] == [[0, 1, 2], []]
    assert solved(make_mission([*near, visit(-200, 250, aircraft=1, **urgency)]))[1][0][0] == 2


def test_a_task_goes_only_to_an_aircraft_with_what_it_needs(make_mission):
    orders = [visit(east_m, 0, needs=0b11) for east_m in (-200, 200)]
    assert solved(make_mission(orders, capabilities=np.array([0b01, 0b111])))[1][0] == []


@pytest.mark.parametrize(("holder", "backwards"), [(258, 0), (-1, 0), (1, 2)])
def test_a_bid_for_no_aircraft_or_in_no_direction_is_refused(holder, backwards):
    with pytest.raises(MessageError, match="aircraft 2's bids"):
        Claims().hear(Bids(2, 0, 7, True, *np.array([[0], [0], [holder], [1], [30], [backwards]])))


def test_the_same_bids_in_any_order_give_the_same_holders(make_mission):
    def bids(sender, boot, *claims):
        task, holder, level, cost_s = np.array(claims).T
        return Bids(sender, boot, 7, True, task, 0 * task, holder, level, cost_s, 0 * task)

    heard = [
        bids(1, 1, (0, 1, 1, 30), (1, 1, 1, 40), (2, 1, 2, 99), (3, 9, 5, 1)),  # nobody hears aircraft 9
        bids(1, 0, (3, 1, 9, 1)),  # from before its restart
        bids(2, 0, (0, 2, 1, 29), (1, 2, 1, 40), (2, 2, 1, 10)),
    ]
    for order in permutations(heard):
        claims = Claims()
        for each in order:
            claims.hear(each)
        assert claims.holdings(*opened(make_mission())).claim[:, HOLDER].tolist() == [2, 1, 1, 0]


def test_a_line_flown_from_both_ends_is_done_when_they_meet():
    assert Standing(0, 4000, 0).merged(Standing(0, 1000, 5000)) == (0, 4000, 5000)
    assert Standing(0, 4000, 0).merged(Standing(0, 0, WHOLE - 4000)) == (1, 0, 0)


def test_a_changed_mission_keeps_the_ids_of_the_tasks_that_stay(make_mission):
    before = make_mission([visit(0, 0), visit(0, 50)])
    after = numbered(make_mission([visit(0, 99), visit(0, 50, priority=2)]), before)
    assert [order.first_task for order in orders_of(after)] == [2, 1]
