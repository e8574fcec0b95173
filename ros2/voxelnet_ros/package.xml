<?xml version="1.0"?>
<package format="3">
  <name>voxelnet_ros</name>
  <version>0.2.0</version>
  <description>Finds and tracks objects in lidar clouds, on a CPU. It needs the Python package voxelnet, from pip.</description>
  <maintainer email="voxelnet@example.invalid">The voxelnet project</maintainer>
  <license>MIT</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
