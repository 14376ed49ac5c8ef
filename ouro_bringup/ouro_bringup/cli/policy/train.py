"""`ouro train`"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ouro_bringup.cli import options
from ouro_bringup.signals import on_ending_signals
from ouro_common import terminal
from ouro_common.errors import OuroError
from ouro_common.wording import command_line
from ouro_core.profile import RobotProfile
from ouro_policy.custom import load_custom
from ouro_policy.tasks import TASKS

if TYPE_CHECKING:  # These need the training tools, which --help does not.
    from ouro_policy.learning.runs import TrainingRun
    from ouro_policy.learning.trainer import Progress

# A resumed run keeps these as they were.
_FIXED = ("recipe", "seed", "envs", "world", "robot", "init")
_REPORT_SECONDS = 3.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", choices=TASKS)
    add(
        "--recipe",
        choices=("quick", "thorough", "published"),
        help="quick (the default) takes minutes; thorough made the shipped policies",
    )
    add("--steps", type=options.number(int, 1, 10**10), help="control steps in all")
    add("--seed", type=options.seed, help="default 0")
    add("--out", type=Path, metavar="FOLDER", help="default runs/TASK-N")
    add("--init", metavar="POLICY", help="start from a shipped name or a policy file")
    add("--resume", nargs="?", const="", metavar="FOLDER", help="continue a run, or the newest")
    add("--robot", type=Path, metavar="FILE", help="centre the builds on a robot profile")
    add("--world", help="reference, realistic or a world file; default: the recipe's mix")
    add("--custom", metavar="FILE", help="a Python file with your own reward or frame")
    add("--envs", type=options.number(int, 1, 4096), help="robots simulated at once")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print the last progress as JSON, the rest on stderr")


def run(args: argparse.Namespace) -> int:
    custom = load_custom(args.custom) if args.custom else None
    table = _Table(sys.stderr if args.json else sys.stdout)
    with _new_run(args) if args.resume is None else _resumed_run(args) as training:
        from ouro_policy.learning.trainer import Trainer

        trainer = Trainer(training, custom, args.threads)
        table.say(f"Training {args.task} in {training.folder}. Ctrl-C stops it and saves.")
        table.say(f"Curves: {command_line('tensorboard', '--logdir', training.folder.parent)}")
        # Not on SIGHUP, so that a run outlives its terminal under nohup.
        with on_ending_signals(lambda _: setattr(trainer, "stopping", True), ("SIGINT", "SIGTERM")):
            trainer.train(table.add)

    choice = None
    # Only our own rewards say that farther is better.
    is_comparable = not (TASKS[args.task].goal.ranges or (custom and custom.reward))
    if training.initial.exists() and is_comparable and not trainer.stopping:
        choice = _keep_the_better(training, trainer.ppo.num_timesteps, args, table)
    extra = ["--custom", args.custom] if args.custom else []
    if trainer.stopping:
        resume = command_line("ouro", "train", args.task, "--resume", training.folder, *extra)
        table.say(f"Stopped. To go on: {resume}")
    else:
        score = command_line("ouro", "evaluate", args.task, "--policy", training.policy, *extra)
        table.say(f"Done. To score it: {score}")
    if args.json:
        last = asdict(table.last) if table.last else {}
        known = {key: None if math.isnan(value) else value for key, value in last.items()}
        print(json.dumps({"policy": str(training.policy), **known, "comparison": choice}))
    return 130 if trainer.stopping else 0


def _keep_the_better(
    training: "TrainingRun", steps: int, args: argparse.Namespace, table: "_Table"
) -> dict[str, Any]:
    from ouro_policy.learning.keeping import keep_the_better

    with terminal.progress("Comparing it with the initial policy") as show:
        choice = keep_the_better(training, steps, args.custom, args.threads, show)
    table.say(f"On {choice.builds} fresh builds, under the safety rules:")
    for name, each in (("initial", choice.initial), ("fine-tuned", choice.fine_tuned)):
        figures = f"mean {each.mean:.2f} {choice.unit}, worst {each.worst:.2f}"
        table.say(f"  {name:12}{figures}, {each.failures} failed")
    table.say(
        "Kept the fine-tuned policy."
        if choice.kept == "fine_tuned"
        else f"Kept the initial policy. The other, no better, is {training.fine_tuned}."
    )
    return asdict(choice)


def _given(args: argparse.Namespace) -> dict[str, Any]:
    names = (*_FIXED, "steps", "custom")
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _profile(args: argparse.Namespace) -> dict[str, Any]:
    return {"robot": RobotProfile.load(args.robot).model_dump(mode="json")} if args.robot else {}


@contextmanager
def _new_run(args: argparse.Namespace) -> Iterator["TrainingRun"]:
    from ouro_policy.learning.runs import RunSettings, TrainingRun, new_folder

    words = [word for name, value in _given(args).items() for word in (f"--{name}", value)]
    command = command_line("ouro", "train", args.task, *words)
    settings = RunSettings(task=args.task, command=command, **_given(args) | _profile(args))
    with new_folder(args.task, args.out) as folder:
        yield TrainingRun(folder, settings)


@contextmanager
def _resumed_run(args: argparse.Namespace) -> Iterator["TrainingRun"]:
    from ouro_policy.learning.runs import TrainingRun, held

    folder = args.resume or args.out
    training = TrainingRun.open(Path(folder)) if folder else TrainingRun.newest(args.task)
    settings = training.settings
    if settings.task != args.task:
        raise OuroError(f"{training.folder} trains {settings.task}. Resume it as that task.")
    # A run from before a key was added to the profile lacks that key.
    robot = settings.robot and RobotProfile(**settings.robot).model_dump(mode="json")
    for name, value in (_given(args) | _profile(args)).items():
        if name in _FIXED and value != (robot if name == "robot" else getattr(settings, name)):
            raise OuroError(
                f"a resumed run keeps its --{name}. Leave that out, or start a new run with "
                + command_line("--init", training.policy)
            )
    if bool(settings.custom) != bool(args.custom):
        needed = command_line("--custom", settings.custom) if settings.custom else "no --custom"
        raise OuroError(f"{training.folder} was started with {needed}. Resume it the same way.")
    settings = settings.model_copy(update={"steps": args.steps or settings.steps})
    with held(training.folder):
        yield replace(training, settings=settings)


class _Table:
    def __init__(self, stream: Any) -> None:
        self.last: Progress | None = None
        self._stream = stream
        self._shown_at = -math.inf

    def say(self, line: str) -> None:
        print(line, file=self._stream, flush=True)

    def add(self, progress: "Progress") -> None:
        if self.last is None:
            self.say("     steps  done   time  distance  current  latched  length")
        if progress.divergences > (self.last.divergences if self.last else 0):
            self.say(f"Diverged simulations, reset and left out: {progress.divergences}")
        self.last = progress
        done = min(progress.steps / progress.total_steps, 1.0)
        if progress.seconds - self._shown_at < _REPORT_SECONDS and done < 1:
            return
        self._shown_at = progress.seconds
        minutes, seconds = divmod(round(progress.seconds), 60)
        figures = (
            "  (no episode has ended yet)"
            if math.isnan(progress.length)
            else f"{progress.distance:8.2f} m{progress.current:7.2f} A"
            f"{progress.latched:9.0%}{progress.length:8.0f}"
        )
        self.say(f"{progress.steps:10,}{done:6.0%}{minutes:4}:{seconds:02}{figures}")
