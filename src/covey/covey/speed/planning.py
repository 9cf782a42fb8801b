"""Plans, allocation, tours and paths."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from covey.commands.plan import LOOKING_DOWN
from covey.scenario.loading import Plan, as_overrides, load_plan
from covey.speed.meters import Trial, Works, again, command
from formation_control import planning
from formation_control.conditions import Conditions
from formation_control.settings import Formation
from mission_control.allocation import schedule
from mission_control.allocation.auction import first_round
from mission_control.allocation.bidders import Fleet
from mission_control.allocation.costs import Costs
from mission_control.board import Board
from mission_control.sorties import plan_sorties
from uav_core.columns import Array
from uav_core.equipment import Airframe
from uav_geo.contents import read_contents
from uav_geo.geodesy import LocalFrame
from uav_guidance.paths import Router
from uav_guidance.paths.tours import plan_tour
from uav_guidance.paths.trajectory import plan_trajectory

FRAME = LocalFrame(47.4, 8.5)
AIRCRAFT = 4


def outline(trial: Trial) -> list[list[float]]:
    """Longitudes and latitudes round a ragged area of `size` km², of the same shape at any size."""
    radii = np.random.default_rng(trial.seed).uniform(0.7, 1, 12)
    corners = radii * np.exp(1j * np.arange(12) * math.tau / 12)
    corners *= 1000 * math.sqrt(trial.size / shapely.Polygon(corners.view(float).reshape(-1, 2)).area)
    return np.column_stack(FRAME.to_geodetic(corners.real, corners.imag)[::-1]).tolist()


def _area_file(trial: Trial) -> str:
    Path("area.geojson").write_text(shapely.to_geojson(shapely.Polygon(outline(trial))))
    return "area.geojson"


def area(trial: Trial) -> Works:
    from covey.scenario.schema import CONFIG

    settings = [*LOOKING_DOWN, f"fleet.count={AIRCRAFT}", f"mission.area={_area_file(trial)}"]

    def run() -> list[Any]:
        plan = load_plan(str(CONFIG / "plans/default.yaml"), 0, settings)
        return plan_sorties(plan.mission, plan.world.airframe, [])

    return again(run, lambda sorties: f"{len(sorties)} sorties")


def area_file(trial: Trial) -> Works:
    return command(trial, "plan", _area_file(trial), f"--aircraft={AIRCRAFT}", "--out=plan")


def visits(seed: int, aircraft: int, tasks: int, corner: bool = False, **changes: Any) -> Plan:
    """Uniform places in a square, with the base in its middle or at a corner. Up to 20 have a level each."""
    rng, abreast = np.random.default_rng(seed), math.ceil(math.sqrt(aircraft))
    homes_m = 61.0 * (np.column_stack(np.divmod(np.arange(aircraft), abreast)) - (abreast - 1) / 2)
    side_m = 2000 * max(math.sqrt(tasks / 250), 1)
    homes_m -= side_m / 2 * corner
    places_m = rng.uniform(-side_m / 2, side_m / 2, (4 * tasks, 2))
    places_m = places_m[np.abs(places_m - homes_m.mean(axis=0)).max(axis=1) > 40.0 * abreast + 30][:tasks]
    settings = {
        "duration_s": 3600,
        "objects.count": 0,
        "terrain.relief_m": 0,
        "radio.range_m": 10_000,
        "fleet.airframe.endurance_s": 7200,
        "fleet.aircraft": [{"id": i, "home_m": home} for i, home in enumerate(homes_m.tolist(), 1)],
        "mission.size_m": [side_m, side_m],
        "mission.height_m": 30,
        "mission.ceiling_m": 330,
        "mission.search_area": False,
        "mission.visits": places_m.round(1).tolist(),
    }
    return load_plan("search", seed, as_overrides(settings | changes))


def allocate(trial: Trial) -> Works:
    """An aircraft's opening round of the auction, which plans for all ten."""
    plan = visits(trial.seed, 10, trial.size)
    mission, airframe = plan.mission, plan.world.airframe

    def run() -> schedule.Routes:
        (board := Board(airframe)).start(mission)
        bidders, rows = Fleet(mission, airframe).at_launch(), np.arange(trial.size)
        return first_round(Costs(mission, airframe).problem(board, rows, bidders, 0, afresh=True))

    return again(run, lambda routes: f"done at {routes.finish_s[range(10), routes.size].max():.0f} s")


