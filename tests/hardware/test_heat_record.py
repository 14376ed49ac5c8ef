import json
import os
import time

import numpy as np
import pytest

from ouro_core import backend
from ouro_core.backend import Status, Telemetry
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.store import RobotStore


def heat_path():
    return RobotStore().heat_path


def work(seconds):
    rules = RememberingRules(heat_path())
    reading = np.zeros(backend.READING_SIZE)
    reading[backend.CURRENT] = 2.0
    for moment in np.arange(0, seconds, 0.1):
        rules.observe(Telemetry(moment, reading, status=Status.SERVOS_LIVE))
    rules.flush()
    return rules


def shift_record(seconds):
    record = json.loads(heat_path().read_text())
    heat_path().write_text(json.dumps(record | {"saved_at": record["saved_at"] + seconds}))


def test_heat_carries_over_and_cools_by_the_wall_clock():
    left = work(30).heat_share
    assert left <= RememberingRules(heat_path()).heat_share * 1.005 < left + 0.015
    assert RememberingRules(RobotStore(8).heat_path).heat_share == 0
    shift_record(-600)
    assert RememberingRules(heat_path()).heat_share == pytest.approx(left / np.e, abs=0.01)
    shift_record(+(10**6))  # as on a Raspberry Pi that has not yet found the time
    assert RememberingRules(heat_path()).heat_share == pytest.approx(left, abs=0.015)


def test_a_rest_goes_on_in_the_next_program():
    assert work(121).resting
    shift_record(-300)
    assert work(0.1).stop(0.0).rule == "heat"
    shift_record(-200)
    assert work(0.1).stop(0.0) is None


def test_a_broken_record_counts_as_hot_when_it_was_written(caplog):
    heat_path().parent.mkdir(parents=True)
    heat_path().write_text('{"version": 1, "heat": NaN}')
    assert RememberingRules(heat_path()).resting and "heat.json" in caplog.text
    os.utime(heat_path(), (0, time.time() - 500))
    assert not RememberingRules(heat_path()).resting


def test_a_record_that_cannot_be_written_is_one_warning(settings_folder, caplog):
    settings_folder.parent.touch()
    assert work(5).stop(4.9) is None
    assert len(caplog.messages) == 1 and "will not know how hot" in caplog.text
