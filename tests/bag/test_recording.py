import json
import os
import resource
import signal
from collections import Counter

import numpy as np
import pytest
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader

from ouro_bag.reader import open_bag
from ouro_bag.robot import settings
from ouro_bag.robot.run import RecordedRun
from ouro_bag.writer import BagWriter
from ouro_common.errors import OuroError
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from support.bags import message, recording
from support.processes import wait_until
from support.runs import read_back

QUIET = "viewer:=none"


def recorder_of(run):
    return next(pid for pid, line in run.children().items() if "recorder_node" in line)


def test_a_lock_step_run_is_recorded_whole_with_its_settings(start, probe, tmp_path):
    from rclpy.qos import qos_profile_sensor_data
    from std_msgs.msg import String

    from ouro_core.ros import topics

    heard = probe.collect(topics.IMU_MID)
    notes = probe.node.create_publisher(String, "notes", qos_profile_sensor_data)
    probe.node.create_timer(0.02, lambda: notes.publish(String(data="mine")))
    probe.node.create_publisher(String, "/elsewhere/notes", 1)
    arguments = "speed:=0 duration:=3 world:=reference seed:=5 gain:=0.9 record:=runs/first"
    RobotProfile(mass_kg={"s8": 0.04}).save(tmp_path / "mine.json")
    arguments += " robot:=mine.json"
    run = start(
        "launch", "sim_roll", *arguments.split(), QUIET, probe.argument, probe.awaited, "--json"
    )
    assert run.finish() == 0, run.output

    wait_until(lambda: len(heard) >= 301, 20)  # our own callbacks may still be running
    with Reader(tmp_path / "runs/first") as bag:
        connections = {c.topic.removeprefix(f"/{probe.namespace}/"): c for c in bag.connections}
        counts = Counter(connection.topic.rpartition("/")[2] for connection, *_ in bag.messages())
    for topic in ("imu_head/data_raw", "imu_mid/data_raw", "current", "latch", "clock"):
        assert connections[topic].msgcount == 301 == len(heard)
    assert counts["command"] >= 150 and counts["odom"] == 3 * 151 and counts["notes"]
    assert "/elsewhere/notes" not in connections
    for topic in ("robot_description", "behavior", "run/settings"):
        (offer,) = connections[topic].ext.offered_qos_profiles
        assert offer.durability is QosDurability.TRANSIENT_LOCAL

    (tmp_path / "mine.json").unlink()
    recorded = read_back(tmp_path / "runs/first")
    assert recorded.robot == RobotInfo.simulated(RobotProfile(mass_kg={"s8": 0.04}))
    assert recorded.duration == pytest.approx(3, abs=0.3) and not recorded.missing
    assert recorded.settings.items() >= {"behavior": "roll", "gain": 0.9, "seed": 5}.items()
    travelled = np.diff(recorded.path.values[[0, -1], 0]).item()
    assert travelled == pytest.approx(json.loads(run.stdout)["distance"], abs=0.02)


