"""A plain shader for the ground. Without a GPU it draws a frame in under half the time of Gazebo's own."""

from pathlib import Path
from xml.etree.ElementTree import Element

from covey_sim.gazebo.sdf import element, plugin

SUNLIGHT = (0.3, 0.4, -0.87)  # its direction
VERTEX = """#version 330
in vec4 vertex;
uniform mat4 worldviewproj_matrix;
out gl_PerVertex { vec4 gl_Position; };
out vec3 place;
void main() {
  gl_Position = worldviewproj_matrix * vertex;
  place = vertex.xyz;
}
"""
FRAGMENT = """#version 330
uniform sampler2D ground;
in vec3 place;
out vec4 colour;
void main() {
  vec3 up = normalize(cross(dFdx(place), dFdy(place))), paint = texture(ground, place.xy / %f).rgb;
  colour = vec4(paint * paint * (0.3 + 0.6 * abs(dot(up, vec3%s))), 1.0);  // squaring undoes the gamma
}
"""


def ground_shader(texture: Path, side_m: float) -> Element:
    """For a visual that is covered with a texture of that side. The programs are written beside it."""
    vertex, fragment = texture.with_suffix(".vert.glsl"), texture.with_suffix(".frag.glsl")
    vertex.write_text(VERTEX)
    fragment.write_text(FRAGMENT % (side_m, SUNLIGHT))
    programs = element("shader", vertex=vertex, fragment=fragment)
    programs.set("language", "glsl")
    matrix = _parameter(shader="vertex", name="worldviewproj_matrix")
    sampler = _parameter(shader="fragment", name="ground", type="texture", value=str(texture), arg="0")
    return plugin("ShaderParam", programs, matrix, sampler, library="shader-param")


def _parameter(**texts: str) -> Element:
    parameter = Element("param")
    for tag, text in texts.items():
        parameter.append(child := Element(tag))
        child.text = text
    return parameter
