"""Every bag that `ros2 bag` reads is read, and none that has lost messages is read in silence."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
import zstandard
from mcap.writer import CompressionType, IndexType, Writer

from ouro_bag.reader import open_bag
from ouro_common.errors import FileError
from ouro_common.messages import collected
from support.bags import message, recording

SHARED = Path(__file__).parents[3] / "shared/bags"
_rng = random.Random(0)
# Out of order by up to 16 ms, as the real recorder writes them.
ROWS = [
    (f"/{'ab'[i % 2]}", 10**9 + i * 10**6 + _rng.randrange(16 * 10**6), b"\0\1\0\0" + b"%04d" % i)
    for i in range(300)
]
IN_ORDER = sorted(ROWS, key=lambda row: row[1])
LAYOUTS = {
    "zstd": {},
    "lz4": {"compression": CompressionType.LZ4},
    "plain": {"compression": CompressionType.NONE, "enable_crcs": False},
    "fastwrite": {"use_chunking": False},
    "no index": {"index_types": IndexType.NONE},
    "no statistics": {"use_statistics": False},
    "no summary of channels": {"repeat_channels": False},
}


def write_mcap(path, rows=ROWS, kind="std_msgs/msg/UInt32", encoding="cdr", **layout):
    writer = Writer(str(path), chunk_size=1000, **layout)
    writer.start("ros2")
    schema = writer.register_schema(kind, "ros2msg", b"uint32 data")
    channels = {name: writer.register_channel(name, encoding, schema) for name in ("/a", "/b")}
    for topic, time_ns, data in rows:
        writer.add_message(channels[topic], time_ns, data, time_ns)
    writer.finish()
    return path


def write_metadata(folder, files, version=9, **counts):
    topics = [
        {"topic_metadata": {"name": f"/{name}", "offered_qos_profiles": ""}, "message_count": count}
        for name, count in counts.items()
    ]
    listed = {"version": version, "relative_file_paths": files, "topics_with_message_count": topics}
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": listed}))


def read(path):
    with collected() as warnings, open_bag(path, "") as bag:
        rows = list(bag.raw(*bag.topics))
    assert len(rows) == sum(topic.messages for topic in bag.topics.values())
    return rows, " ".join(warnings)


@pytest.mark.shared_data
@pytest.mark.parametrize(
    ("name", "total", "imu"),
    [("sqlite", 4487, 588), ("fastwrite", 4473, 586), ("killed", 3015, 395)],
)
def test_the_real_recorders_bags_have_the_counts_of_ros2_bag_info(name, total, imu):
    if not SHARED.is_dir():
        pytest.skip("the real recorder's bags are not in ../shared/bags")
    rows, warned = read(SHARED / name)
    assert len(rows) == total and sum(row[0] == "/imu_mid/data_raw" for row in rows) == imu
    assert rows == sorted(rows, key=lambda row: row[1]) and bool(warned) == (name == "killed")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_messages_come_in_order_from_each_layout_of_mcap(tmp_path, layout):
    file = write_mcap(tmp_path / "a.mcap", **LAYOUTS[layout])
    assert read(file) == (IN_ORDER, "")
    with open_bag(file, "") as bag:
        assert list(bag.raw("/b", "/absent")) == [row for row in IN_ORDER if row[0] == "/b"]


@pytest.mark.parametrize("layout", ["zstd", "lz4", "plain", "fastwrite"])
def test_a_file_cut_anywhere_gives_only_whole_messages(tmp_path, layout):
    whole = write_mcap(tmp_path / "a.mcap", **LAYOUTS[layout]).read_bytes()

    def count(data):
        (tmp_path / "a.mcap").write_bytes(data)
        rows, warned = read(tmp_path)
        assert rows == sorted(ROWS[: len(rows)], key=lambda row: row[1]) and "cut short" in warned
        return len(rows)

    sizes = [*range(1500, len(whole), 397), len(whole) - 1]
    killed = [count(whole[:size]) for size in sizes]
    assert killed == sorted(killed) and killed[-1] == len(ROWS)
    # A power cut leaves zeros, which cast doubt on the last message.
    assert all(count(whole[:s] + bytes(1000)) >= n - 1 for s, n in zip(sizes, killed, strict=True))


@pytest.mark.parametrize("cut", [None, -20])
def test_damage_within_a_file_is_not_taken_for_its_end(tmp_path, cut):
    data = bytearray(write_mcap(tmp_path / "a.mcap").read_bytes())
    data[data.index(zstandard.FRAME_HEADER, 3000) + 60] ^= 0xFF
    (tmp_path / "a.mcap").write_bytes(data[:cut])
    with pytest.raises(FileError, match="mcap recover"):
        read(tmp_path)


def test_a_killed_bag_that_was_reindexed(tmp_path):
    file = write_mcap(tmp_path / "a_0.mcap")
    file.write_bytes(file.read_bytes()[:-100])
    write_metadata(tmp_path, ["a_0.mcap"], a=150, b=150)
    rows, warned = read(tmp_path)
    assert rows == IN_ORDER and "cut short" in warned and "does not hold" not in warned


def test_a_killed_recorder_that_was_splitting_and_compressing(tmp_path):
    first, second = (write_mcap(tmp_path / f"a_{9 + i}.mcap", ROWS[i::2]) for i in range(2))
    (tmp_path / "a_9.mcap.zstd").write_bytes(zstandard.compress(first.read_bytes()))
    first.unlink()
    (tmp_path / "a_10.mcap.zstd").write_bytes(zstandard.compress(second.read_bytes())[:500])
    (tmp_path / "a_11.mcap").touch()
    (tmp_path / "._a_9.mcap").write_bytes(b"left by macOS")
    rows, warned = read(tmp_path)
    assert rows == IN_ORDER and "a_11.mcap was cut short" in warned


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_compressed_file_whose_frame_was_left_open(tmp_path, goes_on):
    """As rosbag2 leaves any file whose size is a multiple of 128 KiB."""
    rows = [(topic, time_ns, data * 110) for topic, time_ns, data in ROWS]
    stream = zstandard.ZstdCompressor().compressobj()
    for number in range(2):
        file = write_mcap(tmp_path / f"a_{number}.mcap", rows[number::2], use_chunking=False)
        stream = stream if goes_on else zstandard.ZstdCompressor().compressobj()
        packed = stream.compress(file.read_bytes()) + stream.flush(
            zstandard.COMPRESSOBJ_FLUSH_BLOCK
        )
        file.rename(f"{file}.zstd").write_bytes(packed)
    assert read(tmp_path) == (sorted(rows, key=lambda row: row[1]), "")


def write_sqlite(folder, **options):
    with recording(folder, "sqlite3", **options) as write:
        for number in range(10):
            write("/a", -number, message("std_msgs/UInt32", number))
    return folder


def numbers(path):
    with open_bag(path, "") as bag:
        return [each.data for *_, each in bag.messages("a")]


@pytest.mark.parametrize("compression", [None, "file", "message"])
def test_sqlite_with_and_without_its_metadata(tmp_path, compression):
    bag = write_sqlite(tmp_path / "bag", compression=compression).rename(tmp_path / "100% a#b?")
    assert numbers(bag) == [*range(9, -1, -1)]
    (bag / "metadata.yaml").unlink()
    assert numbers(bag) == [*range(9, -1, -1)]


def test_a_killed_sqlite_recorders_log_is_read_and_left_as_it_is(tmp_path):
    live = write_sqlite(tmp_path / "live")
    (live / "metadata.yaml").unlink()
    with closing(sqlite3.connect(live / "live.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        columns = "topic_id, timestamp, data"
        database.execute(f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")
        killed = shutil.copytree(live, tmp_path / "killed")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    rows, warned = read(killed)
    assert len(rows) == 20 and "cut short" in warned
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


@pytest.mark.parametrize(
    ("version", "listed"), [(1, "old/a.mcap"), (3, "old\\a.mcap"), (5, "a.mcap")]
)
def test_old_metadata(tmp_path, version, listed):
    write_mcap(tmp_path / "a.mcap", kind="std_msgs/UInt32")
    write_metadata(tmp_path, [listed], version, a=150, b=150)
    assert read(tmp_path) == (IN_ORDER, "") and len(numbers(tmp_path)) == 150


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ({"a": 150, "b": 151}, "150 on /b, not 151"),
        ({"a": 150}, "150 on /b, not 0"),
        ({"a": 150, "b": 150, "c": 7}, "0 on /c, not 7"),
    ],
)
def test_a_count_that_disagrees_with_the_metadata_is_told(tmp_path, counts, said):
    write_mcap(tmp_path / "a.mcap")
    write_metadata(tmp_path, ["a.mcap"], **counts)
    rows, warned = read(tmp_path)
    assert rows == IN_ORDER and said in warned


@pytest.mark.parametrize(
    "text", ["", "rosbag2_bagfile_information:\n  version: 9\n  rel", "[" * 9999]
)
def test_damaged_metadata_is_passed_over(tmp_path, text):
    write_mcap(tmp_path / "a.mcap")
    (tmp_path / "metadata.yaml").write_text(text)
    rows, warned = read(tmp_path)
    assert rows == IN_ORDER and "is damaged" in warned


def test_files_that_disagree_with_the_metadata(tmp_path):
    write_mcap(tmp_path / "a_0.mcap")
    write_metadata(tmp_path, ["a_0.mcap", "a_1.mcap"], a=150, b=150)
    with pytest.raises(FileError, match=r"lacks a_1\.mcap"):
        read(tmp_path)
    write_mcap(tmp_path / "a_1.mcap", [])
    write_mcap(tmp_path / "a_2.mcap")
    assert "a_2.mcap was not read" in read(tmp_path)[1]


def test_a_topic_of_two_types_or_another_encoding_is_not_decoded(tmp_path):
    with pytest.raises(FileError, match="encoded as json"):
        numbers(write_mcap(tmp_path / "a_0.mcap", encoding="json"))
    write_mcap(tmp_path / "a_0.mcap")
    write_mcap(tmp_path / "a_1.mcap", kind="std_msgs/msg/Float32")
    with pytest.raises(FileError, match="Float32 and std_msgs/msg/UInt32"):
        numbers(tmp_path)
