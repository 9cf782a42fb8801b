"""The parts of a Gazebo world that can be checked without Gazebo."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from covey_sim.environment import Hills, Wind, make_terrain
from covey_sim.gazebo import installation
from covey_sim.gazebo.figures import OFFSTAGE, Figures, Masts
from covey_sim.gazebo.landscape import landscape
from covey_sim.gazebo.palette import PALETTES
from covey_sim.ingredients import WorldSetup
from covey_sim.obstacles import Cylinder
from covey_sim.radio import Radio
from covey_sim.scenery import Scenery, Strip
from uav_core.equipment import Airframe, Camera, Navigation, ObjectKind, Origin
from uav_core.errors import InputError
from uav_core.places import Place, PlaceKind
from uav_geo.recordings import ObjectPath
from uav_geo.terrain import Terrain

HILLS = make_terrain(Hills(relief_m=60, wavelength_m=400), (-300.0, -300.0, 300.0, 300.0), 1)
SETUP = WorldSetup(
    1, Origin(), HILLS, Wind(), Radio(), [1], np.array([[0.0, -250.0, 0.0]]), Airframe(), Camera(),
    Navigation(), ObjectKind(), [], shapely.box(-200, -200, 200, 200),
)  # fmt: skip


def triangles(folder, cover):
    lines = [line for path in folder.glob(f"{cover}*.obj") for line in path.read_text().splitlines()]
    return np.array([line.split()[1:] for line in lines if line.startswith("v ")], float).reshape(-1, 3, 3)


def area_m2(faces):
    """Seen from above; a face that is upside down counts against it."""
    return np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])[:, 2].sum() / 2


def path(first_s, last_s):
    return ObjectPath("", np.array([first_s, last_s]), np.zeros((2, 2)))


def test_roads_and_water_are_cut_out_of_ground_that_follows_the_hills(tmp_path):
    road = Strip(points=((-200, 0), (200, 0)), width_m=8, gaps=((100, 150),))
    lake = Place("Mill Pond", PlaceKind.AREA, [np.array([[0, 50], [100, 50], [100, 90], [0, 90.0]])])
    field = replace(lake, name="Ponderosa", parts=[lake.parts[0] - 200])
    landscape(replace(SETUP, scenery=Scenery(strips=(road,))), [lake, field], PALETTES["colour"], tmp_path)
    land, roads, water = (triangles(tmp_path, cover) for cover in ("land", "road", "water"))
    assert area_m2(roads) == pytest.approx(350 * 8 + np.pi * 4**2, rel=0.002)
    assert area_m2(water) == pytest.approx(4000)
    whole_m2 = np.prod(np.ptp(land[..., :2], axis=(0, 1)))
    assert area_m2(land) + area_m2(roads) + area_m2(water) == pytest.approx(whole_m2, abs=20)
    middles_m = np.vstack([land, roads, water]).mean(axis=1)
    assert np.abs(Terrain(HILLS).drape(middles_m) - middles_m).max() < 0.06


def test_boats_get_water_and_no_tree_stands_in_it(tmp_path):
    boats = ObjectKind(label="boat", size_m=10, hidden_share=0.3)
    landscape(replace(SETUP, objects=boats), [], PALETTES["colour"], tmp_path)
    assert area_m2(triangles(tmp_path, "water")) > 400 * 400
    assert len(triangles(tmp_path, "trees")) == 0


def test_trees_hide_the_share_of_ground_that_the_scenario_says(tmp_path):
    level = make_terrain(Hills(), (-300.0, -300.0, 300.0, 300.0), 1)
    setup = replace(SETUP, terrain=level, objects=ObjectKind(hidden_share=0.2))
    landscape(setup, [], PALETTES["thermal"], tmp_path)
    faces = triangles(tmp_path, "trees")
    shadows = shapely.polygons(faces[..., :2] + faces[..., 2:] * (1, 0))  # from 45° above, in the west
    hidden = shapely.union_all(shapely.buffer(shadows, 1e-3, quad_segs=1))
    assert hidden.area / setup.area.area == pytest.approx(0.2, abs=0.04)


def test_an_object_that_leaves_hands_its_model_to_the_next():
    figures = Figures(ObjectKind(label="car"), [path(0, 10), path(5, 30), path(20, 40)], PALETTES["colour"])
    assert len(figures.models) == 2
    assert set(figures.placings(np.array([0, 1]), np.array([[0, 0, 0], [5, 5, 0.0]]))) == {"car1", "car2"}
    assert figures.placings(np.array([1]), np.array([[5, 5, 0.0]])) == {"car1": OFFSTAGE}
    moved = figures.placings(np.array([1, 2]), np.array([[5, 6, 0], [9, 9, 1.0]]))
    assert moved["car2"] == (5, 6, 0, 0, 0, np.pi / 2) and moved["car1"][:3] == (9, 9, 1)


def test_only_the_obstacles_that_are_up_are_placed():
    masts = Masts([Cylinder(0, 0, 4.0), Cylinder(0, 0, 6.0, pop_up_m=50), Cylinder(0, 0, 4.0)], 100)
    placed = masts.placings(np.array([[1, 2, 4.0], [3, 4, 4.0]]))
    assert {name: placing[:2] for name, placing in placed.items()} == {
        "obstacle1": (1, 2),
        "obstacle3": (3, 4),
    }


def test_gazebo_is_kept_on_loopback_whatever_the_shell_says(monkeypatch, tmp_path):
    for name in ("GZ_IP", "GZ_RELAY", "IGN_RELAY", "GZ_TRANSPORT_IMPLEMENTATION"):
        monkeypatch.setenv(name, "192.0.2.1")
    environment = installation.environment_of(tmp_path)
    assert environment["GZ_IP"] == "127.0.0.1" and "192.0.2.1" not in environment.values()


def test_installing_with_no_installer_says_which_to_get(monkeypatch, tmp_path):
    monkeypatch.setenv("COVEY_GAZEBO", str(tmp_path / "new"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Install micromamba"):
        installation.install()


def test_installing_never_overwrites_a_folder_that_the_user_named(monkeypatch, tmp_path):
    monkeypatch.setenv("COVEY_GAZEBO", str(tmp_path))
    with pytest.raises(InputError, match="exists but has no working Gazebo"):
        installation.install()
