"""The layered environment model. Subclass a layer, and name it in the `covey.layers` entry points."""

from sensor_mgmt.environment.layer import ContinuousLayer, Layer, NominalLayer
from sensor_mgmt.environment.model import EnvironmentModel

__all__ = ["ContinuousLayer", "EnvironmentModel", "Layer", "NominalLayer"]
