"""Every feature, and a workload for each interface that it has and for each peer."""

from importlib.util import find_spec
from typing import NamedTuple

INTERFACES = ("python", "cli", "ros2", "http")
# With their modules.
PEERS = {"norfair-rs": "norfair_rs", "stonesoup": "stonesoup", "ortools": "ortools", "trackeval": "trackeval"}
FACTOR = 10  # from the small input to the large


class Case(NamedTuple):
    feature: str
    size: int  # of the small input
    unit: str
    way: str  # an interface or a peer
    workload: str  # module:function here, and then any arguments

    def lack(self) -> str:
        """Why it cannot run here, if so."""
        if self.way == "ros2":
            from covey.runners.supervisor import missing_ros

            return "ROS 2 is not set up" * bool(missing_ros())
        return "not installed" * (self.way in PEERS and not find_spec(PEERS[self.way]))


def _ways(feature: str, size: int, unit: str, **workloads: str) -> list[Case]:
    return [Case(feature, size, unit, way.replace("_", "-"), each) for way, each in workloads.items()]


def _node(feature: str, size: int, unit: str, feed: str) -> list[Case]:
    return _ways(feature, size, unit, python=f"nodes:in_python {feed}", ros2=f"ros:as_nodes {feed}")


_TRACKERS = {"python": "tracking:track pmb", "cli": "tracking:track_file", "norfair_rs": "peers:norfair"}
_METHODS = ("gnn", "pdaf", "jpda", "mht", "pmbm", "phd", "cphd")
_SCENARIOS = ("harbour", "traffic", "patrol", "obstacles", "formation", "canal")
# fmt: off
_TABLE = (
    _ways("help", 0, "", cli="meters:command --help"),
    _ways("track", 10, "objects", **_TRACKERS, stonesoup="peers:stone_soup_tracker"),
    _ways("track-crowd", 1000, "objects", **_TRACKERS),
    _ways("track-scatter", 1000, "false alarms", cli="tracking:scatter"),
    *(_ways(f"track-{each}", 100, "objects", python=f"tracking:track {each}") for each in _METHODS),
    _ways("track-particle", 10, "objects", python="tracking:track particle"),
    _ways("track-boxes", 20, "objects", python="tracking:boxes", cli="tracking:boxes_file"),
    _ways("track-frames", 10, "kilopixels", python="tracking:faint_spots"),
    _ways("score", 10, "objects", python="tracking:score", stonesoup="peers:stone_soup_score"),
    _ways("score-crowd", 1000, "objects", python="tracking:score", cli="tracking:score_files"),
    _ways("score-identities", 100, "objects", python="tracking:identities", trackeval="peers:track_eval"),
    _ways("fuse", 30, "vehicles", python="fusion:picture covey", stonesoup="fusion:picture stone_soup"),
    _node("fuse-node", 300, "vehicles", "fusion"),
    _node("pixels-to-tracks", 10, "objects", "pixels"),
    _ways("search-map", 100, "kilocells", python="pointing:search_map"),
    _ways("point-jointly", 15, "tracks", python="pointing:jointly", stonesoup="peers:stone_soup_manager"),
    _node("point", 100, "tracks", "look"),
    _node("scout", 100, "tracks", "way"),
    _ways("plan", 1, "km²", python="planning:area", cli="planning:area_file", http="console:preview"),
    _ways("allocate", 100, "tasks", python="planning:allocate"),
    _ways("tour", 100, "points", python="planning:tour 0", cli="planning:tour_file", ortools="peers:tour"),
    _ways("tour-turning", 20, "points", python="planning:tour 60"),
    _ways("route", 20, "keep-outs", python="planning:route"),
    _ways("trajectory", 2, "keep-outs", python="planning:trajectory", cli="planning:trajectory_file"),
    _ways("formation-plan", 5, "aircraft", python="planning:formation"),
    _ways("import", 10_000, "GPX points", python="planning:read_gpx", http="console:import_gpx"),
    _ways("detect-thermal", 330, "kilopixels", python="vision:detect thermal", cli="vision:detect_files"),
    _ways("detect-colour", 330, "kilopixels", python="vision:detect colour"),
    _ways("detect-motion", 330, "kilopixels", python="vision:detect motion"),
    _ways("locate", 10, "frames", cli="vision:locate"),
    _ways("recognise", 1, "scenes", python="vision:scenes"),
    _ways("recognise-radar", 20, "chips", python="vision:radar", cli="vision:radar_files"),
    _ways("bounds", 0, "", cli="meters:command bounds car van"),
    _ways("autopilot-copter", 30, "seconds", python="autopilot:fly copter"),
    _ways("autopilot-plane", 30, "seconds", python="autopilot:fly plane"),
    _ways("sim", 30, "seconds", python="missions:length", cli="missions:length_command"),
    _ways("sim-nodes", 0, "", ros2="missions:as_nodes"),
    _ways("sim-area", 2, "km²", python="missions:area"),
    _ways("sim-objects", 20, "objects", python="missions:objects"),
    _ways("sim-fleet", 1, "aircraft", python="missions:fleet"),
    *(_ways(f"sim-{each}", 0, "", python=f"missions:shipped {each}") for each in _SCENARIOS),
    _ways("experiment", 2, "runs", cli="missions:experiment"),
    _ways("log", 30, "seconds", python="logs:write"),
    _ways("report", 30, "seconds", python="logs:report"),
    _ways("export", 30, "seconds", python="logs:export", cli="logs:export_command", http="console:export"),
    _ways("replay", 30, "seconds", python="logs:open_log"),
    _ways("replay-seek", 30, "seconds", http="console:seek"),
    _ways("rerun", 30, "seconds", cli="logs:rerun"),
)
# fmt: on
CASES = [case for cases in _TABLE for case in cases]
FEATURES = list(dict.fromkeys(case.feature for case in CASES))
