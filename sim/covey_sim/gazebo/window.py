"""What Gazebo's window shows. It has no controls that would move a model or the clock."""

from typing import Any
from xml.etree.ElementTree import Element

from covey_sim.gazebo.bridge.protocol import Vector
from covey_sim.gazebo.sdf import element

UNSEEN = ("GzSceneManager", "InteractiveViewControl", "CameraTracking", "EntityContextMenuPlugin")


def window_on(place_m: Vector, lens: str) -> Element:
    """The scene from just south of a place, a camera's frames, and a list of the models."""
    east_m, north_m, up_m = place_m
    scene = _panel(
        "MinimalScene", "docked", element("camera_clip", near=0.5, far=20_000), engine="ogre2", scene="scene",
        camera_pose=(east_m - 4, north_m - 12, up_m + 6, 0, 0.1, 1.25), background_color=(0.55, 0.7, 0.85),
    )  # fmt: skip
    return element(
        "gui",
        scene,
        *(_panel(name, "floating") for name in UNSEEN),
        _panel("ImageDisplay", "docked", topic=f"/{lens}/image", topic_picker="true"),
        _panel("EntityTree", "docked"),
    )


def _panel(name: str, state: str, *children: Element, **values: Any) -> Element:
    properties = [("state", "string", state), ("showTitleBar", "bool", "false")]
    if state == "floating":
        properties += [("width", "double", "5"), ("height", "double", "5")]
    frame = Element("gz-gui")
    for key, kind, text in properties:
        frame.append(each := Element("property", key=key, type=kind))
        each.text = text
    panel = element("plugin", frame, *children, name=name, **values)
    panel.set("filename", name)
    return panel
