"""The behaviors by name, with the policies, the gain and the goal that the user chose."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import NoReturn
from weakref import WeakKeyDictionary

import numpy as np

from ouro_common.errors import OuroError, choose, unknown
from ouro_common.messages import warn
from ouro_common.wording import command_line
from ouro_core.backend import Array, Telemetry
from ouro_core.body_state import Start
from ouro_core.control import Behavior, Stopped
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import MAX_GAIN
from ouro_description.design import PUBLISHED, Design
from ouro_policy.behaviors.parts import Gait, GaitMaker, Pursuit
from ouro_policy.behaviors.registry import BEHAVIORS, BehaviorEntry, Supplies
from ouro_policy.custom import Custom, frame_function_for, is_task_file, load_custom, not_named
from ouro_policy.observation import FrameFunction, FrameStack, published_frame
from ouro_policy.policy import Policy, load_policy, shipped_policies
from ouro_policy.tasks import TASKS
from ouro_policy.tasks.task import Task, checked_goal

# Users' tasks had these names before our behaviors did, and so stand in for them.
_REPLACEABLE = {"climb", "flip"}
_shipped = cache(Policy.load)


class Repertoire:
    """Makes behaviors by name. Those that are running follow `gain` and `goal`.

    Args:
        policy: A shipped name or a file. It stands in for the shipped policy of its task.
        gain: Scales a policy's actions; 1 is as trained.
        custom: The user's Python file, with their own task, reward or observation.
        behavior: The one that is asked for, if any: a name, or the Python file of a task.

    Attributes:
        tasks: Ours, and the user's.
        behavior: The name of the one that was asked for.
    """

    def __init__(
        self,
        policy: str | Path | None = None,
        gain: float = 1.0,
        custom: str | Path | None = None,
        behavior: str | Path = "",
    ) -> None:
        self.gain = checked_gain(gain)
        self.goal: dict[str, float] = {}
        self.custom = _custom_of(behavior, custom)
        self.tasks, self.behavior = dict(TASKS), str(behavior)
        self._entries = dict(BEHAVIORS)
        if self.custom and (task := self.custom.task):
            self.tasks[task.name] = task
            self._entries[task.name] = BehaviorEntry(lambda given: _Pursuing(given.gait(), task))
            self.behavior = task.name if is_task_file(behavior) else self.behavior
        elif self.custom:
            self.tasks = {name: self.custom.applied_to(task) for name, task in TASKS.items()}
        self._frames: WeakKeyDictionary[Policy, FrameFunction] = WeakKeyDictionary()
        self.choose(policy, self.behavior)
        self.require_use_of_policy(self.behavior)

    @property
    def file_name(self) -> str | None:
        """Return the name of the user's Python file."""
        return self.custom.path.name if self.custom else None

    def task(self, name: str = "") -> Task:
        """Return a task: by default, that of the behavior that was asked for."""
        return choose("task", name or self.behavior, self.tasks)

    def choose(self, policy: str | Path | None, behavior: str = "") -> None:
        """Pick the policy for behaviors made from now on. No name brings the shipped one back.

        An ONNX file that names no task is taken to be for `behavior`.
        """
        chosen = load_policy(policy, self.tasks.get(behavior), self.file_name) if policy else None
        if chosen:
            if chosen.task not in self.tasks:
                raise not_named(f"is for the task {chosen.task} of {chosen.custom_task}")
            _require_same_goal(chosen, self.tasks[chosen.task])
            self._frames[chosen] = frame_function_for(chosen, self.custom)
        self.chosen = chosen

    def aim(self, goal: Mapping[str, object] | str) -> None:
        """Set the goal of the user's task. A number left out is the middle of its range."""
        task = self.custom and self.custom.task
        if goal and not task:
            raise OuroError(
                "only a task of your own takes a goal. For drive, give --velocity or cmd_vel."
            )
        numbers = checked_goal(task, goal) if task else {}
        self.goal.update(numbers)
        for name in self.goal.keys() - numbers.keys():
            del self.goal[name]

    def names(self) -> list[str]:
        """List the behaviors that can run. A task's needs a policy, or a designed gait."""
        trained = {*shipped_policies(), self.chosen and self.chosen.task}
        return [
            name
            for name, entry in self._entries.items()
            if entry.make and (name not in self.tasks or name in trained or entry.designed)
        ]

    def entry(self, name: str) -> BehaviorEntry:
        """Return a behavior's entry, be it one that another node carries out."""
        return choose("behavior", name, self._entries)

    def start_of(self, behavior: str) -> str | Start:
        """Return the pose that a behavior begins in, or its name."""
        if behavior not in self._entries or not self._entries[behavior].make:
            raise unknown("behavior", behavior, self.names())
        return self._entries[behavior].start or self.tasks[behavior].start

    def create(self, name: str, nudges: bool = True) -> Behavior:
        """Make a behavior. Without `nudges`, a rolling policy gets no help when it is stuck."""
        self.start_of(name)
        make = self._entries[name].make
        if not make or name not in self.names():
            training = command_line("ouro", "train", self.custom.path if self.custom else name)
            raise OuroError(
                f"no {name} policy is shipped. Make one with `{training}`, and name it as the "
                "policy."
            )
        gait = self.gait_maker(name) if name in self.tasks else _no_gait
        return make(Supplies(gait, partial(self.create, nudges=nudges), nudges))

    def gait_maker(self, task: str) -> GaitMaker:
        """Use the task's chosen policy, or else its designed gait, or else its shipped policy."""
        if self.chosen and self.chosen.task == task:
            return partial(Learned, self.chosen, self._frames[self.chosen], self)
        designed = self._entries[task].designed
        return designed or partial(Learned, _shipped(task), published_frame, self)

    def require_use_of_policy(self, behavior: str) -> None:
        """Refuse to run a task with the shipped policy when the user named one for another."""
        if self.chosen and behavior in self.tasks and behavior != self.chosen.task:
            raise OuroError(
                f"that is a {self.chosen.task} policy, which cannot {behavior}. "
                f"Choose {self.chosen.task}, or a {behavior} policy."
            )

    def warn_of_other_body(self, design: Design) -> None:
        """Warn if the chosen policy was trained for a body of its own, and not for this one."""
        profile = self.chosen and self.chosen.training.get("robot")
        trained_for = (
            RobotProfile.parse(profile, "the policy's robot").design() if profile else None
        )
        if trained_for not in (None, PUBLISHED, design):
            warn(
                "This policy was trained for a robot with other masses or servos. Name that "
                "robot's profile with --robot, or robot:= in a launch."
            )


