<robot name="leg">
  <link name="pelvis"/>
  <link name="thigh"/>
  <link name="shank"/>
  <joint name="hip" type="revolute">
    <parent link="pelvis"/><child link="thigh"/>
    <origin xyz="0 0 0.9"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="1" velocity="1"/>
  </joint>
  <joint name="knee" type="revolute">
    <parent link="thigh"/><child link="shank"/>
    <origin xyz="0 0 -0.43"/><axis xyz="0 1 0"/><limit lower="0" upper="2.5" effort="1" velocity="1"/>
  </joint>
</robot>
