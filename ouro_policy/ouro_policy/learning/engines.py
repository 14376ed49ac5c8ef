"""Which engine a run trains on. The fast one is planar, and MuJoCo finishes what it began."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np

from ouro_common import rotations
from ouro_common.errors import OuroError
from ouro_description.body import JOINT_COUNT
from ouro_policy.environments.episodes import Episodes, staged
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.step import Step
from ouro_policy.tasks.task import Task, steps_of
from ouro_sim.robots import Conditions, needs_3d

FAST = "fast"
MUJOCO = "mujoco"
_FINISHING_ROLLOUT_STEPS = 64
_MIN_FINISHING_STEPS = 2048
_PROBED_ROBOTS = 16
_PROBED_STEPS = 10
_NUDGE = 0.2  # The probe moves a robot this far out of its plane, in metres, radians or m/s.
_ROUNDING = 1e-9


def third_dimension(task: Task, conditions: Conditions, asked: str) -> str | None:
    """Say why a task cannot train on the fast engine, or None. `asked` is the user's engine."""
    reason = needs_3d(task.start, staged(task, conditions).world)
    if asked == FAST:
        if reason:
            raise OuroError(f"the fast engine is planar, but {reason}. Leave --engine out.")
        return None
    if not (reason or task.ends_when_tipped):
        return "the task goes on after tipping"
    return reason or _paid_out_of_plane(task, conditions)


def _paid_out_of_plane(task: Task, conditions: Conditions) -> str | None:
    """Find a reward for moving sideways or turning. A charge for those needs no third dimension."""
    ids, random = range(_PROBED_ROBOTS), np.random.default_rng(0)
    episodes = Episodes(task, len(ids), 1, conditions.ranges.design, FAST)
    with closing(episodes.robots):
        episodes.reset(ids, ids, conditions)
        for actions in random.uniform(-1, 1, (_PROBED_STEPS, len(ids), JOINT_COUNT)):
            step = episodes.step(actions).step

    def gains(changed: Step, over: Step = step) -> bool:
        return bool((task.terms(changed) - task.terms(over) > _ROUNDING).any())

    for side in (-_NUDGE, _NUDGE):
        sliding = replace(step, side_speed=step.side_speed + side)
        if gains(sliding) or gains(replace(step, position=step.position + np.array([0, side, 0]))):
            return "its reward pays for moving sideways"
        if gains(_turned(step, 2, side), over=_turned(step, 2, -side)):
            return "its reward pays for turning"
        if gains(_turned(step, 0, side), over=_turned(step, 0, -side)):
            return "its reward pays for leaning"
    fallen = replace(step, lean=step.lean + 1, tipped=~step.tipped)
    if gains(replace(step, lean=step.lean + _NUDGE)) or gains(fallen):
        return "its reward pays for leaning"
    return None


def _turned(step: Step, axis: int, angle: float) -> Step:
    turn = rotations.about_axis(axis, np.array(angle))
    return replace(step, orientation=rotations.multiply(turn, step.orientation))


def fast_steps(recipe: Recipe, done: int) -> int:
    """Count the steps that are left for the fast engine, in whole rollouts."""
    rollout = recipe.envs * recipe.rollout_steps
    finish = min(recipe.finishing_steps, max(recipe.steps // 4, _MIN_FINISHING_STEPS))
    return max(recipe.steps - finish - done, 0) // rollout * rollout


def for_finishing(recipe: Recipe, task: Task, steps: int) -> Recipe:
    """Return a MuJoCo recipe with so few robots that each ends an episode within `steps`."""
    rollouts = math.ceil(steps_of(task, recipe) / _FINISHING_ROLLOUT_STEPS)
    most = steps // (rollouts * _FINISHING_ROLLOUT_STEPS)
    envs = max((count for count in (16, 32, 64) if count <= most), default=8)
    few = replace(recipe, envs=envs, rollout_steps=_FINISHING_ROLLOUT_STEPS, staggered=False)
    return replace(few, holds_difficulty=True)  # So few episodes would move it only by chance.
