"""One aircraft's nodes."""

from launch import LaunchDescription

from covey.runners.launching import machine_description
from covey.wiring import AIRCRAFT_PROCESSES, DETECTOR


def generate_launch_description() -> LaunchDescription:
    return machine_description("uav1", (*AIRCRAFT_PROCESSES, DETECTOR))
