"""The rewards of our own recipes. A `Budget` adds the price of current."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_core.backend import Array
from ouro_policy.tasks import TASKS, Step

_COMFORTABLE_ANGLE = math.radians(76)


def _near_stop(step: Step) -> Array:
    return np.maximum(step.angles - _COMFORTABLE_ANGLE, 0).sum(axis=1)


def roll(step: Step) -> Array:
    # Steeper when slow, so that a weak build's first 34 cm/s outweighs a strong one's sprint.
    progress = 3.0 * np.clip(step.speed, -0.4, 0.34) + 1.6 * np.clip(step.speed, -0.4, 0.62)
    return (
        progress
        - 0.02 * step.jerk
        - 1.0 * step.strain**2
        - 2.0 * _near_stop(step)
        - 1.0 * step.lean**2
        - 40.0 * ~step.latched
        - 40.0 * step.tipped
    )


def bite(step: Step) -> Array:
    return (
        40.0 * step.gap_closed
        + 1.0 * step.latched
        - 0.04 * step.current * ~step.latched
        - 0.02 * step.jerk * ~step.latched
        - 4.0 * _near_stop(step)
        - 20.0 * step.tipped
    )


def gentle_bite(step: Step) -> Array:
    """Charged from the start, this keeps the robot from ever finding its tail."""
    # Offset and backlash add up to 8°, so asking for more than this risks the stop on some builds.
    task = TASKS["bite"]
    overreach = np.maximum(task.centre + task.scale * step.action - math.radians(72), 0)
    return -4.0 * overreach.sum(axis=1) - 16.0 * _near_stop(step)


def crawl(step: Step) -> Array:
    # At any flat price for current, either leaping or lying still pays better than crawling.
    straining = np.maximum(step.current - 2.4, 0)
    return (
        8.0 * np.clip(step.speed, -0.4, 0.4)
        - 1.5 * straining
        - 1.0 * np.abs(step.side_speed)
        - 0.02 * step.jerk
        - 2.0 * step.lean**2
        - 20.0 * (step.latched | step.tipped)
    )


@dataclass(frozen=True)
class Budget:
    """Holds the mean current to `amperes` by adapting its price, as a Lagrange multiplier does.

    A fixed price is either too low to matter or so high that the robot gives up.
    """

    amperes: float
    start_price: float
    lowest_price: float = 0.05
    highest_price: float = 0.7
    rate: float = 3e-6  # change in price, per ampere over the budget and per step

    def next_price(self, price: float, currents: Array) -> float:
        excess = np.clip(currents - self.amperes, -1.0, 1.0).sum()
        return float(np.clip(price + self.rate * excess, self.lowest_price, self.highest_price))
