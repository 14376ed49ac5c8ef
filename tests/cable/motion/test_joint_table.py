"""Joint logs read as their tools write them, and none gives another motion than it holds."""

import numpy as np
import pytest
import yaml

from cable.kit import CASES, EXAMPLES, VEE
from ouro_cable import CableError, Scene
from ouro_cable.scene.scene import surroundings_of
from support.bags import joint_state, recording

SWING, ARM = CASES / "joint-samples" / "arm.urdf", EXAMPLES / "cell_arm.urdf"
PLAIN = (CASES / "joint-exports" / "plain.csv").read_text()
TIMES, TURN = np.loadtxt(PLAIN.splitlines()[1:], delimiter=",").T
JOINTS = ["turn", "shoulder", "elbow", "roll", "pitch", "spin"]
EPOCH = 1_700_000_000


def table(heading, row):
    """Write the plain motion, from its milliseconds and its angle."""
    rows = (row(round(1000 * time), turn) for time, turn in zip(TIMES, TURN, strict=True))
    return "\n".join([heading, *rows, ""])


@pytest.fixture
def robot(tmp_path):
    def read(text, urdf=SWING, version=None, **cycle):
        (tmp_path / "j.csv").write_text(text)
        cycle = {"urdf": str(urdf), "joints": "j.csv", **cycle}
        document = {"version": version, "cycle": cycle, "cables": [{"points": VEE}]}
        (tmp_path / "s.yaml").write_text(yaml.safe_dump(document))
        return surroundings_of(Scene.load(tmp_path / "s.yaml")).robot

    return read


def rostopic(ms, turn, stamp_ms=None):
    """Write a gripper's message, and the arm's, whose recorder runs at half the speed."""
    start = f"{2 * ms * 10**6 + 5},7,{(stamp_ms or 900 + ms) * 10**6},"
    return f"{start},turn,tool,{turn},9.0,0.0,0.0\n{start},finger,0.04"


