"""`ouro fit`"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ouro_bringup.cli import options
from ouro_bringup.cli.files import recorded
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.terminal import progress, table
from ouro_common.wording import command_line
from ouro_core.profile import PROFILE_FILE, RobotProfile, Uncertainty
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.faults import FaultKind

if TYPE_CHECKING:
    from ouro_bag.robot.run import RecordedRun
    from ouro_report.fit.diagnosis import ReplayDiagnosis

_FITTABLE = (FaultKind.DELAY, FaultKind.SLOW, FaultKind.WEAK, FaultKind.WEAK_SERVO, FaultKind.HORN)
_MAX_MISFIT_RATIO = 1.05  # Two replays of one robot may differ by this much.
_DEGREES = math.degrees(1)
# Each key of a profile is shown with this label, factor and number of decimals.
_OVERALL = {
    "latency_s": ("Delay, ms", 1000, 0),
    "slew_rad_s": ("Slew, rad/s", 1, 1),
    "deadband_rad": ("Deadband, °", _DEGREES, 1),
    "friction": ("Friction", 1, 2),
}
_PER_JOINT = {
    "strength": ("Strength, %", 100, 0),
    "stiffness": ("Stiffness, %", 100, 0),
    "offset_rad": ("Offset, °", _DEGREES, 1),
    "backlash_rad": ("Backlash, °", _DEGREES, 1),
}


def configure(parser: argparse.ArgumentParser) -> None:
    recorded.add_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, default=Path("robot.json"), metavar="FILE", help="default: %(default)s")
    options.add_force(parser, "by fitting it again, which keeps its body")


def run(args: argparse.Namespace) -> None:
    args.outputs.claim(
        [(args.out, PROFILE_FILE)], [args.bag, args.robot, args.world], precious=True
    )
    with recorded.reading(args) as read:
        _fit(args, read)


def _fit(args: argparse.Namespace, read: Iterator["RecordedRun"]) -> None:
    from ouro_report import verdict
    from ouro_report.fit import twin
    from ouro_report.fit.comparison import Comparison
    from ouro_report.fit.excerpts import choose_excerpts
    from ouro_report.fit.storing import store_fitted
    from ouro_report.report import comparable, examine
    from ouro_sim.world import load_world

    is_refit = args.out.exists() and args.out.stat().st_size
    refitted = RobotProfile.load(args.out) if is_refit else RobotProfile()
    run = next(read)
    known = twin.unfitted(run.robot.profile.merged(refitted))
    comparison = Comparison(load_world(args.world or run.world), args.threads, known.design())
    with progress("Looking for faults") as show:
        diagnosis = _fittable(examine(run, comparison, known, args.between, show), run)
    between = comparable(run, args.between)
    excerpts = choose_excerpts(run, twin.EXCERPTS, twin.EXCERPT_SECONDS, *between)
    with progress("Fitting") as show:
        fitted = twin.fit_twin(comparison, run, excerpts, diagnosis.fit.guess, known, show)
    if all(getattr(fitted.profile, key) is None for key in twin.FITTED):
        raise OuroError(f"this run shows too little to fit. {verdict.next_step(run)}")
    if fitted.fit.misfit > _MAX_MISFIT_RATIO * fitted.nominal.misfit:
        raise OuroError(f"in MuJoCo, the fit is no better than none. {verdict.next_step(run)}")
    fitted.profile.save(args.out)
    store = store_fitted(run.robot, fitted.profile)

    for finding in verdict.findings(diagnosis):
        warn(f"{finding.title}. The profile holds the robot as it is.")
    misfits = {"misfit": fitted.fit.misfit, "nominal_misfit": fitted.nominal.misfit}
    if args.json:
        stored = {"stored": store and str(store.profile_path)}
        options.print_json(args, fitted.profile.model_dump() | misfits | stored)
        return
    print(_tables(fitted.profile))
    print("\n± is one standard deviation. A value not shown (-) keeps its published range.")
    print("Misfit: {misfit:.2f}, from the nominal robot's {nominal_misfit:.2f}.".format(**misfits))
    train = command_line("ouro", "train", "roll", "--init", "roll", "--robot", args.out)
    if store:
        print(f"Merged it into the profile of {store}, which every command now loads.")
    print(f"Wrote {args.out}. Next: run `{train}`.")


def _fittable(diagnosis: "ReplayDiagnosis | None", run: "RecordedRun") -> "ReplayDiagnosis":
    """Refuse a broken robot. A profile cannot say so, and would bend its numbers to imitate it."""
    from ouro_report import verdict

    if diagnosis and diagnosis.is_trusted:
        broken = [each for each in verdict.findings(diagnosis) if each.kind not in _FITTABLE]
        if not broken:
            return diagnosis
        said = " ".join(f"{each.title}. {each.advice}" for each in broken)
        raise OuroError(f"this robot needs mending before it is fitted. {said}")
    raise OuroError(f"this run cannot be fitted. {verdict.all_clear(diagnosis, run).advice}")


def _tables(profile: RobotProfile) -> str:
    spreads = profile.uncertainty or Uncertainty()

    def cell(value: float | None, spread: float | None, factor: float, decimals: int) -> str:
        if value is None or spread is None:
            return "-"
        spread = max(factor * spread, 10**-decimals)
        return f"{factor * value:z.{decimals}f} ± {spread:.{decimals}f}"

    overall = [
        [label, cell(getattr(profile, key), getattr(spreads, key), factor, decimals)]
        for key, (label, factor, decimals) in _OVERALL.items()
    ]
    unknown, columns = [None] * JOINT_COUNT, [["", *JOINT_NAMES]]
    for key, (label, factor, decimals) in _PER_JOINT.items():
        pairs = zip(getattr(profile, key) or unknown, getattr(spreads, key) or unknown, strict=True)
        columns.append([label, *(cell(each, spread, factor, decimals) for each, spread in pairs)])
    joints = table(list(zip(*columns, strict=True)), right=range(1, len(columns)))
    return f"{table(overall, right=[1])}\n\n{joints}"
