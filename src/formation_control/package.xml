<?xml version="1.0"?>
<package format="3">
  <name>formation_control</name>
  <version>0.1.0</version>
  <description>Decentralised formations, and multiple-model control with stability certificates.</description>
  <maintainer email="maintainers@covey.invalid">Covey maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>mot_tracker</exec_depend>
  <exec_depend>uav_core</exec_depend>
  <exec_depend>uav_guidance</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