ROSTOPIC = (
    "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.name0,field.name1,"
    "field.position0,field.position1,field.velocity0,field.velocity1"
)
EXPORTS = {
    **{
        name: (CASES / "joint-exports" / f"{name}.csv").read_text()
        for name in ("nanoseconds", "plotjuggler", "rtde")
    },
    "epoch ms": table("timestamp,turn", lambda ms, turn: f"{EPOCH * 1000 + ms},{turn}"),
    "epoch us": table("stamp,turn", lambda ms, turn: f"{(EPOCH * 1000 + ms) * 1000},{turn}"),
    "sec": PLAIN.replace("time", "Time (sec)"),
    "no last line break": PLAIN.strip(),
    "nor trailing zeros": table("time,turn", lambda ms, turn: f"{ms / 1000:g},{turn:g}").strip(),
    "rostopic": table(ROSTOPIC, rostopic),
    "plotjuggler with stamps and another topic": table(
        "time,/io/x,/joint_states/header/stamp/nanosec,/joint_states/header/stamp/sec,"
        "/joint_states/turn/position,/joint_states/turn/velocity",
        lambda ms, turn: (
            f"{EPOCH + ms / 500 - 0.01},1,,,,\n"
            f"{EPOCH + ms / 500},,{ms % 1000 * 10**6},{EPOCH + ms // 1000},{turn},3"
        ),
    ),
    "plotjuggler with rounded stamps": table(
        "time,/joint_states/header/stamp,/joint_states/turn/position",
        lambda ms, turn: f"{EPOCH + ms / 1000},{EPOCH + ms * 0.00103:.12g},{turn}",
    ),
    "rtde with targets": table(
        "timestamp target_q_0 actual_q_0 actual_qd_0", lambda ms, q: f"{50 + ms / 1000} 1 {q} 2"
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_plain_files_motion(robot, name):
    times = np.linspace(0, 1.2, 97)
    expected = robot(PLAIN).position("turn", times)
    assert robot(EXPORTS[name]).position("turn", times) == pytest.approx(expected, abs=1e-9)


def test_rostopic_without_stamps_is_timed_by_its_recorder(robot):
    text = table(ROSTOPIC, lambda ms, turn: f"{ms * 10**6},7,0,,turn,tool,{turn},9.0,0.0,0.0")
    expected = robot(PLAIN).position("turn", TIMES)
    assert robot(text).position("turn", TIMES) == pytest.approx(expected)


def test_rtdes_axes_count_from_the_base_whatever_the_urdfs_order(robot, tmp_path):
    head, first, rest = ARM.read_text().partition('<joint name="turn"')
    joint, end, rest = rest.partition("</joint>")
    shuffled = head + rest.replace("</robot>", f"{first}{joint}{end}</robot>")
    (tmp_path / "a.urdf").write_text(shuffled)
    text = "timestamp " + " ".join(f"actual_q_{n}" for n in range(6)) + "\n5 0 .1 .2 .3 .4 .5\n"
    arm = robot(text, tmp_path / "a.urdf")
    assert [arm.position(name, TIMES)[0] for name in JOINTS] == [0, 0.1, 0.2, 0.3, 0.4, 0.5]


def test_a_scene_names_the_columns_and_units_of_any_other_file(robot):
    text = table("Zeit;turn;A1", lambda ms, turn: f"{ms};7;{np.degrees(turn)}")
    columns = {"time": {"column": "Zeit", "unit": "ms"}, "turn": {"column": "A1", "unit": "deg"}}
    expected = robot(PLAIN).position("turn", TIMES)
    assert robot(text, columns=columns).position("turn", TIMES) == pytest.approx(expected)
    with pytest.raises(CableError, match=r"columns\.turn: unknown column 'A2'"):
        robot(text, columns=columns | {"turn": "A2"})


def test_a_slow_motion_reads_once_its_unit_is_named(robot):
    slow = robot("time,turn\n0,0\n2000,1\n", columns={"time": {"unit": "s"}})
    assert slow.position("turn", np.array([1000.0])) == pytest.approx(0.5)


REFUSED = {
    "turn cannot be in mm": PLAIN.replace("turn", "turn (mm)"),
    "time cannot be in deg": PLAIN.replace("time", "time (deg)"),
    "would last 1000 s.*'timestamp'": table("timestamp,turn", lambda ms, turn: f"{ms},{turn}"),
    "is in doubt": table("t,turn", lambda ms, turn: f"{(2000 + ms) * 10**6},{turn}"),
    "line 8: seems cut short inside its last number, '0.19'": PLAIN[: PLAIN.index("0.196") + 4],
    "seems cut short.*'0.4'": "t,turn\n"
    + "".join(f"{n / 20},{np.sin(n / 20)}\n" for n in range(9))
    + "0.45,0.4",
    "seems cut short.*'0.1'": "t,turn\n0,0.01\n1,0.52\n2,0.13\n3,0.94\n4,0.35\n5,0.1",
    "lacks a position": table(ROSTOPIC, rostopic).removesuffix(",0.04\n"),
    "moves turn over 12": table("time,turn", lambda ms, _: f"{ms / 100},{ms * 0.012}"),
    "line 4: its time must be": "__time,/a/turn/position\n5,0\n6,1\n5,0\n",
    "two columns for turn": "__time,/a/turn/position,/b/turn/position\n0,0,1\n",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_table_that_would_give_another_motion_is_refused(robot, reason):
    with pytest.raises(CableError, match=reason):
        robot(REFUSED[reason])


@pytest.mark.parametrize("version", [None, 1])
@pytest.mark.parametrize("heading", ["elbwo", "elbow_joint", "elbow (grad)"])
def test_a_misspelt_joint_is_refused_in_any_version(robot, version, heading):
    with pytest.raises(CableError, match=r"no position for elbow in .* Is 'elb.*' meant for elbow"):
        robot(f"time,{','.join(JOINTS).replace('elbow', heading)}\n0,0,0,1,0,0,0\n", ARM, version)


def test_a_joint_that_is_left_out_is_declared_by_the_line_that_the_message_gives(robot, caplog):
    with pytest.raises(CableError, match="no position for shoulder, elbow") as refusal:
        robot(PLAIN, ARM)
    fixed = yaml.safe_load(str(refusal.value).partition("to the cycle ")[2])["fixed"]
    assert robot(PLAIN, ARM, fixed=fixed | {"elbow": 0.4}).position("elbow", TIMES)[-1] == 0.4
    assert robot(PLAIN, ARM, fixed=JOINTS[1:]).position("elbow", TIMES)[-1] == 0
    assert robot(PLAIN, ARM, fixed=JOINTS).position("turn", TIMES).max() > 0.29
    assert not caplog.text


def test_a_scene_of_version_1_keeps_what_it_leaves_out_at_zero(robot, caplog):
    assert not robot(PLAIN, ARM, version=1).position("elbow", TIMES).any()
    assert "no position for shoulder, elbow" in caplog.text


def test_a_bag_that_leaves_a_joint_out_is_refused(tmp_path):
    with recording(tmp_path / "bag") as write:
        write("/joint_states", 0, joint_state(1, dict.fromkeys(JOINTS[:-1], 0.0)))
    with pytest.raises(CableError, match=r"no position for spin in the bag.*fixed: {spin: 0}"):
        Scene(cycle={"bag": tmp_path / "bag", "urdf": ARM})


@pytest.mark.parametrize(
    ("cycle", "reason"),
    [
        ({"joints": [{}, {"time_s": 2, "turn": 3.5}]}, "turn at 3.5 rad at 2 s.*-3 to 3 rad"),
        ({"joints": [{"turn": -180}], "degrees": True}, "turn at -180° at 0 s.*-171.9 to 171.9°"),
        (
            {
                "joints": [{"time_s": n, "turn": 2.9 * (0 < n < 3)} for n in range(4)],
                "ease": "spline",
            },
            "at 1.5 s, but the URDF limits it",
        ),
        ({"fixed": {"turn": 4}}, "cycle.fixed: puts turn at 4 rad"),
        ({"fixed": ["tunr"]}, "did you mean turn"),
    ],
    ids=range(5),
)
def test_a_position_that_the_robot_cannot_have_is_refused(cycle, reason):
    with pytest.raises(CableError, match=reason):
        Scene(cycle={"urdf": SWING, **cycle})
