"""`ouro train` trains, fine-tunes or resumes a policy."""

import argparse
import atexit
import gc
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ouro_bringup.cli import options
from ouro_bringup.cli.policy import scoring
from ouro_common import terminal
from ouro_common.errors import OuroError
from ouro_common.signals import on_ending_signals
from ouro_common.wording import command_line
from ouro_core.profile import RobotProfile
from ouro_policy.learning.progress import ProgressTable
from ouro_policy.repertoire import Repertoire

if TYPE_CHECKING:  # It needs the training tools, which --help does not.
    from ouro_policy.learning.runs import TrainingRun

_TUNING = ("learning_rate", "network", "exploration")
# A resumed run keeps these as they were.
_FIXED = ("recipe", "seed", "envs", "world", "robot", "init", "teacher", "engine", *_TUNING)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    scoring.add_task(parser, "task")
    add(
        "--recipe",
        choices=("quick", "thorough", "published"),
        help="quick (the default) takes about a minute; thorough made the shipped policies",
    )
    add("--no-teacher", dest="teacher", action="store_false", default=None, help="from nothing")
    add("--steps", type=options.number(int, 1, 10**10), help="control steps in all")
    add("--seed", type=options.seed, help="default 0")
    add("--out", type=Path, metavar="FOLDER", help="default runs/TASK-N")
    add("--init", metavar="POLICY", help="start from a shipped name, or a policy or ONNX file")
    add("--resume", nargs="?", const="", metavar="FOLDER", help="continue a run, or the newest")
    add("--robot", type=Path, metavar="FILE", help="centre the builds on a robot profile")
    add("--world", help="reference, realistic or a world file; default: the recipe's mix")
    add("--as-published", action="store_true", help=f"score in {scoring.AS_PUBLISHED}")
    add("--custom", metavar="FILE", help="a Python file with your own reward or frame")
    add(
        "--engine",
        choices=("auto", "fast", "mujoco"),
        help="auto (the default) is fast, unless the task needs the third dimension",
    )
    add("--learning-rate", type=options.number(float, 1e-7, 0.1), metavar="RATE", help="at first")
    add(
        "--network",
        type=options.number(int, 16, 1024),
        nargs="+",
        metavar="WIDTH",
        help="the hidden layers, such as 64 64",
    )
    add(
        "--exploration",
        type=options.number(float, 0.001, 2),
        metavar="SPREAD",
        help="the noise on the network's outputs, at first",
    )
    add("--envs", type=options.number(int, 1, 4096), help="robots simulated at once")
    add("--threads", type=options.threads, help="default: all cores")
    options.add_force(parser, "in a resumed run's folder that the run did not write")
    add("--json", action="store_true", help="print the last progress as JSON, the rest on stderr")


def run(args: argparse.Namespace) -> int:
    atexit.register(gc.freeze)  # At exit, searching torch's objects for garbage takes a second.
    repertoire = Repertoire(custom=args.custom, behavior=args.task)
    name, custom = repertoire.task().name, repertoire.custom.path if repertoire.custom else None
    table = ProgressTable(sys.stderr if args.json else sys.stdout)
    with (_new_run if args.resume is None else _resumed_run)(args, name, custom) as training:
        from ouro_policy.learning.trainer import Trainer

        trainer = Trainer(training, repertoire, args.threads)
        table.say(f"Training {name} in {training.folder}. Ctrl-C stops it and saves.")
        table.say(trainer.origin)
        if reason := trainer.third_dimension:
            table.say(f"It trains in MuJoCo alone, and so more slowly, because {reason}.")
        table.say(f"Curves: {command_line('tensorboard', '--logdir', training.folder.parent)}")
        # SIGHUP is left alone, so that a run outlives its terminal under nohup.
        with on_ending_signals(lambda _: setattr(trainer, "stopping", True), ("SIGINT", "SIGTERM")):
            trainer.train(table.add)
    table.show_terms()
    if training.curves.exists():
        table.say(f"Plotted in {training.curves}")

    choice = None
    if training.initial.exists() and not trainer.stopping:
        choice = _keep_the_better(training, trainer.ppo.num_timesteps, custom, args, table)
    extra = ["--custom", args.custom] if args.custom else []
    if trainer.stopping:
        resume = command_line("ouro", "train", args.task, "--resume", training.folder, *extra)
        table.say(f"Stopped. To go on: {resume}")
    else:
        extra += ["--robot", args.robot] if args.robot else []
        extra += ["--as-published"] * args.as_published
        score = command_line("ouro", "evaluate", args.task, "--policy", training.policy, *extra)
        table.say(f"Done. To score it: {score}")
    if args.json:
        last = asdict(table.last) if table.last else {}
        known = {key: None if _is_unknown(value) else value for key, value in last.items()}
        options.print_json(args, {"policy": str(training.policy), **known, "comparison": choice})
    return 130 if trainer.stopping else 0


