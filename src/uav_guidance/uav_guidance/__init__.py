"""Guidance laws, coverage paths and the safety filter."""
