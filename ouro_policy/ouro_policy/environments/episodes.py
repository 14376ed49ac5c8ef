"""A task on a batch of robots: observations, rewards and endings. Every environment wraps this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Flags
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_core.backend import CURRENT, Array
from ouro_core.body_state import Start
from ouro_core.stop_rules import current_scale
from ouro_description.body import JOINT_COUNT
from ouro_description.design import PUBLISHED, Design
from ouro_policy.environments.goals import Goals
from ouro_policy.environments.measuring import Stance, StepMeter
from ouro_policy.observation import FrameStack
from ouro_policy.tasks.step import Step
from ouro_policy.tasks.task import Task, has_failed, steps_of
from ouro_policy.tasks.terms import total
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import load_terrain


@dataclass(frozen=True)
class Transition:
    step: Step
    terms: dict[str, Array]
    reward: Array
    terminated: Flags
    truncated: Flags
    diverged: Flags


class Episodes:
    def __init__(
        self,
        task: Task,
        count: int,
        threads: int | None = None,
        design: Design = PUBLISHED,
        engine: str = "mujoco",
    ) -> None:
        self.task = task
        self.robots = Robots(count, threads, design, engine)
        self.meter, self.goals = StepMeter(count, design), Goals(task, count)
        self.frames = FrameStack(count, task.frame, task.goal)
        self.frames.goals = self.goals.values
        self._seeds = np.zeros(count, object)

    def reset(
        self,
        ids: ArrayLike,
        seeds: Sequence[int],
        conditions: Conditions | Sequence[Conditions],
        start: str | Start | None = None,
    ) -> None:
        ids = np.asarray(ids)
        if isinstance(conditions, Conditions):
            conditions = [staged(self.task, conditions)] * len(ids)
        each = [staged(self.task, one) for one in conditions]
        self.robots.reset(ids, seeds, start or self.task.start, each)
        self.frames.restart(self.readings()[ids], ids)
        self.meter.restart(Stance.simulated(self.robots.state), ids, self.robots.builds)
        self.goals.restart(ids.tolist(), seeds)
        self._seeds[ids] = seeds

    def readings(self) -> Array:
        return as_policies_see(self.robots.state.reading, self.robots.design)

    def step(self, actions: ArrayLike) -> Transition:
        """Take one control step. A simulation that diverges is truncated, with no reward."""
        robots, task, action = self.robots, self.task, checked_actions(actions, self.robots.count)
        robots.command(task.centre + task.scale * action)
        robots.advance()
        stance, diverged = Stance.simulated(robots.state), robots.state.diverged.copy()
        step = self.meter.measure(stance, action, robots.mean_current(), self.goals.values)
        self.goals.advance(self.meter.steps)
        self.frames.push(self.readings(), action)
        for seed in self._seeds[diverged]:
            warn(f"The simulation of seed {seed} diverged; its episode ends.")
        terminated = has_failed(task, step) & ~diverged
        truncated = diverged | ((self.meter.steps >= steps_of(task)) & ~terminated)
        terms = task.terms.each(step)
        reward = np.where(diverged, 0.0, total(terms))
        return Transition(step, terms, reward, terminated, truncated, diverged)


def staged(task: Task, conditions: Conditions) -> Conditions:
    """Return the conditions with the task's terrain, unless their world has some of its own."""
    if conditions.world.terrain or not task.terrain:
        return conditions
    return replace(conditions, world=replace(conditions.world, terrain=load_terrain(task.terrain)))


def as_policies_see(readings: Array, design: Design) -> Array:
    readings = readings.copy()
    readings[:, CURRENT] *= current_scale(design)
    return readings


def checked_actions(actions: ArrayLike, count: int) -> Array:
    action = np.asarray(actions, dtype=float)
    if action.shape != (count, JOINT_COUNT) or not np.isfinite(action).all():
        raise OuroError(
            f"an action must be {JOINT_COUNT} finite numbers for each robot; "
            f"got the shape {action.shape}, with {np.sum(~np.isfinite(action))} not finite."
        )
    return np.clip(action, -1.0, 1.0)


def unseen_seed(random: np.random.Generator) -> int:
    """Draw a seed above any that a person would type, so scoring never meets its build."""
    return int(random.integers(2**40, 2**63))