def points_m(trial: Trial) -> Array:
    return trial.rng().uniform(0, 200 * trial.size**0.5, (trial.size, 2))


def tour(trial: Trial, turn_radius_m: str) -> Works:
    places_m = points_m(trial)
    return again(lambda: plan_tour(places_m, float(turn_radius_m)), lambda t: f"{t.path.length_m:,.0f} m")


def tour_file(trial: Trial) -> Works:
    rows = np.column_stack([np.arange(trial.size), points_m(trial)])
    np.savetxt("points.csv", rows, "%g", ",", header="id,x,y", comments="")
    return command(trial, "tour", "points.csv", "--out=order.csv")


def route(trial: Trial) -> Works:
    """From corner to corner, with the making of the router."""
    side_m, centres_m = 200 * trial.size**0.5, points_m(trial)
    fence, blocks = (
        shapely.box(-200, -200, side_m + 200, side_m + 200),
        [*centres_m.T - 25, *centres_m.T + 25],
    )
    return again(
        lambda: Router(fence, shapely.box(*blocks), margin_m=10).route((-99, -99), (side_m + 99,) * 2),
        lambda path: f"{path.length_m:,.0f} m",
    )


def _slalom(trial: Trial) -> tuple[float, list[Any]]:
    """Half the length of a corridor, and blocks along its middle."""
    half_m, across_m = 30.0 * trial.size + 30, trial.rng().uniform(-8, 8, trial.size)
    along_m = 60 * np.arange(1, trial.size + 1) - half_m
    return half_m, list(shapely.box(along_m - 6, across_m - 10, along_m + 6, across_m + 10))


def trajectory(trial: Trial) -> Works:
    half_m, blocks = _slalom(trial)
    allowed = shapely.box(-half_m - 20, -60, half_m + 20, 60) - shapely.union_all(blocks)
    return again(
        lambda: plan_trajectory(allowed, (-half_m, 0), (half_m, 0), Airframe(), gust_mps=3, clearance_m=2),
        lambda flight: f"{flight.duration_s:.0f} s",
    )


def trajectory_file(trial: Trial) -> Works:
    half_m, blocks = _slalom(trial)
    keep_outs = [{"points": shapely.get_coordinates(each)[:-1].tolist()} for each in blocks]
    settings = as_overrides({"mission.size_m": [2 * half_m + 40, 300], "mission.keep_outs": keep_outs})
    ends = "--start", -half_m, 0, "--goal", half_m, 0
    return command(trial, "route", "search", *ends, "--out=route.csv", *(f"--set={s}" for s in settings))


def formation(trial: Trial) -> Works:
    corners_m = trial.rng().normal([(0, 0), (2000, 0), (2000, 2000), (0, 2000)], 100)
    settings = Formation.model_validate({"most_in_row": 10, "changes": [{"at": 2, "shape": "line"}]})
    return again(
        lambda: planning.plan(settings, corners_m, Conditions(Airframe(), trial.size, 10, False, 100))
    )


def gpx_file(trial: Trial) -> Path:
    walked = FRAME.to_geodetic(*trial.rng().normal(0.1, 1, (2, trial.size)).cumsum(axis=1))
    points = "".join(f'<trkpt lat="{lat:.7f}" lon="{lon:.7f}"/>' for lat, lon in np.transpose(walked))
    (path := Path("walk.gpx")).write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')
    return path


def read_gpx(trial: Trial) -> Works:
    path = gpx_file(trial)
    return again(lambda: read_contents(path))
