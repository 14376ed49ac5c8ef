<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>ouro_bringup</name>
  <version>0.2.0</version>
  <description>Ouro's launch files, views, bags and the ouro command.</description>
  <maintainer email="maintainers@ouro.example">The Ouro maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ouro_cable</exec_depend>
  <exec_depend>ouro_core</exec_depend>
  <exec_depend>ouro_description</exec_depend>
  <exec_depend>ouro_estimation</exec_depend>
  <exec_depend>ouro_hardware</exec_depend>
  <exec_depend>ouro_ik</exec_depend>
  <exec_depend>ouro_policy</exec_depend>
  <exec_depend>ouro_sim</exec_depend>
  <exec_depend>ouro_common</exec_depend>
  <exec_depend>ouro_bag</exec_depend>
  <exec_depend>ouro_viewer</exec_depend>
  <exec_depend>ouro_report</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
