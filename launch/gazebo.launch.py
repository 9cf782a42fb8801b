"""A fleet and its ground station, flying in Gazebo. Ends when the mission does."""

from launch import LaunchDescription

from covey.runners.launching import simulation_description


def generate_launch_description() -> LaunchDescription:
    return simulation_description(gazebo=True)
