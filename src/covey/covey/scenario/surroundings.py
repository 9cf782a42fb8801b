"""The ground under a scenario, what lies on it, and how its cameras are to see that."""

from typing import Any

from covey.scenario.ground import read_terrain
from covey.scenario.schema import Scenario
from covey.scenario.site import Site
from covey_sim.environment import make_terrain
from covey_sim.scenery import Scenery, Strip
from uav_core.config import Places
from uav_core.messages import Raster
from uav_core.places import PlaceKind
from uav_perception.settings import VisionParams


def scenery_of(scenario: Scenario, site: Site) -> Scenery:
    roads = [place for place in site.gazetteer.places if place.kind == PlaceKind.ROAD]
    strips = tuple(
        Strip.model_construct(points=each.parts[0].tolist(), width_m=each.width_m) for each in roads
    )
    return scenario.scenery.model_copy(update={"strips": scenario.scenery.strips or strips})


def vision_of(scenario: Scenario, places: Places) -> VisionParams:
    fleet, detector = scenario.fleet, scenario.fleet.detector
    paths = {key: str(places.path(f"fleet.detector.{key}", name)) for key, name in detector.files.items()}
    return VisionParams(
        airframe=fleet.airframe, camera=fleet.camera, objects=scenario.objects.kind,
        detector=detector.model_copy(update=paths), vision=fleet.vision,
    )  # fmt: skip


def ground_of(
    scenario: Scenario, places: Places, site: Site, flown: Any, margin_m: float, seed: int
) -> Raster:
    """An elevation model also sets the height of the site's origin."""
    if scenario.terrain.file is None:
        return make_terrain(scenario.terrain, flown.buffer(margin_m).bounds, seed)
    site.files.append(places.path("terrain.file", scenario.terrain.file))
    with places.blamed("terrain.file"):
        raster, lowest_m = read_terrain(site.files[-1], site.frame, flown, margin_m)
    site.origin = site.origin.model_copy(update={"height_m": lowest_m})
    return raster
