"""`ouro ik markers`"""

import argparse
import textwrap
from pathlib import Path

import ouro_ik
from ouro_bringup.cli import options
from ouro_bringup.cli.ik import options as ik_options
from ouro_bringup.installation import user_or_example_path
from ouro_common.wording import counted, shown


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=user_or_example_path, metavar="FILE", help="C3D, TRC or CSV")
    ik_options.add_units(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="convert to .c3d or .trc")
    summary = "put swaps right and leave jumps out, as --fill and --lowpass do too"
    ik_options.add_cleaning(parser).add_argument("--mend", action="store_true", help=summary)
    options.add_force(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from ouro_ik.formats.marker_files import MARKER_FILE, load_markers, save_markers

    args.outputs.claim([(args.out, MARKER_FILE)], [args.file])
    markers = load_markers(args.file, units=args.units)
    if args.mend or args.fill or args.lowpass:
        markers = ouro_ik.clean(markers, lowpass=args.lowpass, fill=args.fill)
    if args.out:
        save_markers(args.out, markers)

    centroid, (start, end) = markers.centroid, markers.times[[0, -1]].tolist()
    if args.json:
        figures = {
            "frames": len(markers),
            "markers": len(markers.labels),
            "missing": markers.missing,
            "rate": markers.rate,
            "centroid": None if centroid is None else centroid.tolist(),
            "first_frame": markers.first_frame,
            "start_time": start,
            "end_time": end,
            "labels": markers.labels,
            "repairs": [repair._asdict() for repair in markers.repairs],
            "notes": args.warnings,
        }
        options.print_json(args, figures)
        return
    print(
        f"{counted(len(markers.labels), 'marker')}, {counted(len(markers), 'frame')} at "
        f"{markers.rate:g} Hz, from {start:.9g} to {end:.9g} s, "
        f"{counted(markers.missing, 'sample')} missing"
    )
    if centroid is not None:
        print("Centroid: ({:.4f}, {:.4f}, {:.4f}) m".format(*centroid))
    gaps = (~markers.visible).sum(axis=0)
    entries = (
        (shown(label) or f"#{i + 1}") + (f" ({gap} missing)" if gap else "")
        for i, (label, gap) in enumerate(zip(markers.labels, gaps, strict=True))
    )
    print(textwrap.fill("Labels: " + ", ".join(entries), width=100, subsequent_indent="  "))
    if args.out:
        print(f"Wrote {args.out}")
