"""Pointing, adaptive search, evidence and the layered environment model."""
