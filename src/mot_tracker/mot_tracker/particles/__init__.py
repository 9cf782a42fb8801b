"""Particle filters, for signals that a Gaussian cannot describe."""

from mot_tracker.particles.before_detection import FrameModel, FrameTracker
from mot_tracker.particles.single import ParticleFilter

__all__ = ["FrameModel", "FrameTracker", "ParticleFilter"]
