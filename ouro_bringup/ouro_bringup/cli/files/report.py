"""`ouro report`"""

import argparse
import json
import math
from pathlib import Path

from ouro_bringup.cli import options
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.outputs import FileKind, check_outputs
from ouro_common.terminal import progress, table

_PAGE = FileKind("report", (".html", ".htm"), mark="<title>Ouro run: ")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", metavar="BAG", type=Path, help="a rosbag2 folder, or its .mcap or .db3 file")
    add("--out", metavar="FILE", type=Path, help="write the page, as in report.html")
    add("--namespace", help="of the robot, if the bag holds several")
    add(
        "--between",
        nargs=2,
        type=options.number(float, 0, 1e9),
        default=(0.0, math.inf),
        metavar=("START", "END"),
        help="compare only these seconds with the simulator",
    )
    add("--robot", metavar="FILE", help="a robot profile, for what counts as a sound robot")
    add("--world", default="realistic", help="realistic (the default), reference or a world file")
    add("--no-harness", action="store_true", help="leave out the harness table")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


def run(args: argparse.Namespace) -> None:
    if args.out and args.out.suffix.lower() not in _PAGE.suffixes:
        raise OuroError(f"{args.out} is no name for a web page. Give one such as report.html.")
    if args.between[0] >= args.between[1]:
        raise OuroError("--between takes the start first, and then a later end.")
    check_outputs([(args.out, _PAGE)], [args.bag, args.robot, args.world])

    from ouro_bag.robot.opening import open_robot_bag
    from ouro_bag.robot.reading import read_run
    from ouro_core.profile import ranges_for
    from ouro_report import verdict
    from ouro_report.figures import figures
    from ouro_report.findings import Findings, HarnessSummary, key_figures, survey_harness
    from ouro_report.fit.comparison import Comparison
    from ouro_report.fit.diagnosis import diagnose
    from ouro_report.fit.excerpts import choose_excerpts
    from ouro_sim.world import load_world

    ranges, world = ranges_for(args.robot), load_world(args.world)
    diagnosis, harness = None, HarnessSummary(["Left out, as asked."])
    with open_robot_bag(args.bag, args.namespace) as bag:
        recorded = read_run(bag)
        if args.between[0] > recorded.duration:
            raise OuroError(f"--between starts after the bag's end, at {recorded.duration:.1f} s.")
        if (args.out or args.json) and not args.no_harness:
            harness = survey_harness(bag)
    if excerpts := choose_excerpts(recorded, *args.between):
        with progress("Simulating") as show:
            diagnosis = diagnose(Comparison(excerpts, ranges, world, args.threads), ranges, show)
    findings = Findings(args.bag.resolve().name, recorded, figures(recorded), diagnosis, harness)
    if args.out:
        from ouro_report.page.html import page

        write_file(args.out, page(findings))
    if args.json:
        print(json.dumps(findings.as_json()))
        return
    print(f"{findings.name}: {recorded.duration:.1f} s\n{table(key_figures(findings.figures))}")
    print(f"\n{verdict.headline(diagnosis)}.", *verdict.explanation(diagnosis, recorded), sep="\n")
    print(f"\nWrote {args.out}." if args.out else "\nFor the plots, add --out report.html.")
