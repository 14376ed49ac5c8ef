"""`ouro doctor` tests the link, each sensor, the servos' power and what is stored."""

import argparse
import math
from dataclasses import asdict

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.terminal import table
from ouro_hardware.opening import OpenRobot, robot_command
from ouro_hardware.procedures import doctor
from ouro_hardware.procedures.doctor import Check, CheckVerdict


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    real_robot.add_link_options(parser)
    parser.add_argument(
        "--limp", action="store_true", help="never power the servos, so leave their rail untested"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    figures: dict[str, object] = {"port": None}
    try:
        with real_robot.heard(args) as robot:
            checks, stats = _examine(robot, args.limp), robot.link.stats
            round_trip = None if math.isnan(stats.round_trip) else stats.round_trip
            figures = {"port": robot.link.port.name, "round_trip": round_trip, "loss": stats.loss}
    except OuroError as error:
        checks = {"dongle": doctor.failed(str(error))}
    passed = all(check.verdict is not CheckVerdict.FAILED for check in checks.values())
    if args.json:
        listed = [{"subject": subject, **asdict(check)} for subject, check in checks.items()]
        options.print_json(args, {"passed": passed, **figures, "checks": listed})
    else:
        print(table([(check.verdict, subject, check.text) for subject, check in checks.items()]))
        print(f"\nNext: {_next_step(args, checks, figures['port'])}.")
    return 0 if passed else 1


def _examine(robot: OpenRobot, limp: bool) -> dict[str, Check]:
    stored = _load(robot)
    found = doctor.passed(f"{robot.store} is on {robot.link.port.name}")
    checks = {"dongle": found, **doctor.examine(robot.link)}
    if not limp:
        is_loaded = all(check.verdict is not CheckVerdict.FAILED for check in stored.values())
        checks["servo rail"] = (
            doctor.examine_rail(robot.link, robot.rules, checks)
            if is_loaded
            else doctor.doubtful("not tested. See to what is stored first.")
        )
    return checks | stored


def _load(robot: OpenRobot) -> dict[str, Check]:
    """Load the robot's state, and judge it. A broken file still lets the sensors be tested."""
    try:
        calibration = robot.store.calibration()
    except OuroError as error:
        return {"calibration": doctor.failed(str(error))}
    checks = {
        "calibration": doctor.passed(str(robot.store.calibration_path))
        if calibration
        else doctor.doubtful("none is stored, so only doctor and calibrate may move this robot.")
    }
    try:
        robot.load(may_be_uncalibrated=True)
    except OuroError as error:
        checks["settings"] = doctor.failed(str(error))
    return checks


def _next_step(args: argparse.Namespace, checks: dict[str, Check], port: object) -> str:
    again = real_robot.next_command(args, "doctor")
    verdicts = {check.verdict for check in checks.values()}
    if CheckVerdict.FAILED in verdicts:
        return f"mend what failed, and run {again} again"
    if checks["calibration"].verdict is not CheckVerdict.OK:
        return f"run {real_robot.next_command(args, 'calibrate', '--auto')}"
    if CheckVerdict.WARNING in verdicts:
        return f"see to the warnings, and run {again} again"
    slowly = "run", "drive", "--port", port, "--velocity", 0.15, "--duration", 5
    return f"close the wheel by hand, and run {robot_command(slowly, args.robot_id, args.baud)}"
