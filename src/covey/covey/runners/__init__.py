"""Runners: lockstep in one process, and ROS 2 in many."""
