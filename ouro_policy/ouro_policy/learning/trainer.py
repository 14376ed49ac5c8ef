"""PPO on a task, by a recipe, into a run's folder: on the fast engine, and then in MuJoCo."""

import io
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from ouro_common import terminal
from ouro_common.documents import check_version
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.messages import notify, warn
from ouro_common.wording import command_line
from ouro_core.stop_rules import CURRENT_LIMIT
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.environments.episodes import staged
from ouro_policy.learning import engines, networks
from ouro_policy.learning.adaptation import FIRST_DIFFICULTY, Adaptation
from ouro_policy.learning.curves import Curves, plot_curves
from ouro_policy.learning.engines import FAST, MUJOCO
from ouro_policy.learning.imitation import Lesson, imitate
from ouro_policy.learning.ppo import BatchedPPO
from ouro_policy.learning.progress import Progress
from ouro_policy.learning.reflex import wire_hold
from ouro_policy.learning.runs import RunSettings, TrainingRun
from ouro_policy.learning.search import search
from ouro_policy.learning.smoothing import with_filter
from ouro_policy.learning.training_env import TrainingEnv
from ouro_policy.observation import FrameStack, previous_action_columns, published_frame
from ouro_policy.policy import Policy, blank_policy, load_policy
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.overload import NEAR_AMPERES, RARE_SHARE, has_margin, peak_currents
from ouro_policy.tasks.gaits import STRIDES
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.task import SEARCH, Task, recipe_of
from ouro_sim.world import load_world

_FIRST_CHECKPOINT_SECONDS = 2.0
_CHECKPOINT_SECONDS = 15.0
_CHECKPOINT_VERSION = 2
_CRITIC_WARMUP_STEPS = 20_000
_NOISE_MEMORY = 0.75  # It stands in for the filter, where a frame lacks the previous action.
_ONNX_PUPIL_HIDDEN = (128, 128)
_PUPILS = 64  # So many robots copy a teacher.
_MIN_GENERATIONS = 2
_MAX_GENERATIONS = 200
_STEPS_PER_GENERATION = 10_000  # A search has one generation for so many steps of the run.
_MAX_EXTENSIONS = 4
_EXTENSION_SHARE = 0.25
_MIN_FAST_EXTENSION_STEPS = 2**18  # A short run gains at most half its length, all the same.
_TRIAL_SHARES = {FAST: 0.5, MUJOCO: 0.2}  # Trying a policy takes at most so much of its steps.
_MIN_LENGTH_KEPT = 0.8  # Episodes in MuJoCo should last this share of those on the fast engine.


