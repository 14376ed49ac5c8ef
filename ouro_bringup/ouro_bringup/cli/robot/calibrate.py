"""`ouro calibrate`"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_core.errors import OuroError
from ouro_description.body import JOINT_NAMES
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import Calibration, stored_path
from ouro_hardware.calibration_check import Findings, check
from ouro_hardware.calibration_guide import INTRODUCTION, Guide
from ouro_hardware.session import Session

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
        calibration, findings = Calibration.load(args.imported), None
        real_robot.require_writable(out, args.force)
        _save(calibration, out)
    elif args.check:
        calibration = real_robot.chosen_calibration(args)
        with real_robot.connected(args, calibration) as backend:
            tell(_CHECK_NOTICE)
            findings = check(Session(backend, args.heat_budget), tell)
    else:
        calibration, findings = _calibrate(args, out)
    for line in calibration.shortfalls():
        tell(line)
    if args.json:
        outcome = {"passed": findings.passed, **asdict(findings)} if findings else {}
        print(json.dumps(asdict(calibration) | outcome))
    elif findings:
        print("\n".join(findings.lines()) or "The IMUs agree with the calibration.")
        print(f"Next: run `ouro {'sysid' if findings.passed else 'calibrate'}`.")
    return 1 if findings and not findings.passed else 0


def _calibrate(args: argparse.Namespace, out: Path) -> tuple[Calibration, Findings]:
    may_replace = args.force or (
        out.is_file() and real_robot.ask(f"Replace {out}? [y/N] ").lower() in ("y", "yes")
    )
    real_robot.require_writable(out, may_replace)
    with real_robot.connected(args, _starting_point(args, out)) as backend:
        session = Session(backend, args.heat_budget)
        guide = Guide(backend, session, real_robot.ask)
        tell(INTRODUCTION)
        _guide_or_keep_draft(guide, backend, out)
        _save(backend.calibration, out)
        guide.ask(f"{_CHECK_NOTICE} Press Enter. ")
        findings = check(session, tell)
        wrong = ", ".join(findings.reversed)
        if wrong and guide.confirm(f"To the IMUs, {wrong} turned the wrong way. Correct that?"):
            for joint in map(JOINT_NAMES.index, findings.reversed):
                sign = -backend.calibration.sign[joint]
                backend.calibration = backend.calibration.with_sign(joint, sign)
            findings.reversed.clear()
            _save(backend.calibration, out)
        return backend.calibration, findings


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
            draft = out.with_name(f"{out.stem}.draft.json")
            backend.calibration.save(draft)
            tell(f"\nTo go on from here, give --calibration {draft}")
        raise


def _save(calibration: Calibration, out: Path) -> None:
    calibration.save(out)
    tell(f"Saved {out}")
