"""URDF and MJCF robots, against MuJoCo."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

import ouro_ik
from ik.robot_models import ARM, CREATURE
from ouro_common import rotations
from ouro_description import urdf
from ouro_ik import FileFormatError, Solver


def assert_placed_as_by_mujoco(robot, text):
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1, 1
    model = spec.compile()
    data = mujoco.MjData(model)
    pose = robot.initial_pose + np.random.default_rng(0).normal(0, 0.4, len(robot.dof_names))
    values = robot.coordinate_values(pose) | dict(zip(robot.dof_names, pose, strict=True))
    for joint in map(data.joint, range(model.njnt)):
        parts = {
            1: [""],
            4: ["_qw", "_qx", "_qy", "_qz"],
            7: ["_x", "_y", "_z", "_qw", "_qx", "_qy", "_qz"],
        }
        joint.qpos = [values[(joint.name or "base") + part] for part in parts[len(joint.qpos)]]
    mujoco.mj_forward(model, data)
    for node, frame in zip(robot.nodes, robot.node_frames(pose), strict=True):
        body = data.body(int(node.name[4:]) if node.name.startswith("body") else node.name)
        np.testing.assert_allclose(frame[:3, 3], body.xpos, atol=1e-9)
        np.testing.assert_allclose(frame[:3, :3].ravel(), body.xmat, atol=1e-9)
    return data


@pytest.mark.parametrize("text", [ARM, urdf()], ids=["arm", "ouro"])
def test_a_urdfs_links_are_where_mujoco_puts_them(robot, text):
    assert_placed_as_by_mujoco(robot(text), re.sub(r"<visual>.*?</visual>", "", text, flags=re.S))


def test_a_mimic_chain_is_one_degree_of_freedom_within_all_its_limits(robot):
    arm = robot(ARM)
    assert (arm.up, arm.dof_names) == ("z", ("shoulder", "elbow", "finger"))
    assert arm.initial_pose.tolist() == [0, 0.2, 0]
    assert arm.upper == pytest.approx([np.inf, 2, 0.04])
    values = arm.coordinate_values([0, 1, 0.03])
    assert (values["thumb"], values["nail"]) == pytest.approx((-0.02, -0.2))


@pytest.mark.parametrize(("kind", "count"), [("floating", 7), ("planar", 3)])
def test_a_urdfs_own_floating_or_planar_base_moves(robot, kind, count):
    arm = robot(ARM.replace("continuous", kind), "version: 1\nhandles: {tip: {link: tip}}")
    assert len(arm.dof_names) == count + 2
    target = arm.node_frames(arm.initial_pose)[1] @ [5, 3, 0, 1]
    assert arm.handle_positions(Solver(arm).find([target[:3]]))[0] == pytest.approx(
        target[:3], abs=0.2
    )


def test_an_mjcfs_bodies_and_equalities_are_as_in_mujoco_even_without_its_assets(robot):
    creature = robot(CREATURE)
    assert "knee" not in creature.dof_names
    assert creature.upper[creature.dof_names.index("roll")] == pytest.approx(np.radians(60))
    plain = re.sub(
        r'<asset>.*</asset>| material="m"| type="mesh" mesh="absent"', "", CREATURE, flags=re.S
    )
    data = assert_placed_as_by_mujoco(creature, plain)
    assert data.efc_pos[0] == pytest.approx(0, abs=1e-12)
    assert [v.shape for node in creature.nodes for v in node.visuals] == [
        "sphere",
        "cylinder",
        "sphere",
    ]


def test_a_ball_joint_stays_within_its_cone(robot):
    handles = "a: {link: trunk}, b: {link: trunk, at: [1, 0, 0]}, c: {link: trunk, at: [0, 1, 0]}"
    creature = robot(
        CREATURE, f"version: 1\nhandles: {{{handles}, d: {{link: neck, at: [0, 0, 0.2]}}}}"
    )
    pose, neck = creature.initial_pose, slice(7, 11)
    pose[neck] = rotations.from_rotation_vector(np.array([1.0, 0.8, 0]))
    found = Solver(creature).find(creature.handle_positions(pose))
    assert np.degrees(2 * np.arccos(found[neck][3])) == pytest.approx(40, abs=1e-6)
    assert np.linalg.norm(found[neck]) == pytest.approx(1)


def test_a_joint_without_any_range_is_named(robot):
    assert robot(ARM).notes == ()
    assert "no room to move: elbow" in robot(ARM.replace('lower="0.2" upper="2"', "")).notes[0]


def test_meshes_are_found_in_a_package_above_the_urdf(robot):
    assert [len(node.visuals) for node in robot(ARM).nodes[:2]] == [1, 0]
    Path("arm").mkdir()
    Path("arm/upper.stl").touch()
    (visual,) = robot(ARM).nodes[1].visuals
    assert (visual.shape.name, visual.scale, visual.colour) == ("upper.stl", (2, 2, 2), (1, 0, 0))
    assert Path("arm/upper.stl").resolve().as_uri().encode() in robot(ARM).source.data


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARM.replace('joint="finger"', 'joint="fnger"'), "did you mean finger"),
        (ARM.replace('joint="finger"', 'joint="nail"'), "form a loop"),
        (ARM.replace('upper="2"', 'upper="0"'), "elbow: its lower limit is above"),
        (ARM.replace('upper="2"', 'upper="2,5"'), "elbow, upper: must be"),
        (ARM.replace('name="tip" type', 'name="elbow" type'), "same name"),
        (ARM[:-20], "not valid XML"),
        (
            CREATURE.replace(
                "<equality>", '<equality><connect name="c" body1="neck" anchor="0 0 0"/>'
            ),
            "equality c: it is a <connect>",
        ),
        (CREATURE.replace("<freejoint/>", "<freejont/>"), "MuJoCo cannot read it.*freejont"),
    ],
    ids=lambda value: "" if value.startswith("<") else value,
)
def test_a_robot_that_cannot_be_solved_is_refused_by_name(robot, text, message):
    with pytest.raises(FileFormatError, match=message):
        robot(text)


def test_a_robot_without_a_mapping_says_what_it_needs(robot, walk):
    with pytest.raises(ouro_ik.MarkerSetError, match="--mapping"):
        ouro_ik.solve(robot(ARM), walk)
