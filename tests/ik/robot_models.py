"""Small robots of our own, as URDF and MJCF."""

import numpy as np

import ouro_ik

ARM = """<robot name="arm">
  <material name="red"><color rgba="1 0 0 1"/></material>
  <link name="stand"><visual><geometry><box size="0.2 0.2 0.1"/></geometry></visual></link>
  <link name="upper"><visual><origin xyz="0.1 0 0"/><material name="red"/>
    <geometry><mesh filename="package://arm/upper.stl" scale="2 2 2"/></geometry></visual></link>
  <link name="lower"/><link name="finger"/><link name="thumb"/><link name="nail"/><link name="tip"/>
  <joint name="nail" type="revolute"><parent link="thumb"/><child link="nail"/>
    <origin xyz="0.05 0 0"/><limit lower="-0.3" upper="1"/><mimic joint="thumb" multiplier="10"/>
  </joint>
  <joint name="shoulder" type="continuous"><parent link="stand"/><child link="upper"/>
    <origin xyz="0 0 0.1" rpy="0.3 -0.2 0.5"/><axis xyz="0 0 -1"/></joint>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="lower"/>
    <origin xyz="0.3 0 0"/><axis xyz="0 3 4"/><limit lower="0.2" upper="2" velocity="5"/></joint>
  <joint name="finger" type="prismatic"><parent link="lower"/><child link="finger"/>
    <origin xyz="0.25 0 0"/><axis xyz="0 1 0"/><limit lower="0" upper="0.05"/></joint>
  <joint name="thumb" type="prismatic"><parent link="lower"/><child link="thumb"/>
    <origin xyz="0.25 0 0"/><axis xyz="0 1 0"/><limit lower="-1e16" upper="1e16"/>
    <mimic joint="finger" multiplier="-1" offset="0.01"/></joint>
  <joint name="tip" type="fixed"><parent link="finger"/><child link="tip"/>
    <origin xyz="0.05 0 0" rpy="0 1 0"/></joint>
</robot>"""

CREATURE = """<mujoco>
  <compiler meshdir="assets"/>
  <default><joint range="-60 60"/><geom size="0.05"/></default>
  <asset><mesh file="absent.stl"/><texture name="t" type="2d" file="absent.png"/>
    <material name="m" texture="t" rgba="0 1 0 1"/></asset>
  <worldbody><geom type="plane" size="1 1 1"/>
    <body name="trunk" pos="0 0 1" euler="10 20 30"><freejoint/><geom material="m"/>
      <body name="neck" pos="0.1 0 0.2"><joint name="neck" type="ball" pos="0 0 -0.1" range="0 40"/>
        <geom type="mesh" mesh="absent"/></body>
      <body name="thigh" pos="0 0.1 0" euler="0 0 45">
        <joint name="roll" axis="1 0 0" pos="0 0.02 0"/><joint name="pitch" axis="0 1 1" ref="20"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.3"/>
        <body pos="0 0 -0.3"><joint name="knee" axis="0 1 0" ref="-10" range="-170 170"/>
          <joint name="strut" type="slide" range="0 0.1"/><geom/></body>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="knee" joint2="pitch" polycoef="0.1 -1 0.3 0 0"/></equality>
</mujoco>"""


def humanoid():
    """With the link and joint names of the shipped mapping, and plain round measures."""
    joints = [("waist_yaw", "pelvis", "torso_link", "0 0 0.04", "0 0 1", -2, 2)]
    for side, y in (("left", 1), ("right", -1)):
        leg = [
            ("hip_pitch", f"0 {0.1 * y} -0.1", "0 1 0", -2.5, 2.5),
            ("hip_roll", "0 0 0", "1 0 0", -1, 1),
            ("hip_yaw", "0 0 0", "0 0 1", -2, 2),
            ("knee", "0 0 -0.33", "0 1 0", 0, 2.8),
            ("ankle_pitch", "0 0 -0.3", "0 1 0", -0.9, 0.6),
            ("ankle_roll", "0 0 -0.02", "1 0 0", -0.3, 0.3),
        ]
        arm = [
            ("shoulder_pitch", f"0 {0.14 * y} 0.24", "0 1 0", -3, 3),
            ("shoulder_roll", "0 0 0", "1 0 0", -2, 2),
            ("shoulder_yaw", "0 0 0", "0 0 1", -2, 2),
            ("elbow", "0 0 -0.2", "0 1 0", -1, 2),
            ("wrist_pitch", "0.14 0 0", "0 1 0", -1.5, 1.5),
        ]
        for parent, limb in (("pelvis", leg), ("torso_link", arm)):
            for name, *rest in limb:
                joints.append((f"{side}_{name}", parent, parent := f"{side}_{name}_link", *rest))
    parts = (
        f"""<link name="{child}"/><joint name="{name}_joint" type="revolute">
        <parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/><axis xyz="{axis}"/>
        <limit lower="{lower}" upper="{upper}"/></joint>"""
        for name, parent, child, at, axis, lower, upper in joints
    )
    return f'<robot name="humanoid"><link name="pelvis"/>{"".join(parts)}</robot>'


def marching(robot, speed=0.5, belt=0.0):
    """A person a third larger than the robot, whose feet skid and bob as loose markers do."""
    times = np.arange(150) / 60
    points = np.tile(robot.handle_positions(robot.initial_pose), (len(times), 1, 1))
    points[..., 2] += 0.74
    points[..., 0] += speed * times[:, None]
    for side, lead in (("L", 0.0), ("R", 0.5)):
        steps, phase = np.divmod(times + lead, 1)
        swing = np.clip((phase - 0.6) / 0.4, 0, 1)
        ahead = speed * (steps + swing**2 * (3 - 2 * swing) - times - lead + 0.3)
        ahead += 0.015 * np.sin(9 * times)
        lift = 0.05 + 0.08 * np.sin(np.pi * swing) ** 2 + 0.012 * np.sin(7 * times)
        shift = np.column_stack([ahead, 0 * times, lift])
        for name, share in (("KNE", 0.5), ("ANK", 1), ("HEE", 1), ("TOE", 1)):
            points[:, robot.handle_index(side + name)] += share * shift
        points[:, robot.handle_index(side + "KNE"), 0] += 0.08
    points[..., 0] -= belt * times[:, None]
    return ouro_ik.Markers(4 / 3 * points + [0, 0, 0.3], robot.handle_names, rate=60)
