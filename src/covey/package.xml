<?xml version="1.0"?>
<package format="3">
  <name>covey</name>
  <version>0.1.0</version>
  <description>Wiring, runners, reports and the command line.</description>
  <maintainer email="maintainers@covey.invalid">Covey maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>covey_sim</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>mission_control</exec_depend>
  <exec_depend>mot_tracker</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_mgmt</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>uav_core</exec_depend>
  <exec_depend>uav_geo</exec_depend>
  <exec_depend>uav_guidance</exec_depend>
  <exec_depend>uav_links</exec_depend>
  <exec_depend>uav_perception</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>launch_testing</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
