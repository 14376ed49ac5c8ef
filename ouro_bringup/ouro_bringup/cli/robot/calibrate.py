"""`ouro calibrate`"""

import argparse
import json
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_common.errors import FileError, OuroError
from ouro_common.files import check_writable, write_file
from ouro_common.outputs import check_outputs
from ouro_common.wording import command_line
from ouro_hardware.assembly.findings import Diagnosis, Kind, Mistake
from ouro_hardware.assembly.performing import diagnose
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import CALIBRATION_FILE, DEFAULTS, Calibration, stored_path
from ouro_hardware.procedures.calibration_guide import INTRODUCTION, Guide, confirm
from ouro_hardware.procedures.poser import Poser

_NOTICE = (
    "The robot will move for 40 to 70 s, and hump its back. Leave it flat on its belly, on a level "
    "desk, with 20 cm clear at each end."
)


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--auto", action="store_true", help="find and correct assembly mistakes, with no questions"
    )
    instead.add_argument("--check", action="store_true", help="only find them; change nothing")
    instead.add_argument(
        "--import", type=Path, dest="imported", metavar="FILE", help="store a calibration.json"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="save here, not with the robot's")
    parser.add_argument("--force", action="store_true", help="replace a calibration without asking")
    real_robot.add_driving_options(parser)
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")


def run(args: argparse.Namespace) -> int:
    out = args.out or stored_path(args.robot_id)
    if args.imported:
        calibration, mistakes = Calibration.load(args.imported), []
        _check_output(args, out, args.force)
        _save(calibration, out)
        corrected = False
    else:
        procedure = _automatically if args.auto else _check if args.check else _by_hand
        diagnosis, corrected = procedure(args, out)
        calibration, mistakes = diagnosis.calibration, diagnosis.mistakes
    left = [mistake for mistake in mistakes if not (corrected and mistake.correctable)]
    for line in calibration.shortfalls():
        tell(line)
    if args.json:
        print(json.dumps(dict(calibration) | ({} if args.imported else _outcome(mistakes, left))))
    elif not args.imported:
        lines = [mistake.text + " Corrected." * (mistake not in left) for mistake in mistakes]
        print("\n".join(lines) or "Found no mistake.")
        print(f"Next: {_next_step(args, left)}.")
    return 1 if left else 0


# Each procedure returns what it found, with the calibration that is now in force, and whether that
# one corrects the mistakes.


def _automatically(args: argparse.Namespace, out: Path) -> tuple[Diagnosis, bool]:
    _check_output(args, out, force=True)
    diagnosis = _diagnose(args, _starting_point(args, out))
    if not (diagnosis.is_clear or any(mistake.correctable for mistake in diagnosis.mistakes)):
        tell("Nothing was saved.")
        return diagnosis, False
    old = out.read_bytes() if out.exists() else None
    if old != diagnosis.calibration.file_text().encode():
        if old is not None:  # nobody was asked
            write_file(kept := _free_name(out, "before"), old)
            tell(f"Kept the old calibration as {kept}")
        _save(diagnosis.calibration, out)
    return diagnosis, True


def _check(args: argparse.Namespace, _: Path) -> tuple[Diagnosis, bool]:
    calibration = real_robot.chosen_calibration(args)
    return replace(_diagnose(args, calibration), calibration=calibration), False


def _by_hand(args: argparse.Namespace, out: Path) -> tuple[Diagnosis, bool]:
    _check_output(args, out, force=True)  # first, so as not to ask in vain
    if out.exists() and not args.force:
        _check_output(args, out, real_robot.ask(f"Replace {out}? [y/N] ").lower() in ("y", "yes"))
    with real_robot.connected(args, _starting_point(args, out)) as backend:
        rules = real_robot.stop_rules(args)
        poser = Poser(backend, rules, tell)
        guide = Guide(backend, poser, real_robot.ask)
        tell(INTRODUCTION)
        _guide_or_keep_draft(guide, backend, out)
        _save(backend.calibration, out)
        guide.ask(f"Now for a check. {_NOTICE} Press Enter. ")
        poser.go_limp()
        diagnosis = diagnose(backend, rules, tell)
    offers = [mistake.text for mistake in diagnosis.mistakes if mistake.correctable]
    if offers and confirm(real_robot.ask, "\n".join([*offers, "Correct that?"])):
        _save(diagnosis.calibration, out)
        return diagnosis, True
    return replace(diagnosis, calibration=backend.calibration), False


def _diagnose(args: argparse.Namespace, calibration: Calibration) -> Diagnosis:
    with real_robot.connected(args, calibration) as backend:
        tell(_NOTICE)
        return diagnose(backend, real_robot.stop_rules(args), tell)


def _outcome(mistakes: list[Mistake], left: list[Mistake]) -> dict[str, object]:
    return {
        "passed": not left,
        "findings": [asdict(mistake) | {"corrected": mistake not in left} for mistake in mistakes],
        "reversed": [mistake.subject for mistake in left if mistake.kind is Kind.REVERSED],
        "motionless": next((m.subject for m in left if m.kind is Kind.DEAD), None),
        "off_centre": [m.text for m in left if m.kind in (Kind.HORN, Kind.CENTRES)],
    }


def _check_output(args: argparse.Namespace, out: Path, force: bool) -> None:
    if not args.out:
        try:
            check_writable(out)
        except FileError as error:
            raise OuroError(f"{error} Give --out FILE, or set XDG_CONFIG_HOME.") from error
    # The stored file can be nothing but a calibration, however broken it is.
    kind = CALIBRATION_FILE if args.out else replace(CALIBRATION_FILE, mark="")
    check_outputs([(out, kind)], [args.imported, args.calibration], force)


def _next_step(args: argparse.Namespace, left: list[Mistake]) -> str:
    words = ["calibrate" if left else "sysid", *([args.port] if args.port else [])]
    if left:
        words.append("--auto")
    if file := (args.calibration if args.check else args.out):
        words += ["--out" if left and file != DEFAULTS else "--calibration", file]
    mend = "see to that, then " * any(not mistake.correctable for mistake in left)
    return f"{mend}run {real_robot.next_command(args, *words)}"


def _starting_point(args: argparse.Namespace, out: Path) -> Calibration:
    if args.calibration:
        return real_robot.chosen_calibration(args)
    try:
        return Calibration.load(out) if out.exists() else Calibration()
    except OuroError:
        tell(f"{out} is broken, so this starts from the defaults.")
        return Calibration()


def _guide_or_keep_draft(guide: Guide, backend: SerialBackend, out: Path) -> None:
    start = backend.calibration
    try:
        guide.calibrate()
    except BaseException:
        if backend.calibration != start:
            backend.close()  # limp first; the disk may be slow
            draft = _free_name(out, "draft")
            real_robot.save_measured(backend.calibration, draft)
            tell(f"\nTo go on from here, give {command_line('--calibration', draft)}")
        raise


def _free_name(out: Path, word: str) -> Path:
    names = (out.with_name(f"{out.stem}.{word}{n or ''}.json") for n in count())
    return next(path for path in names if not path.exists())


def _save(calibration: Calibration, out: Path) -> None:
    real_robot.save_measured(calibration, out)
    tell(f"Saved {out}")
