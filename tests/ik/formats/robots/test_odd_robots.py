"""Robots with seldom-used settings, slips, or no end."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ouro_ik import FileFormatError, load_skeleton

CASES = Path(__file__).parent / "cases"
QUAT = (CASES / "quat.urdf").read_text()
BODY = '<body name="a"><joint/><geom size="1"/></body>'


def mjcf(inside, outside=""):
    return f"<mujoco><worldbody>{inside}</worldbody>{outside}</mujoco>"


def attaching(file, times=1):
    uses = "".join(f'<attach model="m" body="a" prefix="{n}_"/>' for n in range(times))
    return mjcf(f'<body name="a">{uses}</body>', f'<asset><model name="m" file="{file}"/></asset>')


@pytest.mark.parametrize(
    ("name", "tip"), [("quat", (0, 1, 0)), ("prefix", (1, 0, 0)), ("dashes", (1, 0, 0))]
)
def test_a_urdf_is_read_as_ros_reads_it(robot, name, tip):
    model = robot((CASES / f"{name}.urdf").read_text())
    assert model.node_frames(model.initial_pose)[-1][:3, 3] == pytest.approx(tip, abs=1e-7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('xyz="1 0 0"/></', 'xzy="1 0 0"/></', "joint t: <origin> has no 'xzy'; did you mean xyz"),
        ("quat_xyzw", "quat", "did you mean xyz or rpy or quat_xyzw"),
        ("quat_xyzw", 'rpy="0 0 1" quat_xyzw', "with no rpy"),
        ("0 0 0.70710678 0.70710678", "0 0 0 0", "not all zero"),
        ("<axis", "<Axis", "did you mean axis"),
        ("upper=", "uper=", "did you mean upper"),
        ("</robot>", "<a>" * 5000 + "</a>" * 5000 + "</robot>", "nest over 64 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_in_a_urdf_is_refused(robot, old, new, message):
    with pytest.raises(FileFormatError, match=message):
        robot(QUAT.replace(old, new))


@pytest.mark.parametrize(
    ("flag", "joints", "upper"),
    [("gravity", 1, 1), ("equality", 2, 1), ("limit", 1, np.inf), ("constraint", 2, np.inf)],
)
def test_what_an_mjcf_disables_is_not_held(robot, flag, joints, upper):
    body = """<body><joint name="a" range="-1 1"/><joint name="b" axis="1 0 0"/>
        <geom size="1"/></body>"""
    rest = f"""<compiler angle="radian"/><option><flag {flag}="disable"/></option>
        <equality><joint joint1="b" joint2="a"/></equality>"""
    model = robot(mjcf(body, rest))
    assert (len(model.dof_names), model.parameters["a"].upper) == (joints, upper)


def test_modest_copies_are_read(robot):
    Path("part.xml").write_text(mjcf(BODY))
    asset = '<asset><model name="m" file="part.xml"/></asset><!-- -- <model file="robot.xml"/> -->'
    copies = '<replicate count="4"><attach model="m" body="a" prefix="p"/></replicate>'
    assert len(robot(mjcf(f'<replicate count="5">{copies}</replicate>', asset)).dof_names) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a memory limit")
def test_an_endless_mjcf_is_refused_before_mujoco_expands_it(tmp_path):
    nested = '<replicate count="100">' * 4 + "{}" + "</replicate>" * 4
    endless = {
        "self.xml": (attaching("self.xml"), "takes itself in"),
        "ping.xml": (attaching("pong.xml"), "takes itself in"),
        "pong.xml": (mjcf(BODY, '<include file="ping.xml"/>'), "takes itself in"),
        "nested.xml": (mjcf(nested.format(BODY)), "20,000 elements"),
        "cloth.xml": (mjcf('<flexcomp name="f" count="999 999 999"/>'), "20,000 elements"),
        "fan0.xml": (attaching("fan1.xml", 200), "20,000 elements"),
    }
    parts = {f"fan{n}.xml": attaching(f"fan{n + 1}.xml", 200) for n in (1, 2, 3)}
    for name, text in ({n: t for n, (t, _) in endless.items()} | parts).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "fan4.xml").write_text(mjcf(BODY))
    program = """import resource, sys, ouro_ik, ouro_ik.formats.robots.mjcf
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 29),) * 2)
for name in sys.argv[1:]:
    try:
        ouro_ik.load_skeleton(name)
    except ouro_ik.IKError as error:
        print(error)"""
    command = [sys.executable, "-c", program, *endless]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120).splitlines()
    for line, (_, message) in zip(printed, endless.values(), strict=True):
        assert message in line


@pytest.mark.parametrize(("name", "encoding"), [("a.mjcf", "utf-8"), ("A.XML", "utf-16")])
def test_an_mjcf_reads_under_any_name_and_encoding(tmp_path, name, encoding):
    body = '<body name="arm"><joint name="knöchel"/><geom size="0.1"/></body>'
    (path := tmp_path / name).write_text(
        f"<mujoco><worldbody>{body}</worldbody></mujoco>", encoding
    )
    assert "knöchel" in load_skeleton(path).dof_names
