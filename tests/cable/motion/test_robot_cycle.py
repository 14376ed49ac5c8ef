import codecs
import shutil

import mujoco
import numpy as np
import pytest
import trimesh
import yaml
from scipy.spatial.transform import Rotation

from ouro_cable import CableError, Scene, animate, animate_many
from ouro_description import JOINT_NAMES, urdf
from ouro_description.kinematics import link_poses
from support.bags import joint_state, message, odometry, recording, transform

MASS = (
    '<inertial><mass value="1"/>'
    '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
)
ARM = f"""<?xml version="1.0" encoding="UTF-8"?>
<robot name="arm">
  <link name="foot"/>
  <link name="turret">{MASS}
    <collision><geometry><cylinder radius="0.05" length="0.2"/></geometry></collision>
  </link>
  <link name="boom">{MASS}
    <collision name="beam">
      <origin xyz="0.2 0 0"/><geometry><box size="0.4 0.04 0.02"/></geometry>
    </collision>
  </link>
  <link name="tool">{MASS}</link>
  <link name="finger">{MASS}</link>
  <joint name="swing" type="continuous">
    <parent link="foot"/><child link="turret"/><origin xyz="0 0 0.1"/><axis xyz="0 0 2"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="turret"/><child link="boom"/><origin xyz="0 0.02 0.3" rpy="0.3 -0.2 0.5"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="1" velocity="1"/>
  </joint>
  <joint name="reach" type="prismatic">
    <parent link="boom"/><child link="tool"/><origin xyz="0.4 0 0"/>
    <limit lower="0" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="pinch" type="revolute">
    <parent link="tool"/><child link="finger"/><origin xyz="0.05 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="1" velocity="1"/>
    <mimic joint="lift" multiplier="-2" offset="0.1"/>
  </joint>
</robot>"""
TIMES = np.arange(21) / 20


def arm_joints(time):
    return {"reach": 0.1 * time, "lift": -0.4 * time, "swing": 1.5 * time}


def write_arm(path, prefix="", times=TIMES, description=ARM, **options):
    with recording(path, **options) as write:
        if description:
            write(f"{prefix}/robot_description", times[0], message("std_msgs/String", description))
        for time in times:
            write(f"{prefix}/joint_states", time, joint_state(50 + time, arm_joints(time)))
            write(f"{prefix}/sim/joint_states", time, joint_state(50 + time, arm_joints(0)))
            write(f"{prefix}/grip", time, message("std_msgs/Bool", 0.2 <= time < 0.7))
    return path


def cycle_of(bag, **settings):
    return Scene(cycle={"bag": str(bag), **settings}).cycle


def assert_is_the_arms(cycle, start_s=0.0):
    """Against MuJoCo's reading of the same URDF, between two samples."""
    model = mujoco.MjModel.from_xml_string(ARM)
    data, joints = mujoco.MjData(model), arm_joints(0.825)
    for name, position in {**joints, "pinch": 0.1 - 2 * joints["lift"]}.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    for link in ("turret", "boom", "tool", "finger"):
        pose = cycle.poses(link, 0.825 - start_s)
        assert pose[:3] == pytest.approx(data.body(link).xpos, abs=1e-5)
        assert abs(np.roll(pose[3:], 1) @ data.body(link).xquat) == pytest.approx(1)
    assert cycle.duration_s == pytest.approx(1 - start_s, abs=1e-5)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "storage"), ("sqlite3", "file"), ("sqlite3", "message")],
)
def test_another_robots_bag_in_each_storage(tmp_path, storage, compression):
    cycle = cycle_of(write_arm(tmp_path / "a", "/cell/a", storage=storage, compression=compression))
    assert_is_the_arms(cycle)
    assert cycle.edges("grip") == [(pytest.approx(0.2), True), (pytest.approx(0.7), False)]


@pytest.mark.parametrize("with_metadata", [True, False])
def test_a_split_bag(tmp_path, with_metadata):
    bag = write_arm(tmp_path / "whole")
    (bag / "whole.mcap").unlink()
    for name, times in (("run_9", TIMES[:10]), ("run_10", TIMES[10:])):
        shutil.copy(write_arm(tmp_path / name, times=times) / f"{name}.mcap", bag)
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = ["run_9.mcap", "run_10.mcap"]
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    if not with_metadata:
        (bag / "metadata.yaml").unlink()
    assert_is_the_arms(cycle_of(bag))