def _keep_the_better(
    training: "TrainingRun",
    steps: int,
    custom: Path | None,
    args: argparse.Namespace,
    table: ProgressTable,
) -> dict[str, Any]:
    from ouro_policy.learning.keeping import keep_the_better

    with terminal.progress("Comparing it with the initial policy") as show:
        choice = keep_the_better(training, steps, custom, args.threads, show, args.as_published)
    named = training.settings.world or training.settings.realistic
    world = "reference" if args.as_published else named
    safety = "off" if args.as_published else "on"
    table.say(f"On {choice.builds} fresh builds, {world} world, safety {safety}:")
    for name, each in (("initial", choice.initial), ("fine-tuned", choice.fine_tuned)):
        figures = f"mean {each.mean:.2f} {choice.unit}, worst {each.worst:.2f}"
        table.say(f"  {name:12}{figures}, {each.failures} failed")
    change = choice.difference
    table.say(f"  {'difference':12}{scoring.ranged(change.mean, sign='+')}: {change.verdict}")
    table.say(
        "Kept the fine-tuned policy."
        if choice.kept == "fine_tuned"
        else f"Kept the initial policy. The other, not clearly better, is {training.fine_tuned}."
    )
    return {"world": world, "safety": not args.as_published, **asdict(choice)}


def _given(args: argparse.Namespace) -> dict[str, Any]:
    names = (*_FIXED, "steps", "custom")
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    return given | ({"network": tuple(args.network)} if args.network else {})


def _is_unknown(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _profile(args: argparse.Namespace) -> dict[str, Any]:
    return {"robot": RobotProfile.load(args.robot).model_dump(mode="json")} if args.robot else {}


@contextmanager
def _new_run(args: argparse.Namespace, task: str, custom: Path | None) -> Iterator["TrainingRun"]:
    from ouro_policy.learning.runs import RunSettings, TrainingRun, new_folder

    given = _given(args)
    words: list[object] = []
    for key in (key for key in given if key != "teacher"):
        words += [_option(key), *(given[key] if key == "network" else [given[key]])]
    words += ["--no-teacher"] * ("teacher" in given)
    command = command_line("ouro", "train", args.task, *words)
    given["custom"] = custom and str(custom)
    settings = RunSettings(task=task, command=command, **given | _profile(args))
    with new_folder(task, args.out) as folder:
        yield TrainingRun(folder, settings)


@contextmanager
def _resumed_run(
    args: argparse.Namespace, task: str, custom: Path | None
) -> Iterator["TrainingRun"]:
    from ouro_policy.learning.runs import TrainingRun, held

    folder = args.resume or args.out
    training = TrainingRun.open(Path(folder)) if folder else TrainingRun.newest(task)
    settings = training.settings
    if settings.task != task:
        raise OuroError(f"{training.folder} trains {settings.task}. Resume it as that task.")
    # A run from before a key was added to the profile lacks that key.
    robot = settings.robot and RobotProfile(**settings.robot).model_dump(mode="json")
    for name, value in (_given(args) | _profile(args)).items():
        if name in _FIXED and value != (robot if name == "robot" else getattr(settings, name)):
            raise OuroError(
                f"a resumed run keeps its {_option(name)}. Leave that out, or start a new run with "
                + command_line("--init", training.policy)
            )
    if bool(settings.custom) != bool(custom):
        needed = command_line("--custom", settings.custom) if settings.custom else "no --custom"
        raise OuroError(f"{training.folder} was started with {needed}. Resume it the same way.")
    settings = settings.model_copy(update={"steps": args.steps or settings.steps})
    with held(training.folder):
        if not args.force:
            training.require_own_policies()
        yield replace(training, settings=settings)
