import json
import os
import time

import numpy as np
import pytest

from ouro_core import backend
from ouro_core.backend import Status, Telemetry
from ouro_hardware.heat_record import RememberingRules, heat_path


def work(seconds, warn=print):
    rules = RememberingRules(7, warn=warn)
    reading = np.zeros(backend.READING_SIZE)
    reading[backend.CURRENT] = 2.0
    for moment in np.arange(0, seconds, 0.1):
        rules.observe(Telemetry(moment, reading, status=Status.SERVOS_LIVE))
    rules.flush()
    return rules


def shift_record(seconds):
    record = json.loads(heat_path(7).read_text())
    heat_path(7).write_text(json.dumps(record | {"saved_at": record["saved_at"] + seconds}))


def test_heat_carries_over_and_cools_by_the_wall_clock():
    left = work(30).heat_share
    assert left <= RememberingRules(7).heat_share * 1.005 < left + 0.015
    assert RememberingRules(8).heat_share == 0
    shift_record(-600)
    assert RememberingRules(7).heat_share == pytest.approx(left / np.e, abs=0.01)
    shift_record(+(10**6))  # as on a Raspberry Pi that has not yet found the time
    assert RememberingRules(7).heat_share == pytest.approx(left, abs=0.015)


def test_a_rest_goes_on_in_the_next_program():
    assert work(121).resting
    shift_record(-300)
    assert work(0.1).stop(0.0).rule == "heat"
    shift_record(-200)
    assert work(0.1).stop(0.0) is None


def test_a_broken_record_counts_as_hot_when_it_was_written():
    heat_path(7).parent.mkdir(parents=True)
    heat_path(7).write_text('{"version": 1, "heat": NaN}')
    told = []
    assert RememberingRules(7, warn=told.append).resting and "heat.json" in told[0]
    os.utime(heat_path(7), (0, time.time() - 500))
    assert not RememberingRules(7).resting


def test_a_record_that_cannot_be_written_is_one_warning(settings_folder):
    settings_folder.parent.touch()
    told = []
    assert work(5, told.append).stop(4.9) is None
    assert len(told) == 1 and "will not know how hot" in told[0]
