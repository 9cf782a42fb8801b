"""The wiring table: which components each machine runs, and which of them share a process.

Components meet through the topics that they declare. They are named here rather than imported, so that a
process loads only its own.
"""

from pkgutil import resolve_name
from typing import Any

from uav_core.component import Component
from uav_core.identity import GROUND_ID

PROCESSES = {
    # Kept apart from the planner, so that a slow plan never delays a command.
    "flight": (
        "uav_perception.pose:PoseEstimator",
        "formation_control.keeper:Keeper",
        "uav_guidance.guidance:Guidance",
        "uav_guidance.safety.node:Safety",
        "uav_links.link:Link",
        "uav_core.steward:FlightSteward",  # a steward comes last
    ),
    "planning": (
        "uav_perception.geolocator:Geolocator",
        "mot_tracker.nodes.tracker:LocalTracker",
        "mot_tracker.nodes.fleet_map:FleetMap",
        "mot_tracker.nodes.fusion:Fusion",
        "mission_control.finds:FindKeeper",
        "sensor_mgmt.evidence.node:Weigher",
        "sensor_mgmt.sensor_manager:SensorManager",
        "sensor_mgmt.scout:Scout",
        "sensor_mgmt.environment.node:Environment",
        "uav_perception.obstacle_detector:ObstacleDetector",
        "formation_control.node:FormationNode",
        "formation_control.follower:Follower",
        "mission_control.switchboard:Switchboard",
        "uav_core.steward:PlanningSteward",
    ),
    "station": (
        "uav_links.link:Link",
        "mot_tracker.nodes.fleet_map:FleetMap",
        "mot_tracker.nodes.fusion:Fusion",
        "mission_control.finds:FindKeeper",
        "sensor_mgmt.evidence.node:Weigher",
        "sensor_mgmt.evidence.desk:ReportDesk",
        "mission_control.rulings:FindDesk",
        "mission_control.process_desk:ProcessDesk",
        "mission_control.ground:MissionControl",
        "sensor_mgmt.environment.node:Environment",
    ),
}
AIRCRAFT_PROCESSES = ("flight", "planning")
GROUND_PROCESSES = ("station",)
DETECTOR = "detector"
# Only `covey fly` runs the autopilot's component, so no simulation has anything that speaks MAVLink.
REAL_PROCESSES = {
    "flight": ("uav_links.autopilot.node:Autopilot", *PROCESSES["flight"]),
    "planning": PROCESSES["planning"],
    DETECTOR: ("uav_perception.vision:Vision",),
}


def namespace_of(machine: int) -> str:
    return "ground" if machine == GROUND_ID else f"uav{machine}"


def machine_of(namespace: str) -> int:
    return GROUND_ID if namespace == "ground" else int(namespace.removeprefix("uav"))


def processes_of(machine: int) -> tuple[str, ...]:
    return GROUND_PROCESSES if machine == GROUND_ID else AIRCRAFT_PROCESSES


def components_in(*processes: str) -> list[type[Component[Any]]]:
    return [resolve_name(name) for process in processes for name in PROCESSES[process]]


def real_components_in(process: str) -> list[type[Component[Any]]]:
    return list(map(resolve_name, REAL_PROCESSES[process]))
