"""The same worlds in Gazebo: its physics fly the aircraft, and its images feed the real detector."""
