"""Builds from outside the published ranges, mixed into training so that a policy has a margin."""

import math
from dataclasses import replace

import numpy as np

from ouro_sim.robots import Conditions
from ouro_sim.world import Shove


def with_hardship(conditions: Conditions, random: np.random.Generator, planar: bool) -> Conditions:
    """Make one thing worse: servos, mass, delay, friction, a slope with soft joints, or shoves.

    A `planar` engine gets no shoves, which come from the side.
    """
    weak, heavy = random.uniform(0.48, 0.7), random.uniform(1.15, 1.45)
    weak_servos = {"stall": (weak, weak + 0.04)}
    slope = {"tilt_along": (math.radians(-2.5), math.radians(-1.5))}
    changes: list[dict] = [
        weak_servos,
        weak_servos,
        {"mass": (heavy, heavy)},
        {"latency_steps": (4, 5)},
        {"friction": (0.25, 0.5)},
        slope | {"stiffness": (0.5, 1.0), "latency_steps": (3, 3)},
    ]
    choice = random.integers(len(changes) + (not planar))
    if choice == len(changes):
        shove = Shove(force_n=random.uniform(0.5, 1.6))
        return replace(conditions, world=replace(conditions.world, shove=shove))
    return replace(conditions, ranges=replace(conditions.ranges, **changes[choice]))


def uphill(conditions: Conditions) -> Conditions:
    slope = (math.radians(-4), math.radians(-2))
    return replace(conditions, ranges=replace(conditions.ranges, tilt_along=slope))
