"""What a task is made of."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError, SettingError, choose, unknown
from ouro_common.schema import Number, number, parse
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.body_state import Start, start_of
from ouro_description.body import JOINT_RANGE, TIPPED_LEAN
from ouro_policy.behaviors import scripts
from ouro_policy.observation import FrameFunction, GoalRanges, published_frame
from ouro_policy.tasks.recipe import Recipe, plain_recipes
from ouro_policy.tasks.step import Step
from ouro_policy.tasks.terms import Measure, Reward, Terms

SEARCH = "search"
# Training and scoring show these beside a task's own metrics.
_TAKEN_NAMES = (
    *("distance", "current", "return", "reward", "length", "latched", "seconds", "difficulty"),
    *("load_mean", "load_worst", "crouched_distance", "hold_current", "completed"),
)
LONGEST_TRAINING_SECONDS = 20.0
_Seconds = Annotated[float, number(CONTROL_PERIOD, 600, "seconds")]
_KINDS: dict[str, Any] = {
    "seconds": _Seconds,
    "goal": dict[str, tuple[Number, Number]],
    "goal_seconds": tuple[_Seconds, _Seconds],
    "centre": Annotated[float, number(*JOINT_RANGE, "radians")],
    "scale": Annotated[float, number(0.01, 3, "radians")],
    "ends_when_latch_is": bool | None,
    "limits_current": bool,
    "frame": Callable,
    "ending": Callable | None,
    "ends_when_tipped": bool,
    "curriculum": Callable | None,
}


@dataclass(frozen=True, kw_only=True)
class Task:
    """Something for the robot to learn. Only `reward` is required.

    Attributes:
        reward: Gives a number for each robot of a `Step`, best between about -1 and 1. A
            dictionary of such functions gives named terms, which are summed, and each logged.
        metrics: More such functions by name. Training and scoring show each episode's mean.
        teacher: What a policy copies before it learns by itself: a function that gives eight
            actions for each robot of a `Step`, or "search" for the periodic gait that earns most.
        limits_current: Whether training holds the current under the safety limit.
        name: The name of the task and its behavior. By default, that of its file.
        start: "flat", "wheel", "back", "side", or a `Start` of your own.
        terrain: A list of pieces as in a world file, or the name or file of a world that has some.
            A world that is named with terrain of its own replaces it.
        curriculum: Says for each robot of a `Step` whether it has passed the terrain. Training
            then starts with the terrain low, and raises it while most episodes pass.
        seconds: The length of an episode.
        goal: What a policy is asked for: each number's name, and its least and greatest value.
        goal_seconds: The least and greatest time for which an episode keeps one draw of the goal.
        frame: Gives what the policy observes in one step: a row for each robot of a `Sensed`.
        ending: Says for each robot of a `Step` whether its episode has failed.
        ends_when_tipped: Whether falling on its side ends an episode, and stops a real robot. By
            default it does, unless the robot starts there.
        ends_when_latch_is: The state of the latch that ends an episode, and stops a real robot.
        centre: The servo angle at an action of 0, in radians. By default, the start's mean.
        scale: Radians for each unit of action.
        recipes: For the shipped tasks: tuned ways to train, which replace the plain ones.
        script: For the shipped tasks: an open-loop motion to compare a policy with.
        hold_seconds: For the shipped tasks: how much of an episode's end is a still hold.
        published: For the shipped tasks: BuildRobotz's figures, by the key of our score.
    """

    reward: Reward
    metrics: Mapping[str, Measure] = field(default_factory=dict)
    teacher: Callable[[Step], Array] | str | None = None
    limits_current: bool = True
    name: str = ""
    start: str | Start = "flat"
    terrain: str | Path | Sequence[Mapping[str, Any]] = ()
    curriculum: Callable[[Step], Flags] | None = None
    seconds: float = 6.0
    goal: GoalRanges = field(default_factory=dict)
    goal_seconds: tuple[float, float] = (3.0, 6.0)
    frame: FrameFunction = published_frame
    ending: Callable[[Step], Flags] | None = None
    ends_when_tipped: bool = None  # type: ignore[assignment]
    ends_when_latch_is: bool | None = None
    centre: float = None  # type: ignore[assignment]
    scale: float = 0.8
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    script: scripts.Script | None = None
    hold_seconds: float = 0.0
    published: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        pose = start_of(self.start)
        defaults = {
            "centre": math.fsum(pose.angles) / len(pose.angles),
            "ends_when_tipped": abs(math.sin(pose.roll)) <= TIPPED_LEAN,
        }
        given = vars(self) | {key: defaults[key] for key in defaults if getattr(self, key) is None}
        for key, kind in _KINDS.items():
            object.__setattr__(self, key, parse(kind, given[key], key))
        for name, (least, most) in self.goal.items():
            if not (least < most and name.isidentifier()):
                advice = "must be one word, with its least value and then a greater one"
                raise SettingError(f"goal.{name}", advice)
        object.__setattr__(self, "reward", self.terms)
        if not self.terms:
            raise SettingError("reward", "has no terms. Give it at least one")
        _check_named("reward", self.terms)
        _check_named("metrics", self.metrics)
        for name in self.metrics.keys() & _TAKEN_NAMES:
            raise SettingError(f"metrics.{name}", "is shown already. Give yours another name")
        if not (self.teacher in (None, SEARCH) or callable(self.teacher)):
            raise SettingError("teacher", f'must be a function of a step, or "{SEARCH}"')

    @property
    def terms(self) -> Terms:
        """Return the reward's terms by name. Calling the result on a `Step` gives their sum."""
        return Terms.of(self.reward)


