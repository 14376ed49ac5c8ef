"""`ouro report`"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
    has_harness = bool(args.out or args.json) and not args.no_harness
    with recorded.reading(args, has_harness) as read:
        _report(args, read, threads=max(args.threads - has_harness, 1))


def _report(args: argparse.Namespace, read: Iterator[Any], threads: int) -> None:
    from ouro_report.fit.comparison import Comparison
    from ouro_report.report import Report, examine, key_figures, with_blocks
    from ouro_sim.world import load_world

    run = next(read)
    comparison = Comparison(load_world(args.world or run.world), threads, run.robot.design)
    with progress("Simulating") as show:
        diagnosis = examine(run, comparison, run.robot.profile, args.between, show)
        diagnosis = diagnosis and with_blocks(diagnosis, run, comparison, args.between)
    report = Report(args.bag, run, diagnosis, read.__next__, args.warnings)
    figures = "" if args.json else table(key_figures(report.figures))  # The survey still runs.
    if args.out:
        from ouro_report.page.html import page

        write_file(args.out, page(report))
    if args.json:
        options.print_json(args, report.as_json())
        return
    for finding in report.findings or [report.lead]:
        print(f"{finding.title}.\n{finding.advice}".strip(), end="\n\n")
    print(f"{report.name}: {report.summary}\n{figures}")
    print(f"\nWrote {args.out}." if args.out else "\nFor the plots, add --out report.html.")
