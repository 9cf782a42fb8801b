"""Paths in the map plane: NumPy and shapely in and out, metres, and radians anticlockwise from east."""

from uav_guidance.paths.dubins import dubins_lengths, dubins_path
from uav_guidance.paths.flight_path import FlightPath
from uav_guidance.paths.routes import NoRouteError, Router, warm_up

__all__ = ["FlightPath", "NoRouteError", "Router", "dubins_lengths", "dubins_path", "warm_up"]
