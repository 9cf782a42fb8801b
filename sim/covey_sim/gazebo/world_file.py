"""The SDF file that puts a scenario's models under one sky."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent

from covey_sim.gazebo.bridge.protocol import GRAVITY_MPS2, PHYSICS_STEP_S, Vector
from covey_sim.gazebo.sdf import element, plugin
from covey_sim.gazebo.shading import SUNLIGHT
from uav_core.equipment import Origin


def write_world(
    path: Path, origin: Origin, wind_mps: Vector, models: Sequence[Element], window: Element | None
) -> None:
    systems = [
        element("gz:policies", include_server_config_plugins="false", include_gui_default_plugins="false"),
        plugin("Physics", library="physics"),
        plugin("NavSat", library="navsat"),
        plugin("Sensors", library="sensors", render_engine="ogre2"),
    ]
    if window is not None:
        systems += [plugin("SceneBroadcaster", library="scene-broadcaster"), window]
    earth = element(
        "spherical_coordinates", surface_model="EARTH_WGS84", world_frame_orientation="ENU",
        latitude_deg=origin.latitude_deg, longitude_deg=origin.longitude_deg, elevation=origin.height_m,
    )  # fmt: skip
    sun = element(
        "light", name="sun", type="directional", direction=SUNLIGHT, diffuse=(1, 1, 1, 1),
        specular=(0, 0, 0, 1), intensity=1.3, cast_shadows=0,
    )  # fmt: skip
    world = element(
        "world",
        element("physics", name="unpaced", type="dart", max_step_size=PHYSICS_STEP_S, real_time_factor=0),
        element("scene", ambient=(1, 1, 1, 1), background=(0.55, 0.7, 0.85, 1), shadows=0, grid=0),
        element("wind", linear_velocity=wind_mps),
        sun, earth, *systems, *models, name="covey", gravity=(0, 0, -GRAVITY_MPS2),
    )  # fmt: skip
    root = element("sdf", world)
    root.attrib |= {"version": "1.11", "xmlns:gz": "http://gazebosim.org/schema"}
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)
