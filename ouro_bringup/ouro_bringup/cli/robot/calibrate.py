"""`ouro calibrate` finds how a robot was put together, and stores that."""

import argparse
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import FileError, OuroError, SettingError
from ouro_common.files import check_writable, write_file
from ouro_common.messages import notify, warn
from ouro_common.wording import command_line
from ouro_core.profile import RobotProfile
from ouro_hardware.calibration import CALIBRATION_FILE, DEFAULTS, Calibration, named_calibration
from ouro_hardware.opening import OpenRobot
from ouro_hardware.procedures.calibration_guide import INTRODUCTION, Guide, confirm
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.store import RobotStore
from ouro_report.assembly.findings import AssemblyDiagnosis, Mistake, tell_strength

_NOTICE = (
    "The robot will move for about 40 s, or 65 s with weak servos, with a pause, and hump its "
    "back. Leave it flat on its belly, on a level desk, with 20 cm clear at each end."
)
_CENTRES_QUESTION = (
    "A sound body that is unusually heavy or soft can look like that, so hold a straightedge "
    "against it if you can. Move those centres?"
)


@dataclass
class _CalibrationOutcome:
    """The calibration that is now in force, the mistakes found and corrected, and the strengths."""

    calibration: Calibration
    mistakes: list[Mistake] = field(default_factory=list)
    corrected: list[Mistake] = field(default_factory=list)
    measured: RobotProfile = field(default_factory=RobotProfile)

    @property
    def left(self) -> list[Mistake]:
        return [mistake for mistake in self.mistakes if mistake not in self.corrected]


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    add, instead = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    instead("--auto", action="store_true", help="find and correct assembly mistakes")
    instead("--check", action="store_true", help="only find them; change nothing")
    instead("--import", dest="imported", metavar="FILE", help="store this file, or `defaults`")
    add("--move-centres", action="store_true", help="with --auto: move centres without asking")
    add("--out", type=Path, metavar="FILE", help="save here, not with the robot's")
    add("--force", action="store_true", help="replace a calibration without asking")
    real_robot.add_opening_options(parser)
    real_robot.add_emulated(parser, "with --import and no port")
    add("--json", action="store_true", help="print the outcome as JSON")


def run(args: argparse.Namespace) -> int:
    if args.move_centres and not args.auto:
        raise OuroError("--move-centres goes with --auto. Add that, or leave it out.")
    if calibration := named_calibration(args.imported):
        out = _claim(args, store := real_robot.chosen_store(args))
        if out.exists() and not args.force:
            raise FileError(out, "already exists. Add --force to replace it.")
        _save(args, calibration, out, store)
        outcome = _CalibrationOutcome(calibration)
    else:
        outcome = (_automatically if args.auto else _check if args.check else _by_hand)(args)
    for line in outcome.calibration.shortfalls():
        warn(line)
    strength = tell_strength(outcome.measured)
    if args.json:
        findings = [asdict(m) | {"corrected": m in outcome.corrected} for m in outcome.mistakes]
        found = {
            "passed": not outcome.left,
            "findings": findings,
            "strength": outcome.measured.strength,
        }
        options.print_json(args, dict(outcome.calibration) | ({} if args.imported else found))
    elif not args.imported:
        lines = [m.text + " Corrected." * (m in outcome.corrected) for m in outcome.mistakes]
        print("\n".join(lines) or "Found no mistake.")
        if strength:
            print(f"Strength: {strength}.")
        print(f"Next: {_next_step(args, outcome.left)}.")
    return 1 if outcome.left else 0


def diagnose(robot: OpenRobot) -> AssemblyDiagnosis:
    from ouro_report.assembly import inspection  # The simulator is slow to import.

    return inspection.diagnose(robot.link, robot.rules, robot.info.profile)


def _automatically(args: argparse.Namespace) -> _CalibrationOutcome:
    with real_robot.heard(args) as robot:
        out = _claim(args, robot.store)
        start = _start_from(robot, args, out)
        notify(_NOTICE)
        diagnosis = diagnose(robot)
    moves_centres = args.move_centres
    try:
        moves_centres = moves_centres or _may_move_centres(diagnosis)
    finally:  # Ctrl-C at the question still keeps the rest.
        outcome = _CalibrationOutcome(
            diagnosis.calibration if moves_centres else diagnosis.rewired,
            diagnosis.mistakes,
            [m for m in diagnosis.mistakes if m.correctable and moves_centres >= m.moves_centres],
            diagnosis.measured,
        )
        if diagnosis.is_clear or outcome.corrected:
            _replace_keeping_the_old(args, outcome, out, robot.store)
            _store_strength(args, robot, diagnosis.measured)
        else:
            notify("Nothing was saved.")
            outcome.calibration = start
    return outcome


def _may_move_centres(diagnosis: AssemblyDiagnosis) -> bool:
    texts = [mistake.text for mistake in diagnosis.mistakes if mistake.moves_centres]
    if texts and not real_robot.has_terminal():
        warn("No centre was moved, since there is no terminal to ask in.")
        return False
    return bool(texts) and confirm(real_robot.ask, "\n".join([*texts, _CENTRES_QUESTION]))


def _replace_keeping_the_old(
    args: argparse.Namespace, outcome: _CalibrationOutcome, out: Path, store: RobotStore
) -> None:
    old = out.read_bytes() if out.exists() else None
    if old == outcome.calibration.file_text().encode():
        return
    try:
        if old is not None:
            with real_robot.shown_if_unsaved(args, outcome.calibration):
                write_file(kept := _free_name(out, "before"), old)
            notify(f"Kept the old calibration as {kept}")
        _save(args, outcome.calibration, out, store)
    except FileError:
        for mistake in outcome.mistakes:
            notify(mistake.text)
        raise


