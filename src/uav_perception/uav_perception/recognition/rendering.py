"""Draws a scene in perspective, nearer things over further ones, with each pixel's exact share of each face.

Exact shares make the image a continuous function of pose, so that it has a gradient. A scene is rows of
SHAPE, X, Y, HEADING, and then standard normal numbers: LENGTH, GIRTH and the thermal components.
"""

import math

import numpy as np

from uav_core.columns import Array
from uav_core.kernels import inlined, kernel
from uav_perception.recognition.shapes import COMPONENTS, FACES, MOST_BLOCKS, Library

SHAPE, X, Y, HEADING, LENGTH, GIRTH, THERMAL = range(7)
COLUMNS = THERMAL + COMPONENTS
type Box = tuple[int, int, int, int]  # left, top, right and bottom; the last two are just outside

_ENDS = sorted(
    {(min(pair), max(pair)) for face in FACES for pair in zip(face, np.roll(face, -1), strict=True)}
)
EDGES = np.array(_ENDS)
_SIDES = [list(zip(face, np.roll(face, -1), strict=True)) for face in FACES]
EDGE_OF = np.array([[_ENDS.index((min(pair), max(pair))) for pair in sides] for sides in _SIDES])
WAY_OF = np.array([[1.0 if a < b else -1.0 for a, b in sides] for sides in _SIDES])


@inlined
def scales(library: Library, row: Array) -> tuple[float, float]:
    sigma = library.size_sigma[int(row[SHAPE])]
    return math.exp(sigma * row[LENGTH]), math.exp(sigma * row[GIRTH])


@inlined
def project(matrix: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A point's pixel, and one over its depth."""
    near = 1 / max(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3], 1e-3)
    u = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
    v = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
    return u * near, v * near, near


@kernel
def box_of(library: Library, matrix: Array, row: Array, margin: int, within: Box) -> Box:
    """The pixels that an object can touch."""
    (long, wide), half = scales(library, row), library.half_m[int(row[SHAPE])]
    cos, sin = math.cos(row[HEADING]), math.sin(row[HEADING])
    left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
    for corner in range(8):
        x, y = (2 * (corner & 1) - 1) * half[0] * long, ((corner & 2) - 1) * half[1] * wide
        z = (corner >> 2) * half[2] * wide
        u, v, _ = project(matrix, row[X] + cos * x - sin * y, row[Y] + sin * x + cos * y, z)
        left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    return _clipped(left - margin, top - margin, right + margin, bottom + margin, within)


@inlined
def _clipped(left: float, top: float, right: float, bottom: float, within: Box) -> Box:
    first_x, first_y = int(min(max(left, within[0]), within[2])), int(min(max(top, within[1]), within[3]))
    last_x, last_y = max(min(right + 1, within[2]), first_x), max(min(bottom + 1, within[3]), first_y)
    return first_x, first_y, int(last_x), int(last_y)


@kernel
def paint(library: Library, matrix: Array, camera_m: Array, scene: Array, box: Box, layers: Array) -> None:
    """Over `layers` (1 or 2, rows, columns), which start at the box's corner: radiance, and 1 / depth."""
    channels = 2 if len(layers) == 1 else 5
    sums = np.zeros((channels, layers.shape[1], layers.shape[2] + 1))
    corners, weights, keys = np.empty((8, 3)), np.empty((len(EDGES), channels)), np.empty(MOST_BLOCKS)
    away = -np.hypot(scene[:, X] - camera_m[0], scene[:, Y] - camera_m[1])
    for _ in range(len(scene)):
        index = away.argmin()
        row, away[index] = scene[index], np.inf
        shape = int(row[SHAPE])
        long, wide = scales(library, row)
        cos, sin = math.cos(row[HEADING]), math.sin(row[HEADING])
        ahead = (cos * (camera_m[0] - row[X]) + sin * (camera_m[1] - row[Y])) / long
        for block in range(MOST_BLOCKS):
            rear, front = library.corners_m[shape, block, 0, 0], library.corners_m[shape, block, 1, 0]
            storey = library.storey[shape, block]
            keys[block] = 1e6 * storey - max(rear - ahead, ahead - front) if storey >= 0 else np.inf
        while keys.min() < np.inf:
            block = int(keys.argmin())
            keys[block] = np.inf
            left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
            for i in range(8):
                x, y = (
                    library.corners_m[shape, block, i, 0] * long,
                    library.corners_m[shape, block, i, 1] * wide,
                )
                z = library.corners_m[shape, block, i, 2] * wide
                u, v, near = project(matrix, row[X] + cos * x - sin * y, row[Y] + sin * x + cos * y, z)
                corners[i, 0], corners[i, 1], corners[i, 2] = u - box[0], v - box[1], near
                left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
            part = _clipped(left, top, right, bottom, box)
            part = part[0] - box[0], part[1] - box[1], part[2] - box[0], part[3] - box[1]
            if part[0] < part[2] and part[1] < part[3]:
                _weigh_edges(corners, library.radiance[shape, block], row, weights)
                _sweep_edges(corners, weights, part, sums)
                _lay_over(sums, part, layers)