def test_a_file_of_the_bag_a_late_start_and_a_urdf_as_windows_saves_it(tmp_path):
    bag = write_arm(tmp_path / "arm", description=None)
    with pytest.raises(CableError, match=r"cycle\.urdf: is required"):
        cycle_of(bag)
    file = tmp_path / "arm.urdf"
    file.write_bytes(codecs.BOM_UTF8 + ("\n" + ARM).replace("\n", "\r\n").encode())
    for path in (bag / "arm.mcap", bag / "metadata.yaml"):
        cycle = cycle_of(path, urdf=str(file), start_s=0.5)
        assert_is_the_arms(cycle, start_s=0.5)
        assert cycle.edges("grip")[-1] == (pytest.approx(0.2), False)


def test_several_robots_need_a_namespace(tmp_path):
    with recording(tmp_path / "two") as write:
        write("/robot_description", 0, message("std_msgs/String", ARM))
        for time in TIMES:
            write("/left/joint_states", time, joint_state(time, arm_joints(0)))
            write("/right/joint_states", time, joint_state(time, arm_joints(time)))
    with pytest.raises(CableError, match="left, right"):
        cycle_of(tmp_path / "two")
    with pytest.raises(CableError, match=r"no messages on /mid/joint_states.*/left/joint_states"):
        cycle_of(tmp_path / "two", namespace="mid")
    assert_is_the_arms(cycle_of(tmp_path / "two", namespace="/right"))


@pytest.mark.parametrize("stamps", ["fast", "zero", "restarting"])
def test_the_clock_is_the_stamps_unless_they_are_useless(tmp_path, stamps):
    """Each joint has its own publisher here, one wraps at a turn, and one sends a NaN."""
    with recording(tmp_path / "arm") as write:
        write("/robot_description", 0, message("std_msgs/String", ARM))
        for time in TIMES:
            stamp = {"fast": time, "zero": 0, "restarting": time + 9 * (time < 0.5)}[stamps]
            recorded, joints = time / 10 if stamps == "fast" else time, arm_joints(time)
            joints["swing"] -= 2 * np.pi * (time > 0.81)
            joints["lift"] = np.nan if time == 0.8 else joints["lift"]
            for name, position in joints.items():
                write("/joint_states", recorded, joint_state(stamp, {name: position}))
            write("/grip", recorded, message("std_msgs/Bool", time >= 0.4))
    cycle = cycle_of(tmp_path / "arm")
    assert_is_the_arms(cycle)
    assert cycle.edges("grip") == [(pytest.approx(0.4, abs=1e-5), True)]


@pytest.mark.parametrize("source", ["odom", "tf"])
def test_ouros_bag_places_its_links_in_the_world(tmp_path, source):
    angles, turn = np.linspace(-0.5, 0.9, 8), Rotation.from_euler("y", 0.7)
    with recording(tmp_path / "ouro") as write:
        write("/a/robot_description", 0, message("std_msgs/String", urdf()))
        write("/tf_static", 0, transform(0, "map", "a/odom", [0, 2, 0, 0, 0, 0, 1]))
        for time in TIMES:
            joints = dict(zip(JOINT_NAMES, angles * time, strict=True))
            write("/a/joint_states", time, joint_state(5 + time, joints))
            if source == "odom":
                pose = [time, 2, 0.1, *turn.as_quat()]
                write("/a/odom", time, odometry(5 + time, pose, "a/base_link"))
            else:
                pose = [time, 0, 0.1, *turn.as_quat()]
                write("/tf", time, transform(5 + time, "b/odom", "b/base_link", [9] * 7))
                write("/tf", time, transform(5 + time, "a/odom", "a/base_link", pose))
    scene = Scene(cycle={"bag": str(tmp_path / "ouro")})
    expected = turn.apply(link_poses(angles * 0.33)[0][8]) + np.array([0.33, 2, 0.1])
    assert scene.cycle.poses("s8", 0.33)[:3] == pytest.approx(expected)
    battery = next(body for body in scene.bodies if body.name == "s3/battery")
    assert battery.shape.size == pytest.approx([0.0063, 0.023, 0.0125])


def test_a_scene_file_replays_a_cable_against_the_urdfs_shapes(tmp_path):
    write_arm(tmp_path / "arm")
    hanging = {
        "points": [[0.1, 0.28, 0.8], [0.1, 0.28, 0.3]],
        "spacing_m": 0.02,
        "pins": [{"location": "Start"}],
    }
    cables = [{"name": "hit", "collision_links": ["boom"], **hanging}, {"name": "not", **hanging}]
    (tmp_path / "s.yaml").write_text(yaml.safe_dump({"cycle": {"bag": "arm"}, "cables": cables}))
    tracks = animate_many(Scene.load(tmp_path / "s.yaml"))
    swings = {name: np.ptp(track.points[:, -1, 0]) for name, track in tracks.items()}
    assert swings["hit"] > 0.1 and swings["not"] < 1e-3


