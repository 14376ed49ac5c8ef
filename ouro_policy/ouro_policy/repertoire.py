"""The behaviors by name, with the policies, the gain and the goal that the user chose."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from weakref import WeakKeyDictionary

from ouro_common.errors import OuroError, choose
from ouro_core.backend import Array, Telemetry
from ouro_core.control import Behavior
from ouro_policy import scripts
from ouro_policy.act import Act
from ouro_policy.behaviors import GaitMaker, Open, Scripted, WhileLatchIs
from ouro_policy.custom import frame_function_for
from ouro_policy.observation import FrameFunction, FrameStack, published_frame
from ouro_policy.policy import Policy, shipped_policies
from ouro_policy.tasks import TASKS

MAX_GAIN = 1.5

# The behaviors that are no task's: how each starts, and how to make it.
_OTHERS: dict[str, tuple[str, Callable[["Repertoire"], Behavior]]] = {
    "open": ("wheel", lambda _: Open()),
    "act": ("flat", lambda repertoire: Act(repertoire.create)),
    "wave": ("flat", lambda _: WhileLatchIs(False, Scripted(scripts.wave))),
    "cobra": ("flat", lambda _: WhileLatchIs(False, Scripted(scripts.cobra))),
    "identify": (
        "flat",
        lambda _: WhileLatchIs(False, Scripted(scripts.identify, scripts.IDENTIFY_SECONDS)),
    ),
    "scripted_bite": ("flat", lambda _: Scripted(scripts.bite)),
    "startle": ("wheel", lambda _: Scripted(scripts.startle, seconds=2.0)),
}
_shipped = cache(Policy.load)


class Repertoire:
    """Running behaviors follow changes to `gain`, and to `goal`, whose numbers default to 0.

    Args:
        policy: A shipped name or a file. It stands in for the shipped policy of its task.
        gain: Scales a policy's actions; 1 is as trained.
        custom: The Python file of that policy's own observation.
    """

    def __init__(
        self, policy: str | Path | None = None, gain: float = 1.0, custom: str | Path | None = None
    ) -> None:
        self.gain = checked_gain(gain)
        self.goal: dict[str, float] = {}
        self._custom = custom
        self._frames: WeakKeyDictionary[Policy, FrameFunction] = WeakKeyDictionary()
        self.choose(policy)

    def choose(self, policy: str | Path | None) -> None:
        """For the behaviors made from now on. None, or an empty name, brings the shipped back."""
        chosen = Policy.load(policy) if policy else None
        if chosen:
            self._frames[chosen] = frame_function_for(chosen, self._custom)
        self.chosen = chosen

    def names(self) -> list[str]:
        """Of all that can run: a task needs a policy, or a designed gait."""
        trained = {*shipped_policies(), self.chosen and self.chosen.task}
        return [
            *(name for name, task in TASKS.items() if name in trained or task.designed),
            *_OTHERS,
        ]

    def create(self, name: str) -> Behavior:
        if name in TASKS and name not in self.names():
            raise OuroError(
                f"no {name} policy is shipped. Make one with `ouro train {name}`, and name it as "
                "the policy."
            )
        if name in TASKS:
            return TASKS[name].behavior(self.gait_maker(name))
        start_of(name)
        return _OTHERS[name][1](self)

    def gait_maker(self, task: str) -> GaitMaker:
        """Of the task's chosen policy, or else its designed gait, or else its shipped policy."""
        if self.chosen and self.chosen.task == task:
            return partial(Learned, self.chosen, self._frames[self.chosen], self)
        return TASKS[task].designed or partial(Learned, _shipped(task), published_frame, self)

    def require_use_of_policy(self, behavior: str) -> None:
        """Refuses to run a task with the shipped policy when the user named one for another."""
        if self.chosen and behavior in TASKS and behavior != self.chosen.task:
            raise OuroError(
                f"that is a {self.chosen.task} policy, which cannot {behavior}. "
                f"Choose {self.chosen.task}, or a {behavior} policy."
            )


class Learned:
    """A bare policy. The gain scales its actions, but it sees its previous one unscaled."""

    def __init__(self, policy: Policy, frame: FrameFunction, repertoire: Repertoire) -> None:
        self._policy, self._repertoire = policy, repertoire
        self.frames = FrameStack(1, frame, len(policy.goal))
        self.goal = repertoire.goal
        self._holds = bool(TASKS[policy.task].hold_seconds)
        self._action: Array | None = None

    @property
    def gain(self) -> float:
        return self._repertoire.gain

    def step(self, sample: Telemetry) -> Array:
        if self._action is None:
            self.frames.restart(sample.reading[None])
        else:
            self.frames.push(sample.reading[None], self._action[None])
        self.frames.goals[0] = [self.goal.get(name, 0.0) for name in self._policy.goal]
        self._action = self._policy.act(self.frames.observations()[0]).astype(float)
        gain = 1.0 if self._holds and sample.latched else self.gain
        return self._policy.centre + gain * self._policy.scale * self._action


def start_of(behavior: str) -> str:
    """The shape that a behavior begins in: "flat" or "wheel"."""
    starts = {name: task.start for name, task in TASKS.items()}
    return choose("behavior", behavior, starts | {name: row[0] for name, row in _OTHERS.items()})


def checked_gain(gain: float) -> float:
    if not 0 <= gain <= MAX_GAIN:
        raise OuroError(f"gain is {gain}. Give a number from 0 to {MAX_GAIN}; 1 is as trained.")
    return gain
