"""`ouro cable run` checks a scene, and reports its extremes and its worst case."""

import argparse
import sys
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

from ouro_bringup.cli import options
from ouro_bringup.installation import user_or_example_path
from ouro_common.terminal import progress, table

if TYPE_CHECKING:
    from ouro_cable import CableVerdict, Scene, Tracks, Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    example = "a YAML scene, such as examples/cable/arm.yaml"
    add("scene", type=user_or_example_path, metavar="SCENE", help=example)
    add("--out", type=Path, metavar="FILE", help="write the tracks here (.npz)")
    add("--usd", type=Path, metavar="FILE", help="export them here too (.usd, .usda or .usdc)")
    add("--page", type=Path, metavar="FILE", help="write the answer here, as a page (.html)")
    add("--quick", action="store_true", help="solve once, as drawn: no errors, no tolerances")
    add("--json", action="store_true", help="print the figures as JSON")
    options.add_force(parser)


def run(args: argparse.Namespace) -> int:
    from ouro_cable import Scene, check, judge
    from ouro_cable.results.answer_text import headline

    scene = Scene.load(args.scene)
    out, usd = _claim_outputs(args, scene)
    if args.quick:
        verdict = judge(replay(scene))
    else:
        with progress("Checking") as show:
            verdict = check(scene, progress=show)
    tracks = verdict.tracks
    if tracks and out:
        tracks.save(out)
    if tracks and usd:
        tracks.export_usd(usd)
    if tracks and args.page:
        from ouro_report.cables.page import write_page

        write_page(args.page, verdict, args.scene.name)

    if args.json:
        options.print_json(args, figures_of(verdict))
    elif tracks:
        for cable in verdict.cables.values():
            print_answer(cable)
        print(headline(verdict))
        print(f"Solved {tracks.duration_s:g} s in {tracks.solve_seconds:.2f} s")
        for path in filter(None, (out, usd, args.page)):
            print(f"Wrote {path}")
    print_problems(args, verdict)
    return 0 if verdict.passes else 1


def figures_of(verdict: "Verdict") -> dict[str, Any]:
    from ouro_cable.results.answer_text import figures

    return {
        "passes": verdict.passes,
        "checked": verdict.is_checked,
        "margin": verdict.margin,
        "margin_nominal": verdict.margin_nominal,
        "solve_seconds": verdict.tracks.solve_seconds,
        "duration_s": verdict.tracks.duration_s,
        "cables": {name: figures(cable) for name, cable in verdict.cables.items()},
        "failures": verdict.tracks.failures,
    }


def print_problems(args: argparse.Namespace, verdict: "Verdict") -> None:
    """Print each reason why the scene does not pass on stderr, unless it is there already."""
    for problem in verdict.problems:
        if problem not in args.warnings:
            print(f"ouro: {problem}", file=sys.stderr)


def print_answer(cable: "CableVerdict") -> None:
    from ouro_cable.results import answer_text

    cycles = f"; the worst of {cable.cycles} cycles" * (cable.cycles > 1)
    print(f"{cable.track.name}: {answer_text.summary(cable.track)}{cycles}")
    print(indent(table(answer_text.table(cable), right=[2, 3, 4, 5, 6]), "  "))
    for event in cable.track.events:
        print(f"  {event.applied_time_s:8.3f} s  {answer_text.describe(event)}")
    if rows := answer_text.sensitivity_table(cable):
        print("\n" + indent(table(rows, right=[2]), "  "))
    if cable.worst_case:
        print(f"  {answer_text.worst_case(cable)}")
    print()


def replay(scene: "Scene") -> "Tracks":
    from ouro_cable import animate_many

    with progress("Solving") as show:
        return animate_many(scene, progress=show)


def _claim_outputs(args: argparse.Namespace, scene: "Scene") -> tuple[Path | None, Path | None]:
    """Return where the tracks and the USD export go, once it is sure that they may."""
    from ouro_cable.results.tracks import TRACKS_FILE, USD_FILE, check_usd_export
    from ouro_common.outputs import FileKind

    out, usd = args.out, args.usd
    if out and not usd and out.suffix.lower().startswith(".usd"):
        out, usd = None, out
    page = FileKind("page", (".html", ".htm"), "^<!doctype html")
    args.outputs.claim([(out, TRACKS_FILE), (usd, USD_FILE), (args.page, page)], scene.files)
    if usd:
        check_usd_export(usd)
    return out, usd
