"""PPO on a task, by a recipe, into a run's folder."""

import io
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from ouro_common.documents import check_version
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.wording import command_line
from ouro_core.profile import RobotProfile
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.learning import networks
from ouro_policy.learning.curves import Curves
from ouro_policy.learning.imitation import imitate
from ouro_policy.learning.progress import Progress
from ouro_policy.learning.reflex import wire_hold
from ouro_policy.learning.runs import RunSettings, TrainingRun
from ouro_policy.learning.training_env import Finished, TrainingEnv
from ouro_policy.observation import FrameStack, published_frame
from ouro_policy.policy import Policy, blank_policy, load_policy
from ouro_policy.repertoire import Repertoire
from ouro_policy.tasks.recipe import Recipe, Teacher
from ouro_policy.tasks.task import Task, recipe_of
from ouro_sim.robots import Conditions
from ouro_sim.world import load_world

_FIRST_CHECKPOINT_SECONDS = 2.0
_CHECKPOINT_SECONDS = 15.0
_CHECKPOINT_VERSION = 1
_CRITIC_WARMUP_STEPS = 20_000
_ONNX_PUPIL_HIDDEN = (128, 128)
_NO_EPISODES = [[np.nan] * len(Finished._fields)]


class Trainer(BaseCallback):
    """Starts a run, or continues it from its checkpoint. Set `stopping` to end it early."""

    def __init__(
        self, run: TrainingRun, repertoire: Repertoire | None = None, threads: int | None = None
    ) -> None:
        """Prepare the run. `repertoire` brings the user's own code, if the run has any."""
        super().__init__()
        self.run = run
        self.stopping = False
        settings, repertoire = run.settings, repertoire or Repertoire()
        self._task, self._custom = repertoire.task(settings.task), repertoire.custom
        self._blank = blank_policy(self._task, repertoire.file_name)
        checkpoint = self._read_checkpoint() if run.checkpoint.exists() else None
        self._initial = initial = None
        if settings.init and not checkpoint:
            self._initial = initial = load_policy(settings.init, self._task, repertoire.file_name)
        self.recipe = _recipe(settings, self._task)
        if initial:
            self._adopt(initial)
        elif checkpoint:
            self.recipe = replace(self.recipe, hidden=tuple(checkpoint["hidden"]))
        self._seconds = checkpoint["seconds"] if checkpoint else 0.0
        self._actor_frozen_until = checkpoint["actor_frozen_until"] if checkpoint else 0
        steps = checkpoint["steps"] if checkpoint else 0

        profile = RobotProfile(**settings.robot or {})
        conditions = Conditions(load_world(settings.world or "reference"), profile.ranges())
        self.env = TrainingEnv(self._task, self.recipe, conditions, [settings.seed, steps], threads)
        self.ppo = _ppo(self.env, self.recipe, (settings.seed + steps) % 2**32)
        self.ppo.num_timesteps = steps
        if checkpoint:
            self.ppo.policy.load_state_dict(checkpoint["network"])
            self.ppo.policy.optimizer.load_state_dict(checkpoint["optimizer"])
            self.env.price = checkpoint["price"]
        self._is_new = not checkpoint
        is_gentle = self.recipe.teacher or (settings.init and settings.recipe != "published")
        self._tutor = networks.CriticTutor(self.ppo.policy) if is_gentle else None

    @property
    def origin(self) -> str:
        """Say what the run starts from, as a sentence."""
        if not self._is_new:
            return f"It goes on from step {self.ppo.num_timesteps:,}."
        if self._initial:
            how = "first imitates" if self._initial.onnx else "starts from"
            return f"It {how} {self.run.settings.init}."
        if self.recipe.teacher:
            return "It first imitates our scripted gait. With --no-teacher it starts from nothing."
        return "It starts from nothing."

    def train(self, report: Callable[[Progress], None]) -> None:
        if self._is_new:
            self._begin()
        self.run.save_settings()
        if self._initial:
            self._initial.save(self.run.initial)
        self._report = report
        self._counted_at = time.monotonic()
        self._save_at = self._counted_at + _FIRST_CHECKPOINT_SECONDS
        self._snapshots = self.ppo.num_timesteps // self.recipe.snapshot_steps
        self.ppo.set_logger(Logger(None, [Curves(self.run.folder)]))
        try:
            remaining = max(self.recipe.steps - self.ppo.num_timesteps, 0)
            self.ppo.learn(remaining, callback=self, reset_num_timesteps=False)
            self._save()
        finally:
            self.env.close()

    def policy(self) -> Policy:
        network, settings, custom = self.ppo.policy, self.run.settings, self._custom
        training = {
            "command": settings.command,
            "recipe": settings.recipe,
            "seed": settings.seed,
            "steps": self.ppo.num_timesteps,
            "seconds": round(self._seconds),
            "robot": settings.robot,
            "current_price": self.env.price,
            "current_budget": self.recipe.budget and self.recipe.budget.amperes,
            "custom_sha256": custom and custom.digest,
        }
        return replace(
            self._blank,
            actor=networks.read_layers(networks.actor_of(network)),
            log_std=network.log_std.detach().numpy().copy(),
            critic=networks.read_layers(networks.critic_of(network)),
            training=training,
        )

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
        hidden = tuple(len(bias) for _, bias in initial.actor[:-1]) or _ONNX_PUPIL_HIDDEN
        self.recipe = replace(self.recipe, hidden=hidden)

    def _begin(self) -> None:
        initial, teacher = self._initial, self.recipe.teacher
        frame = self._task.frame if initial else published_frame
        if initial and not initial.onnx:
            self._start_from(initial)
            return
        if initial:
            teacher = cast(Teacher, initial.act)
        if teacher:
            imitate(teacher, frame, self.ppo.policy, self.env, self.run.settings.seed)
            self._actor_frozen_until = _CRITIC_WARMUP_STEPS

    def _start_from(self, initial: Policy) -> None:
        network = self.ppo.policy
        networks.write_layers(networks.actor_of(network), initial.actor)
        if not networks.write_layers(networks.critic_of(network), initial.critic):
            self._actor_frozen_until = _CRITIC_WARMUP_STEPS
        log_std = torch.tensor(initial.log_std)
        exact = self.run.settings.recipe == "published"
        network.log_std.data = log_std if exact else log_std.clamp(min=self.recipe.log_std)
        if self.recipe.budget:
            self.env.price = initial.training.get("current_price") or self.env.price

    def _on_rollout_start(self) -> None:
        steps, recipe, network = self.ppo.num_timesteps, self.recipe, self.ppo.policy
        # An untrained critic would mislead an actor that already works.
        for module in networks.actor_of(network):
            module.requires_grad_(steps >= self._actor_frozen_until)
        self._wire_reflex()
        self.env.progress = steps / recipe.steps
        if recipe.log_std_ceiling:
            shares, ceilings = np.transpose(recipe.log_std_ceiling)
            network.log_std.data.clamp_(max=float(np.interp(self.env.progress, shares, ceilings)))
        if steps // recipe.snapshot_steps > self._snapshots:
            self._snapshots = steps // recipe.snapshot_steps
            self.policy().save(self.run.snapshot(steps))
        if time.monotonic() >= self._save_at:
            self._save()

    def _on_step(self) -> bool:
        rollouts: Any = self.ppo.rollout_buffer
        rollouts.diverged[rollouts.pos] = self.env.diverged
        return not self.stopping

    def _on_rollout_end(self) -> None:
        if self._tutor:
            self._tutor.teach(self.ppo.rollout_buffer)
        now = time.monotonic()
        self._seconds, self._counted_at = self._seconds + now - self._counted_at, now
        finished = self.env.finished
        means = dict(
            zip(Finished._fields, np.mean(finished or _NO_EPISODES, 0).tolist(), strict=True)
        )
        for name, value in means.items() if finished else ():
            self.logger.record(f"episode/{name}", value)
        self.logger.record("train/current_price", self.env.price)
        self.logger.record("train/divergences", self.env.divergences)
        progress = Progress(
            steps=self.ppo.num_timesteps,
            total_steps=self.recipe.steps,
            seconds=self._seconds,
            divergences=self.env.divergences,
            **means,
        )
        self._report(progress)

    def _wire_reflex(self) -> None:
        if self.recipe.hold_reflex:
            held_action = (WHEEL_ANGLE - self._task.centre) / self._task.scale
            wire_hold(networks.actor_of(self.ppo.policy), held_action)

    def _save(self) -> None:
        self._wire_reflex()
        checkpoint = {
            "version": _CHECKPOINT_VERSION,
            "steps": self.ppo.num_timesteps,
            "seconds": self._seconds,
            "hidden": list(self.recipe.hidden),
            "price": self.env.price,
            "actor_frozen_until": self._actor_frozen_until,
            "network": self.ppo.policy.state_dict(),
            "optimizer": self.ppo.policy.optimizer.state_dict(),
        }
        torch.save(checkpoint, content := io.BytesIO())  # Torch hides why a write fails.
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
    recipe = recipe_of(task, settings.recipe, settings.teacher or bool(settings.init))
    if settings.init and settings.recipe != "published":
        recipe = recipe.for_fine_tuning()
    return replace(
        recipe.tuned(settings.learning_rate, settings.network, settings.exploration),
        steps=settings.steps or recipe.steps,
        envs=settings.envs or recipe.envs,
        realistic_share=0.0 if settings.world else recipe.realistic_share,
        hardship_share=0.0 if settings.robot else recipe.hardship_share,
    )


def _ppo(env: TrainingEnv, recipe: Recipe, seed: int) -> PPO:
    # The matrices are too small to gain from threads, and idle ones spin while the physics runs.
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        return PPO(
            networks.ActorCritic,
            env,
            learning_rate=LinearSchedule(*recipe.learning_rate, end_fraction=1.0),
            n_steps=recipe.rollout_steps,
            batch_size=recipe.batch_size,
            n_epochs=recipe.epochs,
            gamma=recipe.gamma,
            gae_lambda=recipe.gae_lambda,
            ent_coef=recipe.entropy,
            target_kl=recipe.target_kl,
            rollout_buffer_class=networks.SoundRollouts,
            policy_kwargs={
                "actor_inputs": env.episodes.frames.size,
                "noise_memory": recipe.noise_memory,
                "net_arch": list(recipe.hidden),
                "log_std_init": recipe.log_std,
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            seed=seed,
            device="cpu",
        )
