"""A task on a batch of robots: observations, rewards and endings. Every environment wraps this."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Flags
from ouro_common.errors import OuroError
from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FrameFunction, FrameStack, published_frame
from ouro_policy.tasks.step import Reward, Step
from ouro_policy.tasks.task import Task
from ouro_sim.robots import Conditions, Robots

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    step: Step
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
        reward: Reward | None = None,
        frame: FrameFunction = published_frame,
    ) -> None:
        self.task = task
        self.robots = Robots(count, threads)
        self.frames = FrameStack(count, frame, len(task.goal.ranges))
        self.steps = np.zeros(count, int)
        self._reward = reward or task.reward
        self._seeds = [0] * count
        self._goal_ends = np.full(count, np.inf)  # in steps
        self._action = np.zeros((count, JOINT_COUNT))
        self._start_x = np.zeros(count)
        self._has_latched = np.zeros(count, bool)

    def reset(
        self, ids: ArrayLike, seeds: Sequence[int], conditions: Conditions | Sequence[Conditions]
    ) -> None:
        ids, state = np.asarray(ids), self.robots.state
        self.robots.reset(ids, seeds, self.task.start, conditions)
        self.frames.restart(state.reading[ids], ids)
        self.steps[ids] = self._action[ids] = 0
        self._start_x[ids] = state.centre[ids, 0]
        self._has_latched[ids] = state.latched[ids]
        for i, seed in zip(ids, seeds, strict=True):
            self._seeds[i] = seed
            if self.task.goal.ranges:
                self._draw_goal(i)

    def distance(self) -> Array:
        return self.robots.state.centre[:, 0] - self._start_x

    def step(self, actions: ArrayLike) -> Outcome:
        """A simulation that diverges is truncated with no reward; its last sound state stays."""
        action = self._checked(actions)
        state = self.robots.state
        centre, gap = state.centre.copy(), state.gap.copy()
        self.robots.command(self.task.centre + self.task.scale * action)
        self.robots.advance()
        self.steps += 1

        latched, diverged = state.latched.copy(), state.diverged.copy()
        velocity = (state.centre - centre) / CONTROL_PERIOD
        step = Step(
            speed=velocity[:, 0],
            side_speed=velocity[:, 1],
            current=self.robots.mean_current(),
            action=action,
            previous_action=self._action,
            angles=state.angles.copy(),
            strain=np.maximum(state.pull, 0) / state.magnet,
            gap_closed=gap - state.gap,
            lean=state.lean.copy(),
            latched=latched,
            snapped=latched & ~self._has_latched,
            tipped=self.robots.tipped(),
            time=self.steps * CONTROL_PERIOD,
            goal=self.frames.goals.astype(float),
        )
        for i in np.flatnonzero(self.steps >= self._goal_ends).tolist():
            self._draw_goal(i)
        self._action = action.copy()
        self._has_latched |= latched
        self.frames.push(state.reading, action)
        for i in np.flatnonzero(diverged).tolist():
            _log.warning("The simulation of seed %d diverged; its episode ends.", self._seeds[i])
        terminated = self.task.failed(latched, step.tipped) & ~diverged
        truncated = diverged | ((self.steps >= self.task.steps) & ~terminated)
        reward = np.where(diverged, 0.0, self._reward(step))
        return Outcome(step, reward, terminated, truncated, diverged)

    def _draw_goal(self, i: int) -> None:
        random = np.random.default_rng([self._seeds[i], self.steps[i], 2])
        self.frames.goals[i], seconds = self.task.goal.draw(random)
        self._goal_ends[i] = self.steps[i] + seconds / CONTROL_PERIOD

    def _checked(self, actions: ArrayLike) -> Array:
        action = np.asarray(actions, dtype=float)
        if action.shape != self._action.shape or not np.isfinite(action).all():
            raise OuroError(
                f"an action must be {JOINT_COUNT} finite numbers for each robot; "
                f"got the shape {action.shape}, with {np.sum(~np.isfinite(action))} not finite."
            )
        return np.clip(action, -1.0, 1.0)


def unseen_seed(random: np.random.Generator) -> int:
    """Above every seed that a person would type, so scoring never meets a training build."""
    return int(random.integers(2**40, 2**63))
