<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>ouro_description</name>
  <version>0.2.0</version>
  <description>Ouro's body: its numbers, and the MJCF and URDF made from them.</description>
  <maintainer email="maintainers@ouro.example">The Ouro maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ouro_common</exec_depend>
  <exec_depend>python3-numpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