class Trainer(BaseCallback):
    """Starts a run, or continues it from its checkpoint. Set `stopping` to end it early."""

    def __init__(
        self, run: TrainingRun, repertoire: Repertoire | None = None, threads: int | None = None
    ) -> None:
        """Prepare the run. `repertoire` brings the user's own code, if the run has any."""
        super().__init__()
        self.run, self._threads = run, threads
        self.stopping = False
        settings, repertoire = run.settings, repertoire or Repertoire()
        self._task, self._custom = repertoire.task(settings.task), repertoire.custom
        self._blank = blank_policy(self._task, repertoire.file_name)
        checkpoint = self._read_checkpoint() if run.checkpoint.exists() else None
        self._initial = initial = None
        if settings.init and not checkpoint:
            self._initial = initial = load_policy(settings.init, self._task, repertoire.file_name)
        self._conditions = settings.conditions("reference")
        self._world = settings.world_digest()
        if checkpoint and checkpoint.get("world", self._world) != self._world:
            raise OuroError(
                f"{settings.world} has changed since this run began. Put it back, or start a new "
                f"run with {command_line('--init', run.policy)}"
            )
        if self._task.curriculum and not staged(self._task, self._conditions).world.terrain:
            raise OuroError("a curriculum needs terrain. Give the task some, or name a --world.")

        self._slow = _recipe(settings, self._task)
        if initial:
            self._adopt(initial)
        elif checkpoint:
            smoothing = checkpoint.get("smoothing", 0.0)
            self._slow = replace(
                self._slow if smoothing else self._slow.unsmoothed(),
                hidden=tuple(checkpoint["hidden"]),
                smoothing=smoothing,
                critic_inputs=checkpoint["network"]["mlp_extractor.value_net.0.weight"].shape[1],
            )
        if settings.engine == FAST and not self._slow.fast:
            raise OuroError(f"the {settings.recipe} recipe is for MuJoCo. Leave --engine out.")
        self._may_hurry = bool(self._slow.fast) and settings.engine != MUJOCO
        self.third_dimension = None
        if self._may_hurry:
            trained = replace(self._task, reward=self._slow.reward)
            reason = engines.third_dimension(trained, self._conditions, settings.engine)
            self.third_dimension, self._may_hurry = reason, not reason
        recipe = self._slow.on_fast_engine(settings.steps) if self._may_hurry else self._slow
        self.recipe = replace(
            recipe, steps=settings.steps or recipe.steps, envs=settings.envs or recipe.envs
        )

        self.adaptation = Adaptation(
            price=recipe.budget.start_price if recipe.budget else 0.0,
            difficulty=FIRST_DIFFICULTY if self._task.curriculum else 1.0,
        )
        self._planned_steps = self.recipe.steps
        self._is_new, saved = not checkpoint, checkpoint or {}
        self._seconds = saved.get("seconds", 0.0)
        self._actor_frozen_until = saved.get("actor_frozen_until", 0)
        self._last: dict[str, Progress] = {}
        self._overloads = 0, 0  # So many builds passed the current limit, of so many tried.
        if checkpoint:
            own = checkpoint.get("adaptation") or {"price": checkpoint["price"]}
            self.adaptation = replace(self.adaptation, **own)
        self._lengthen(self.adaptation.extensions)
        self._enter_stage(saved.get("steps", 0), checkpoint)

    @property
    def origin(self) -> str:
        """Say what the run starts from, as a sentence."""
        if not self._is_new:
            return f"It goes on from step {self.ppo.num_timesteps:,}."
        if self._initial:
            how = "first imitates" if self._initial.onnx else "starts from"
            return f"It {how} {self.run.settings.init}."
        if not (teacher := self.recipe.teacher):
            return "It starts from nothing."
        whom = "the task's teacher" if teacher is self._task.teacher else "our scripted gait"
        whom = "a periodic gait, which it searches for" if teacher == SEARCH else whom
        return f"It first imitates {whom}. With --no-teacher it starts from nothing."

    def train(self, report: Callable[[Progress], None]) -> None:
        self._report, self._counted_at = report, time.monotonic()
        try:
            if self._is_new:
                self._begin()
            self.run.save_settings()
            if self.stopping:  # Half a search is not worth keeping, so resuming begins anew.
                return
            if self._initial:
                self._initial.save(self.run.initial)
            self._save_at = time.monotonic() + _FIRST_CHECKPOINT_SECONDS
            self._snapshots = self.ppo.num_timesteps // self.recipe.snapshot_steps
            self._curves = Logger(None, [Curves(self.run.folder)])
            self._learn()
            while not self.stopping and (self._engine == FAST or self._extend_for_current()):
                self.env.close()
                self._enter_stage(self.ppo.num_timesteps, self._checkpoint())
                self._learn()
        finally:
            self.env.close()
        plot_curves(self.run.folder, self.run.curves)
        if not self.stopping:
            self._warn_of_doubts()
            self._report_overloads()

    def policy(self) -> Policy:
        network, settings, custom = self.ppo.policy, self.run.settings, self._custom
        training = {
            "command": settings.command,
            "recipe": settings.recipe,
            "seed": settings.seed,
            "steps": self.ppo.num_timesteps,
            "seconds": round(self._seconds),
            "robot": settings.robot,
            "current_price": self.adaptation.price,
            "current_budget": self.recipe.budget and self.recipe.budget.amperes,
            "difficulty": self.adaptation.level,
            "custom_sha256": custom and custom.digest,
        }
        actor, memory = networks.read_layers(networks.actor_of(network)), self.recipe.smoothing
        return replace(
            self._blank,
            actor=with_filter(actor, memory, self._task.frame),
            log_std=network.log_std.detach().numpy() + math.log(1 - memory),
            critic=networks.read_layers(networks.critic_of(network)),
            training=training,
        )

    def _enter_stage(self, done: int, saved: dict[str, Any] | None) -> None:
        """Make the robots and the PPO for the steps after `done`, with any `saved` networks."""
        recipe, seed = self.recipe, self.run.settings.seed
        fast_steps = engines.fast_steps(recipe, done) if self._may_hurry else 0
        self._engine = FAST if fast_steps else MUJOCO
        self._stage_steps = fast_steps or max(recipe.steps - done, 0)
        if self._may_hurry and not fast_steps:
            recipe = replace(self._slow, envs=self.run.settings.envs or self._slow.envs)
            if done:
                recipe = engines.for_finishing(recipe, self._task, self._stage_steps)
        self.env = self._robots(recipe, self._engine, [seed, done])
        self.ppo = BatchedPPO(self.env, recipe, self._learning_rate, (seed + done) % 2**32)
        self.ppo.num_timesteps = done
        if saved:
            self.ppo.policy.load_state_dict(saved["network"])
            self.ppo.policy.optimizer.load_state_dict(saved["optimizer"])
        settings = self.run.settings
        is_gentle = recipe.teacher or (settings.init and settings.recipe != "published")
        self._tutor = networks.CriticTutor(self.ppo.policy) if is_gentle else None

    def _robots(self, recipe: Recipe, engine: str, seed: list[int]) -> TrainingEnv:
        realistic = load_world(self.run.settings.realistic)
        return TrainingEnv(
            self._task,
            recipe,
            self._conditions,
            realistic,
            self.adaptation,
            seed,
            self._threads,
            engine,
        )

    def _learn(self) -> None:
        self.ppo.set_logger(self._curves)
        self.ppo.learn(self._stage_steps, callback=self, reset_num_timesteps=False)
        self._save()

    def _extend_for_current(self) -> bool:
        """Try the policy, and if it draws too much, make the run longer. Say whether it did."""
        settings, adaptation = self.run.settings, self.adaptation
        if not self.recipe.tries_current:
            return False
        engine, conditions = FAST if self._may_hurry else MUJOCO, settings.conditions("realistic")
        steps = int(_TRIAL_SHARES[engine] * self.recipe.steps)
        peaks = peak_currents(self.policy(), self._task, conditions, steps, self._threads, engine)
        self._overloads = int(np.sum(peaks > CURRENT_LIMIT)), len(peaks)
        may_extend = self._task.limits_current and not settings.steps
        if has_margin(peaks) or not may_extend or adaptation.extensions >= _MAX_EXTENSIONS:
            return False
        notify(
            f"{np.sum(peaks > NEAR_AMPERES)} of {len(peaks)} builds neared the current limit, so "
            "training goes on, and charges more for that."
        )
        adaptation.extensions += 1
        self._lengthen(adaptation.extensions)
        return True

    def _lengthen(self, extensions: int) -> None:
        if not self.run.settings.steps:
            least = min(_MIN_FAST_EXTENSION_STEPS * self._may_hurry, self._planned_steps // 2)
            more = extensions * max(int(_EXTENSION_SHARE * self._planned_steps), least)
            self.recipe = replace(self.recipe, steps=self._planned_steps + more)

    def _learning_rate(self) -> float:
        return float(np.interp(self.adaptation.progress, (0, 1), self.recipe.learning_rate))

    def _adopt(self, initial: Policy) -> None:
        if initial.task != self._task.name:
            raise OuroError(
                f"--init names a {initial.task} policy. Train {initial.task}, or start from a "
                f"{self._task.name} policy."
            )
        same_frames = bool(initial.custom_observation) == bool(self._blank.custom_observation)
        size = FrameStack(1, self._task.frame, self._task.goal).size
        if not (
            same_frames and initial.observation_size == size and initial.goal == self._task.goal
        ):
            raise OuroError(
                "the --init policy was trained on another observation. Give the --custom file "
                "that it was trained with, if any, or leave --init out."
            )
        hidden, asked = (
            tuple(len(bias) for _, bias in initial.actor[:-1]),
            self.run.settings.network,
        )
        if hidden and asked not in (None, hidden):
            raise OuroError(f"the --init policy's layers are {hidden}. Leave --network out.")
        self._slow = replace(self._slow, hidden=hidden or asked or _ONNX_PUPIL_HIDDEN)

    def _begin(self) -> None:
        initial, seed = self._initial, self.run.settings.seed
        if initial and not initial.onnx:
            self._start_from(initial)
        elif initial or self.recipe.teacher:
            engine = FAST if self._may_hurry else MUJOCO
            lesson = Lesson(initial.act, self._task.frame) if initial else self._lesson(engine)
            with closing(self._robots(replace(self.recipe, envs=_PUPILS), engine, [seed])) as env:
                imitate(lesson, self.ppo.policy, env, seed)
            self._actor_frozen_until = _CRITIC_WARMUP_STEPS

    def _lesson(self, engine: str) -> Lesson:
        teacher, settings = self.recipe.teacher, self.run.settings
        if callable(teacher):
            return Lesson(teacher, None if teacher is self._task.teacher else published_frame)
        if not previous_action_columns(self._task.frame):
            raise OuroError(
                "a periodic gait keeps time by the previous action, which this task's frame lacks. "
                "Add sensed.previous_action to it."
            )
        generations = self.recipe.steps // _STEPS_PER_GENERATION
        generations = min(max(generations, _MIN_GENERATIONS), _MAX_GENERATIONS)
        conditions, earned = settings.conditions("realistic"), []
        with terminal.progress("Searching for a gait") as show:

            def note(reward: float) -> bool:
                earned.append(reward)
                show(len(earned), generations)
                return self.stopping

            options = settings.seed, self._threads, engine
            gait = search(
                STRIDES, self._task, conditions, generations, *options, on_generation=note
            )
        notify(
            f"The search raised the reward for one step from {earned[0]:.3g} to {earned[-1]:.3g}, "
            f"with a gait of {math.exp(gait[0]):.2f} Hz."
        )
        return Lesson(STRIDES.teacher(gait), published_frame)

    def _start_from(self, initial: Policy) -> None:
        network, settings = self.ppo.policy, self.run.settings
        networks.write_layers(networks.actor_of(network), initial.actor)
        if not networks.write_layers(networks.critic_of(network), initial.critic):
            self._actor_frozen_until = _CRITIC_WARMUP_STEPS
        if not settings.exploration:
            log_std, exact = torch.tensor(initial.log_std), settings.recipe == "published"
            network.log_std.data = log_std if exact else log_std.clamp(min=self.recipe.log_std)
        if self.recipe.budget:
            self.adaptation.price = initial.training.get("current_price") or self.adaptation.price
        if self._task.curriculum:
            self.adaptation.difficulty = initial.training.get("difficulty", FIRST_DIFFICULTY)

    def _on_rollout_start(self) -> None:
        steps, recipe, network = self.ppo.num_timesteps, self.recipe, self.ppo.policy
        # An untrained critic would mislead an actor that already works.
        for module in networks.actor_of(network):
            module.requires_grad_(steps >= self._actor_frozen_until)
        self._wire_reflex()
        self.adaptation.progress = progress = steps / recipe.steps
        if recipe.log_std_ceiling:
            shares, ceilings = np.transpose(recipe.log_std_ceiling)
            ceiling = float(np.interp(progress, shares, ceilings))
            network.log_std.data.clamp_(ceiling if recipe.holds_exploration else None, ceiling)
        if steps // recipe.snapshot_steps > self._snapshots:
            self._snapshots = steps // recipe.snapshot_steps
            self.policy().save(self.run.snapshot(steps))
        if time.monotonic() >= self._save_at:
            self._save()

    def _on_step(self) -> bool:
        return not self.stopping

    def _on_rollout_end(self) -> None:
        if self._tutor:
            self._tutor.teach(self.ppo.rollout_buffer)
        now, adaptation = time.monotonic(), self.adaptation
        self._seconds, self._counted_at = self._seconds + now - self._counted_at, now
        figures = self.env.figures() | {
            "train/current_price": adaptation.price,
            "train/divergences": adaptation.divergences,
        }
        if self._task.curriculum:
            figures["episode/difficulty"] = adaptation.level
        groups: dict[str, Any] = {"episode": {}, "reward": {}, "metric": {}, "train": {}}
        for tag, value in figures.items():
            self.logger.record(tag, value)
            group, name = tag.split("/")
            groups[group][name] = value
        self._last[self._engine] = progress = Progress(
            steps=self.ppo.num_timesteps,
            total_steps=self.recipe.steps,
            seconds=self._seconds,
            engine=self._engine,
            divergences=adaptation.divergences,
            terms=groups["reward"],
            metrics=groups["metric"],
            **groups["episode"],
        )
        self._report(progress)

    def _warn_of_doubts(self) -> None:
        fast, last = self._last.get(FAST), self._last.get(MUJOCO)
        if fast and last and last.length < _MIN_LENGTH_KEPT * fast.length:
            warn(
                f"Episodes last {last.length:.0f} steps in MuJoCo, and {fast.length:.0f} on the "
                "fast engine, which cannot tip. Train with --engine mujoco."
            )
        if self.adaptation.level < 1:
            warn(
                f"The curriculum reached {self.adaptation.level:.0%} of the terrain's height. "
                "Go on with --resume and more --steps."
            )

    def _report_overloads(self) -> None:
        (count, builds), settings = self._overloads, self.run.settings
        if not count:
            return
        finding = f"current limit would stop this policy on {count} of {builds} builds"
        if not self._task.limits_current:
            warn(f"The {finding}. Its task opts out of holding it.")
        elif settings.steps:
            warn(f"The {finding}. Without --steps, a run goes on until it holds.")
        elif settings.init or count <= RARE_SHARE * builds:  # Fine-tuning has yet to choose.
            warn(f"The {finding}.")
        else:
            raise OuroError(
                f"the {finding}, though training went on {_MAX_EXTENSIONS} times. It is saved as "
                f"{self.run.policy}. Ask less of the robot, or give it stronger servos."
            )

    def _wire_reflex(self) -> None:
        if self.recipe.hold_reflex:
            held_action = (WHEEL_ANGLE - self._task.centre) / self._task.scale
            wire_hold(networks.actor_of(self.ppo.policy), held_action)

    def _checkpoint(self) -> dict[str, Any]:
        return {
            "version": _CHECKPOINT_VERSION,
            "steps": self.ppo.num_timesteps,
            "seconds": self._seconds,
            "hidden": list(self.recipe.hidden),
            "smoothing": self.recipe.smoothing,
            "world": self._world,
            "adaptation": asdict(self.adaptation),
            "actor_frozen_until": self._actor_frozen_until,
            "network": self.ppo.policy.state_dict(),
            "optimizer": self.ppo.policy.optimizer.state_dict(),
        }

    def _save(self) -> None:
        self._wire_reflex()
        torch.save(self._checkpoint(), content := io.BytesIO())  # Torch hides why a write fails.
        write_file(self.run.checkpoint, content.getvalue())
        self.policy().save(self.run.policy)
        self._save_at = time.monotonic() + _CHECKPOINT_SECONDS

    def _read_checkpoint(self) -> dict[str, Any]:
        path = self.run.checkpoint
        try:
            checkpoint = networks.read_tensors(path)
        except ValueError as error:
            remedy = command_line("--init", self.run.policy)
            raise OuroError(f"{path} is damaged. Start a new run with {remedy}") from error
        check_version(checkpoint.get("version"), _CHECKPOINT_VERSION, path, "checkpoint")
        return checkpoint


def _recipe(settings: RunSettings, task: Task) -> Recipe:
    """Return the run's recipe for MuJoCo."""
    recipe = recipe_of(task, settings.recipe, settings.teacher or bool(settings.init))
    if settings.init and settings.recipe != "published":
        recipe = recipe.for_fine_tuning()
    if recipe.smoothing and not previous_action_columns(task.frame):
        recipe = replace(recipe.unsmoothed(), noise_memory=_NOISE_MEMORY)
    return replace(
        recipe.tuned(settings.learning_rate, settings.network, settings.exploration),
        realistic_share=0.0 if settings.world else recipe.realistic_share,
        hardship_share=0.0 if settings.robot else recipe.hardship_share,
    )
