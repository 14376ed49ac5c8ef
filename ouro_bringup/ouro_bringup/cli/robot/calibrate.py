"""`ouro calibrate`"""

import argparse
import json
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_common.errors import FileError, OuroError
from ouro_common.files import check_writable
from ouro_common.outputs import check_outputs
from ouro_common.wording import command_line
from ouro_description.body import JOINT_NAMES
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import CALIBRATION_FILE, Calibration, stored_path
from ouro_hardware.procedures.calibration_check import CheckResult, check
from ouro_hardware.procedures.calibration_guide import INTRODUCTION, Guide
from ouro_hardware.procedures.poser import Poser

_CHECK_NOTICE = "The check takes 40 s, and the robot humps its back. Give it room, and let it be."


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="only check; change nothing")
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
        calibration, result = Calibration.load(args.imported), None
        _check_output(args, out, args.force)
        _save(calibration, out)
    elif args.check:
        calibration = real_robot.chosen_calibration(args)
        with real_robot.connected(args, calibration) as backend:
            tell(_CHECK_NOTICE)
            result = check(Poser(backend, real_robot.stop_rules(args), tell), tell)
    else:
        calibration, result = _calibrate(args, out)
    for line in calibration.shortfalls():
        tell(line)
    if args.json:
        outcome = {"passed": result.passed, **asdict(result)} if result else {}
        print(json.dumps(dict(calibration) | outcome))
    elif result:
        print("\n".join(result.lines()) or "The IMUs agree with the calibration.")
        print(f"Next: run {_next_step(args, result.passed)}.")
    return 1 if result and not result.passed else 0


def _calibrate(args: argparse.Namespace, out: Path) -> tuple[Calibration, CheckResult]:
    _check_output(args, out, force=True)  # first, so as not to ask in vain
    if out.exists() and not args.force:
        _check_output(args, out, real_robot.ask(f"Replace {out}? [y/N] ").lower() in ("y", "yes"))
    with real_robot.connected(args, _starting_point(args, out)) as backend:
        poser = Poser(backend, real_robot.stop_rules(args), tell)
        guide = Guide(backend, poser, real_robot.ask)
        tell(INTRODUCTION)
        _guide_or_keep_draft(guide, backend, out)
        _save(backend.calibration, out)
        guide.ask(f"{_CHECK_NOTICE} Press Enter. ")
        result = check(poser, tell)
        wrong = ", ".join(result.reversed)
        if wrong and guide.confirm(f"To the IMUs, {wrong} turned the wrong way. Correct that?"):
            for joint in map(JOINT_NAMES.index, result.reversed):
                sign = -backend.calibration.sign[joint]
                backend.calibration = backend.calibration.with_sign(joint, sign)
            result.reversed.clear()
            _save(backend.calibration, out)
        return backend.calibration, result


def _check_output(args: argparse.Namespace, out: Path, force: bool) -> None:
    if not args.out:
        try:
            check_writable(out)
        except FileError as error:
            raise OuroError(f"{error} Give --out FILE, or set XDG_CONFIG_HOME.") from error
    # The stored file can be nothing but a calibration, however broken it is.
    kind = CALIBRATION_FILE if args.out else replace(CALIBRATION_FILE, mark="")
    check_outputs([(out, kind)], [args.imported, args.calibration], force)


def _next_step(args: argparse.Namespace, passed: bool) -> str:
    words = ["sysid" if passed else "calibrate", *([args.port] if args.port else [])]
    if file := args.calibration if args.check else args.out:
        words += ["--calibration" if passed or args.check else "--out", file]
    return real_robot.next_command(args, *words)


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
            drafts = (out.with_name(f"{out.stem}.draft{n or ''}.json") for n in count())
            draft = next(path for path in drafts if not path.exists())
            real_robot.save_measured(backend.calibration, draft)
            tell(f"\nTo go on from here, give {command_line('--calibration', draft)}")
        raise


def _save(calibration: Calibration, out: Path) -> None:
    real_robot.save_measured(calibration, out)
    tell(f"Saved {out}")
