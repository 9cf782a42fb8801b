import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mission_control.finds import FindKeeper, FindKeeperParams
from mission_control.novelty import FLOOR_SHARE, MAPS_KEPT, Novelty
from mission_control.sightings import Sighting, log_density
from uav_core import topics
from uav_core.equipment import ObjectKind
from uav_core.identity import Identity
from uav_core.messages import Raster, Ruling, Rulings, Tracks


class Machine:
    def __init__(self, machine, drive, mission):
        self.keeper = FindKeeper(FindKeeperParams(identity=Identity(id=machine)))
        self.drive = drive
        self.last = {}
        drive(self.keeper, 0, (topics.MISSION, mission))

    def sees(self, start_s, tracks, frames=6, walkers=None):
        """`tracks` gives the position of each track by its id, and `walkers` those that prove to move."""
        count = len(tracks)
        mean = np.hstack([np.array(list(tracks.values()), float), np.zeros((count, 2))])
        self.drive(self.keeper, start_s, tick=True)
        for time_s in range(start_s, start_s + frames):
            times, sure = np.full(count, time_s * 10**9), np.ones(count)
            moving = np.isin(list(tracks), walkers) * 0.98 + 0.01 if walkers is not None else 0.2 * sure
            beliefs = sure, moving, mean, np.tile(4 * np.eye(4), (count, 1, 1))
            message = Tracks(time_s * 10**9, 1, 0, np.array(list(tracks)), times, times, sure, *beliefs)
            self.last |= self.drive(self.keeper, time_s, (topics.LOCAL_TRACKS, message), tick=True)

    def hears(self, time_s, *others):
        heard = [(topics.PEER_SIGHTINGS, other.last[topics.SIGHTINGS]) for other in others]
        self.last |= self.drive(self.keeper, time_s, *heard, tick=True)

    def learns_of_confirmation(self, time_s):
        """Of its first find."""
        row = time_s * 10**9, self.finds[0], Ruling.CONFIRMED, 0, self.last[topics.FINDS].position_m[0]
        self.drive(self.keeper, time_s, (topics.RULINGS, Rulings(0, 0, *(np.array([each]) for each in row))))

    @property
    def finds(self):
        return self.last[topics.FINDS].id.tolist() if topics.FINDS in self.last else []


@pytest.fixture
def fleet(drive, make_mission):
    return [Machine(machine, drive, make_mission()) for machine in range(3)]


def test_a_brief_track_is_no_find(fleet):
    fleet[1].sees(0, {1: (0, 0)}, frames=3)
    assert fleet[1].finds == []


def test_a_new_track_at_an_old_find_is_that_find_and_one_far_off_is_another(fleet):
    one = fleet[1]
    one.sees(0, {1: (0, 0)})
    one.sees(200, {2: (2, 1)})
    finds = one.last[topics.FINDS]
    assert finds.found_ns.tolist() == [3 * 10**9] and finds.seen_ns > 200 * 10**9
    one.sees(250, {3: (150, 0)})
    assert_allclose(one.last[topics.FINDS].position_m, [[2, 1], [150, 0]])


def test_two_people_side_by_side_are_two_finds(fleet):
    fleet[1].sees(0, {1: (0, 0), 2: (3, 0)})
    assert len(fleet[1].finds) == 2


def test_a_walker_who_is_met_again_beside_someone_still_does_not_take_their_find(fleet):
    one = fleet[1]
    one.sees(0, {1: (0, 0), 2: (25, 0)}, walkers=[2])
    one.sees(45, {3: (4, 0), 4: (-2, 0)}, walkers=[3])
    assert_allclose(one.last[topics.FINDS].position_m, [(-2, 0), (4, 0)])


@pytest.mark.parametrize(("walkers", "finds"), [([2], 1), ([], 2)])
def test_someone_still_is_not_taken_for_a_walker_who_could_have_got_there(fleet, walkers, finds):
    fleet[1].sees(0, {1: (0, 0)}, walkers=[1])
    fleet[1].sees(60, {2: (30, 0)}, walkers=walkers)
    assert len(fleet[1].finds) == finds


@pytest.mark.parametrize("first_m", [(16, 0), (3, 0)])
def test_a_passer_by_does_not_carry_off_the_confirmed_find_of_someone_lying_still(fleet, first_m):
    ground, one, two = fleet
    one.sees(0, {1: (0, 0)}, walkers=[])
    two.hears(10, one)
    two.learns_of_confirmation(11)
    two.sees(200, {1: first_m}, walkers=[1])
    for time_s, east_m in ((206, 10), (212, 18), (218, 26), (224, 34)):
        two.sees(time_s, {1: (max(east_m, first_m[0]), 0)}, walkers=[1])
    ground.hears(240, one, two)
    assert_allclose(ground.last[topics.FINDS].position_m, [(0, 0), (34, 0)])


def test_someone_who_is_seen_to_get_up_and_walk_keeps_their_find(fleet):
    ground, one, two = fleet
    one.sees(0, {1: (0, 0)}, walkers=[])
    two.hears(6, one)
    two.sees(6, {1: (1, 0)}, walkers=[])
    one.hears(12, two)
    one.learns_of_confirmation(12)
    for time_s, east_m in ((12, 8), (18, 16), (24, 24)):
        one.sees(time_s, {1: (east_m, 0)}, walkers=[1])
    ground.hears(40, one, two)
    assert_allclose(ground.last[topics.FINDS].position_m, [(24, 0)])


def test_another_aircrafts_find_is_not_made_again(fleet):
    ground, one, two = fleet
    one.sees(0, {1: (0, 0)})
    two.hears(10, one)
    two.sees(60, {1: (3, -2)})
    ground.hears(70, one, two)
    assert ground.finds == one.finds == two.finds and len(ground.finds) == 1


def test_one_object_found_twice_during_an_outage_becomes_one_find_everywhere(fleet):
    ground, one, two = fleet
    one.sees(5, {1: (0, 0)})
    two.sees(0, {1: (3, -2)})
    for time_s in (20, 21):
        one.hears(time_s, two)
        two.hears(time_s, one)
    ground.hears(22, one, two)
    assert ground.finds == one.finds == two.finds and len(ground.finds) == 1
    assert ground.last[topics.FINDS].found_ns.tolist() == [3 * 10**9]


def test_ground_that_fills_again_holds_only_arrivals_that_were_never_found():
    novelty = Novelty(expected_objects=8, area_m2=1e4, lifetime_s=4000)
    for time_s, unfound in [(0, 8), (0, 2), *[(500, 8)] * MAPS_KEPT]:
        novelty.note_map(Raster(time_s * 10**9, np.zeros(2), 100.0, 1, np.array([unfound], np.float32)))
    assert novelty.density(50, 50, known_finds=6) == pytest.approx((2 + 1 + 8 * FLOOR_SHARE) / 1e4)


@pytest.mark.parametrize("gap_s", [1, 60])
def test_the_density_of_a_later_sighting_integrates_to_one(gap_s):
    find, radii_m = Sighting(1, 0, 0, [0, 0], 2.0, [0, 0], 0.5, 0.0), np.arange(0.1, 600, 0.2)
    later = (find._replace(seen_ns=gap_s * 10**9, position_m=[radius_m, 0]) for radius_m in radii_m)
    densities = np.exp([log_density(find, each, ObjectKind()) for each in later])
    assert (densities * math.tau * radii_m * 0.2).sum() == pytest.approx(1, abs=0.005)
