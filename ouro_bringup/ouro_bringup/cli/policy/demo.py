"""`ouro demo` scores and films the act, the course, or any behavior."""

import argparse
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.policy import scoring
from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_common.outputs import FileKind
from ouro_core.options import add_option
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.behaviors.act import STAGES
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring import room
from ouro_policy.scoring.act import PUBLISHED, score_act
from ouro_policy.scoring.attempts import Bench, unaided
from ouro_policy.scoring.evaluate import demonstrate, episode_of
from ouro_policy.scoring.moments import Moments
from ouro_policy.tasks.task import checked_goal
from ouro_viewer.film import movie

_FILM = FileKind("film", (".gif", ".webp", ".mp4", ".webm"))
_WHAT = "or a task's file, or `course` for a goal beyond obstacles; default act"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("behavior", nargs="?", default="", metavar="BEHAVIOR", help=_WHAT)
    add("--out", type=Path, metavar="FILE", help="film the first build: .gif, .webp, .mp4 or .webm")
    add("--duration", type=options.number(float, 0.1, 120), metavar="SECONDS", help="not for act")
    add("--speed", type=options.number(float, 1, 10), default=1.0, help="of the film; default 1")
    options.add_force(parser)
    add_option(parser, "goal", help="what the task asks for, such as height=0.1; by default, drawn")
    scoring.add_options(parser, 20, "a policy to use for the shipped one of its task")


def run(args: argparse.Namespace) -> None:
    if args.out:
        movie.check_format(args.out)
    inputs = args.behavior, args.policy, args.world, args.robot, args.custom
    args.outputs.claim([(args.out, _FILM)], inputs)
    repertoire = Repertoire(args.policy, custom=args.custom, behavior=args.behavior)
    is_course = repertoire.behavior == room.COURSE and room.COURSE not in repertoire.tasks
    bench, moments = (_cross_course if is_course else _perform)(args, repertoire)
    if args.out:
        notify(f"Drawing {args.out}")
        movie.save(moments, args.out, bench.conditions.ranges.design, args.speed)


def _cross_course(args: argparse.Namespace, repertoire: Repertoire) -> tuple[Bench, Moments]:
    if args.duration:
        raise OuroError("a goal runs to its end. Leave --duration out.")
    goal, moments = (
        room.prepare(room.COURSE, repertoire, args.policy, args.goal),
        Moments(args.seed),
    )
    with scoring.bench(args, repertoire, goal) as bench:
        score = room.score_course(bench, repertoire, ShapeEstimator, moments)
    scoring.show_cases(args, score)
    return bench, moments


def _perform(args: argparse.Namespace, repertoire: Repertoire) -> tuple[Bench, Moments]:
    trained = repertoire.chosen.task if repertoire.chosen else None
    name = repertoire.behavior or (trained if trained and trained not in STAGES else "act")
    if trained and trained not in (STAGES if name == "act" else [name]):
        raise OuroError(f"{name} would not use that {trained} policy. Name {trained} instead.")
    if name == "act" and args.duration:
        raise OuroError("the act runs to its end. Leave --duration out, or name another behavior.")
    episode = episode_of(repertoire, name, args.duration)
    with scoring.bench(args, repertoire, checked_goal(episode, args.goal)) as bench:
        if name == "act":
            score, moments = score_act(bench, repertoire)
        else:
            score, moments = demonstrate(bench, episode, unaided(repertoire, name))
    title, published = ("The act", PUBLISHED) if name == "act" else (name, {})
    scoring.show_score(args, score, title, published)
    return bench, moments
