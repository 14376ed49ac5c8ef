"""What the servos were told, worked out for a bag that has no `servo/applied`."""

import math

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.arbiter import Arbiter
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.supervisor import State
from ouro_description.body import JOINT_COUNT


def infer_applied(commands: Series, run: RecordedRun) -> Series:
    """`commands` holds the angles asked for, and then a number for the controller that asked."""
    latched = run.latch.at(commands.times) > 0.5 if run.latch else np.zeros(len(commands), bool)
    statuses = run.statuses_of("servos")[::-1]
    arbiter, is_stopped, times, rows = Arbiter(), False, [], []

    def hear_statuses(until: float) -> None:
        nonlocal is_stopped
        while statuses and statuses[-1].time <= until:
            status = statuses.pop()
            if is_stopped := status.values.get("state") in (State.DISABLED, State.FAULT):
                arbiter.release()
                times.append(status.time + TELEMETRY_PERIOD / 2)  # after the sample that caused it
                rows.append(np.full(JOINT_COUNT, np.nan))

    for time, asked, is_wheel in zip(commands.times, commands.values, latched, strict=True):
        hear_statuses(time)
        sent = None if is_stopped else arbiter.command(time, str(asked[-1]), asked[:-1], is_wheel)
        if sent is not None:
            times.append(time)
            rows.append(sent)
    hear_statuses(math.inf)
    return Series(np.maximum.accumulate(times), np.array(rows)) if commands else Series()