def _check(args: argparse.Namespace) -> _CalibrationOutcome:
    with real_robot.heard(args) as robot:
        robot.load(may_be_uncalibrated=True)
        notify(_NOTICE)
        diagnosis = diagnose(robot)
    return _CalibrationOutcome(robot.link.calibration, diagnosis.mistakes, [], diagnosis.measured)


def _by_hand(args: argparse.Namespace) -> _CalibrationOutcome:
    with real_robot.heard(args) as robot:
        args.outputs.force = True  # The user's answer stands for it.
        out = _claim(args, robot.store)
        if out.exists() and not args.force and not confirm(real_robot.ask, f"Replace {out}?"):
            raise FileError(out, "already exists. Choose another name with --out, or add --force.")
        _start_from(robot, args, out)
        poser = Poser(robot.link, robot.rules)
        guide = Guide(robot.link, poser, real_robot.ask)
        notify(INTRODUCTION)
        _guide_or_keep_draft(args, guide, robot, out)
        poser.go_limp()  # A slow disk would otherwise count as a gap in control.
        _save(args, robot.link.calibration, out, robot.store)
        real_robot.ask(f"Now for a check. {_NOTICE} Press Enter. ")
        diagnosis = diagnose(robot)
    _store_strength(args, robot, diagnosis.measured)
    offers = [mistake for mistake in diagnosis.mistakes if mistake.correctable]
    if offers and confirm(real_robot.ask, "\n".join([*(m.text for m in offers), "Correct that?"])):
        _save(args, diagnosis.calibration, out, robot.store)
        return _CalibrationOutcome(
            diagnosis.calibration, diagnosis.mistakes, offers, diagnosis.measured
        )
    return _CalibrationOutcome(robot.link.calibration, diagnosis.mistakes, [], diagnosis.measured)


def _claim(args: argparse.Namespace, store: RobotStore) -> Path:
    """Return where the calibration goes, once it is sure that it can be written there."""
    if args.out:
        args.outputs.claim([(args.out, CALIBRATION_FILE)], [args.imported, args.calibration])
        return args.out
    try:
        check_writable(store.calibration_path)
    except FileError as error:
        raise OuroError(f"{error} Give --out FILE, or set XDG_CONFIG_HOME.") from error
    return store.calibration_path


def _start_from(robot: OpenRobot, args: argparse.Namespace, out: Path) -> Calibration:
    """Load the robot with the calibration that the user named, or else the one to be replaced."""
    if not args.calibration:
        try:
            robot.named_calibration = Calibration.load(out) if out.exists() else Calibration()
        except OuroError:
            warn(f"{out} is broken, so this starts from the defaults.")
            robot.named_calibration = Calibration()
    robot.load()
    return robot.link.calibration


def _guide_or_keep_draft(
    args: argparse.Namespace, guide: Guide, robot: OpenRobot, out: Path
) -> None:
    start = robot.link.calibration
    try:
        guide.calibrate()
    except BaseException:
        if robot.link.calibration != start:
            robot.link.close()  # The servos go limp first, since the disk may be slow.
            _save(args, robot.link.calibration, draft := _free_name(out, "draft"), robot.store)
            notify(f"To go on from here, give {command_line('--calibration', draft)}")
        raise


def _next_step(args: argparse.Namespace, left: list[Mistake]) -> str:
    file = args.calibration if args.check else args.out
    onward = real_robot.next_command(args, "sysid", *(["--calibration", file] if file else []))
    words = ["--auto", *(["--out" if file != DEFAULTS else "--calibration", file] if file else [])]
    if not left:
        return f"run {onward}"
    if args.auto and all(mistake.moves_centres for mistake in left):
        moving = real_robot.next_command(args, "calibrate", *words, "--move-centres")
        return f"if a straightedge agrees, run {moving}; if not, run {onward}"
    mend = "see to that, then " * any(not mistake.correctable for mistake in left)
    return f"{mend}run {real_robot.next_command(args, 'calibrate', *words)}"


def _free_name(out: Path, word: str) -> Path:
    names = (out.with_name(f"{out.stem}.{word}{n or ''}.json") for n in count())
    return next(path for path in names if not path.exists())


def _save(args: argparse.Namespace, calibration: Calibration, out: Path, store: RobotStore) -> None:
    with real_robot.shown_if_unsaved(args, calibration):
        if out == store.calibration_path:
            _forget_offsets(store, calibration)
        calibration.save(out)
    notify(f"Saved {out}")


def _forget_offsets(store: RobotStore, calibration: Calibration) -> None:
    """Take the fitted offsets out of the profile, if they were measured from other centres."""
    with suppress(SettingError, FileError):  # A broken file must not bar a new calibration.
        profile, old = store.profile(), store.calibration() or Calibration()
        if profile.offset_rad and old.centre_us != calibration.centre_us:
            profile.without("offset_rad").save(store.profile_path)
            notify("The profile's offsets were of the old centres, so they are left out now.")


def _store_strength(args: argparse.Namespace, robot: OpenRobot, measured: RobotProfile) -> None:
    """Keep the strengths, unless they were fitted for another body than the stored one."""
    stored = robot.store.profile()
    if measured.strength and not args.out and stored.design() == robot.info.design:
        with real_robot.shown_if_unsaved(args, profile := stored.merged(measured)):
            profile.save(robot.store.profile_path)
