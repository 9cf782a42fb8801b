"""What a real aircraft must be told of the place where it is to fly."""

from uav_core.columns import Bytes, Vector2, Vector3
from uav_core.messages.base import message


@message
class Site:
    """The map frame and its terrain, small enough for the radio. The grid is laid out as a Raster."""

    stamp_ns: int
    origin: Vector3  # latitude and longitude in degrees, and height in metres
    corner_m: Vector2
    cell_m: float
    columns: int
    packed_heights: Bytes
