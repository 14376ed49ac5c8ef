"""`ouro evaluate` scores one task's policy."""

import argparse

from ouro_bringup.cli.policy import scoring
from ouro_core.options import add_option
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import unaided
from ouro_policy.scoring.evaluate import evaluate, scripted
from ouro_policy.tasks.task import checked_goal


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_task(parser, "task")
    scoring.add_options(parser, 60, "a shipped name, a policy or ONNX file, or `scripted`")
    add_option(parser, "goal", help="what the task asks for, such as height=0.1; by default, drawn")


def run(args: argparse.Namespace) -> None:
    is_script = args.policy == "scripted"
    repertoire = Repertoire(None if is_script else args.policy, 1.0, args.custom, args.task)
    task = repertoire.task()
    create = scripted(task) if is_script else unaided(repertoire, task.name)
    with scoring.bench(args, repertoire, checked_goal(task, args.goal)) as bench:
        score = evaluate(bench, task, create)
    scoring.show_score(args, score, task.name, task.published)
