"""The tracker, fusion and search map as components of an aircraft or the ground station."""
