"""`ouro cable run`"""

import argparse
import json
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ouro_bringup.installation import user_or_example_path
from ouro_common.terminal import progress

if TYPE_CHECKING:
    from ouro_cable import Scene, Track, Tracks


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scene",
        type=user_or_example_path,
        metavar="SCENE",
        help="a YAML scene, such as examples/cable/arm.yaml",
    )
    add("--out", type=Path, metavar="FILE", help="write the tracks here (.npz)")
    add("--usd", type=Path, metavar="FILE", help="export them here too (.usd, .usda or .usdc)")
    add("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    from ouro_cable import Scene

    scene = Scene.load(args.scene)
    out, usd = _outputs(args)
    tracks = replay(scene)
    if tracks and out:
        tracks.save(out)
    if tracks and usd:
        tracks.export_usd(usd)

    problems = [warning for track in tracks.values() for warning in track.warnings]
    if args.json:
        figures = {
            "solve_seconds": tracks.solve_seconds,
            "duration_s": tracks.duration_s,
            "cables": {name: _figures(track) for name, track in tracks.items()},
            "failures": tracks.failures,
            "warnings": problems,
        }
        print(json.dumps(figures))
    elif tracks:
        _print_summary(tracks)
        for path in filter(None, (out, usd)):
            print(f"Wrote {path}")
    for problem in (*tracks.failures.values(), *problems):
        print(f"ouro: {problem}", file=sys.stderr)
    return 1 if tracks.failures or problems else 0


def replay(scene: "Scene") -> "Tracks":
    """Replay a scene with progress on stderr. The caller reports the tracks' warnings."""
    from ouro_cable import OverstretchWarning, animate_many

    with warnings.catch_warnings(), progress("Solving") as show:
        warnings.simplefilter("ignore", OverstretchWarning)
        return animate_many(scene, progress=show)


def _outputs(args: argparse.Namespace) -> tuple[Path | None, Path | None]:
    """Check where the results will go, before the work is done."""
    from ouro_cable.results.tracks import TRACKS_FILE, USD_FILE, check_usd_path
    from ouro_common.outputs import check_outputs

    out, usd = args.out, args.usd
    if out and not usd and out.suffix.lower().startswith(".usd"):
        out, usd = None, out
    check_outputs([(out, TRACKS_FILE), (usd, USD_FILE)], [args.scene])
    if usd:
        import_module("pxr")
        check_usd_path(usd)
    return out, usd


def _figures(track: "Track") -> dict[str, Any]:
    curvature = float(track.curvature.max())
    return {
        "nodes": len(track.arc_lengths),
        "frames": len(track.times),
        "length_m": float(track.arc_lengths[-1]),
        "tension_max_n": float(track.tension.max()),
        "bend_radius_min_m": 1 / curvature if curvature > 1e-9 else None,
        "twist_max_deg": float(abs(track.twist_deg).max()),
        "active_joints_max": None if track.active is None else int(track.active.sum(axis=1).max()),
        "events": [
            {key: value for key, value in vars(event).items() if value is not None}
            for event in track.events
        ],
    }


def _print_summary(tracks: "Tracks") -> None:
    for name, track in tracks.items():
        figures = _figures(track)
        radius, active = figures["bend_radius_min_m"], figures["active_joints_max"]
        parts = [
            f"{figures['length_m']:.4g} m in {figures['nodes']} nodes, {figures['frames']} frames",
            f"tension up to {figures['tension_max_n']:.4g} N",
            f"bend radius down to {radius:.3g} m" if radius else "straight throughout",
        ]
        if figures["twist_max_deg"] >= 0.5:
            parts.append(f"twist up to {figures['twist_max_deg']:.0f}°")
        if active:
            parts.append(f"up to {active} joints active")
        print(f"{name}: {'; '.join(parts)}")
        for event in track.events:
            holder = f" by {event.holder}" if event.holder else ""
            print(f"  {event.applied_time_s:8.3f} s  {event.kind}{holder}")
    print(f"Solved {tracks.duration_s:g} s in {tracks.solve_seconds:.2f} s")
