<robot name="ouro">
  <material name="link">
    <color rgba="0.16 0.62 0.56 1" />
  </material>
  <material name="head">
    <color rgba="0.95 0.55 0.2 1" />
  </material>
  <material name="tail">
    <color rgba="0.91 0.77 0.35 1" />
  </material>
  <material name="rubber">
    <color rgba="0.13 0.13 0.15 1" />
  </material>
  <material name="steel">
    <color rgba="0.72 0.74 0.78 1" />
  </material>
  <material name="battery">
    <color rgba="0.8 0.22 0.22 1" />
  </material>
  <material name="board">
    <color rgba="0.15 0.3 0.62 1" />
  </material>
  <material name="eye">
    <color rgba="0.97 0.97 0.97 1" />
  </material>
  <link name="base_link" />
  <joint name="base_joint" type="fixed">
    <parent link="base_link" />
    <child link="s0" />
    <origin xyz="0 0 0" />
  </joint>
  <link name="s0">
    <inertial>
      <origin xyz="0.0234 0 0" />
      <mass value="0.04" />
      <inertia ixx="2.04630833333e-05" ixy="0" ixz="0" iyy="8.76985e-06" iyz="0" izz="2.75414333333e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="tail" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
    <visual name="rear_tread">
      <origin xyz="0 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="rear_tread">
      <origin xyz="0 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
  </link>
  <link name="s1">
    <inertial>
      <origin xyz="0.0263225806452 0 0" />
      <mass value="0.031" />
      <inertia ixx="1.57354166667e-05" ixy="0" ixz="0" iyy="5.47394086022e-06" iyz="0" izz="1.98931908602e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
  </link>
  <link name="s2">
    <inertial>
      <origin xyz="0.0263225806452 0 0" />
      <mass value="0.031" />
      <inertia ixx="1.57354166667e-05" ixy="0" ixz="0" iyy="5.47394086022e-06" iyz="0" izz="1.98931908602e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
  </link>
  <link name="s3">
    <inertial>
      <origin xyz="0.0242626865672 -0.00786567164179 0.0119253731343" />
      <mass value="0.067" />
      <inertia ixx="3.77783345771e-05" ixy="-9.81635820896e-07" ixz="1.48828656716e-06" iyy="1.74631969154e-05" iyz="6.09982835821e-06" izz="3.18021110945e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
    <visual name="battery">
      <origin xyz="0.0224 -0.0155 0.0235" rpy="0 0 0" />
      <geometry>
        <box size="0.0126 0.046 0.025" />
      </geometry>
      <material name="battery" />
    </visual>
    <collision name="battery">
      <origin xyz="0.0224 -0.0155 0.0235" rpy="0 0 0" />
      <geometry>
        <box size="0.0126 0.046 0.025" />
      </geometry>
    </collision>
  </link>
  <link name="s4">
    <inertial>
      <origin xyz="0.0259090909091 0.00218181818182 0.00477272727273" />
      <mass value="0.044" />
      <inertia ixx="2.21923160606e-05" ixy="8.72727272727e-08" ixz="1.90909090909e-07" iyy="9.1771869697e-06" iyz="-1.22181818182e-06" izz="2.45032151515e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
    <visual name="esp32">
      <origin xyz="0.025 0.008 0.0175" rpy="0 0 0" />
      <geometry>
        <box size="0.0282 0.0514 0.009" />
      </geometry>
      <material name="board" />
    </visual>
    <collision name="esp32">
      <origin xyz="0.025 0.008 0.0175" rpy="0 0 0" />
      <geometry>
        <box size="0.0282 0.0514 0.009" />
      </geometry>
    </collision>
  </link>
  <link name="s5">
    <inertial>
      <origin xyz="0.0272333333333 0 0.005" />
      <mass value="0.048" />
      <inertia ixx="2.46380833333e-05" ixy="0" ixz="-4.72e-07" iyy="8.85429e-06" iyz="0" izz="2.694954e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
    <visual name="power">
      <origin xyz="0.0292 0 0.015" rpy="0 0 0" />
      <geometry>
        <box size="0.0204 0.066 0.012" />
      </geometry>
      <material name="board" />
    </visual>
    <collision name="power">
      <origin xyz="0.0292 0 0.015" rpy="0 0 0" />
      <geometry>
        <box size="0.0204 0.066 0.012" />
      </geometry>
    </collision>
  </link>
  <link name="s6">
    <inertial>
      <origin xyz="0.0263225806452 0 0" />
      <mass value="0.031" />
      <inertia ixx="1.57354166667e-05" ixy="0" ixz="0" iyy="5.47394086022e-06" iyz="0" izz="1.98931908602e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
  </link>
  <link name="s7">
    <inertial>
      <origin xyz="0.0263225806452 0 0" />
      <mass value="0.031" />
      <inertia ixx="1.57354166667e-05" ixy="0" ixz="0" iyy="5.47394086022e-06" iyz="0" izz="1.98931908602e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="link" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
      <material name="rubber" />
    </visual>
    <collision name="tread">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.009" length="0.08" />
      </geometry>
    </collision>
  </link>
  <link name="s8">
    <inertial>
      <origin xyz="0.0293129770992 0 0.00209160305344" />
      <mass value="0.0262" />
      <inertia ixx="1.12279768193e-05" ixy="0" ixz="-1.45648854962e-07" iyy="4.94981040712e-06" iyz="0" izz="1.44271135878e-05" />
    </inertial>
    <visual name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
      <material name="head" />
    </visual>
    <collision name="shell">
      <origin xyz="0.024 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.037 0.076 0.016" />
      </geometry>
    </collision>
    <visual name="tip">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.0055" length="0.066" />
      </geometry>
      <material name="steel" />
    </visual>
    <collision name="tip">
      <origin xyz="0.048 0 0" rpy="1.57079632679 0 0" />
      <geometry>
        <cylinder radius="0.0055" length="0.066" />
      </geometry>
    </collision>
    <visual name="imu">
      <origin xyz="0.03 0 0.011" rpy="0 0 0" />
      <geometry>
        <box size="0.016 0.02 0.006" />
      </geometry>
      <material name="board" />
    </visual>
    <collision name="imu">
      <origin xyz="0.03 0 0.011" rpy="0 0 0" />
      <geometry>
        <box size="0.016 0.02 0.006" />
      </geometry>
    </collision>
    <visual name="left_eye">
      <origin xyz="0.04 0.022 0.009" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.004" />
      </geometry>
      <material name="eye" />
    </visual>
    <visual name="right_eye">
      <origin xyz="0.04 -0.022 0.009" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.004" />
      </geometry>
      <material name="eye" />
    </visual>
  </link>
  <joint name="j1" type="revolute">
    <parent link="s0" />
    <child link="s1" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j2" type="revolute">
    <parent link="s1" />
    <child link="s2" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j3" type="revolute">
    <parent link="s2" />
    <child link="s3" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j4" type="revolute">
    <parent link="s3" />
    <child link="s4" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j5" type="revolute">
    <parent link="s4" />
    <child link="s5" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j6" type="revolute">
    <parent link="s5" />
    <child link="s6" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j7" type="revolute">
    <parent link="s6" />
    <child link="s7" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <joint name="j8" type="revolute">
    <parent link="s7" />
    <child link="s8" />
    <origin xyz="0.048 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="-1.2" upper="1.5" effort="0.15" velocity="10" />
    <dynamics damping="0.012" friction="0.006" />
  </joint>
  <link name="imu_head" />
  <joint name="imu_head_joint" type="fixed">
    <parent link="s8" />
    <child link="imu_head" />
    <origin xyz="0.024 0 0.014" />
  </joint>
  <link name="imu_mid" />
  <joint name="imu_mid_joint" type="fixed">
    <parent link="s4" />
    <child link="imu_mid" />
    <origin xyz="0.024 0 0.016" />
  </joint>
</robot>
