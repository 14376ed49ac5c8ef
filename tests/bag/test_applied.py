"""What the servos were told: read from `servo/applied`, or worked out for an older bag."""

import numpy as np
import pytest

from ouro_description import JOINT_NAMES
from support.bags import EPOCH_S, joint_state
from support.runs import emulated_run, read_back, status, write_run


def joints(topic, time, angle, controller="policy"):
    message = joint_state(
        EPOCH_S + time, {} if angle is None else dict.fromkeys(JOINT_NAMES, angle)
    )
    message.header.frame_id = controller
    return topic, time, message


def first_angle(tmp_path, rows, times):
    return read_back(write_run(tmp_path / "bag", rows)).applied_at(np.array(times))[:, 0]


def test_the_topic_is_believed_over_the_commands(tmp_path):
    rows = [joints("servo/command", step / 50, 1.0) for step in range(50)]
    rows += [joints("servo/applied", step / 50, 0.25) for step in range(5, 25)]
    rows.append(joints("servo/applied", 0.49, None))
    found = first_angle(tmp_path, rows, [0.05, 0.1, 0.47, 0.5])
    assert found == pytest.approx([np.nan, 0.25, 0.25, np.nan], nan_ok=True)


def test_an_older_bags_commands_are_clipped_eased_and_stopped(tmp_path):
    rows = [joints("servo/command", step / 50, 2.0) for step in range(100) if step != 40]
    rows.append(joints("servo/command", 0.8, -1.0, "intruder"))
    rows.append(status(1.5, "servos", 0, "", state="disabled"))
    rows.append(status(1.7, "servos", 0, "", state="armed"))
    found = first_angle(tmp_path, rows, [-0.1, 0.0, 0.12, 0.8, 1.6, 1.82, 2.1, 2.3])
    assert found == pytest.approx(
        [np.nan, 0, 0.6, 1.5, np.nan, 0.6, 1.4, np.nan], 1e-4, nan_ok=True
    )


def test_what_is_worked_out_is_what_the_supervisor_sent(tmp_path):
    rows, times = emulated_run(behavior="roll", seconds=1), np.arange(0.1, 0.9, 0.01)
    told = read_back(write_run(tmp_path / "new", rows)).applied_at(times)
    older = read_back(write_run(tmp_path / "old", rows, without=["servo/applied"]))
    assert np.ptp(told) > 0.3 and older.applied_at(times) == pytest.approx(told, abs=0.02)
