<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>ouro_report</name>
  <version>0.2.0</version>
  <description>Explaining a recorded run, and fitting the simulator to it.</description>
  <maintainer email="maintainers@ouro.example">The Ouro maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ouro_bag</exec_depend>
  <exec_depend>ouro_cable</exec_depend>
  <exec_depend>ouro_common</exec_depend>
  <exec_depend>ouro_core</exec_depend>
  <exec_depend>ouro_description</exec_depend>
  <exec_depend>ouro_hardware</exec_depend>
  <exec_depend>ouro_sim</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
