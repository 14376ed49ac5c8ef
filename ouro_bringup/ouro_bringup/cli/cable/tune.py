"""`ouro cable tune` searches for a scene's best routing."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ouro_bringup.cli import options
from ouro_bringup.cli.cable.run import print_answer
from ouro_bringup.installation import user_or_example_path
from ouro_common.terminal import progress
from ouro_common.wording import command_line

if TYPE_CHECKING:
    from ouro_cable import TunedCable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", type=user_or_example_path, metavar="SCENE", help="a YAML scene with clamps")
    add("--out", type=Path, metavar="FILE", help="the new scene; default NAME-tuned.yaml, here")
    options.add_force(parser, "that is already there")
    add("--tries", type=options.number(int, 4, 100_000), help="routings to replay; default 200")
    add("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    from ouro_cable import Scene, tune
    from ouro_cable.results.answer_text import figures
    from ouro_cable.scene.writing import SCENE_FILE, write_scene
    from ouro_cable.tuning import DEFAULT_TRIES
    from ouro_common.documents import read_yaml

    out = args.out or Path(f"{args.scene.stem}-tuned.yaml")
    document = read_yaml(args.scene)
    scene = Scene.from_document(document, args.scene)
    args.outputs.claim([(out, SCENE_FILE)], scene.files, precious=True)
    with progress("Tuning") as show:
        tuned = tune(scene, tries=args.tries or DEFAULT_TRIES, progress=show)
    changed = {cable.index: cable.settings for cable in tuned.values()}
    cables = [changed.get(index, settings) for index, settings in enumerate(scene.cables)]
    write_scene(out, document, cables, args.scene.parent)

    if args.json:
        found = {name: figures(cable.track) | _choices(cable) for name, cable in tuned.items()}
        options.print_json(args, {"scene": str(out), "cables": found})
    else:
        for cable in tuned.values():
            print_answer(cable.track)
            spans = ", ".join(f"{span_m:g}" for span_m in _choices(cable)["span_m"])
            before, now = _share(cable.margin_before), _share(cable.margin)
            print(f"Spans of {spans} m. Margin: {before} before, {now} now.")
        print(f"Wrote {out}. See it with: {command_line('ouro', 'cable', 'view', out)}")
    short = [name for name, cable in tuned.items() if cable.margin < 0]
    for name in short:
        print(
            f"ouro: no routing that was tried keeps {name!r} within its limits. Free a clamp with "
            "free_m, widen a span_range_m, or turn a clamp.",
            file=sys.stderr,
        )
    return 1 if short else 0


def _choices(cable: "TunedCable") -> dict[str, Any]:
    clamps = cable.settings["clamps"]
    return {
        "margin": cable.margin,
        "margin_before": cable.margin_before if math.isfinite(cable.margin_before) else None,
        "span_m": [clamp["span_m"] for clamp in clamps[1:]],
        "at": [list(map(float, clamp["at"])) for clamp in clamps],
    }


def _share(margin: float) -> str:
    return f"{100 * margin:.0f} %" if margin > -100 else "none (overstretched, or unsolved)"
