"""`ouro cable run` replays a scene, and reports its extremes."""

import argparse
import sys
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

from ouro_bringup.cli import options
from ouro_bringup.installation import user_or_example_path
from ouro_common.terminal import progress, table

if TYPE_CHECKING:
    from ouro_cable import Scene, Track, Tracks


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    example = "a YAML scene, such as examples/cable/arm.yaml"
    add("scene", type=user_or_example_path, metavar="SCENE", help=example)
    add("--out", type=Path, metavar="FILE", help="write the tracks here (.npz)")
    add("--usd", type=Path, metavar="FILE", help="export them here too (.usd, .usda or .usdc)")
    add("--page", type=Path, metavar="FILE", help="write the answer here, as a page (.html)")
    add("--json", action="store_true", help="print the figures as JSON")
    options.add_force(parser)


def run(args: argparse.Namespace) -> int:
    from ouro_cable import Scene
    from ouro_cable.results.answer_text import figures

    scene = Scene.load(args.scene)
    out, usd = _claim_outputs(args, scene)
    tracks = replay(scene)
    if tracks and out:
        tracks.save(out)
    if tracks and usd:
        tracks.export_usd(usd)
    if tracks and args.page:
        from ouro_report.cables.page import write_page

        write_page(args.page, tracks, args.scene.name)

    if args.json:
        answer = {
            "solve_seconds": tracks.solve_seconds,
            "duration_s": tracks.duration_s,
            "cables": {name: figures(track) for name, track in tracks.items()},
            "failures": tracks.failures,
        }
        options.print_json(args, answer)
    elif tracks:
        for track in tracks.values():
            print_answer(track)
        print(f"Solved {tracks.duration_s:g} s in {tracks.solve_seconds:.2f} s")
        for path in filter(None, (out, usd, args.page)):
            print(f"Wrote {path}")
    return 1 if report_problems(args, tracks) else 0


def report_problems(args: argparse.Namespace, tracks: "Tracks") -> list[str]:
    """Print each failure, warning and broken limit on stderr, and return them."""
    from ouro_cable.results.answer_text import problems

    found = problems(tracks)
    for problem in found:
        if problem not in args.warnings:
            print(f"ouro: {problem}", file=sys.stderr)
    return found


def print_answer(track: "Track") -> None:
    from ouro_cable.results import answer_text

    print(f"{track.name}: {answer_text.summary(track)}")
    print(indent(table(answer_text.table(track), right=[2, 3, 4, 5]), "  "))
    for event in track.events:
        print(f"  {event.applied_time_s:8.3f} s  {answer_text.describe(event)}")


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
