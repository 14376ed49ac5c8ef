"""What we write is read back by `rosbags`, which shares no code with our writer or our reader."""

import shutil

import pytest
from rosbags.interfaces import QosDurability, QosReliability
from rosbags.rosbag2 import Reader

from ouro_bag.reader import open_bag
from ouro_bag.writer import BagWriter, Offer


def write(writer, numbers):
    for number in numbers:
        writer.write("/a", 10**9 + number, b"\0\1\0\0" + bytes([number]))


@pytest.fixture
def writer(tmp_path):
    writer = BagWriter(tmp_path / "run")
    writer.add_topic("/a", "std_msgs/msg/UInt8", [Offer("best_effort", "transient_local")])
    write(writer, range(5))
    return writer


def test_a_closed_bag_has_its_metadata(writer, tmp_path):
    writer.close()
    assert {file.name for file in (tmp_path / "run").iterdir()} == {"metadata.yaml", "run_0.mcap"}
    for path in (tmp_path / "run", tmp_path / "run/run_0.mcap"):
        with Reader(path) as bag:
            assert [data[4] for *_, data in bag.messages()] == [*range(5)]
            assert (bag.message_count, bag.start_time) == (5, 10**9)
            (offer,) = bag.connections[0].ext.offered_qos_profiles
        assert offer.durability is QosDurability.TRANSIENT_LOCAL
        assert offer.reliability is QosReliability.BEST_EFFORT


def test_what_was_secured_outlives_a_kill_or_a_failed_write(writer, tmp_path):
    writer.secure()
    write(writer, range(5, 9))
    writer.secure()
    write(writer, range(9, 12))
    shutil.copytree(tmp_path / "run", tmp_path / "killed")
    writer.abandon()
    for name in ("killed", "run"):
        with Reader(tmp_path / name / "run_0.mcap") as bag:
            assert [data[4] for *_, data in bag.messages()] == [*range(9)]
        with open_bag(tmp_path / name, "") as ours:
            assert [each.data for *_, each in ours.messages("a")] == [*range(9)]
