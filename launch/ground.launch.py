"""The ground station's nodes."""

from launch import LaunchDescription

from covey.runners.launching import machine_description
from covey.wiring import GROUND_PROCESSES


def generate_launch_description() -> LaunchDescription:
    return machine_description("ground", GROUND_PROCESSES)
