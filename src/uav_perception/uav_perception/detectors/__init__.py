"""Detectors: each is called with a frame and its time, and gives the `Spots` in it."""
