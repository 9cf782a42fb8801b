"""Boxes in video: MOTChallenge and KITTI."""
