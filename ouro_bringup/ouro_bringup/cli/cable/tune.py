"""`ouro cable tune` searches for a scene's best routing, and prints its cut list."""

import argparse
import math
import sys
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

from ouro_bringup.cli import options
from ouro_bringup.cli.cable.run import print_answer
from ouro_bringup.installation import user_or_example_path
from ouro_common.terminal import progress, table
from ouro_common.wording import command_line

if TYPE_CHECKING:
    from ouro_cable import TunedCable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", type=user_or_example_path, metavar="SCENE", help="a YAML scene with clamps")
    add("--out", type=Path, metavar="FILE", help="the new scene; default NAME-tuned.yaml, here")
    options.add_force(parser, "that is already there")
    add("--tries", type=options.number(int, 4, 100_000), help="routings to try; default 100")
    add("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    from ouro_cable import tune
    from ouro_cable.results.answer_text import cut_list, figures, share
    from ouro_cable.scene.writing import SCENE_FILE, Draft
    from ouro_cable.tuning import DEFAULT_TRIES

    out, draft = args.out or Path(f"{args.scene.stem}-tuned.yaml"), Draft.load(args.scene)
    args.outputs.claim([(out, SCENE_FILE)], draft.scene.files, precious=True)
    with progress("Tuning") as show:
        tuned = tune(draft.scene, tries=args.tries or DEFAULT_TRIES, progress=show)
    draft.with_cables({cable.index: cable.settings for cable in tuned.values()}).save(out)

    if args.json:
        found = {name: figures(cable.verdict) | _choices(cable) for name, cable in tuned.items()}
        options.print_json(args, {"scene": str(out), "cables": found})
    else:
        for name, cable in tuned.items():
            print_answer(cable.verdict)
            print(f"Cut list for {name}:\n{indent(table(cut_list(cable), right=[1, 2]), '  ')}")
            before = share(cable.margin_before if math.isfinite(cable.margin_before) else None)
            print(f"Margin in the worst case: {before} before, {share(cable.margin)} now.\n")
        print(f"Wrote {out}. See it with: {command_line('ouro', 'cable', 'view', out)}")
    short = {name: c.verdict.problems[0] for name, c in tuned.items() if c.verdict.problems}
    for name, problem in short.items():
        print(
            f"ouro: no routing that was tried keeps {name!r} within its limits: {problem}. Free a "
            "clamp with free_m, widen a span_range_m, turn a clamp, or fix a side with bulge.",
            file=sys.stderr,
        )
    return 1 if short else 0


def _choices(cable: "TunedCable") -> dict[str, Any]:
    return {
        "margin_before": cable.margin_before if math.isfinite(cable.margin_before) else None,
        "span_m": [cut.length_m for cut in cable.cuts],
        "window_m": [cut.window_m for cut in cable.cuts],
        "at": [list(map(float, clamp["at"])) for clamp in cable.settings["clamps"]],
    }
