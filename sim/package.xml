<?xml version="1.0"?>
<package format="3">
  <name>covey_sim</name>
  <version>0.1.0</version>
  <description>The embedded simulator: the world, the airframes and their sensors.</description>
  <maintainer email="maintainers@covey.invalid">Covey maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>mot_tracker</exec_depend>
  <exec_depend>uav_core</exec_depend>
  <exec_depend>uav_geo</exec_depend>
  <exec_depend>uav_guidance</exec_depend>
  <exec_depend>uav_links</exec_depend>
  <exec_depend>uav_perception</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