def test_a_mesh_is_refused_only_when_a_cable_is_to_touch_it(tmp_path):
    (tmp_path / "parts").mkdir()
    trimesh.creation.annulus(30, 50, 20).export(tmp_path / "parts" / "ring.stl")
    mesh = '<mesh filename="package://arm_parts/ring.stl" scale="0.001 -0.001 0.002"/>'
    ringed = ARM.replace('<cylinder radius="0.05" length="0.2"/>', mesh)
    cycle = {"bag": str(write_arm(tmp_path / "arm", description=ringed))}
    cable = {"points": [[-0.2, 0, 0.13], [0.2, 0, 0.13]], "collision_links": ["turret"]}

    def drop(**settings):
        return animate(Scene(cycle=cycle | settings, duration_s=0.2), **cable)

    with pytest.raises(CableError, match=r"collision_links\[0\].*cycle\.packages: {arm_parts"):
        drop()
    cycle["packages"] = {"arm_parts": str(tmp_path / "parts")}
    assert drop().points[-1, :, 2].max() == pytest.approx(0.125, abs=0.01)
    assert drop(convex_hulls=True).points[-1, :, 2].max() == pytest.approx(0.125, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("</robot>", "", "not valid XML"),
        ('name="arm">', 'xmlns:xacro="http://wiki.ros.org/xacro"><xacro:arm/>', "expand it first"),
        ("<robot ", '<!DOCTYPE r [<!ENTITY a "b">]><robot ', "entities"),
        ('<parent link="boom"/>', '<parent link="bom"/>', "joint reach.*did you mean boom"),
        ('<parent link="foot"/>', '<parent link="tool"/>', "loop"),
        ('<link name="foot"/>', '<link name="foot"/><link name="b"/>', "one root link.*foot, b"),
        ('xyz="0 0 2"', 'xyz="0 0 0"', "axis is zero"),
        ('xyz="0.4 0 0"', 'xyz="0,4 0 0"', "joint reach, xyz: must be three numbers"),
        (ARM, urdf(), "has the joints j1.*but the bag has reach"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_urdf_gets_its_reason(tmp_path, old, new, reason):
    with pytest.raises(CableError, match=reason):
        cycle_of(write_arm(tmp_path / "arm", description=ARM.replace(old, new)))


def test_what_is_not_a_readable_bag_gets_its_reason(tmp_path):
    bag = write_arm(tmp_path / "arm", storage="sqlite3")
    (bag / "arm.db3").write_bytes((bag / "arm.db3").read_bytes()[:6000])
    for name in ("old.bag", "notes.txt", "empty.mcap"):
        (tmp_path / name).touch()
    reasons = {
        "arm": "cannot read the bag",
        "empty.mcap": "cannot read the bag|cut short|empty",
        "gone": "there is no bag",
        "old.bag": "ROS 1",
        "notes.txt": "not a rosbag2 bag",
    }
    for name, reason in reasons.items():
        with pytest.raises(CableError, match=reason):
            cycle_of(tmp_path / name)


XACRO = """<robot name="arm" xmlns:xacro="http://wiki.ros.org/xacro">
  <xacro:include filename="$(find arm_parts)/post.xacro"/>
  <xacro:post height="$(arg height)"/>
</robot>"""
POST = """<robot xmlns:xacro="http://wiki.ros.org/xacro"><xacro:macro name="post" params="height">
  <link name="foot"/><link name="top"/>
  <joint name="post" type="fixed">
    <parent link="foot"/><child link="top"/><origin xyz="0 0 ${2 * height}"/>
  </joint>
</xacro:macro></robot>"""


def test_a_xacro_file_is_expanded_only_where_it_is_named_as_one(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "post.xacro").write_text(POST)
    for name in ("arm.urdf.xacro", "arm.urdf"):
        (tmp_path / name).write_text(XACRO)
    found = {"urdf": "arm.urdf.xacro", "packages": {"arm_parts": "parts"}}
    scene = Scene(cycle=found | {"xacro_args": {"height": 0.3}}, folder=tmp_path)
    assert scene.cycle.poses("top", 0)[2] == pytest.approx(0.6)
    assert tmp_path / "parts" / "post.xacro" in scene.files
    for cycle, reason in [
        (found, "argument height.*cycle.xacro_args"),
        ({"urdf": "arm.urdf.xacro"}, "cycle.packages: {arm_parts: FOLDER}"),
        (found | {"urdf": "arm.urdf"}, "expand it first"),
        (found | {"description": XACRO}, "expand it first"),
    ]:
        with pytest.raises(CableError, match=reason):
            Scene(cycle=cycle, folder=tmp_path)
