"""`ouro cable harness` surveys Ouro's own wires over a run."""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ouro_bringup.cli import options
from ouro_common.errors import OuroError
from ouro_common.files import replacing, write_file
from ouro_common.messages import warn
from ouro_common.outputs import FileKind
from ouro_common.terminal import progress, table
from ouro_common.wording import command_line
from ouro_core.options import add_option

if TYPE_CHECKING:
    from ouro_cable.robot.postures import RobotMotion
    from ouro_description.design import Design

_DEFAULT_PLOT = Path("ouro-harness.png")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_MAX_BEHAVIOR_S = 20.0
_HARNESS_FILE = FileKind("harness", (".yaml", ".yml"), r"^wires\s*:")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    motion = "or a CSV of poses, as from ouro ik solve; without one, a behavior is simulated"
    add("bag", nargs="?", type=Path, metavar="BAG", help=motion)
    add("--namespace", help="of the robot, in a bag that has several")
    add("--behavior", help="what to simulate; default act, which crawls, bites, rolls and opens")
    add("--seed", type=options.seed, help="of the simulated build; default 0")
    add("--harness", type=Path, metavar="FILE", help="your own harness")
    add("--template", type=Path, metavar="FILE", help="only write the shipped harness, to edit")
    add("--out", type=Path, metavar="FILE", help=f"the plot; default {_DEFAULT_PLOT} unless --json")
    method = parser.add_mutually_exclusive_group().add_argument
    method("--quick", action="store_true", help="use resting shapes, in place of a replay")
    method("--tracks", type=Path, metavar="FILE", help="save the replay, for ouro cable view")
    add("--json", action="store_true", help="print only JSON, in SI units")
    add_option(parser, "robot", default=None)
    options.add_force(parser)


def run(args: argparse.Namespace) -> None:
    from ouro_cable.robot import survey_table
    from ouro_cable.robot.harness import load_harness
    from ouro_cable.robot.survey import survey

    if args.template:
        _write_template(args)
        return
    out = args.out or (None if args.json else _DEFAULT_PLOT)
    _check(args, out)
    subject, motion, design = _read_run(args)
    harness = load_harness(args.harness, design)
    with progress("Solving") as show:
        found = survey(
            motion, harness, quick=args.quick, keep_tracks=bool(args.tracks), progress=show
        )

    if args.json:
        options.print_json(args, survey_table.figures(found))
    else:
        print(f"{subject}: {motion.times[-1]:.1f} s\n")
        print(table(survey_table.table(found)))
        print("", *survey_table.findings(found), sep="\n")
    if out:
        from ouro_cable.robot.survey_plot import plot

        with replacing(out) as scratch:
            plot(found).savefig(scratch, dpi=110)
    if found.tracks:
        found.tracks.save(args.tracks)
    for path in filter(None, (out, found.tracks and args.tracks)):
        print(f"Wrote {path}", file=sys.stderr if args.json else sys.stdout)


def _write_template(args: argparse.Namespace) -> None:
    from ouro_cable.robot.harness import SHIPPED

    path = args.template
    args.outputs.claim([(path, _HARNESS_FILE)], [SHIPPED], precious=True)
    write_file(path, SHIPPED.read_bytes())
    command = command_line("ouro", "cable", "harness", "--harness", path)
    print(f"Wrote {path}. Edit it, then run: {command}")


def _check(args: argparse.Namespace, out: Path | None) -> None:
    from ouro_cable.motion.bag_motion import bag_files
    from ouro_cable.results.tracks import TRACKS_FILE

    if args.bag and (args.behavior or args.seed is not None):
        raise OuroError("--behavior and --seed are for a simulation. Leave them out, or the bag.")
    if args.namespace and not args.bag:
        raise OuroError("--namespace picks a robot in a bag. Give the bag too.")
    if out and out.suffix.lower() not in _PLOT_SUFFIXES:
        raise OuroError(f"cannot plot to {out}. End the name with {', '.join(_PLOT_SUFFIXES)}.")
    plot = FileKind("plot", _PLOT_SUFFIXES)
    inputs = [*(bag_files(args.bag) if args.bag else ()), args.harness, args.robot]
    args.outputs.claim([(out, plot), (args.tracks, TRACKS_FILE)], inputs)


def _read_run(args: argparse.Namespace) -> tuple[object, "RobotMotion", "Design"]:
    """Return what to call the run, its motion, and the body: `--robot`'s, or else the bag's."""
    from ouro_bag.reader import open_bag
    from ouro_bag.robot.opening import recorded_robot
    from ouro_cable.robot.postures import read_motion, read_motion_table
    from ouro_core.profile import design_for

    design = design_for(args.robot)
    if not args.bag:
        behavior, seed = args.behavior or "act", args.seed or 0
        motion = _simulate(behavior, seed, args.robot)
        return f"{behavior}, simulated with seed {seed}", motion, design
    if args.bag.suffix.lower() in _TABLE_SUFFIXES:
        return args.bag, read_motion_table(args.bag), design
    with open_bag(args.bag, args.namespace) as bag:
        return args.bag, read_motion(bag), recorded_robot(bag, args.robot).design


def _simulate(behavior: str, seed: int, profile: str | None) -> "RobotMotion":
    """Simulate a behavior until it ends, or for twenty seconds."""
    import numpy as np

    from ouro_cable.robot.postures import SAMPLE_S, RobotMotion
    from ouro_core.control import ControlLoop
    from ouro_core.stop_rules import StopRules
    from ouro_core.supervisor import Supervisor
    from ouro_policy.repertoire import Repertoire
    from ouro_sim.backend import SimBackend
    from ouro_sim.robots import Conditions

    conditions = Conditions.load("reference", profile)
    repertoire = Repertoire()
    chosen = repertoire.create(behavior)
    with closing(SimBackend(seed, repertoire.start_of(behavior), conditions)) as sim:
        states = [sim.truth()]

        def sample(_: object) -> None:
            if sim.now() > len(states) * SAMPLE_S - 1e-6:
                states.append(sim.truth())

        supervisor = Supervisor(sim, StopRules(design=conditions.ranges.design))
        ending = ControlLoop(supervisor).run(chosen, _MAX_BEHAVIOR_S, sample)
        if not ending.succeeded:
            warn(f"{behavior} stopped at {sim.now():.1f} s: {ending}.")
    return RobotMotion(
        np.arange(len(states), dtype=float) * SAMPLE_S,
        np.array([state.angles for state in states]),
        np.array([[*state.position, *state.orientation] for state in states]),
    )
