"""The embedded simulator: the world, the airframes and their sensors."""
