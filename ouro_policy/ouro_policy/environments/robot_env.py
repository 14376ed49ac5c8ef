"""The Gymnasium environment of one robot behind any backend, under the supervisor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_core.arbiter import EASE_SECONDS
from ouro_core.backend import CONTROL_PERIOD, Array, Backend, Command, Telemetry
from ouro_core.body_state import Estimator, start_of
from ouro_core.control import TIPPED, ControlLoop
from ouro_core.latch import BURST_SECONDS, LatchFilter, resting_angles
from ouro_core.requests import COMMAND_TIMEOUT, GAP
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_policy.environments import interface
from ouro_policy.environments.episodes import checked_actions, unseen_seed
from ouro_policy.environments.goals import Goals
from ouro_policy.environments.interface import Observation
from ouro_policy.environments.measuring import Stance, StepMeter
from ouro_policy.observation import FrameStack
from ouro_policy.tasks.task import Task, checked_goal, has_failed

_SETTLING_STEPS = round((EASE_SECONDS + 0.2) / CONTROL_PERIOD)
_MAX_PAUSE = COMMAND_TIMEOUT - 2 * CONTROL_PERIOD
# The key says whether the task starts latched.
_WRONG_SHAPE = {
    True: "as a wheel, and the latch is open. Close it by hand, or run bite",
    False: "flat, and the latch is closed. Open it by hand, or run open",
}


class _Listener:
    """A behavior that commands nothing, and keeps the sample of each control step."""

    sample: Telemetry | None = None

    def step(self, sample: Telemetry) -> None:
        self.sample = sample


class RobotEnv(gymnasium.Env[Observation, Observation]):
    """Each episode is one request. Its reward, ending and `info` go by the estimator.

    A gap in control truncates the episode. A safety stop raises OuroError, so that no training
    loop arms the robot again by itself. The gain scales the actions as it does a policy's.
    """

    metadata = interface.RENDERING

    def __init__(
        self,
        task: Task,
        backend: Backend,
        rules: StopRules,
        estimator: Estimator,
        render_mode: str | None = None,
        gain: float = 1.0,
    ) -> None:
        self.render_mode, self._render = render_mode, interface.Renderer(render_mode, rules.design)
        self._task, self._estimator, self._gain = task, estimator, gain
        self._supervisor = Supervisor(backend, rules, on_applied=self._on_applied)
        self._loop, self._listener = ControlLoop(self._supervisor), _Listener()
        self._meter, self._goals = StepMeter(1, rules.design), Goals(task, 1)
        self._frames = FrameStack(1, task.frame, task.goal)
        self._frames.goals = self._goals.values
        self._latch = LatchFilter(BURST_SECONDS)
        self._is_running = False
        self._episode_steps = interface.episode_steps(task, interface.limit_given_to_make())
        self.observation_space = interface.observation_space(task, self._frames.size)
        self.action_space = interface.action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Arm the robot, and ease it into the task's starting pose where it is."""
        super().reset(seed=seed)
        options = interface.checked_options(options, ("goal",))
        self._goals.fixed = checked_goal(self._task, options.get("goal", {}))
        self._goals.restart([0], [unseen_seed(self.np_random) if seed is None else seed])
        is_wheel = start_of(self._task.start).latched
        with self._limp_on_failure():
            self._let_go()
            for sample in self._loop.tick():  # The estimator's first step may be slow.
                self._estimator.update(sample)
            self._loop.start(self._listener)
            self._await_sample()
            if self._latch.closed != is_wheel:
                raise OuroError(f"{self._task.name} starts {_WRONG_SHAPE[is_wheel]}.")
            for _ in range(_SETTLING_STEPS):
                self._command(resting_angles(is_wheel))
                self._await_sample()
            self._frames.restart(self._sample.reading[None])
            self._meter.restart(self._stance())
        self._is_running = True
        return self._report(self._stance())

    def step(self, action: Observation) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act, and return one control period after the last observation."""
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        with self._limp_on_failure():
            return self._step(checked_actions([action], 1))

    def render(self) -> Any:
        return self._render(self._estimator.state()) if self.render_mode else None

    def close(self) -> None:
        self._let_go()

    def _step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        task = self._task
        if (pause := self._supervisor.backend.now() - self._sample.time) > _MAX_PAUSE:
            return self._truncate(f"An action came {pause:.2f} s late, so its episode ends.")
        gain = 1.0 if task.hold_seconds and self._sample.latched else self._gain
        self._command(task.centre + gain * task.scale * action[0])
        self._await_sample(tolerated=(TIPPED, GAP))
        if (ending := self._loop.ending) and ending.cause == GAP:
            return self._truncate(f"The episode ends, because {ending}.")
        stance = self._stance()
        step = self._meter.measure(stance, action, np.array([self._amperes]), self._goals.values)
        self._goals.advance(self._meter.steps)
        self._frames.push(self._sample.reading[None], action)
        terminated = bool(self._loop.ending or has_failed(task, step)[0])
        truncated = not terminated and bool(self._meter.steps[0] >= self._episode_steps)
        if terminated or truncated:
            self._let_go()
        observation, info = self._report(stance)
        return observation, float(task.terms(step)[0]), terminated, truncated, info

    def _truncate(self, warning: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        warn(warning)
        self._let_go()
        observation, info = self._report(self._stance())
        return observation, 0.0, False, True, info

    def _command(self, angles: Array) -> None:
        self._loop.send(angles, self._sample.time)

    def _await_sample(self, tolerated: tuple[str, ...] = ()) -> None:
        self._listener.sample = None
        while not (self._listener.sample or self._loop.ending):
            for sample in self._loop.tick():
                self._estimator.update(sample)
                self._latch.update(sample.time, sample.latched)
                self._amperes = sample.current
        if (ending := self._loop.ending) and ending.cause not in tolerated:
            raise OuroError(f"the robot stopped: {ending}.")
        self._sample: Telemetry = self._listener.sample or self._sample

    def _stance(self) -> Stance:
        design = self._supervisor.rules.design
        return Stance.estimated(self._estimator.state(), self._latch.closed, design)

    def _report(self, stance: Stance) -> tuple[Observation, dict[str, Any]]:
        current = np.array([self._amperes])
        info = interface.info_of(stance, self._meter.distance, current, self._goals.values)
        info["tipped"] |= bool(self._loop.ending and self._loop.ending.cause == TIPPED)
        return self._frames.observations()[0], interface.only_robot(info) | {"diverged": False}

    def _on_applied(self, command: Command) -> None:
        self._estimator.command(command.answers or 0.0, command.angles)

    def _let_go(self) -> None:
        self._is_running = False
        self._supervisor.disable()

    @contextmanager
    def _limp_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._let_go()
            raise
