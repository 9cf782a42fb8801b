"""Geodesy, terrain and geographic files."""