def _check_named(key: str, functions: object) -> None:
    if not isinstance(functions, Mapping):
        raise SettingError(key, 'must be a dictionary of functions, like {"height": height}')
    for name, function in functions.items():
        if not (isinstance(name, str) and name.isidentifier() and callable(function)):
            place = key if name == key else f"{key}.{name}"
            raise SettingError(place, "must be a function of a step, with one word for a name")


def metrics_of(task: Task, step: Step) -> dict[str, Array]:
    return {name: np.asarray(metric(step), float) for name, metric in task.metrics.items()}


def steps_of(task: Task, recipe: Recipe | None = None) -> int:
    """Count the steps of an episode. In training, by a `recipe`, it may be shorter."""
    seconds = recipe and (recipe.episode_seconds or min(task.seconds, LONGEST_TRAINING_SECONDS))
    return round((seconds or task.seconds) / CONTROL_PERIOD)


def has_failed(task: Task, step: Step) -> Flags:
    failed = (step.tipped & task.ends_when_tipped) | (step.latched == task.ends_when_latch_is)
    return failed | task.ending(step) if task.ending else failed


def recipe_of(task: Task, name: str, may_teach: bool = True) -> Recipe:
    recipe = choose("recipe", name, {**plain_recipes(task.terms), **task.recipes})
    if task.teacher and name != "published":
        recipe = recipe.taught_by(task.teacher)
    if may_teach or not recipe.teacher:
        return recipe
    # A pupil's settings are far too gentle to learn from nothing with.
    plain = replace(plain_recipes(recipe.reward)[name], budget=recipe.budget)
    return recipe.untaught or plain


def draw_goal(task: Task, random: np.random.Generator) -> tuple[Array, float]:
    """Draw a goal's numbers, and the seconds for which they hold."""
    *numbers, seconds = (random.uniform(*r) for r in (*task.goal.values(), task.goal_seconds))
    return np.array(numbers), seconds


def checked_goal(task: Task, goal: Mapping[str, object] | str) -> dict[str, float]:
    """Read a goal from a mapping, or from text such as "height=0.1,speed=0"."""
    if isinstance(goal, str):
        words = goal.replace(",", " ").replace("=", " = ").split()
        if len(words) % 3 or set(words[1::3]) - {"="}:
            raise OuroError(f"cannot read the goal {goal!r}. Write it as NAME=NUMBER, like a=0.1.")
        goal = dict(zip(words[::3], words[2::3], strict=True))
    if not isinstance(goal, Mapping):
        raise OuroError(f"the goal is {goal!r}. Give a dictionary of names and numbers.")
    if goal and not task.goal:
        raise OuroError(f"{task.name} has no goal. Leave that out.")
    for name in goal.keys() - task.goal.keys():
        raise unknown("goal", name, task.goal)
    return {
        name: parse(Annotated[float, number(*task.goal[name])], value, f"the goal {name}")
        for name, value in goal.items()
    }
