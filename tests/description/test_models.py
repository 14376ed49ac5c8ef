import json
import subprocess

import mujoco
import numpy as np
import pytest

from ouro_description import body, mjcf, urdf
from ouro_description.kinematics import body_centre, link_poses
from support.processes import ROOT, needed_program


def posed(model, angles):
    data = mujoco.MjData(model)
    for name, angle in zip(body.JOINT_NAMES, angles, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_forward(model, data)
    return data


def inertia_tensor(data, model, name):
    axes = data.body(name).ximat.reshape(3, 3)
    return axes @ np.diag(model.body(name).inertia) @ axes.T


def test_the_command_writes_both_models_and_reports_the_published_size(ouro, tmp_path):
    code, out, _ = ouro(
        "model", "--mjcf", tmp_path / "a.xml", "--urdf", tmp_path / "a.urdf", "--json"
    )
    figures = json.loads(out)
    assert (code, figures["coordinates"], figures["degrees_of_freedom"]) == (0, 23, 22)
    assert figures["mass"] == pytest.approx(0.349, abs=5e-4)
    assert (tmp_path / "a.xml").read_text() == mjcf()
    report = subprocess.check_output([needed_program("check_urdf"), tmp_path / "a.urdf"], text=True)
    assert "root Link: base_link" in report


def test_the_mjcf_alone_lies_still_on_its_floor():
    model = mujoco.MjModel.from_xml_string(mjcf())
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 500)
    assert data.qpos[:3] == pytest.approx([0, 0, body.TREAD_RADIUS], abs=1e-3)
    assert data.sensor("imu_mid_accelerometer").data == pytest.approx([0, 0, 9.81], abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_urdf_mjcf_and_plain_kinematics_agree(seed):
    angles = np.random.default_rng(seed).uniform(*body.JOINT_RANGE, 8)
    native = mujoco.MjModel.from_xml_string(mjcf())
    spec = mujoco.MjSpec.from_string(urdf())
    spec.compiler.fusestatic = False
    imported = spec.compile()
    ours, theirs = posed(native, angles), posed(imported, angles)
    base = ours.body("s0").xpos
    assert imported.njnt == 8
    for link, origin, rotation in zip(body.LINKS, *link_poses(angles), strict=True):
        a, b = ours.body(link.name), theirs.body(link.name)
        for position in (b.xpos, origin):
            assert a.xpos - base == pytest.approx(position, abs=1e-9)
        for matrix in (b.xmat, rotation.ravel()):
            assert a.xmat == pytest.approx(matrix, abs=1e-9)
        assert a.xipos - base == pytest.approx(b.xipos, abs=1e-9)
        assert native.body(link.name).mass == pytest.approx(imported.body(link.name).mass)
        assert inertia_tensor(ours, native, link.name) == pytest.approx(
            inertia_tensor(theirs, imported, link.name), abs=1e-10
        )
    for imu in body.IMUS:
        assert ours.site(imu).xpos - base == pytest.approx(theirs.body(imu).xpos, abs=1e-9)
    assert ours.body("s0").subtree_com - base == pytest.approx(body_centre(angles), abs=1e-9)


def test_the_installed_urdf_is_the_published_body():
    installed = (ROOT / "ouro_description/urdf/ouro.urdf").read_text()
    assert installed == urdf(), "run: ouro model --urdf ouro_description/urdf/ouro.urdf --force"
