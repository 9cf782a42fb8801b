"""Scenario files: their keys, and how one becomes a world and a mission."""
