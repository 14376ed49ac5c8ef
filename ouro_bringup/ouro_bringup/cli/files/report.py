"""`ouro report`"""

import argparse
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.files import recorded
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.terminal import progress, table

_PAGE = FileKind("report", (".html", ".htm"), mark="<title>Ouro run: ")


def configure(parser: argparse.ArgumentParser) -> None:
    recorded.add_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="FILE", type=Path, help="write the page, as in report.html")
    options.add_force(parser)
    add("--no-harness", action="store_true", help="leave out the harness")


def run(args: argparse.Namespace) -> None:
    if args.out and args.out.suffix.lower() not in _PAGE.suffixes:
        raise OuroError(f"{args.out} is no name for a web page. Give one such as report.html.")
    args.outputs.claim([(args.out, _PAGE)], [args.bag, args.robot, args.world])

    from ouro_bag.robot.opening import open_robot_bag
    from ouro_bag.robot.reading import read_run
    from ouro_report.fit.comparison import Comparison
    from ouro_report.report import (
        HarnessSummary,
        Report,
        examine,
        key_figures,
        survey_harness,
        with_blocks,
    )
    from ouro_sim.world import load_world

    harness = HarnessSummary("Left out, as asked.")
    with open_robot_bag(args.bag, args.namespace) as bag:
        run = read_run(bag, args.robot)
        world = load_world(args.world or run.world)
        recorded.check_between(args, run)
        if (args.out or args.json) and not args.no_harness:
            harness = survey_harness(bag, run.robot.design)
    comparison = Comparison(world, args.threads, run.robot.design)
    with progress("Simulating") as show:
        diagnosis = examine(run, comparison, run.robot.profile, args.between, show)
        diagnosis = diagnosis and with_blocks(diagnosis, run, comparison, args.between)
    report = Report(args.bag, run, diagnosis, harness, args.warnings)
    if args.out:
        from ouro_report.page.html import page

        write_file(args.out, page(report))
    if args.json:
        options.print_json(args, report.as_json())
        return
    for finding in report.findings or [report.lead]:
        print(f"{finding.title}.\n{finding.advice}".strip(), end="\n\n")
    print(f"{report.name}: {report.summary}\n{table(key_figures(report.figures))}")
    print(f"\nWrote {args.out}." if args.out else "\nFor the plots, add --out report.html.")
