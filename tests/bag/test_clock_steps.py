"""The computer's clock steps during a recording, and takes the stamps with it."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from ouro_bag.steadying import steadied
from support.bags import EPOCH_S, header
from support.runs import emulated_run, read_back, write_run

AT = 2.2  # seconds


@cache
def rows():
    return emulated_run(behavior="roll", seconds=3.0)


def stepped(seconds, stamps_follow_in, never_falling):
    newest = 0.0
    for topic, time, content in rows():
        if time >= AT + stamps_follow_in and hasattr(content, "header"):
            content, stamp = deepcopy(content), content.header.stamp
            content.header = header(stamp.sec + stamp.nanosec / 1e9 + seconds)
        recorded = time + seconds * (time >= AT)
        newest = max(newest, recorded)
        yield topic, newest if never_falling else recorded, content


@pytest.mark.parametrize(
    ("seconds", "stamps_follow_in", "never_falling", "storage"),
    [
        (-5, 0.05, True, "mcap"),
        (-0.6, 0.0, True, "mcap"),
        (-5, 0.05, False, "mcap"),
        (-1.1, 0.0, False, "sqlite3"),
        (5, 0.05, False, "mcap"),
        (10**6, 0.0, False, "mcap"),
    ],
)
def test_the_run_reads_the_same(tmp_path, seconds, stamps_follow_in, never_falling, storage):
    plain = read_back(write_run(tmp_path / "plain", rows()))
    changed = stepped(seconds, stamps_follow_in, never_falling)
    run = read_back(write_run(tmp_path / "stepped", changed, storage=storage))
    for name in ("imu_mid", "imu_head", "current", "applied", "path"):
        own, right = getattr(run, name), getattr(plain, name)
        assert own.times == pytest.approx(right.times, abs=0.035), name
        assert own.values[-1] == pytest.approx(right.values[-1], abs=0.01), name
    assert np.diff(run.imu_mid.times).max() < 0.045


def test_an_outage_is_not_a_step(tmp_path):
    run = read_back(write_run(tmp_path / "bag", emulated_run("drop=1@1-2.5", seconds=2.2)))
    assert np.diff(run.imu_mid.times).max() == pytest.approx(1.5, abs=0.05)


def test_messages_from_both_sides_of_a_step_may_be_written_in_turns():
    written_ms = [9000, 9010, 4030, 4040, 9020, 4050, 4060]
    written = [("/a", (EPOCH_S * 1000 + ms) * 10**6, b"") for ms in written_ms]
    times = [time_ns for _, time_ns, _ in steadied(written)]
    assert times == sorted(times) and times[-1] - times[0] == 40 * 10**6
