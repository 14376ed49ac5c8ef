"""The batch of robots that Stable-Baselines3 trains on."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from ouro_common.arrays import Flags, Indices
from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_core.stop_rules import CURRENT_LIMIT
from ouro_description import body
from ouro_policy.environments.episodes import Episodes, Transition, staged, unseen_seed
from ouro_policy.environments.tally import Tally
from ouro_policy.learning.adaptation import Adaptation
from ouro_policy.learning.hardships import uphill, with_hardship
from ouro_policy.learning.smoothing import smoothed
from ouro_policy.scoring.overload import NEAR_AMPERES, WINDOW_STEPS
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.task import Task, metrics_of, steps_of
from ouro_policy.tasks.terms import total
from ouro_sim.kernels import TICKS_PER_STEP
from ouro_sim.robots import Conditions
from ouro_sim.world import World

_STAGGER_GROUPS = 8
_LAGGARD_SHARE = 0.55  # A build under this share of the median distance is replayed.
_MAX_HOLD_STEPS = 20
_RECENT_STEPS = 50
_STARTING_AMPERES = 2.0
_STRAINED_AMPERES = 2.6  # A robot pays a surcharge while its last second drew more than this.
_STRAIN_STEP_AMPERES = 0.1  # Each extension of a run lowers that, and doubles the surcharge.
_STRAINED_REPLAY_SHARE = 0.3  # It gives this share of its episodes to builds that neared the limit.
_MAX_REWARD_UNITS = 100.0
_MAX_SEEN_UNITS = 3.0  # The critic sees the last reward, up to this size.


@dataclass(frozen=True)
class _Draw:
    seed: int
    conditions: Conditions
    ordinary: bool  # Only ordinary builds count toward the current budget.
    is_easier: bool = False  # Such an episode does not count toward the curriculum.


class TrainingEnv(VecEnv):
    """An observation is the policy's own, followed by what only the critic may see.

    Attributes:
        timed_out: The robots whose episodes the last step cut short, though they had not failed.
        last_seen: What those saw before they were restarted.
        outcome: The last step.
    """

    render_mode = None
    outcome: Transition

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        conditions: Conditions,
        realistic: World,
        adaptation: Adaptation,
        seed: list[int],
        threads: int | None,
        engine: str,
    ) -> None:
        count = recipe.envs
        task = replace(task, seconds=steps_of(task, recipe) * CONTROL_PERIOD, reward=recipe.reward)
        self.episodes = Episodes(task, count, threads, conditions.ranges.design, engine)
        self.recipe, self.adaptation = recipe, adaptation
        self.diverged: Flags = np.zeros(count, bool)
        self._conditions, self._is_planar = staged(task, conditions), engine != "mujoco"
        self._realistic = realistic
        self._worlds: dict[tuple[bool, float], Conditions] = {}
        self._random = np.random.default_rng(seed)
        self._draws: dict[int, _Draw] = {}
        self._laggards: deque[_Draw] = deque(maxlen=60)
        self._strained: deque[_Draw] = deque(maxlen=60)
        self._tally = Tally(count)
        # Each robot's latest episode, by the name of each figure.
        self._latest: dict[str, Array] = defaultdict(lambda: np.full(count, np.nan))
        self._ordinary, self._passed = np.zeros((2, count), bool)
        self._recent_current, self._peak_current = np.zeros((2, count))
        self._velocity, self._slope, self._earned = np.zeros((3, count))
        self._held_steps, self._head_start = np.zeros((2, count), int)
        self._heights = np.zeros((count, body.LINK_COUNT))
        self._window = np.zeros((count, WINDOW_STEPS), np.float32)
        self._restart(np.arange(count))
        observations = Box(-np.inf, np.inf, self._observe().shape[1:], np.float32)
        super().__init__(count, observations, Box(-1.0, 1.0, (body.JOINT_COUNT,), np.float32))

    def figures(self) -> dict[str, float]:
        """Return the means over each robot's latest episode, or nothing before one has ended."""
        return {name: float(np.nanmean(values)) for name, values in self._latest.items()}

    def reset(self) -> NDArray[np.float32]:
        if (used := np.flatnonzero(self.episodes.meter.steps)).size:
            self._restart(used)
        if self.recipe.staggered:
            # Cut the first episodes to different lengths, so that each update sees every phase.
            groups = np.arange(self.num_envs) % _STAGGER_GROUPS
            self._head_start[:] = groups * steps_of(self.episodes.task) // _STAGGER_GROUPS
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = smoothed(actions, self.episodes.meter.action, self.recipe)

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        """Take a step. Instead of a dictionary for each robot, it sets the attributes above."""
        self.outcome = outcome = self.episodes.step(self._actions)
        step, task, meter = outcome.step, self.episodes.task, self.episodes.meter
        self.diverged = outcome.diverged
        self.adaptation.divergences += int(outcome.diverged.sum())
        self._note_current(step.current)
        reward = self._reward(outcome)
        self._velocity, self._heights = step.speed.copy(), step.links[..., 2]
        if task.curriculum:
            self._passed |= task.curriculum(step)

        ended = outcome.terminated | outcome.truncated
        ended |= meter.steps + self._head_start >= steps_of(task)
        if self.recipe.hold_reflex:  # The reflex leaves nothing to learn in a long hold.
            self._held_steps = (self._held_steps + 1) * step.latched
            ended |= self._held_steps >= _MAX_HOLD_STEPS
        observations = self._observe()
        self.timed_out = np.flatnonzero(ended & ~outcome.terminated & ~outcome.diverged)
        self.last_seen = observations[self.timed_out]
        if (ids := np.flatnonzero(ended)).size:
            self._note_finished(ids[~outcome.diverged[ids]])
            self._restart(ids)
            observations = self._observe()
        return observations, reward, ended, []

    def close(self) -> None:
        self.episodes.robots.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _note_current(self, current: Array) -> None:
        """Follow each robot's last second, and the mean on which the safety rule stops a robot."""
        self._recent_current += (current - self._recent_current) / _RECENT_STEPS
        self._window[np.arange(self.num_envs), self.episodes.meter.steps % WINDOW_STEPS] = current
        self._peak_current = np.maximum(self._peak_current, self._window.mean(axis=1))

    def _reward(self, outcome: Transition) -> Array:
        """Add the recipe's own terms to the task's, count them all, and scale their sum."""
        recipe, adaptation, task = self.recipe, self.adaptation, self.episodes.task
        step, terms, sound = outcome.step, dict(outcome.terms), ~outcome.diverged
        unit = adaptation.reward_unit(outcome.reward) if recipe.measures_reward else 1.0
        self._earned = np.clip(outcome.reward / unit, -_MAX_SEEN_UNITS, _MAX_SEEN_UNITS)
        if recipe.refinement:
            terms["late refinement"] = adaptation.ramp(0.3, 0.7) * recipe.refinement(step)
        if recipe.budget:
            terms["current budget"] = -adaptation.price * step.current
            ordinary = step.current[sound & self._ordinary]
            adaptation.price = recipe.budget.next_price(adaptation.price, ordinary)
        if recipe.surcharge and task.limits_current:
            # With no teacher, a robot that pays it from the start learns to lie still.
            share = 1.0 if recipe.teacher else adaptation.ramp(0.05, 0.6)
            price = unit * recipe.surcharge * share * 2**adaptation.extensions
            free = _STRAINED_AMPERES - _STRAIN_STEP_AMPERES * adaptation.extensions
            strain = np.clip(self._recent_current - free, 0.0, 1.0)
            terms["current limit"] = -price * strain * step.current
        reward = np.where(sound, total(terms), 0.0)
        self._tally.add(
            {"episode/current": self.episodes.robots.mean_current(), "episode/reward": reward}
            | {f"reward/{name}": values for name, values in terms.items()}
            | {f"metric/{name}": values for name, values in metrics_of(task, step).items()}
        )
        return recipe.reward_scale * np.clip(reward / unit, -_MAX_REWARD_UNITS, _MAX_REWARD_UNITS)

    def _note_finished(self, ids: Indices) -> None:
        distances, whole = self.episodes.meter.distance, ids[self._head_start[ids] == 0]
        figures = self._tally.means(ids) | {
            "episode/distance": distances[ids],
            "episode/latched": self.outcome.step.latched[ids],
            "episode/length": self._tally.steps[ids],
            "episode/overloaded": self._peak_current[ids] > CURRENT_LIMIT,
        }
        for name, values in figures.items() if ids.size else ():
            self._latest[name][ids] = values
        if self.episodes.task.curriculum and not self.recipe.holds_difficulty:
            counted = [i for i in whole if not self._draws[i].is_easier]
            self.adaptation.note_passes(self._passed[counted], self.num_envs)
        if self.adaptation.extensions:
            near = self._ordinary[ids] & (self._peak_current[ids] > NEAR_AMPERES)
            self._strained += [self._draws[i] for i in ids[near]]
        if self.recipe.replay_share and whole.size:
            slow = distances[whole] < _LAGGARD_SHARE * np.nanmedian(
                self._latest["episode/distance"]
            )
            self._laggards += [self._draws[i] for i in whole[slow & self._ordinary[whole]]]

    def _draw(self) -> _Draw:
        recipe, random = self.recipe, self._random
        replays = (self._laggards, recipe.replay_share), (self._strained, _STRAINED_REPLAY_SHARE)
        for draws, share in replays:
            if draws and random.random() < share:
                return replace(draws[random.integers(len(draws))], ordinary=False)
        level = self.adaptation.draw_level(random) if self.episodes.task.curriculum else 1.0
        conditions = self._in_world(random.random() < recipe.realistic_share, level)
        if recipe.uphill_share and random.random() < recipe.uphill_share:
            return _Draw(unseen_seed(random), uphill(conditions), ordinary=False)
        ordinary = random.random() >= recipe.hardship_share
        conditions = conditions if ordinary else with_hardship(conditions, random, self._is_planar)
        return _Draw(unseen_seed(random), conditions, ordinary, level < self.adaptation.level)

    def _in_world(self, is_realistic: bool, level: float) -> Conditions:
        """Return the conditions in the run's world or in `realistic`, at a difficulty."""
        key = is_realistic, level
        if key not in self._worlds:
            own = self._conditions.world
            terrain = own.terrain.scaled(level)
            world = replace(self._realistic if is_realistic else own, terrain=terrain)
            self._worlds[key] = replace(self._conditions, world=world)
        return self._worlds[key]

    def _restart(self, ids: Indices) -> None:
        draws = [self._draw() for _ in ids]
        self.episodes.reset(ids, [draw.seed for draw in draws], [draw.conditions for draw in draws])
        self._draws.update(zip(ids.tolist(), draws, strict=True))
        self._ordinary[ids] = [draw.ordinary for draw in draws]
        self._tally.restart(ids)
        self._head_start[ids] = self._velocity[ids] = self._held_steps[ids] = self._window[ids] = 0
        self._peak_current[ids] = self._earned[ids] = self._heights[ids] = self._passed[ids] = 0
        self._recent_current[ids] = _STARTING_AMPERES
        self._slope[ids] = [self.episodes.robots.builds[i].gravity[0] for i in ids]

    def _observe(self) -> NDArray[np.float32]:
        observations = self.episodes.frames.observations()
        if not self.recipe.privileged_critic:
            return observations
        seen = np.hstack([observations, self._privileged()], dtype=np.float32)
        return seen[:, : self.recipe.critic_inputs]

    def _privileged(self) -> Array:
        """Return what only the critic sees, each scaled to about ±1.

        Add new columns at the end, so that a critic from an earlier release still fits.
        """
        state, task = self.episodes.robots.state, self.episodes.task
        return np.column_stack(
            [
                (state.angles - task.centre) / task.scale,
                (state.aim - task.centre) / task.scale,
                state.offset * 10,
                state.stiffness.mean(axis=1) * 3 - 3,
                state.stall_torque.mean(axis=1) / self.episodes.robots.design.servo_torque * 4 - 4,
                state.slew / 2.5 - 3,
                state.latency_ticks / TICKS_PER_STEP / 2 - 1,
                state.friction * 3 - 2.4,
                self._slope * 3,
                state.pull / state.magnet,
                state.gap * 5,
                state.lean * 2,
                self._velocity * 3,
                self._recent_current - _STARTING_AMPERES,
                state.height * 20 - 1,
                state.centre[:, 0] * bool(self._conditions.world.terrain),
                self._earned * 2,
                self._heights * 30 - 1,
            ]
        )
