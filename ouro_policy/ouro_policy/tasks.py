"""The published tasks: how each starts and ends, its action range, and its reward."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_core.errors import choose

Flags = NDArray[np.bool_]
TIPPING_COST = 3.0


@dataclass(frozen=True)
class Step:
    """What happened in one control step, in SI units, with one row for each robot.

    A reward may use all of it: rewards exist only in the simulator.
    """

    speed: Array  # of the centre of mass, along x
    side_speed: Array  # the same along y
    current: Array  # the step's mean
    action: Array
    previous_action: Array
    angles: Array  # true, with backlash
    strain: Array  # the pull on the latch, as a share of the magnets' strength
    gap_closed: Array  # how much nearer the head came to the tail
    lean: Array  # 0 upright, 1 on its side
    latched: Flags
    snapped: Flags  # latched in this step, for the first time
    tipped: Flags
    time: Array  # since the reset

    @property
    def jerk(self) -> Array:
        return np.square(self.action - self.previous_action).sum(axis=1)


Reward = Callable[[Step], Array]


def roll_reward(step: Step) -> Array:
    return (
        4.0 * np.clip(step.speed, -0.4, 0.25)
        - 0.30 * step.current
        - 0.02 * step.jerk
        - 1.0 * step.strain**2
        - 40.0 * ~step.latched
        - TIPPING_COST * step.tipped
    )


def bite_reward(step: Step) -> Array:
    return (
        20.0 * step.gap_closed
        + 10.0 * step.snapped
        + 1.0 * step.latched
        - 0.15 * step.current
        - 0.01 * step.jerk
        - TIPPING_COST * step.tipped
    )


def crawl_reward(step: Step) -> Array:
    return (
        6.0 * np.clip(step.speed, -0.3, 0.3)
        - 0.03 * step.current
        - 0.02 * step.jerk
        - 2.0 * step.latched
        - TIPPING_COST * step.tipped
    )


@dataclass(frozen=True)
class Task:
    name: str
    start: str
    seconds: float
    centre: float
    scale: float
    reward: Reward
    ends_when_latch_is: bool | None

    @property
    def steps(self) -> int:
        return round(self.seconds / CONTROL_PERIOD)

    def failed(self, latched: Flags, tipped: Flags) -> Flags:
        if self.ends_when_latch_is is None:
            return tipped
        return tipped | (latched == self.ends_when_latch_is)


TASKS = {
    "roll": Task("roll", "wheel", 8.0, 0.698, 0.60, roll_reward, ends_when_latch_is=False),
    "bite": Task("bite", "flat", 6.0, 0.45, 1.10, bite_reward, ends_when_latch_is=None),
    "crawl": Task("crawl", "flat", 8.0, 0.0, 0.80, crawl_reward, ends_when_latch_is=True),
}


def task_named(name: str) -> Task:
    return choose("task", name, TASKS)