@pytest.mark.slow
@pytest.mark.realtime
def test_two_robots_share_nothing_and_outlive_their_recorders(start, probe, tmp_path):
    """One recorder is killed, and the other finds its disk full."""
    from ouro_core.ros import topics
    from ouro_core.ros.messages import seconds

    names = [f"{probe.namespace}/{side}" for side in ("left", "right")]
    clocks = [probe.collect(topics.Topic(f"/{name}/clock", topics.CLOCK.type)) for name in names]
    runs = [
        start("launch", "sim", QUIET, f"namespace:={name}", f"speed:={speed}", f"record:={name}")
        for name, speed in zip(names, (1, 0.5), strict=True)
    ]
    wait_until(lambda: all(len(clock) > 150 for clock in clocks))
    nodes = probe.node.get_node_names_and_namespaces()
    left, right = (
        {
            topic
            for node in nodes
            if node[1] == f"/{name}"
            for topic, _ in probe.node.get_publisher_names_and_types_by_node(*node)
        }
        for name in names
    )
    assert len(left) > 15 and left & right <= {
        "/tf",
        "/diagnostics",
        "/rosout",
        "/parameter_events",
    }

    killed_at = seconds(clocks[0][-1].clock)
    os.kill(recorder_of(runs[0]), signal.SIGKILL)
    runs[0].expect("the recorder node was killed; the rest run on")
    (file,) = (tmp_path / names[1]).glob("*.mcap")
    room = file.stat().st_size + 20_000
    resource.prlimit(recorder_of(runs[1]), resource.RLIMIT_FSIZE, (room, room))
    runs[1].expect("The recording has ended after .*: File too large.* the robot runs on")
    lengths = [len(clock) for clock in clocks]
    wait_until(lambda: all(len(c) > n + 20 for c, n in zip(clocks, lengths, strict=True)))
    assert [run.stop() for run in runs] == [0, 0]
    assert not any("Traceback" in run.output for run in runs)

    assert read_back(tmp_path / names[0]).duration > killed_at - 1.0
    for name in names:
        with Reader(next((tmp_path / name).glob("*.mcap"))) as unmended:
            assert sum(1 for _ in unmended.messages()) > 500
        with open_bag(tmp_path / name, name) as bag:
            frames = {m.header.frame_id for *_, m in bag.messages("odom", "imu_mid/data_raw")}
        assert frames == {f"{name}/odom", f"{name}/imu_mid"}


def test_no_run_is_overwritten(ouro, tmp_path):
    (tmp_path / "kept.mcap").touch()
    for place, said in ((tmp_path, "will not be overwritten"), ("kept.mcap/a", "no folder can")):
        code, _, err = ouro("launch", "sim", f"record:={tmp_path / place}")
        assert code == 1 and said in err


def test_settings_hold_the_policys_digest_and_a_version(tmp_path):
    def read_from_a_bag(name, text):
        with recording(tmp_path / name) as write:
            write("/run/settings", 0.0, message("std_msgs/String", text))
        with open_bag(tmp_path / name, "") as bag:
            return settings.read(bag)

    (tmp_path / "policy.npz").write_bytes(b"abc")
    found = read_from_a_bag("ours", settings.encode({"policy": str(tmp_path)}))
    assert found["policy_sha256"].startswith("ba7816bf")
    assert read_from_a_bag("foreign", "not ours") == {}
    with pytest.raises(OuroError, match="Update Ouro"):
        read_from_a_bag("newer", '{"version": 3}')


@pytest.mark.parametrize(
    ("version", "given", "world"),
    [
        (1, {"world": "realistic"}, "realistic-1"),
        (1, {"world": "reference"}, "reference"),
        (1, {}, "realistic"),
        (2, {"world": "realistic"}, "realistic"),
        (2, {"world": "/elsewhere/room.json"}, "realistic"),
    ],
)
def test_a_run_names_its_world_as_it_is_called_now(tmp_path, version, given, world):
    text = json.dumps({"version": version, **given})
    with recording(tmp_path / "bag") as write:
        write("/run/settings", 0.0, message("std_msgs/String", text))
    with open_bag(tmp_path / "bag", "") as bag:
        assert RecordedRun(settings=settings.read(bag)).world == world


def test_a_users_own_type_is_recorded_with_its_definition(tmp_path, monkeypatch):
    folder = tmp_path / "share/lab_msgs/msg"
    folder.mkdir(parents=True)
    (folder / "Note.msg").write_text("std_msgs/Header header\nMark[] marks\n")
    (folder / "Mark.msg").write_text("uint8 height\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    writer = BagWriter(tmp_path / "bag")
    writer.add_topic("/note", "lab_msgs/msg/Note", [])
    with pytest.raises(OuroError, match="not installed"):
        writer.add_topic("/other", "lab_msgs/msg/Absent", [])
    writer.write("/note", 1, b"\0\1\0\0")
    writer.close()
    with Reader(tmp_path / "bag") as bag:
        assert "uint8 height" in bag.connections[0].msgdef.data
