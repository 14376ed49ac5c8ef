"""`ouro compare` scores several policies on the same builds, and tells gains from noise."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ouro_bringup.cli import options
from ouro_bringup.cli.policy import scoring
from ouro_common.errors import OuroError
from ouro_common.wording import listing
from ouro_core.options import add_option
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring import compare
from ouro_policy.scoring.attempts import COMPLETED
from ouro_policy.scoring.evaluate import evaluate, maker_of
from ouro_policy.tasks.task import checked_goal

_VERDICTS = {
    compare.NOISE: "noise: these builds cannot tell them apart",
    compare.SAME: "the same on every build",
}


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_task(parser, "task")
    parser.add_argument("first", metavar="POLICY", help=f"the one to beat: {scoring.POLICIES}")
    parser.add_argument("later", metavar="POLICY", nargs="+", help="each is set against the first")
    scoring.add_options(parser, 60, None)
    add_option(parser, "goal", help=scoring.GOAL)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw it: .png, .svg or .pdf")
    options.add_force(parser)


def run(args: argparse.Namespace) -> None:
    from ouro_report.interval_plot import INTERVAL_PLOT

    if args.builds < 2:
        raise OuroError("one build cannot tell a difference from noise. Give more --builds.")
    if twice := {name for name in args.later if args.later.count(name) > 1}:
        raise OuroError(f"{listing(twice)} is named twice. Name each policy once.")
    if args.plot and args.plot.suffix.lower() not in INTERVAL_PLOT.suffixes:
        raise OuroError(f"cannot draw {args.plot}. End it in {listing(INTERVAL_PLOT.suffixes)}.")
    args.outputs.claim([(args.plot, INTERVAL_PLOT)])
    policies = list(dict.fromkeys([args.first, *args.later]))
    # Every policy is opened before any is scored, so that a wrong name wastes no time.
    repertoires = [Repertoire(custom=args.custom, behavior=args.task) for _ in policies]
    makers = list(map(maker_of, repertoires, policies))
    task = repertoires[0].task()
    with scoring.bench(args, repertoires[0], checked_goal(task, args.goal)) as bench:
        scores = {}
        for index, name in enumerate(policies):
            repertoires[index].warn_of_other_body(bench.conditions.ranges.design)
            scores[name] = evaluate(bench.part(index, len(policies)), task, makers[index])
    runs = {name: score["runs"] for name, score in scores.items()}
    found = {name: compare.differences(runs[args.first], runs[name]) for name in args.later}
    measures = compare.labels(compare.measures(runs[args.first]))
    if args.plot:
        _plot(args, task.name, measures, runs, found)
    figures = {
        "task": task.name,
        "builds": args.builds,
        "policies": policies,
        "scores": scores,
        "differences": {
            name: {
                measure: vars(each) | {"mean": float(each.mean)}
                for measure, each in by_measure.items()
            }
            for name, by_measure in found.items()
        },
    }
    notes = [_conclusion(name, args.first, measures, found[name]) for name in args.later]
    notes += [
        "Ranges are 95 %, so one in twenty misleads. Trained again from another seed, a policy "
        "would differ too: `ouro sweep` measures that.",
        f"Wrote {args.plot}." if args.plot else "To draw it: --plot compare.png",
    ]
    scoring.show(args, figures, task.name, _rows(args.first, measures, runs, found), *notes)


def _rows(
    first: str,
    measures: Mapping[str, str],
    runs: Mapping[str, compare.Runs],
    found: Mapping[str, Mapping[str, compare.Difference]],
) -> list[Sequence[str]]:
    means = {name: compare.means(each) for name, each in runs.items()}
    rows: list[Sequence[str]] = [("", "Policy", "Mean", f"Less {first}'s", "")]
    for measure, label in measures.items():
        if measure in means[first]:
            rows.append((label, first, scoring.ranged(means[first][measure])))
        for name, by_measure in found.items():
            if each := by_measure.get(measure):
                mean = scoring.ranged(means[name][measure])
                change = scoring.ranged(each.mean, sign="+")
                rows.append(("", name, mean, change, _VERDICTS.get(each.verdict, each.verdict)))
    return rows


def _conclusion(
    name: str, first: str, measures: Mapping[str, str], found: Mapping[str, compare.Difference]
) -> str:
    real = [
        f"a {each.verdict} {'share completed' if measure == COMPLETED else measure}"
        for measure in measures
        if (each := found.get(measure)) and each.verdict not in _VERDICTS
    ]
    if real:
        return f"Beside {first}, {name} has {listing(real)}. Any other difference is noise."
    if all(each.verdict == compare.SAME for each in found.values()):
        return f"{name} does just what {first} does."
    return f"Every difference between {name} and {first} is noise. More --builds may find one."


def _plot(
    args: argparse.Namespace,
    task: str,
    measures: Mapping[str, str],
    runs: Mapping[str, compare.Runs],
    found: Mapping[str, Mapping[str, compare.Difference]],
) -> None:
    from ouro_report.interval_plot import Spread, plot_intervals

    values = {name: compare.measures(each) for name, each in runs.items()}
    panels: dict[str, dict[str, Any]] = {}
    for measure, label in measures.items():
        for name, by_measure in found.items():
            if each := by_measure.get(measure):
                changes = compare.changes(values[args.first][measure], values[name][measure])
                panels.setdefault(label, {})[name] = Spread(changes, each.mean, each.interval)
    title = (
        f"{task}: each policy less {args.first}, on the same {args.builds} builds. A dot is a "
        "build. Where the 95 % bar crosses the dotted line, the difference is noise."
    )
    plot_intervals(args.plot, title, panels, mark_zero=True)
