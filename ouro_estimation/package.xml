<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>ouro_estimation</name>
  <version>0.2.0</version>
  <description>Estimates Ouro's shape and motion from its IMUs, its latch and its commands.</description>
  <maintainer email="maintainers@ouro.example">The Ouro maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ouro_common</exec_depend>
  <exec_depend>ouro_core</exec_depend>
  <exec_depend>ouro_description</exec_depend>
  <exec_depend>ouro_sim</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
