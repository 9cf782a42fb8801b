"""The part that runs in Gazebo's own Python, which may be 3.11. It imports nothing else of Covey's."""
