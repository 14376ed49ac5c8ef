"""`ouro evaluate` scores one task's policy, or what the robot can do in a room."""

import argparse

from ouro_bringup.cli.policy import scoring
from ouro_core.options import add_option
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.evaluate import evaluate, maker_of
from ouro_policy.scoring.room import ROOM_SCORES, prepare
from ouro_policy.tasks.task import checked_goal


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_task(parser, "task", more=list(ROOM_SCORES))
    scoring.add_options(parser, 60, scoring.POLICIES)
    add_option(parser, "goal", help=scoring.GOAL)


def run(args: argparse.Namespace) -> None:
    repertoire = Repertoire(custom=args.custom, behavior=args.task)
    if args.task in ROOM_SCORES and args.task not in repertoire.tasks:
        _score_room(args, repertoire)
        return
    task, create = repertoire.task(), maker_of(repertoire, args.policy)
    with scoring.bench(args, repertoire, checked_goal(task, args.goal)) as bench:
        score = evaluate(bench, task, create) | {"policy": args.policy or task.name}
    subject = f"{task.name}, by {args.policy or 'what ships for it'}"
    scoring.show_score(args, score, subject, task.published)


def _score_room(args: argparse.Namespace, repertoire: Repertoire) -> None:
    with scoring.bench(
        args, repertoire, prepare(args.task, repertoire, args.policy, args.goal)
    ) as bench:
        score = ROOM_SCORES[args.task](bench, repertoire, ShapeEstimator)
    scoring.show_cases(args, score | {"policy": args.policy or args.task})
