"""The ROS 2 adapter. Only this package and the runners import rclpy."""
