"""`ouro evaluate` scores one task's policy."""

import argparse

from ouro_bringup.cli.policy import scoring
from ouro_core.options import add_option
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.evaluate import evaluate, maker_of
from ouro_policy.tasks.task import checked_goal


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_task(parser, "task")
    scoring.add_options(parser, 60, scoring.POLICIES)
    add_option(parser, "goal", help=scoring.GOAL)


def run(args: argparse.Namespace) -> None:
    repertoire = Repertoire(custom=args.custom, behavior=args.task)
    task, create = repertoire.task(), maker_of(repertoire, args.policy)
    with scoring.bench(args, repertoire, checked_goal(task, args.goal)) as bench:
        score = evaluate(bench, task, create) | {"policy": args.policy or task.name}
    subject = f"{task.name}, by {args.policy or 'what ships for it'}"
    scoring.show_score(args, score, subject, task.published)