class _Pursuing(Pursuit):
    """The behavior of a user's task."""

    def __init__(self, gait: Gait, task: Task) -> None:
        super().__init__(gait, task.ends_when_latch_is)
        self.survives_tipping = not task.ends_when_tipped


class Learned:
    """A bare policy. The gain scales its actions, but it sees its previous one unscaled."""

    def __init__(self, policy: Policy, frame: FrameFunction, repertoire: Repertoire) -> None:
        self._policy, self._repertoire = policy, repertoire
        self.frames = FrameStack(1, frame, policy.goal)
        self.goal = repertoire.goal
        self._holds = bool(repertoire.tasks[policy.task].hold_seconds)
        self._action: Array | None = None

    @property
    def gain(self) -> float:
        return self._repertoire.gain

    def step(self, sample: Telemetry) -> Array:
        if self._action is None:
            self.frames.restart(sample.reading[None])
        else:
            self.frames.push(sample.reading[None], self._action[None])
        for column, (name, ends) in enumerate(self._policy.goal.items()):
            self.frames.goals[0, column] = self.goal.get(name, sum(ends) / 2)
        self._action = self._policy.act(self.frames.observations()[0]).astype(float)
        if not np.isfinite(self._action).all():
            raise Stopped("the policy's action is not a number. Check its network")
        gain = 1.0 if self._holds and sample.latched else self.gain
        return self._policy.centre + gain * self._policy.scale * self._action


def _no_gait() -> NoReturn:
    raise TypeError("only the behavior of a task has a gait")


def _custom_of(behavior: str | Path, path: str | Path | None) -> Custom | None:
    if is_task_file(behavior):
        if path and Path(path).resolve() != Path(behavior).resolve():
            raise OuroError(f"{behavior} is a task already, so {path} is one too many. Drop one.")
        path = behavior
    custom = load_custom(path) if path else None
    if custom and custom.task and custom.task.name in BEHAVIORS.keys() - _REPLACEABLE:
        raise OuroError(
            f"{path} calls its task {custom.task.name}, as one of our behaviors is called. Give "
            'it another name: Task(name="mine", ...).'
        )
    if is_task_file(behavior) and not (custom and custom.task):
        raise OuroError(
            f"{path} has no TASK = Task(...). Add that, or name one of our tasks, and this file "
            "with --custom."
        )
    return custom


def _require_same_goal(policy: Policy, task: Task) -> None:
    if policy.goal.keys() != task.goal.keys() or any(
        not policy.goal[name][0] <= least < most <= policy.goal[name][1]
        for name, (least, most) in task.goal.items()
    ):
        raise OuroError(
            f"this policy was trained for the goal {dict(policy.goal)}, and {task.name} now has "
            f"{dict(task.goal)}. Train it again, or put the goal back."
        )


def checked_gain(gain: float) -> float:
    if not 0 <= gain <= MAX_GAIN:
        raise OuroError(f"gain is {gain}. Give a number from 0 to {MAX_GAIN}; 1 is as trained.")
    return gain