@inlined
def _weigh_edges(corners: Array, radiance: Array, row: Array, weights: Array) -> None:
    """What changes across each edge: cover, radiance, and the plane of 1 / depth."""
    weights[:] = 0.0
    for face in range(len(FACES)):
        a, b, c, d = FACES[face, 0], FACES[face, 1], FACES[face, 2], FACES[face, 3]
        u1, v1 = corners[c, 0] - corners[a, 0], corners[c, 1] - corners[a, 1]
        u2, v2 = corners[d, 0] - corners[b, 0], corners[d, 1] - corners[b, 1]
        area = u1 * v2 - v1 * u2
        if area > -1e-6:  # it faces away
            continue
        level = radiance[face, 0]
        for k in range(COMPONENTS):
            level += radiance[face, 1 + k] * row[THERMAL + k]
        n1, n2 = corners[c, 2] - corners[a, 2], corners[d, 2] - corners[b, 2]
        per_u, per_v = (n1 * v2 - n2 * v1) / area, (u1 * n2 - u2 * n1) / area
        values = 1.0, level, corners[a, 2] - per_u * corners[a, 0] - per_v * corners[a, 1], per_u, per_v
        for side in range(4):
            for channel in range(weights.shape[1]):
                weights[EDGE_OF[face, side], channel] += WAY_OF[face, side] * values[channel]


@inlined
def _ramp_integral(t: float) -> float:
    inside = min(max(t, 0.0), 1.0)
    return inside * inside / 2 + max(t - 1, 0.0)


@inlined
def _sweep_edges(corners: Array, weights: Array, part: Box, sums: Array) -> None:
    """Each edge adds, at each pixel, the change from the pixel before in the share that lies to its right."""
    for edge in range(len(EDGES)):
        a, b = EDGES[edge, 0], EDGES[edge, 1]
        rise = corners[b, 1] - corners[a, 1]
        if abs(rise) < 1e-9 or (weights[edge, 0] == 0 and weights[edge, 1] == 0 and weights.shape[1] == 2):
            continue
        slope, sign = (corners[b, 0] - corners[a, 0]) / rise, math.copysign(1.0, rise)
        top = max(min(corners[a, 1], corners[b, 1]), part[1])
        bottom = min(max(corners[a, 1], corners[b, 1]), part[3])
        for y in range(int(top), math.ceil(bottom) if top < bottom else 0):
            upper, lower = max(top, y), min(bottom, y + 1)
            middle = corners[a, 0] + slope * ((upper + lower) / 2 - corners[a, 1])
            reach = max(abs(slope) * (lower - upper) / 2, 1e-6)
            scale, before = sign * (lower - upper) / (2 * reach), 0.0
            first = int(min(max(middle - reach, part[0]), part[2]))
            for x in range(first, int(min(max(middle + reach + 1, first), part[2])) + 1):
                beyond = x + 1 - middle
                share = scale * (_ramp_integral(beyond + reach) - _ramp_integral(beyond - reach))
                for channel in range(len(sums)):
                    sums[channel, y, x] += (share - before) * weights[edge, channel]
                before = share


@inlined
def _lay_over(sums: Array, part: Box, layers: Array) -> None:
    """It leaves `sums` empty again."""
    for y in range(part[1], part[3]):
        cover = level = near = per_u = per_v = 0.0
        for x in range(part[0], part[2] + 1):
            cover, level = cover + sums[0, y, x], level + sums[1, y, x]
            sums[0, y, x] = sums[1, y, x] = 0.0
            if len(layers) > 1:
                near, per_u, per_v = near + sums[2, y, x], per_u + sums[3, y, x], per_v + sums[4, y, x]
                sums[2, y, x] = sums[3, y, x] = sums[4, y, x] = 0.0
            if cover > 1e-7 and x < part[2]:
                layers[0, y, x] += level - cover * layers[0, y, x]
                if len(layers) > 1:
                    layers[1, y, x] += near + per_u * (x + 0.5) + per_v * (y + 0.5) - cover * layers[1, y, x]
